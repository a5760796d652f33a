"""The `hands` network in PyTorch, to learn. `dicetown_agents.policies` plays it without."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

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
    score,
)
from dicetown_env.compiler import float_span

_SPANS = {name: float_span(HEADS, name) for name in HEADS.names or ()}
# All but these start near 0, so that the first policy plays at random.
_FIRST_GAINS = {"critic_weights": 0.05, "blend_biases": 0.5, "critic_biases": 0.1}
# In bfloat16, PyTorch compiles a product anew for each shape, so rows go in multiples of this.
_BLOCK = 32


class Hands(nn.Module):
    mixed_precision = True

    def __init__(
        self, observation_size: int, action_count: int, layers: Sequence[int] = (256, 256)
    ) -> None:
        super().__init__()
        linear = [nn.Linear(*sizes) for sizes in pairwise([TABLE_FEATURES, *layers, OUTPUTS])]
        self.trunk = nn.ModuleList(linear)
        self.blending = nn.Parameter(nn.init.orthogonal_(torch.empty(CRITIC_FEATURES, BLENDS)))
        for layer in linear:
            nn.init.zeros_(layer.bias)
        for layer in linear[:-1]:
            nn.init.orthogonal_(layer.weight, 2**0.5)
        for name, outputs in _SPANS.items():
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
        outputs = self._run_trunk(table_features)
        if not (torch.is_grad_enabled() or torch.compiler.is_exporting()):
            # The kernel that saved policies play with does the same, several times as fast.
            given = outputs.float(), self.blending, action_features, action_kinds, legal_rows
            logits, q_values = score(*(tensor.detach().cpu().numpy() for tensor in given))
            return torch.from_numpy(logits), torch.from_numpy(q_values)

        sizes = [span.stop - span.start for span in _SPANS.values()]
        heads = dict(zip(_SPANS, outputs.split(sizes, dim=1), strict=True))
        action_features = action_features.to(outputs.dtype)
        if chosen is not None and old_q_values is not None:
            q = self._q_values(heads, action_features[chosen])
        else:
            q = self._q_values({k: head[legal_rows] for k, head in heads.items()}, action_features)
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

    def _q_values(self, heads: dict[str, Tensor], action_features: Tensor) -> Tensor:
        """Of one action for each row of `heads`."""
        features = action_features[:, :CRITIC_FEATURES]
        blends = torch.relu(features @ self.blending + heads["blend_biases"])
        weights = heads["critic_weights"].unflatten(1, (CRITICS, -1))
        totals = (weights * torch.cat([features, blends], dim=1)[:, None]).sum(2)
        return heads["critic_biases"].float() + Q_SCALE * totals.float()
