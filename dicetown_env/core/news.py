"""Rules report what happens here. `dicetown_env.events` names the fields and says who sees them."""

from enum import IntEnum, auto

from dicetown_env.compiler import Array, compiled
from dicetown_env.core.cards import DRAWN_CARDS
from dicetown_env.core.state import NOBODY, Table


class Event(IntEnum):
    ROUND = 0
    PLACE = auto()
    ROLL = auto()
    KEEP = auto()
    LAST_ROLL = auto()
    TURN = auto()
    PLAY = auto()
    PASS = auto()
    PAY = auto()
    GIVE_NUGGET = auto()
    TIE = auto()
    BID = auto()
    SHOW_BID = auto()
    CHOOSE = auto()
    BRIBE = auto()
    CONTROL = auto()
    DIG = auto()
    ROB = auto()
    STAGECOACH = auto()
    DRAW = auto()
    TAKE = auto()
    RIFLE = auto()
    STEAL = auto()
    GIVE = auto()
    BADGE = auto()
    ACTION = auto()
    TAKE_FACEUP = auto()
    TURN_UP = auto()
    RESHUFFLE = auto()
    COWS = auto()
    BRAND = auto()
    RODEO = auto()
    DRINK = auto()
    PROTECT = auto()
    SHOW_HAND = auto()
    WIN = auto()


@compiled
def report(
    game: Table, event: int, seat: int, what: int = 0, amount: int = 0, other: int = NOBODY
) -> None:
    if game.logging:
        news = game.news[game.news_count]
        news.event, news.seat, news.other, news.what, news.amount = event, seat, other, what, amount
        game.news_count += 1


@compiled
def attach_cards(game: Table, cards: Array) -> None:
    """Add counts of cards to the last report."""
    if game.logging:
        for card in range(DRAWN_CARDS):
            game.news[game.news_count - 1].cards[card] = cards[card] if card < len(cards) else 0
