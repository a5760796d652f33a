"""The last step of the `hands` network: from its outputs for a table to each legal action's.

Two critics give an action Q-values from its features: the log-odds of winning, and the reward to
come. They learn from every hand that luck deals, which is far more than the actor learns by trying
actions. So a logit is the actor's own, plus those Q-values with weights that the actor learns.
"""

from typing import Annotated

import numpy as np

from dicetown_agents.policies.features import ACTION_FEATURES, ACTION_KINDS
from dicetown_agents.policies.features.actions import CRITIC_FEATURES
from dicetown_agents.policies.layers import product
from dicetown_env.compiler import Array, Record, dtype_of, kernel, records, summing

CRITICS = 2
WINNING, EARNING = range(CRITICS)
BLENDS = 32  # Learned mixtures of an action's features, which shift with the table.
# These let outputs of about 1 do the work.
Q_SCALE = 0.2
Q_WEIGHT_SCALE, MAX_LOG_Q_WEIGHT = 30.0, 5.0


class Heads(Record):
    """The trunk's outputs for one decision."""

    policy_weights: Annotated[Array, np.float32, ACTION_FEATURES]
    kind_logits: Annotated[Array, np.float32, ACTION_KINDS]
    log_q_weights: Annotated[Array, np.float32, CRITICS]
    critic_weights: Annotated[Array, np.float32, CRITICS, CRITIC_FEATURES + BLENDS]
    blend_biases: Annotated[Array, np.float32, BLENDS]
    critic_biases: Annotated[Array, np.float32, CRITICS]


HEADS = dtype_of(Heads)
OUTPUTS = HEADS.itemsize // 4


@summing
def _dot(first: Array, second: Array, length: int) -> np.float32:
    total = np.float32(0)
    for index in range(length):
        total += first[index] * second[index]
    return total


@kernel(nogil=True)
def _score(
    outputs: Array,
    blends: Array,
    action_features: Array,
    kinds: Array,
    rows: Array,
    logits: Array,
    q_values: Array,
) -> None:
    q_weights, first = np.empty(CRITICS, np.float32), 0
    for index in range(len(rows)):
        heads, features = outputs[rows[index]], action_features[index]
        if index == 0 or rows[index] != rows[first]:
            first = index
            for critic in range(CRITICS):
                log_q_weight = min(heads.log_q_weights[critic], MAX_LOG_Q_WEIGHT)
                q_weights[critic] = Q_WEIGHT_SCALE * np.exp(log_q_weight)
        for blend in range(BLENDS):
            blended = blends[index, blend] + heads.blend_biases[blend]
            blends[index, blend] = max(blended, np.float32(0))
        logit = heads.kind_logits[kinds[index]]
        logit += _dot(heads.policy_weights, features, ACTION_FEATURES)
        for critic in range(CRITICS):
            weights = heads.critic_weights[critic]
            total = _dot(weights, features, CRITIC_FEATURES)
            total += _dot(weights[CRITIC_FEATURES:], blends[index], BLENDS)
            q_values[index, critic] = heads.critic_biases[critic] + Q_SCALE * total
            logit += q_weights[critic] * (q_values[index, critic] - q_values[first, critic])
        logits[index] = logit


def score(
    outputs: Array, blending: Array, action_features: Array, kinds: Array, rows: Array
) -> tuple[Array, Array]:
    """Each legal action's logit, and its Q-value from each critic."""
    logits, q_values = np.empty(len(rows), np.float32), np.empty((len(rows), CRITICS), np.float32)
    heads, blends = records(outputs, HEADS)[:, 0], product(action_features, blending)
    _score(heads, blends, action_features, kinds, rows, logits, q_values)
    return logits, q_values
