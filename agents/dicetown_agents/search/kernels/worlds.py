"""Dealing worlds in which some cards are likelier than others to be where a seat cannot see."""

import numpy as np

from dicetown_env.compiler import Array, compiled, kernel, scratch
from dicetown_env.core.cards import DECK_STARTS, HAND_CARDS, Deck
from dicetown_env.core.luck import below, derive
from dicetown_env.core.state import MAX_DEEDS, MAX_PLAYERS, Table
from dicetown_env.core.worlds import deal_world

# A place for an unseen card is a seat's hand, or one of these.
DISCARDS, DECK = MAX_PLAYERS, MAX_PLAYERS + 1
PLACES = DECK + 1

_SWEEPS = 8
_WORLDS, _SWAPS = 2**61, 2**60  # These keep our luck apart from the streams of a key or a seed.


@compiled
def _lift(
    counts: Array, card: int, copies: int, place: int, cards: Array, places: Array, n: int
) -> int:
    counts[card] -= copies
    for index in range(n, n + copies):
        cards[index], places[index] = card, place
    return n + copies


@compiled
def _reweigh(game: Table, seat: int, deck: int, odds: Array, cards: Array, places: Array) -> None:
    """Swap a deck's unseen cards by the Metropolis rule, which leaves all that `seat` knows true.

    A deal's chance is then in proportion to the product of `odds[place, card]` over those cards.
    """
    memory, pile, lifted = game.memory[seat], game.decks[deck], 0
    for card in range(DECK_STARTS[deck], DECK_STARTS[deck + 1]):
        for other in range(game.rules.players):
            player = game.players[other]
            if other != seat and card < HAND_CARDS:
                free = player.hand[card] - max(memory.hands[other, card], player.bid.cards[card])
                lifted = _lift(player.hand, card, free, other, cards, places, lifted)
        free = game.discards[card] - memory.discards[card]
        lifted = _lift(game.discards, card, free, DISCARDS, cards, places, lifted)
    for index in range(pile.size):
        cards[lifted + index], places[lifted + index] = pile.cards[index], DECK
    key = derive(game.seed, _SWAPS + deck)
    for attempt in range(_SWEEPS * lifted):
        bits = derive(key, attempt)
        a, b = attempt % lifted, below(bits, lifted + pile.size)
        now = odds[places[a], cards[a]] * odds[places[b], cards[b]]
        swapped = odds[places[a], cards[b]] * odds[places[b], cards[a]]
        if now * float(bits & np.uint64(0xFFFF)) < swapped * 0x10000:
            cards[a], cards[b] = cards[b], cards[a]
    for index in range(lifted):
        if places[index] == DISCARDS:
            game.discards[cards[index]] += 1
        else:
            game.players[places[index]].hand[cards[index]] += 1
    for index in range(pile.size):
        pile.cards[index] = cards[lifted + index]


@kernel(nogil=True, allocates=False)
def deal(
    games: Array, seats: Array, keys: Array, odds: Array, sources: Array, numbers: Array, out: Array
) -> None:
    """Each of `out` becomes the world of some number, for the game and seat of its source."""
    cards, places = scratch(MAX_DEEDS, np.int8), scratch(MAX_DEEDS, np.int8)
    for index in range(len(out)):
        source = sources[index]
        out[index] = games[source]
        deal_world(out[index], seats[source], derive(keys[source], _WORLDS + numbers[index]))
        for deck in range(Deck.STORE.value + 1):
            _reweigh(out[index], seats[source], deck, odds[source], cards, places)
