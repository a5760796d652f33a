"""Which dice to keep: dynamic programming over the remaining rolls.

It knows nothing of the town. It is given the value of each way to finish the hand, and works back
to the value of each keep. Sets of dice are numbered as in the core, and leave out those already
set aside.
"""

from math import factorial
from typing import Annotated

import numpy as np

from dicetown_env.compiler import Array, Record, compiled
from dicetown_env.core.dice import DICE, DICE_SETS, FACES, SET_COUNTS, SET_SIZE

SETS = len(DICE_SETS)
# The sets of n dice are range(FIRST_SET[n], FIRST_SET[n + 1]).
FIRST_SET = np.searchsorted(SET_SIZE, np.arange(DICE + 2)).astype(np.uint16)
FIRST_HAND = int(FIRST_SET[DICE])
HANDS = SETS - FIRST_HAND

_NUMBER = {faces: number for number, faces in enumerate(DICE_SETS)}
# Indexed by [face, set]: the set with one more die.
WITH_DIE = np.array(
    [[_NUMBER[tuple(sorted((*s, face)))] for s in DICE_SETS[:FIRST_HAND]] for face in range(FACES)],
    np.uint16,
)
WITHOUT_DIE = np.zeros((FACES, SETS), np.uint16)
np.put_along_axis(WITHOUT_DIE, WITH_DIE, np.arange(FIRST_HAND, dtype=np.uint16), axis=1)
_FACTORIAL = np.array([factorial(n) for n in range(DICE + 1)], np.float32)
_ORDERS = _FACTORIAL[SET_SIZE] / _FACTORIAL[SET_COUNTS].prod(1)
_CHANCE = (_ORDERS / float(FACES) ** SET_SIZE).astype(np.float32)

NEVER = 1e3  # A price that nobody pays.

BySet = Annotated[Array, np.float32, SETS]


class Plan(Record):
    # Given:
    price: Annotated[float, np.float32]  # Of each die kept after the first.
    idle_price: Annotated[float, np.float32]  # Of keeping none.
    # By the number of dice kept: the chance that someone else finishes, so the next roll is last.
    cut_short: Annotated[Array, np.float32, DICE + 1]
    forced: BySet  # The value of a set if the next roll is last. Given for finished hands.

    # Found:
    free: BySet  # Its value if the next roll is followed by a choice.
    value: BySet  # The two, weighed by `cut_short`.
    # By [cup, set]: the best value on keeping more of that cup, less the price of every die.
    best: Annotated[Array, np.float32, FIRST_HAND, SETS]


@compiled
def solve_last_roll(plan: Plan, dice: int) -> None:
    """Fill in `forced` for every part of a hand that lacks this many dice."""
    for kept in range(np.int64(FIRST_SET[dice]) - 1, -1, -1):
        total = np.float32(0)
        for face in range(FACES):
            total += plan.forced[WITH_DIE[face, np.uint16(kept)]]
        plan.forced[kept] = total * np.float32(1 / FACES)


@compiled
def _keep_one_more(plan: Plan, sets: range, cups: range, smaller_cups: range) -> None:
    """The best keep from a cup is one of its dice, and then the best from the rest, or no more."""
    for cup in cups:
        for kept in sets:
            plan.best[cup, kept] = -np.inf
    for rest in smaller_cups:
        for face in range(FACES):
            cup = WITH_DIE[face, rest]
            for kept in sets:
                further = plan.best[rest, WITH_DIE[face, kept]]
                plan.best[cup, kept] = max(plan.best[cup, kept], further)


@compiled
def _roll(plan: Plan, size: int, sets: range, cups: range) -> None:
    """Average over the cups, each played for its best keep or, if it is worth more, `value`."""
    refund = np.float32(plan.price * (size + 1))
    for kept in sets:
        plan.free[kept] = 0
    for cup in cups:
        chance = _CHANCE[cup]
        for kept in sets:
            idle = plan.value[kept] - plan.idle_price
            plan.free[kept] += chance * max(plan.best[cup, kept] + refund, idle)
    cut = plan.cut_short[size]
    for kept in sets:
        plan.value[kept] = plan.free[kept] + cut * (plan.forced[kept] - plan.free[kept])


@compiled
def _of_size(size: int) -> range:
    return range(np.uint64(FIRST_SET[size]), np.uint64(FIRST_SET[size + 1]))


@compiled
def solve(plan: Plan, dice: int) -> None:
    """Value every keep of one or more of this many dice."""
    solve_last_roll(plan, dice)
    for hand in _of_size(dice):
        plan.free[hand] = plan.value[hand] = plan.forced[hand]
        plan.best[0, hand] = plan.forced[hand] - plan.price * dice
    for size in range(dice - 1, 0, -1):
        sets, cups = _of_size(size), _of_size(dice - size)
        _keep_one_more(plan, sets, cups, _of_size(dice - size - 1))
        # Keeping none leads back to the same set, which is first valued as for a last roll. That
        # is refined only for the last dice, as nobody pays to roll three again.
        for kept in sets:
            plan.value[kept] = plan.forced[kept]
        for _ in range(2 if dice - size <= 2 else 1):
            _roll(plan, size, sets, cups)
        paid = np.float32(plan.price * size)
        for cup in cups:
            for kept in sets:
                plan.best[cup, kept] = max(plan.best[cup, kept], plan.value[kept] - paid)


@compiled
def value_of_rolling(plan: Plan, dice: int) -> float:
    """After `solve`: the mean value of rolling all the dice and keeping at least one."""
    total = 0.0
    for cup in _of_size(dice):
        best = np.float32(-np.inf)
        for face in range(FACES):
            if SET_COUNTS[cup, face]:
                best = max(best, plan.best[WITHOUT_DIE[face, cup], WITH_DIE[face, 0]])
        total += _CHANCE[cup] * (best + plan.price)
    return total
