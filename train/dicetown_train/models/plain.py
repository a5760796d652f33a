"""Two ordinary networks over the raw observation: baselines, and models to copy."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Mlp(nn.Module):
    def __init__(
        self, observation_size: int, action_count: int, layers: Sequence[int] = (256, 256)
    ) -> None:
        super().__init__()
        self.trunk = nn.Sequential()
        for inputs, outputs in pairwise([observation_size, *layers]):
            self.trunk.extend([_linear(inputs, outputs, 2**0.5), nn.ReLU()])
        self.actor, self.critic = (
            _linear(layers[-1], action_count, 0.01),
            _linear(layers[-1], 1, 0.1),
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(observations)
        return self.actor(hidden), self.critic(hidden)[:, 0]


class Lstm(nn.Module):
    """An `Mlp` with an LSTM beside its last layer, so that the present need not pass through it."""

    def __init__(
        self, observation_size: int, action_count: int, layers: Sequence[int] = (256, 256)
    ) -> None:
        super().__init__()
        self.mlp = Mlp(observation_size, action_count, layers)
        self.cell = nn.LSTMCell(layers[-1], layers[-1])
        self.memory_size = 2 * layers[-1]

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        present = self.mlp.trunk(observations)
        output, cell = self.cell(present, memory.chunk(2, dim=1))
        hidden = present + output
        return self.mlp.actor(hidden), self.mlp.critic(hidden)[:, 0], torch.cat([output, cell], 1)
