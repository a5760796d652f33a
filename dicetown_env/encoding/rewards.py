"""The four rewards. Each sums to zero over the seats of a whole game."""

from enum import IntEnum

from dicetown_env.compiler import Array, compiled, inlined
from dicetown_env.core.scoring import points, points_on_show, standing
from dicetown_env.core.seats import among
from dicetown_env.core.state import NOBODY, Table

POINTS_PER_REWARD = 20


class Reward(IntEnum):
    WIN = 0
    RANK = 1
    SCORE = 2
    DENSE = 3


REWARDS = tuple(reward.name.lower() for reward in Reward)


@compiled
def places(game: Table, seat: int) -> tuple[int, int]:
    """The first and last place, from 1, of the seats that finished level with `seat`."""
    if seat == game.winner:
        return 1, 1
    first = last = 2
    for other in range(game.rules.players):
        if other != seat and other != game.winner:
            first += standing(game, other) > standing(game, seat)
            last += standing(game, other) >= standing(game, seat)
    return first, last


@compiled
def _margin(game: Table, seat: int) -> float:
    """The seat's lead over the mean of the others, whose hands count only once it is all over."""
    others = 0
    for other in range(game.rules.players):
        if other != seat:
            others += points(game, other) if game.winner != NOBODY else points_on_show(game, other)
    return (points(game, seat) - others / (game.rules.players - 1)) / POINTS_PER_REWARD


@compiled
def _result(game: Table, seat: int, reward: int) -> float:
    rivals = game.rules.players - 1
    if reward == Reward.WIN:
        return 1.0 if seat == game.winner else -1 / rivals
    if reward == Reward.RANK:
        first, last = places(game, seat)
        return 1 - (first + last - 2) / rivals
    return _margin(game, seat)


@inlined
def pay_rewards(game: Table, reward: int, deciding: int, paid: Array, out: Array) -> None:
    """Write the rewards of a step after which the set of seats `deciding` decides.

    `out` starts as zeros. `paid` holds what each seat has had so far in this game.
    """
    over = game.winner != NOBODY
    if over or reward == Reward.DENSE:
        for seat in range(game.rules.players):
            if over or among(deciding, seat):
                total = _result(game, seat, reward)
                out[seat] = total - paid[seat]
                paid[seat] = total
