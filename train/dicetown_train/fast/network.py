"""The `hands` network in PyTorch. `dicetown_agents.policies.networks.Hands` runs it in NumPy."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from dicetown_agents.policies.features import ACTION_OUTPUTS, FEATURES, HAND_TRAITS, OUTPUTS


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class HandsNetwork(nn.Module):
    traits: Tensor

    def __init__(self, layers: list[int]) -> None:
        super().__init__()
        self.trunk = nn.ModuleList(
            _linear(*sizes, 2**0.5) for sizes in pairwise([FEATURES, *layers])
        )
        self.actor = nn.ModuleList([_linear(layers[-1], OUTPUTS, 0.01)])
        self.critic = nn.ModuleList([_linear(layers[-1], 1, 0.1)])
        self.register_buffer("traits", torch.from_numpy(HAND_TRAITS), persistent=False)

    def forward(self, features: Tensor, outputs: Tensor, hands: Tensor) -> tuple[Tensor, Tensor]:
        """A logit for each column of `outputs` and `hands`, and a value for each row.

        Features in bfloat16 make all but the critic run in it.
        """
        halved = features.dtype == torch.bfloat16
        with torch.autocast(features.device.type, torch.bfloat16, enabled=halved):
            hidden = features
            for layer in self.trunk:
                hidden = torch.relu_(layer(hidden))
            scores = self.actor[0](hidden)
            hand_scores = scores[:, ACTION_OUTPUTS:] @ self.traits
        logits = scores.gather(1, outputs).float() + hand_scores.gather(1, hands).float()
        return logits, self.critic[0](hidden.float())[:, 0]
