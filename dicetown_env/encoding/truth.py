"""The whole truth, for centralised critics: seat 0's observation, and all that it hides."""

from typing import Annotated

from dicetown_env.compiler import Array, compiled, scaler
from dicetown_env.core.cards import ALL_CARDS, DECK_STARTS, DECKS, DRAWN_CARDS, HAND_CARDS
from dicetown_env.core.dice import DICE, FACES, SET_COUNTS
from dicetown_env.core.scoring import points
from dicetown_env.core.state import (
    MAX_DEED_COPIES,
    MAX_DEEDS,
    MAX_DOLLARS,
    MAX_NUGGETS,
    MAX_PLAYERS,
    Table,
)
from dicetown_env.encoding.layout import Layout, Upto
from dicetown_env.encoding.sight import MAX_POINTS, SEATS, Sight

_HANDS = (MAX_PLAYERS, HAND_CARDS)
_DICE = (MAX_PLAYERS, FACES)


class Secrets:
    actors: Annotated[Array, Upto(1, SEATS, "Who may decide now.")]
    true_points: Annotated[Array, Upto(MAX_POINTS, SEATS, "Points, hands included.")]
    hands: Annotated[Array, Upto(MAX_DEED_COPIES, _HANDS, "Every hand: deeds, then store cards.")]
    cups: Annotated[Array, Upto(DICE, _DICE, "Every cup.")]
    keeps: Annotated[Array, Upto(DICE, _DICE, "Keeps that are chosen and not yet revealed.")]
    placing: Annotated[Array, Upto(FACES - 1, SEATS, "The face that a Cheater last placed.")]
    true_bid_dollars: Annotated[Array, Upto(MAX_DOLLARS, SEATS, "Dollars in every bid.")]
    true_bid_nuggets: Annotated[Array, Upto(MAX_NUGGETS, SEATS, "Nuggets in every bid.")]
    true_bid_cards: Annotated[Array, Upto(MAX_DEED_COPIES, _HANDS, "Cards in every bid.")]
    drawn: Annotated[Array, Upto(DICE, (DRAWN_CARDS,), "The cards that someone is taking one of.")]
    discards: Annotated[Array, Upto(MAX_DEED_COPIES, (ALL_CARDS,), "Discards and removed deeds.")]
    deck_order: Annotated[
        Array, Upto(DRAWN_CARDS, (DECKS, MAX_DEEDS), "Each deck from its top: its cards, from 1.")
    ]


STATE = Layout(Sight, Secrets, version=0)
_SECRETS = Layout(Secrets, version=0)
SECRETS, SECRETS_SIZE = _SECRETS.dtype, _SECRETS.size
write_secrets = scaler(_SECRETS.units, _SECRETS.roots)


@compiled
def uncover(game: Table, secrets: Secrets) -> None:
    """Fill in `secrets`, which is all zeros."""
    for seat in range(game.rules.players):
        player = game.players[seat]
        secrets.actors[seat] = player.legal_count > 0
        secrets.true_points[seat] = points(game, seat)
        secrets.placing[seat] = player.placing
        secrets.true_bid_dollars[seat] = player.bid.dollars
        secrets.true_bid_nuggets[seat] = player.bid.nuggets
        for card in range(HAND_CARDS):
            secrets.hands[seat, card] = player.hand[card]
            secrets.true_bid_cards[seat, card] = player.bid.cards[card]
        for face in range(FACES):
            secrets.cups[seat, face] = player.cup[face]
            secrets.keeps[seat, face] = SET_COUNTS[player.keep, face]
    for card in range(DRAWN_CARDS):
        secrets.drawn[card] = game.drawn[card]
    for card in range(ALL_CARDS):
        secrets.discards[card] = game.discards[card]
    for deck in range(DECKS):
        pile = game.decks[deck]
        for place in range(pile.size):
            secrets.deck_order[deck, place] = (
                1 + pile.cards[pile.size - 1 - place] - DECK_STARTS[deck]
            )
