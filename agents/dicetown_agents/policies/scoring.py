"""The last step of the `hands` network: from what it makes of a table to a score for each move.

Two critics judge a move by its traits: one by the odds of winning, one by the reward to come. They
learn from every hand that luck deals, which is far more than the actor learns by trying moves. So
the actor starts from their verdicts, as far as it trusts them, and adds its own.
"""

from typing import Annotated, NamedTuple

import numpy as np

from dicetown_agents.policies.decisions import ACTION_OUTPUTS, Decisions
from dicetown_agents.policies.layers import product
from dicetown_agents.policies.moves import JUDGED_TRAITS, TRAITS
from dicetown_env.compiler import Array, Record, dtype_of, kernel, records, summing

CRITICS = 2
WINNING, EARNING = range(CRITICS)
BLENDS = 32  # Learned mixtures of a move's traits, which shift with the table.
# These let outputs of about 1 do the work.
VERDICT_SCALE = 0.2
TRUST_SCALE, MOST_LOG_TRUST = 30.0, 5.0


class Judgement(Record):
    """The network's outputs for one decision."""

    liking: Annotated[Array, np.float32, TRAITS]  # The actor's weights for the traits,
    action_liking: Annotated[Array, np.float32, ACTION_OUTPUTS]
    log_trust: Annotated[Array, np.float32, CRITICS]
    weights: Annotated[Array, np.float32, CRITICS, JUDGED_TRAITS + BLENDS]  # and the critics'.
    shifts: Annotated[Array, np.float32, BLENDS]
    outlook: Annotated[Array, np.float32, CRITICS]  # What they expect, whatever the move.


JUDGEMENT = dtype_of(Judgement)
OUTPUTS = JUDGEMENT.itemsize // 4


@summing
def _dot(first: Array, second: Array, length: int) -> np.float32:
    total = np.float32(0)
    for index in range(length):
        total += first[index] * second[index]
    return total


@kernel(nogil=True)
def _score(
    judgements: Array,
    blends: Array,
    traits: Array,
    outputs: Array,
    rows: Array,
    columns: Array,
    logits: Array,
    verdicts: Array,
) -> None:
    trust = np.empty(CRITICS, np.float32)
    for move in range(len(traits)):
        judged, column = judgements[rows[move]], columns[move]
        for blend in range(BLENDS):
            blends[move, blend] = max(blends[move, blend] + judged.shifts[blend], np.float32(0))
        logit = judged.action_liking[outputs[move]] + _dot(judged.liking, traits[move], TRAITS)
        for critic in range(CRITICS):
            if column == 0:
                trust[critic] = TRUST_SCALE * np.exp(min(judged.log_trust[critic], MOST_LOG_TRUST))
            weights = judged.weights[critic]
            verdict = _dot(weights, traits[move], JUDGED_TRAITS)
            verdict += _dot(weights[JUDGED_TRAITS:], blends[move], BLENDS)
            verdicts[move, critic] = judged.outlook[critic] + VERDICT_SCALE * verdict
            logit += trust[critic] * (verdicts[move, critic] - verdicts[move - column, critic])
        logits[rows[move], column] = logit


class Scores(NamedTuple):
    logits: Array  # In the shape of `Decisions.legal`, padded with -inf.
    verdicts: Array  # By move and critic: the log-odds of winning, and the reward to come.

    def values(self, decisions: Decisions) -> tuple[Array, Array]:
        """The chance of winning and the reward to come: after each move, and at each decision."""
        of_moves = self.verdicts.copy()
        of_moves[:, WINNING] = (1 + np.tanh(of_moves[:, WINNING] / 2)) / 2
        logits, firsts = self.logits[decisions.rows, decisions.columns], decisions.firsts()
        odds = np.exp(logits - np.maximum.reduceat(logits, firsts)[decisions.rows])[:, None]
        return of_moves, np.add.reduceat(odds * of_moves, firsts) / np.add.reduceat(odds, firsts)


def score(outputs: Array, blending: Array, decisions: Decisions) -> Scores:
    logits = np.full(decisions.legal.shape, -np.inf, np.float32)
    scores = Scores(logits, np.empty((len(decisions.traits), CRITICS), np.float32))
    moves = decisions.traits, decisions.outputs, decisions.rows, decisions.columns
    blends = product(decisions.traits, blending)
    _score(records(outputs, JUDGEMENT)[:, 0], blends, *moves, *scores)
    return scores
