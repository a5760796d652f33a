"""From a network's outputs to the legal actions' logits, and from those to a choice or a value.

In the `hands` networks, two critics give an action Q-values from its features: the log-odds of
winning, and the reward to come. They learn from every hand that luck deals, which is far more than
the actor learns by trying actions. So a logit is the actor's own, plus those Q-values with weights
that the actor learns.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from dicetown_agents.policies.features import (
    ACTION_FEATURES,
    ACTION_KINDS,
    STAKES,
    LegalActions,
    describe,
)
from dicetown_agents.policies.features.actions import CRITIC_FEATURES
from dicetown_agents.policies.layers import TILE
from dicetown_env import InputError
from dicetown_env.batch import sample_decisions
from dicetown_env.compiler import Array, as_record, float_span, inlined, scratch, summing
from dicetown_env.core.luck import scramble
from dicetown_env.core.state import MAX_LEGAL
from dicetown_env.device import Array1, Array2, Device, check_once, device_of, row_kernel

_UNIT = 2.0**-53
CRITICS = 2
WINNING, EARNING = range(CRITICS)
BLENDS = 32  # Learned mixtures of an action's features, which shift with the table.
# These let outputs of about 1 do the work.
Q_SCALE = 0.2
Q_WEIGHT_SCALE, MAX_LOG_Q_WEIGHT = 30.0, 5.0


class Heads:
    """The trunk's outputs for one decision, where the critics see the first so many features."""

    def __init__(self, features: int, critic_features: int) -> None:
        self.features, self.critic_features = features, critic_features
        shapes = {
            "policy_weights": (features,),
            "kind_logits": (ACTION_KINDS,),
            "log_q_weights": (CRITICS,),
            "critic_weights": (CRITICS, critic_features + BLENDS),
            "blend_biases": (BLENDS,),
            "critic_biases": (CRITICS,),
        }
        fields = [(name, np.float32, shape) for name, shape in shapes.items()]
        self.outputs = np.dtype(fields).itemsize // 4
        self.record = np.dtype([*fields, ("unused", np.float32, (-self.outputs % TILE,))])
        self.spans = {name: float_span(self.record, name) for name in shapes}


HEADS = Heads(ACTION_FEATURES, CRITIC_FEATURES)
HEADS_V1 = Heads(ACTION_FEATURES + STAKES, ACTION_FEATURES + STAKES)
_RECORD, _RECORD_V1 = HEADS.record, HEADS_V1.record


@summing
def _dot(first: Array, second: Array, length: int) -> np.float32:
    total = np.float32(0)
    for index in range(length):
        total += first[index] * second[index]
    return total


@inlined
def _score_decision(
    heads: Any, blends: Array, features: Array, kinds: Array, logits: Array, q_values: Array
) -> None:
    q_weights = heads.log_q_weights  # Worked out in place.
    for critic in range(CRITICS):
        log_q_weight = min(heads.log_q_weights[critic], MAX_LOG_Q_WEIGHT)
        q_weights[critic] = Q_WEIGHT_SCALE * np.exp(log_q_weight)
    for index in range(len(logits)):
        for blend in range(BLENDS):
            blended = blends[index, blend] + heads.blend_biases[blend]
            blends[index, blend] = max(blended, np.float32(0))
        logit = heads.kind_logits[kinds[index]]
        logit += _dot(heads.policy_weights, features[index], len(heads.policy_weights))
        for critic in range(CRITICS):
            weights = heads.critic_weights[critic]
            total = _dot(weights, features[index], len(weights) - BLENDS)
            total += _dot(weights[len(weights) - BLENDS :], blends[index], BLENDS)
            q_values[index, critic] = heads.critic_biases[critic] + Q_SCALE * total
            logit += q_weights[critic] * (q_values[index, critic] - q_values[0, critic])
        logits[index] = logit


@inlined
def _own(starts: Array, row: int, actions: int) -> slice:
    """Where a decision's legal actions lie among all."""
    return slice(starts[row], starts[row + 1] if row + 1 < len(starts) else actions)


