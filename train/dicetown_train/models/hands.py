"""The `hands` networks in PyTorch, to learn. `dicetown_agents.policies` plays them without."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dicetown_agents.policies.features import ACTION_KINDS, TABLE_FEATURES
from dicetown_agents.policies.layers import Weights
from dicetown_agents.policies.scoring import (
    BLENDS,
    CRITICS,
    HEADS,
    HEADS_V1,
    MAX_LOG_Q_WEIGHT,
    Q_SCALE,
    Q_WEIGHT_SCALE,
)

# All but these start near 0, so that the first policy plays at random.
_FIRST_GAINS = {"critic_weights": 0.05, "blend_biases": 0.5, "critic_biases": 0.1}
# In bfloat16, PyTorch compiles a product anew for each shape, so rows go in multiples of this.
_BLOCK = 32


class Hands(nn.Module):
    mixed_precision = True
    heads = HEADS

    def __init__(
        self, observation_size: int, action_count: int, layers: Sequence[int] = (256, 256)
    ) -> None:
        super().__init__()
        heads = self.heads
        linear = [nn.Linear(*sizes) for sizes in pairwise([TABLE_FEATURES, *layers, heads.outputs])]
        self.trunk = nn.ModuleList(linear)
        self.blending = nn.Parameter(
            nn.init.orthogonal_(torch.empty(heads.critic_features, BLENDS))
        )
        for layer in linear:
            nn.init.zeros_(layer.bias)
        for layer in linear[:-1]:
            nn.init.orthogonal_(layer.weight, 2**0.5)
        for name, outputs in heads.spans.items():
            nn.init.orthogonal_(linear[-1].weight.data[outputs], _FIRST_GAINS.get(name, 0.01))

    def hidden_weights(self) -> list[Tensor]:
        return [layer.weight for layer in self.trunk if layer is not self.trunk[-1]]  # type: ignore[misc]

    def forward(
        self,
        table_features: Tensor,
        action_features: Tensor,
        action_kinds: Tensor,
        legal_rows: Tensor,
        chosen: Tensor | None = None,
        old_q_values: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Each legal action's logit and Q-values; in an update, the chosen ones' Q-values alone."""
        outputs, spans = self._run_trunk(table_features), self.heads.spans
        sizes = [span.stop - span.start for span in spans.values()]
        heads = dict(zip(spans, outputs.split(sizes, dim=1), strict=True))
        action_features = action_features.to(outputs.dtype)
        if chosen is not None and old_q_values is not None:
            q = self._q_values(heads, action_features[chosen], action_kinds[chosen])
        else:
            by_action = {name: head[legal_rows] for name, head in heads.items()}
            q = self._q_values(by_action, action_features, action_kinds)
            old_q_values = (q - q[torch.searchsorted(legal_rows, legal_rows)]).detach()

        weights, by_kind = heads["policy_weights"].index_select(0, legal_rows), heads["kind_logits"]
        kinds = legal_rows * by_kind.shape[1] + action_kinds
        policy_logits = (weights * action_features).sum(1).float()
        policy_logits = policy_logits + by_kind.flatten().index_select(0, kinds)
        q_weights = (
            Q_WEIGHT_SCALE * heads["log_q_weights"].float().clamp(max=MAX_LOG_Q_WEIGHT).exp()
        )
        return policy_logits + (q_weights.index_select(0, legal_rows) * old_q_values).sum(1), q

    def _run_trunk(self, features: Tensor) -> Tensor:
        rows = features.shape[0]
        if torch.is_autocast_enabled(features.device.type) and rows % _BLOCK:
            return self._run_trunk(functional.pad(features, (0, 0, 0, -rows % _BLOCK)))[:rows]
        for index, layer in enumerate(self.trunk):
            features = layer(torch.relu_(features) if index else features)
        return features

    def _blends(self, features: Tensor, kinds: Tensor) -> Tensor:
        return features @ self.blending

    def _q_values(self, heads: dict[str, Tensor], action_features: Tensor, kinds: Tensor) -> Tensor:
        """Of one action for each row of `heads`."""
        features = action_features[:, : len(self.blending)]
        blends = torch.relu(self._blends(features, kinds) + heads["blend_biases"])
        weights = heads["critic_weights"].unflatten(1, (CRITICS, -1))
        totals = (weights * torch.cat([features, blends], dim=1)[:, None]).sum(2)
        return heads["critic_biases"].float() + Q_SCALE * totals.float()


class HandsV1(Hands):
    heads = HEADS_V1

    def __init__(
        self, observation_size: int, action_count: int, layers: Sequence[int] = (256, 256)
    ) -> None:
        super().__init__(observation_size, action_count, layers)
        self.kind_blends = nn.Parameter(torch.zeros(ACTION_KINDS, BLENDS))

    def forward(  # type: ignore[override]  # The trainer gives inputs by name.
        self,
        table_features: Tensor,
        action_features: Tensor,
        action_stakes: Tensor,
        action_kinds: Tensor,
        legal_rows: Tensor,
        chosen: Tensor | None = None,
        old_q_values: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        both = torch.cat([action_features, action_stakes], dim=1)
        return super().forward(table_features, both, action_kinds, legal_rows, chosen, old_q_values)

    def _blends(self, features: Tensor, kinds: Tensor) -> Tensor:
        return super()._blends(features, kinds) + self.kind_blends.index_select(0, kinds)


def widened(weights: Weights) -> Weights:
    """The weights of `hands` as those of a `hands-v1` that plays the same."""
    last = max((n for n in weights if n.endswith(".bias")), key=lambda n: int(n.split(".")[1]))
    wider = dict(weights) | {"kind_blends": np.zeros((ACTION_KINDS, BLENDS), np.float32)}
    added = HEADS_V1.critic_features - HEADS.critic_features
    wider["blending"] = np.pad(weights["blending"], ((0, added), (0, 0)))
    critics = HEADS.spans["critic_weights"].start + HEADS.critic_features
    places = [HEADS.features] * (HEADS_V1.features - HEADS.features)
    for critic in range(CRITICS):
        places += [critics + critic * (HEADS.critic_features + BLENDS)] * added
    for name in (last, last.replace("bias", "weight")):
        wider[name] = np.insert(weights[name], places, 0, axis=0)
    return wider
