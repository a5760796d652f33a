"""The `hands` network in PyTorch, to learn. `dicetown_agents.policies` plays it without."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from dicetown_agents.policies.features import TABLE_FEATURES
from dicetown_agents.policies.features.actions import CRITIC_FEATURES
from dicetown_agents.policies.scoring import (
    BLENDS,
    CRITICS,
    HEADS,
    MAX_LOG_Q_WEIGHT,
    OUTPUTS,
    Q_SCALE,
    Q_WEIGHT_SCALE,
)
from dicetown_env.compiler import float_span

_SPANS = {name: float_span(HEADS, name) for name in HEADS.names or ()}
# All but these start near 0, so that the first policy plays at random.
_FIRST_GAINS = {"critic_weights": 0.05, "blend_biases": 0.5, "critic_biases": 0.1}

Judgements = dict[str, Tensor]


class HandsNetwork(nn.Module):
    def __init__(self, layers: list[int]) -> None:
        super().__init__()
        linear = [nn.Linear(*sizes) for sizes in pairwise([TABLE_FEATURES, *layers, OUTPUTS])]
        self.trunk = nn.ModuleList(linear)
        self.hidden_weights = [layer.weight for layer in linear[:-1]]
        self.blending = nn.Parameter(nn.init.orthogonal_(torch.empty(CRITIC_FEATURES, BLENDS)))
        for layer in linear:
            nn.init.zeros_(layer.bias)
        for weight in self.hidden_weights:
            nn.init.orthogonal_(weight, 2**0.5)
        for name, outputs in _SPANS.items():
            nn.init.orthogonal_(linear[-1].weight.data[outputs], _FIRST_GAINS.get(name, 0.01))

    def forward(self, features: Tensor) -> Tensor:
        """A Judgement for each row. Features in bfloat16 make it run in that."""
        halved = features.dtype == torch.bfloat16
        with torch.autocast(features.device.type, torch.bfloat16, enabled=halved):
            for index, layer in enumerate(self.trunk):
                features = layer(torch.relu_(features) if index else features)
        return features

    def judge(self, features: Tensor) -> Judgements:
        sizes = [outputs.stop - outputs.start for outputs in _SPANS.values()]
        return dict(zip(_SPANS, self(features).split(sizes, dim=1), strict=True))

    def verdicts(self, judged: Judgements, traits: Tensor) -> Tensor:
        """What each critic makes of one move for each row."""
        traits = traits[:, :CRITIC_FEATURES]
        blends = torch.relu(traits @ self.blending.to(traits.dtype) + judged["blend_biases"])
        weights = judged["critic_weights"].unflatten(1, (CRITICS, -1))
        verdicts = (weights * torch.cat([traits, blends], dim=1)[:, None]).sum(2)
        return judged["critic_biases"].float() + Q_SCALE * verdicts.float()


def logits(
    judged: Judgements, rows: Tensor, traits: Tensor, outputs: Tensor, gains: Tensor
) -> Tensor:
    """One for each move. `gains` are its verdicts, less those on the first move of its row."""
    liking = (judged["policy_weights"].index_select(0, rows) * traits).sum(1).float()
    by_action = judged["kind_logits"]
    liking += by_action.flatten().index_select(0, rows * by_action.shape[1] + outputs)
    trust = Q_WEIGHT_SCALE * judged["log_q_weights"].float().clamp(max=MAX_LOG_Q_WEIGHT).exp()
    return liking + (trust.index_select(0, rows) * gains).sum(1)