@row_kernel
def _score(
    first: int,
    end: int,
    starts: Array1[np.int64],
    outputs: Array2[np.float32],
    blends: Array2[np.float32],
    features: Array2[np.float32],
    kinds: Array1[np.int64],
    logits: Array1[np.float32],
    q_values: Array2[np.float32],
) -> None:
    for row in range(first, end):
        own = _own(starts, row, len(logits))
        actions = blends[own], features[own], kinds[own], logits[own], q_values[own]
        if features.shape[1] == ACTION_FEATURES:
            _score_decision(as_record(outputs[row], _RECORD), *actions)
        else:
            _score_decision(as_record(outputs[row], _RECORD_V1), *actions)


def score(
    outputs: Array, blends: Array, action_features: Array, kinds: Array, legal: LegalActions
) -> tuple[Array, Array]:
    """Each legal action's logit, and its Q-value from each critic. It spoils the first two."""
    device = device_of(outputs)
    logits = device.empty(len(kinds), np.float32)
    q_values = device.empty((len(kinds), CRITICS), np.float32)
    _score(legal.starts, outputs, blends, action_features, kinds, logits, q_values)
    return logits, q_values


class NotFinite(InputError):
    def __str__(self) -> str:
        return "the policy's logits are NaN or infinite, so it cannot choose an action"


@row_kernel
def _sample(
    first: int,
    end: int,
    starts: Array1[np.int64],
    logits: Array1[np.float32],
    keys: Array1[np.uint64],
    chosen: Array1[np.int64],
    log_probs: Array1[np.float32],
) -> int:
    """With no keys, it takes the likeliest. It refuses logits that give no probabilities."""
    weights = scratch(MAX_LEGAL, np.float64)
    for row in range(first, end):
        own, place, total = logits[_own(starts, row, len(logits))], 0, 0.0
        for other in range(len(own)):
            place = other if own[other] > own[place] else place
        top = np.float64(own[place])
        for other in range(len(own)):
            total += np.exp(own[other] - top)
            weights[other] = total
        if not total > 0:
            return row
        if len(keys):
            place, target = 0, float(scramble(keys[row]) >> np.uint64(11)) * _UNIT * total
            while place < len(own) - 1 and weights[place] <= target:
                place += 1
        chosen[row], log_probs[row] = starts[row] + place, own[place] - top - np.log(total)
    return -1


def sample(logits: Array, legal: LegalActions, keys: Array | None) -> tuple[Array, Array]:
    """For each decision, an index into `legal.actions`, and its log-probability.

    With no `keys`, it is the likeliest action: the first of any that tie.
    """
    device, rows = device_of(legal.starts), len(legal.starts)
    check_once(device, "the choices of policies", _sample_results, partial(np.allclose, atol=1e-3))
    chosen, log_probs = device.empty(rows, np.int64), device.empty(rows, np.float32)
    keys = device.empty(0, np.uint64) if keys is None else keys
    if _sample(legal.starts, device.put(logits, np.float32), keys, chosen, log_probs) >= 0:
        raise NotFinite
    return chosen, log_probs


def _sample_results(device: Device) -> Iterator[Array]:
    """What these kernels make of noise. The rest of a network is PyTorch's own work there."""
    *_, kinds, legal = describe(*sample_decisions(device))
    stream, decisions, actions = np.random.default_rng(0), len(legal.starts), len(kinds)

    def noise(*shape: int) -> Array:
        return device.put(stream.random(shape) - 0.5, np.float32)

    for heads in (HEADS, HEADS_V1):
        outputs = noise(decisions, heads.record.itemsize // 4)
        yield from score(
            outputs, noise(actions, BLENDS), noise(actions, heads.features), kinds, legal
        )
    for keys in (None, device.put(stream.integers(2**63, size=decisions), np.uint64)):
        yield from sample(noise(actions), legal, keys)


def softmax(logits: Array, legal: LegalActions) -> Array:
    tops = np.maximum.reduceat(logits, legal.starts)
    if not np.isfinite(tops).all():
        raise NotFinite
    weights = np.exp(logits - tops[legal.rows])
    return weights / np.add.reduceat(weights, legal.starts)[legal.rows]


def action_and_state_values(
    logits: Array, q_values: Array, legal: LegalActions
) -> tuple[Array, Array]:
    """The chance of winning and the reward to come: after each action, and under the policy."""
    action_values = q_values.copy()
    action_values[:, WINNING] = (1 + np.tanh(q_values[:, WINNING] / 2)) / 2
    weighted = softmax(logits, legal)[:, None] * action_values
    return action_values, np.add.reduceat(weighted, legal.starts)
