"""Points, and who wins."""

import numpy as np

from dicetown_env.compiler import Array, compiled, inlined
from dicetown_env.compiler.vectors import weigh_counts
from dicetown_env.core.cards import DEED_CARDS, WORTH
from dicetown_env.core.dice import how_many
from dicetown_env.core.seats import only
from dicetown_env.core.state import MAX_DEEDS, Player, Table

NUGGET_POINTS = 1
BADGE_POINTS = 5
RODEO_POINTS = 10
HERD_POINTS = 10
_NARROW_WORTH = WORTH.astype(np.int8)

SOURCES = ("nuggets", "dollars", "badge", "equipment", "deeds", "brands", "rodeos", "herd")


@inlined
def worth(cards: Array) -> int:
    """Of a hand, or of counts of deeds alone."""
    if len(cards) > DEED_CARDS:
        return int(weigh_counts(cards, _NARROW_WORTH))
    points = 0
    for deed in range(DEED_CARDS):
        points += int(WORTH[deed] * cards[deed])
    return points


@compiled
def _herd_points(game: Table, seat: int) -> int:
    herd = game.players[seat].herd
    points = HERD_POINTS
    for other in range(game.rules.players):
        if game.players[other].herd > herd:
            return 0
        if other != seat and game.players[other].herd == herd:
            points = HERD_POINTS // 2
    return points


@inlined
def _on_show(game: Table, seat: int) -> tuple[int, int, int, int, int, int, int]:
    player = game.players[seat]
    return (
        int(NUGGET_POINTS * player.nuggets),
        int(player.dollars // 2),
        BADGE_POINTS if seat == game.sheriff else 0,
        worth(player.protected) + worth(player.branded) if player.laid_out else 0,
        how_many(player.branded) if player.laid_out else 0,
        int(RODEO_POINTS * player.rodeos),
        _herd_points(game, seat) if player.herd else 0,
    )


@compiled
def points_by_source(game: Table, seat: int) -> tuple[int, int, int, int, int, int, int, int]:
    """In the order of SOURCES."""
    nuggets, dollars, badge, laid_out, brands, rodeos, herd = _on_show(game, seat)
    hand = game.players[seat].hand
    deeds = worth(hand[:DEED_CARDS])
    return nuggets, dollars, badge, worth(hand) - deeds, deeds + laid_out, brands, rodeos, herd


@inlined
def points_on_show(game: Table, seat: int) -> int:
    """The points that everyone can count: all but the hand."""
    nuggets, dollars, badge, laid_out, brands, rodeos, herd = _on_show(game, seat)
    return nuggets + dollars + badge + laid_out + brands + rodeos + herd


@compiled
def points(game: Table, seat: int) -> int:
    return points_on_show(game, seat) + worth(game.players[seat].hand)


@compiled
def deeds_owned(player: Player) -> int:
    return player.deed_count + player.laid_out


@compiled
def standing(game: Table, seat: int) -> int:
    """A number that orders players by points, and then by deeds."""
    return points(game, seat) * (MAX_DEEDS + 1) + deeds_owned(game.players[seat])


@compiled
def leaders(game: Table) -> int:
    best, seats = -1, 0
    for seat in range(game.rules.players):
        level = standing(game, seat)
        if level > best:
            best, seats = level, only(seat)
        elif level == best:
            seats |= only(seat)
    return seats
