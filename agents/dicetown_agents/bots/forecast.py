"""How rivals' hands will end, judged by the dice that they have set aside."""

from enum import IntEnum
from functools import cache
from typing import Annotated

import numpy as np

from dicetown_agents.bots.solver import FIRST_HAND, HANDS, SETS, WITH_DIE
from dicetown_env.compiler import Array, Record, dtype_of, records
from dicetown_env.core.dice import DICE, FACES, POKER_RANK, SET_COUNTS, SET_SIZE


class Pace(IntEnum):
    LAST_ROLL = 0  # They must keep whatever they roll.
    ONE_KEEP = 1  # They choose once more, and then make a last roll.
    UNHURRIED = 2


# By the number of dice set aside: how much likelier each makes its face to be the next one kept.
PULL = np.array([0, 3.0, 1.3, 0.5, 0.1])

# By [dice lacking, rolls]: the chance that a player is still short of five after so many keeps.
STILL_ROLLING = np.array(
    [
        [1, 0.00, 0.00, 0.00, 0.00, 0.00],
        [1, 0.20, 0.05, 0.01, 0.01, 0.01],
        [1, 0.75, 0.15, 0.04, 0.01, 0.01],
        [1, 0.92, 0.60, 0.12, 0.03, 0.01],
        [1, 0.97, 0.83, 0.45, 0.10, 0.02],
        [1, 0.99, 0.93, 0.70, 0.35, 0.08],
    ]
)

# Indexed by [straights, hand]: its place among the hands of five dice, from the weakest.
HAND_RANK = POKER_RANK[:, FIRST_HAND:].argsort(1).argsort(1).astype(np.uint8)


class Forecast(Record):
    # By [pace, set, face, count]: the chance of ending with fewer than so many of a face.
    fewer: Annotated[Array, np.float32, len(Pace), SETS, FACES, DICE + 2]
    # By [straights, pace, set, rank]: the chance of ending with a weaker hand.
    weaker: Annotated[Array, np.float32, 2, len(Pace), SETS, HANDS + 1]


FORECAST = dtype_of(Forecast)


def _endings() -> Array:
    """By [pace, set, hand]: the chance of ending with that hand."""
    endings = np.zeros((len(Pace), SETS, HANDS))
    endings[:, FIRST_HAND:] = np.eye(HANDS)
    for kept in reversed(range(FIRST_HAND)):
        weights = 1 + PULL[SET_SIZE[kept]] * SET_COUNTS[kept]
        chosen, after = weights / weights.sum(), endings[:, WITH_DIE[:, kept]]
        endings[Pace.LAST_ROLL, kept] = after[Pace.LAST_ROLL].mean(0)
        endings[Pace.ONE_KEEP, kept] = chosen @ after[Pace.LAST_ROLL]
        endings[Pace.UNHURRIED, kept] = chosen @ after[Pace.UNHURRIED]
    return endings


@cache
def forecast() -> Array:
    """The one Forecast. It is too large to compile in, so kernels are handed it."""
    endings, tables = _endings(), np.zeros(1, FORECAST)
    fewer = SET_COUNTS[FIRST_HAND:, :, None] < np.arange(DICE + 2)
    tables["fewer"][0] = np.tensordot(endings, fewer, 1)
    for straights, ranks in enumerate(HAND_RANK):
        tables["weaker"][0, straights, ..., 1:] = endings[..., ranks.argsort()].cumsum(-1)
    return records(tables, FORECAST)
