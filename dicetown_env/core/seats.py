"""Going round the table. A set of seats is an integer with a bit for each."""

import numpy as np

from dicetown_env.compiler import compiled
from dicetown_env.core.actions import Verb, allow
from dicetown_env.core.state import MAX_PLAYERS, NOBODY, Table


def _first(seats: int, start: int) -> int:
    in_turn = (*range(start, MAX_PLAYERS), *range(start))
    return next((seat for seat in in_turn if seats >> seat & 1), NOBODY)


# Looked up, because a loop over seats ends unpredictably, and that is slow.
_SETS = range(2**MAX_PLAYERS)
_FIRST = np.array([[_first(seats, s) for s in range(MAX_PLAYERS)] for seats in _SETS], np.int16)
_HEADS = np.array([seats.bit_count() for seats in _SETS], np.int16)


@compiled
def clockwise(game: Table, seat: int, places: int) -> int:
    """The seat `places` to the left, for up to one full turn."""
    ahead = seat + places
    return ahead - game.rules.players if ahead >= game.rules.players else ahead


@compiled
def in_order(game: Table, place: int) -> int:
    return clockwise(game, game.sheriff, place)


@compiled
def only(seat: int) -> int:
    return 1 << seat


@compiled
def everyone(game: Table) -> int:
    return (1 << game.rules.players) - 1


@compiled
def opponents(game: Table, seat: int) -> int:
    return everyone(game) & ~only(seat)


@compiled
def among(seats: int, seat: int) -> bool:
    return seats & only(seat) != 0


@compiled
def head_count(seats: int) -> int:
    return int(_HEADS[seats])


@compiled
def first_of(seats: int, start: int) -> int:
    """The first of `seats` clockwise from `start`, itself included, or NOBODY."""
    return int(_FIRST[seats, start])


@compiled
def allow_choosing(game: Table, chooser: int, seats: int) -> None:
    for places in range(game.rules.players):
        if among(seats, clockwise(game, chooser, places)):
            allow(game.players[chooser], Verb.CHOOSE, places)
