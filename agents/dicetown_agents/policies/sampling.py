"""From the logits of legal actions to a choice among them, with a decision's key for its luck."""

import numpy as np

from dicetown_agents.policies.features import LegalActions
from dicetown_env.compiler import Array, kernel
from dicetown_env.core.luck import scramble
from dicetown_env.core.state import MAX_LEGAL

_UNIT = 2.0**-53


class NotFinite(ValueError):
    def __str__(self) -> str:
        return "the policy's logits are NaN or infinite, so it cannot choose an action"


@kernel(nogil=True)
def _sample(logits: Array, starts: Array, keys: Array, chosen: Array, log_probs: Array) -> None:
    weights = np.empty(MAX_LEGAL)
    for row in range(len(starts)):
        own = logits[starts[row] : starts[row + 1] if row + 1 < len(starts) else len(logits)]
        top, total = -np.inf, 0.0
        for logit in own:
            top = max(top, logit)
        for place in range(len(own)):
            total += np.exp(own[place] - top)
            weights[place] = total
        target = float(scramble(keys[row]) >> np.uint64(11)) * _UNIT * total
        place = 0
        while place < len(own) - 1 and weights[place] <= target:
            place += 1
        chosen[row], log_probs[row] = starts[row] + place, own[place] - top - np.log(total)


def sample(logits: Array, legal: LegalActions, keys: Array) -> tuple[Array, Array]:
    """For each decision, an index into `legal.actions`, and its log-probability."""
    chosen, log_probs = np.empty(len(keys), np.int64), np.empty(len(keys), np.float32)
    logits = np.require(logits, np.float32, ["C", "A", "W"])
    _sample(logits, legal.starts, keys, chosen, log_probs)
    if np.isnan(log_probs).any():
        raise NotFinite
    return chosen, log_probs


def _below_top(logits: Array, legal: LegalActions) -> Array:
    tops = np.maximum.reduceat(logits, legal.starts)
    if not np.isfinite(tops).all():
        raise NotFinite
    return logits - tops[legal.rows]


def likeliest(logits: Array, legal: LegalActions) -> Array:
    """For each decision, an index into `legal.actions`: the first of any that tie."""
    best = np.flatnonzero(_below_top(logits, legal) == 0)
    return best[np.searchsorted(best, legal.starts)]


def softmax(logits: Array, legal: LegalActions) -> Array:
    weights = np.exp(_below_top(logits, legal))
    return weights / np.add.reduceat(weights, legal.starts)[legal.rows]
