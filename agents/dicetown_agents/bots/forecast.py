"""How rivals' hands will end, judged by the dice that they have set aside."""

from functools import cache
from typing import Annotated

import numpy as np

from dicetown_agents.bots.solver import FIRST_HAND, HANDS, SETS, WITH_DIE
from dicetown_env.compiler import Array, Record, dtype_of, records
from dicetown_env.core.dice import DICE, FACES, POKER_CLASS, POKER_RANK, SET_COUNTS, SET_SIZE

# A pace is how many more keeps a player will choose before a last roll, up to three or more.
PACES = 4


# Players steer towards good hands. The odds of ending with a hand are those of rolling it, times
# e to the power of its appeal, which counts for less with fewer keeps or dice to come. These
# figures are fitted to the expert's own games, with the faces evened out a little.
_CLASS_APPEAL = np.array([0, 0.57, 1.19, 1.74, 2.3, 2.95, 3.49, 4.47])
_FACE_APPEAL = np.array([0, 0.3, 0.45, 0.7, 0.3, 0.6])
_STEERING = np.outer([0, 0.59, 0.82, 1], [1, 0.82, 0.75, 0.74, 0.68, 0])  # By [pace, set's size].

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
    fewer: Annotated[Array, np.float32, PACES, SETS, FACES, DICE + 2]
    # By [straights, pace, set, rank]: the chance of ending with a weaker hand.
    weaker: Annotated[Array, np.float32, 2, PACES, SETS, HANDS + 1]


FORECAST = dtype_of(Forecast)


def _endings() -> Array:
    """By [pace, set, hand]: the chance of ending with that hand."""
    rolled = np.eye(SETS)[:, FIRST_HAND:]
    for kept in reversed(range(FIRST_HAND)):
        rolled[kept] = rolled[WITH_DIE[:, kept]].mean(0)
    appeal = _CLASS_APPEAL[POKER_CLASS[0, FIRST_HAND:]] + SET_COUNTS[FIRST_HAND:] @ _FACE_APPEAL
    odds = rolled * np.exp(_STEERING[..., None] * appeal)[:, SET_SIZE]
    return odds / odds.sum(-1, keepdims=True)


@cache
def forecast() -> Array:
    """The one Forecast. It is too large to compile in, so kernels are handed it."""
    endings, tables = _endings(), np.zeros(1, FORECAST)
    fewer = SET_COUNTS[FIRST_HAND:, :, None] < np.arange(DICE + 2)
    tables["fewer"][0] = np.tensordot(endings, fewer, 1)
    for straights, ranks in enumerate(HAND_RANK):
        tables["weaker"][0, straights, ..., 1:] = endings[..., ranks.argsort()].cumsum(-1)
    return records(tables, FORECAST)
