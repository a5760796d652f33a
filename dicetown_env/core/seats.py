"""Going round the table. A set of seats is an integer with a bit for each."""

from dicetown_env.compiler import compiled
from dicetown_env.core.actions import Verb, allow
from dicetown_env.core.state import NOBODY, Table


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
    count = 0
    while seats:
        seats &= seats - 1
        count += 1
    return count


@compiled
def first_of(game: Table, seats: int, start: int) -> int:
    """The first of `seats` clockwise from `start`, itself included."""
    for places in range(game.rules.players):
        seat = clockwise(game, start, places)
        if among(seats, seat):
            return seat
    return NOBODY


@compiled
def allow_choosing(game: Table, chooser: int, seats: int) -> None:
    for places in range(game.rules.players):
        if among(seats, clockwise(game, chooser, places)):
            allow(game.players[chooser], Verb.CHOOSE, places)
