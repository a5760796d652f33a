"""Points, and who wins."""

from dicetown_env.compiler import Array, compiled
from dicetown_env.core.cards import DEED_CARDS, SCORING_CARDS, WORTH
from dicetown_env.core.dice import how_many
from dicetown_env.core.seats import only
from dicetown_env.core.state import MAX_DEEDS, Player, Table

NUGGET_POINTS = 1
BADGE_POINTS = 5
RODEO_POINTS = 10
HERD_POINTS = 10

SOURCES = ("nuggets", "dollars", "badge", "equipment", "deeds", "brands", "rodeos", "herd")


@compiled
def worth(cards: Array) -> int:
    points = 0
    for card in range(min(len(cards), SCORING_CARDS)):
        points += WORTH[card] * cards[card]
    return points


@compiled
def _herd_points(game: Table, seat: int) -> int:
    herd = game.players[seat].herd
    if herd == 0:
        return 0
    points = HERD_POINTS
    for other in range(game.rules.players):
        if game.players[other].herd > herd:
            return 0
        if other != seat and game.players[other].herd == herd:
            points = HERD_POINTS // 2
    return points


@compiled
def points_by_source(game: Table, seat: int) -> tuple[int, int, int, int, int, int, int, int]:
    """In the order of SOURCES."""
    player = game.players[seat]
    deeds_in_hand = worth(player.hand[:DEED_CARDS])
    return (
        int(NUGGET_POINTS * player.nuggets),
        int(player.dollars // 2),
        BADGE_POINTS if seat == game.sheriff else 0,
        worth(player.hand) - deeds_in_hand,
        deeds_in_hand + worth(player.protected) + worth(player.branded),
        how_many(player.branded),
        int(RODEO_POINTS * player.rodeos),
        _herd_points(game, seat),
    )


@compiled
def points(game: Table, seat: int) -> int:
    nuggets, dollars, badge, equipment, deeds, brands, rodeos, herd = points_by_source(game, seat)
    return nuggets + dollars + badge + equipment + deeds + brands + rodeos + herd


@compiled
def points_on_show(game: Table, seat: int) -> int:
    """The points that everyone can count: all but the hand."""
    return points(game, seat) - worth(game.players[seat].hand)


@compiled
def deeds_owned(player: Player) -> int:
    return player.deed_count + how_many(player.protected) + how_many(player.branded)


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
