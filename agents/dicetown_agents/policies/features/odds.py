"""The chance that a hand of dice, once finished, takes each location from the rivals' hands."""

from typing import Annotated

import numpy as np

from dicetown_agents.policies.features.endings import (
    COUNTS,
    FIRST_WAY,
    PACES,
    RANKS,
    UNIT,
    WAY_COUNTS,
    WAY_RANKS,
    Endings,
)
from dicetown_env.compiler import Array, Int, Record, compiled, dtype_of
from dicetown_env.core.agenda import Decision
from dicetown_env.core.dice import DICE, FACES, SET_SIZE, Face, how_many, set_number
from dicetown_env.core.state import MAX_PLAYERS
from dicetown_env.encoding.sight import Sight

_WAY_ACES = WAY_COUNTS[:, Face.ACE].copy()


class Rivals(Record):
    """The rivals, taken together."""

    number: Int
    sets: Annotated[Array, np.int16, MAX_PLAYERS]  # What each seat has set aside.
    pace: Int  # Theirs, unless the observer finishes first.
    # By pace, and then as in Endings: the chance that it holds for every rival.
    fewer: Annotated[Array, np.float32, PACES, FACES, COUNTS]
    weaker: Annotated[Array, np.float32, PACES, RANKS]


RIVALS_RECORD = dtype_of(Rivals)


@compiled
def size_up(sight: Sight, tables: Endings, rivals: Rivals) -> None:
    rivals.number, rivals.pace = 0, 0 if how_many(sight.location) else PACES - 1
    rivals.sets[0] = set_number(sight.dice[0])
    for seat in range(1, MAX_PLAYERS):
        if sight.seated[seat]:
            rivals.number, rivals.sets[seat] = seat, set_number(sight.dice[seat])
            rivals.pace = min(rivals.pace, DICE - SET_SIZE[rivals.sets[seat]])
    for pace in range(min(rivals.pace, sight.decision[Decision.KEEP.value]), rivals.pace + 1):
        fewer, weaker = rivals.fewer[pace], rivals.weaker[pace]
        for face in range(FACES):
            for count in range(COUNTS):
                fewer[face, count] = 1
        for rank in range(RANKS):
            weaker[rank] = 1
        for seat in range(1, rivals.number + 1):
            counts = tables.fewer[pace, rivals.sets[seat]]
            for face in range(FACES):
                for count in range(COUNTS):
                    fewer[face, count] *= UNIT * np.float32(counts[face, count])
            theirs = tables.weaker[sight.straights, pace, rivals.sets[seat]]
            for rank in range(RANKS):
                weaker[rank] *= UNIT * np.float32(theirs[rank])


@compiled
def best_hand(
    sight: Sight, tables: Endings, weaker: Array, pace: int, hand: int, out: Array
) -> None:
    """The chance of having the best hand; and of having it with one Ace, and with two."""
    ways, ranks = tables.ways[pace], WAY_RANKS[sight.straights]
    best = one = two = np.float32(0)
    for way in range(np.uint64(FIRST_WAY[hand]), np.uint64(FIRST_WAY[hand + 1])):
        chance = ways[way] * weaker[ranks[way]]
        best += chance
        one += chance * np.float32(_WAY_ACES[way] > 0)
        two += chance * np.float32(_WAY_ACES[way] > 1)
    out[0], out[1], out[2] = best, one, two


@compiled
def best_hand_of_rivals(sight: Sight, tables: Endings, rivals: Rivals, seat: int) -> np.float32:
    """The chance that a rival has the best hand, leaving the observer's aside."""
    pace, hand = rivals.pace, rivals.sets[seat]
    ways, ranks = tables.ways[pace], WAY_RANKS[sight.straights]
    own, everyone = tables.weaker[sight.straights, pace, hand], rivals.weaker[pace]
    chance = np.float32(0)
    for way in range(np.uint64(FIRST_WAY[hand]), np.uint64(FIRST_WAY[hand + 1])):
        chance += ways[way] * everyone[ranks[way]] / np.float32(max(own[ranks[way]], 1))
    return chance / UNIT


@compiled
def most_of_rivals(tables: Endings, rivals: Rivals, seat: int, face: int) -> np.float32:
    """The same for having the most of a face. A tie counts half."""
    fewer, chance, beaten = tables.fewer[rivals.pace], np.float32(0), np.float32(0)
    own = fewer[rivals.sets[seat], face]
    for count in range(DICE + 1):
        level = np.float32(1)  # The chance that no other rival has more than `count`.
        for other in range(1, rivals.number + 1):
            if other != seat:
                level *= UNIT * np.float32(fewer[rivals.sets[other], face, count + 1])
        if count:
            chance += UNIT * np.float32(own[count + 1] - own[count]) * (beaten + level)
        beaten = level
    return chance / np.float32(2)
