"""Sets of dice, and how they rank as poker hands.

Dice are held as a count for each face. The 462 sets of up to five dice are also numbered, by size
and then by faces, so that what depends on a set can be looked up.
"""

from collections import Counter
from enum import IntEnum
from itertools import combinations, combinations_with_replacement
from math import comb

import numpy as np

from dicetown_env.compiler import Array, inlined


class Face(IntEnum):
    NINE = 0
    TEN = 1
    JACK = 2
    QUEEN = 3
    KING = 4
    ACE = 5


class Poker(IntEnum):
    HIGH_CARD = 0
    PAIR = 1
    TWO_PAIR = 2
    THREE_OF_A_KIND = 3
    STRAIGHT = 4
    FULL_HOUSE = 5
    FOUR_OF_A_KIND = 6
    FIVE_OF_A_KIND = 7


FACE_NAMES = ("9", "10", "J", "Q", "K", "A")
FACES = len(Face)
DICE = 5

DICE_SETS = tuple(
    faces for size in range(DICE + 1) for faces in combinations_with_replacement(range(FACES), size)
)
NO_DICE = 0
SET_SIZE = np.array([len(faces) for faces in DICE_SETS], np.int16)
SET_COUNTS = np.array([[faces.count(f) for f in range(FACES)] for faces in DICE_SETS], np.int8)
KEEP_PRICE = np.abs(SET_SIZE - 1)  # One die is free; each further die, or none at all, costs $1.


def dice_names(faces: tuple[int, ...]) -> str:
    return " ".join(FACE_NAMES[face] for face in faces)


def poker_class(faces: tuple[int, ...], straights: bool) -> Poker:
    groups = sorted(Counter(faces).values(), reverse=True)
    match groups:
        case [5]:
            return Poker.FIVE_OF_A_KIND
        case [4, *_]:
            return Poker.FOUR_OF_A_KIND
        case [3, 2]:
            return Poker.FULL_HOUSE
        case [3, *_]:
            return Poker.THREE_OF_A_KIND
        case [2, 2, *_]:
            return Poker.TWO_PAIR
        case [2, *_]:
            return Poker.PAIR
    in_a_row = len(faces) == DICE and max(faces) - min(faces) == DICE - 1
    return Poker.STRAIGHT if straights and in_a_row else Poker.HIGH_CARD


def _poker_ranks(straights: bool) -> list[int]:
    strengths = [
        (
            poker_class(faces, straights),
            sorted(((count, face) for face, count in Counter(faces).items()), reverse=True),
        )
        for faces in DICE_SETS
    ]
    weakest_first = sorted(range(len(DICE_SETS)), key=strengths.__getitem__)
    return list(np.argsort(weakest_first))


# Indexed by [straights, set]. Of two sets, the better hand has the higher rank.
POKER_RANK = np.array([_poker_ranks(False), _poker_ranks(True)], np.int16)
POKER_CLASS = np.array(
    [[poker_class(faces, straights) for faces in DICE_SETS] for straights in (False, True)], np.int8
)


def _subsets() -> tuple[Array, Array]:
    numbers = {faces: number for number, faces in enumerate(DICE_SETS)}
    table = np.zeros((len(DICE_SETS), 2**DICE), np.int16)
    counts = np.zeros((len(DICE_SETS), DICE + 1), np.int16)
    for number, faces in enumerate(DICE_SETS):
        found = {numbers[part] for size in range(DICE + 1) for part in combinations(faces, size)}
        table[number, : len(found)] = sorted(found)
        counts[number] = np.bincount(SET_SIZE[list(found)], minlength=DICE + 1).cumsum()
    return table, counts


# The subsets of each set, rising; and by [set, size], how many of them are no larger than that.
SUBSETS, SUBSETS_UP_TO = _subsets()

# Running totals of the counts index a set without gaps (the combinatorial number system).
_BINOMIAL = np.array([[comb(n + f, f + 1) for n in range(DICE + 1)] for f in range(FACES)])
_NUMBER = np.argsort(_BINOMIAL[np.arange(FACES), SET_COUNTS.cumsum(1)].sum(1)).astype(np.int16)


@inlined
def set_number(counts: Array) -> int:
    index = total = 0
    for face in range(FACES):
        total += counts[face]
        index += _BINOMIAL[face, total]
    return int(_NUMBER[index])


@inlined
def how_many(counts: Array) -> int:
    total = 0
    for index in range(len(counts)):
        total += int(counts[index])
    return total
