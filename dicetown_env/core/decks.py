"""Drawing, discarding and the face-up rows."""

import numpy as np

from dicetown_env.compiler import compiled
from dicetown_env.core.cards import DECK_OF, DECK_STARTS, NO_CARD, Deck
from dicetown_env.core.luck import DECK_STREAMS, chance
from dicetown_env.core.news import Event, report
from dicetown_env.core.state import DEED_ROW, NOBODY, PUBLIC, Table

FACE_UP = 2  # Elixirs, and cowboys.
ROW_SPACE = np.array([[deeds, 0, FACE_UP, FACE_UP] for deeds in (DEED_ROW, 1)])  # [cowboys, deck]


@compiled
def shuffle(game: Table, deck: int) -> None:
    pile = game.decks[deck]
    for top in range(pile.size - 1, 0, -1):
        pick = chance(game, DECK_STREAMS + deck, top + 1)
        pile.cards[top], pile.cards[pick] = pile.cards[pick], pile.cards[top]


@compiled
def _reshuffle(game: Table, deck: int) -> None:
    pile = game.decks[deck]
    for card in range(DECK_STARTS[deck], DECK_STARTS[deck + 1]):
        for _ in range(game.discards[card]):
            pile.cards[pile.size] = card
            pile.size += 1
        game.discards[card] = 0
        for observer in range(PUBLIC + 1):
            game.memory[observer].discards[card] = 0
    pile.discarded = 0
    shuffle(game, deck)
    report(game, Event.RESHUFFLE, NOBODY, deck)


@compiled
def can_draw(game: Table, deck: int) -> bool:
    return game.decks[deck].size > 0 or (deck != Deck.DEED and game.decks[deck].discarded > 0)


@compiled
def draw(game: Table, deck: int) -> int:
    """The top card, or NO_CARD if neither the deck nor its discards can give one."""
    if not can_draw(game, deck):
        return NO_CARD
    pile = game.decks[deck]
    if pile.size == 0:
        _reshuffle(game, deck)
    pile.size -= 1
    return int(pile.cards[pile.size])


@compiled
def discard(game: Table, card: int, seen_by: int) -> None:
    """Discard a card that one seat sees, or with PUBLIC everyone."""
    game.discards[card] += 1
    game.decks[DECK_OF[card]].discarded += 1
    for observer in range(PUBLIC + 1):
        if seen_by == PUBLIC or seen_by == observer:
            game.memory[observer].discards[card] += 1


@compiled
def row_size(game: Table, deck: int) -> int:
    if deck == Deck.DEED:
        return game.deed_row_size
    size = 0
    for card in range(DECK_STARTS[deck], DECK_STARTS[deck + 1]):
        size += game.face_up[card]
    return size


@compiled
def refill_row(game: Table, deck: int) -> None:
    while row_size(game, deck) < ROW_SPACE[game.rules.cowboys, deck] and can_draw(game, deck):
        card = draw(game, deck)
        if deck == Deck.DEED:
            game.deed_row[game.deed_row_size] = card
            game.deed_row_size += 1
        else:
            game.face_up[card] += 1
        report(game, Event.TURN_UP, NOBODY, card)


@compiled
def take_front_deed(game: Table) -> int:
    deed = int(game.deed_row[0])
    game.deed_row_size -= 1
    for place in range(game.deed_row_size):
        game.deed_row[place] = game.deed_row[place + 1]
    return deed
