"""Every card in the game, in one numbering."""

from enum import IntEnum

import numpy as np


class Deck(IntEnum):
    DEED = 0
    STORE = 1
    ELIXIR = 2
    COWBOY = 3


class Card(IntEnum):
    # Deeds, then equipment: the cards that are worth points.
    DEED_1 = 0
    DEED_2 = 1
    DEED_3 = 2
    DEED_4 = 3
    DEED_5 = 4
    EQUIPMENT_1 = 5
    EQUIPMENT_2 = 6
    EQUIPMENT_3 = 7
    EQUIPMENT_4 = 8
    EQUIPMENT_5 = 9
    EQUIPMENT_8 = 10
    BRUTE = 11
    CHEATER = 12
    UNLIMITED_CREDITS = 13
    GIRLS = 14
    CORRUPTION = 15
    DYNAMITE = 16
    MARSHALL = 17
    EVEN_SPLIT = 18
    WANTED = 19
    ELIXIR = 20
    # The store cards that Cowboys adds.
    CATTLE_HERDER = 21
    LASSO = 22
    RECRUITMENT = 23
    PERSUASION = 24
    BRIBE = 25
    # The last store card, because he alone never enters a hand.
    NERVOUS_JOE = 26
    WEALTH = 27
    CHARM = 28
    FORTUNE = 29
    POWER = 30
    PROTECTION = 31
    FRIENDSHIP = 32
    DOMINATION = 33
    SPADES = 34
    HEARTS = 35
    DIAMONDS = 36
    CLUBS = 37


NO_CARD = -1
CARD_NAMES = tuple(card.name.lower() for card in Card)
DECKS = len(Deck)

# Each of these counts the kinds of card from the first, so `range(HAND_CARDS)` is what hands hold.
DEED_CARDS = int(Card.EQUIPMENT_1)
SCORING_CARDS = int(Card.BRUTE)
HAND_CARDS = int(Card.NERVOUS_JOE)
DRAWN_CARDS = int(Card.WEALTH)
ALL_CARDS = len(Card)

FIRST_ELIXIR = int(Card.WEALTH)
FIRST_SUIT = int(Card.SPADES)
ELIXIRS = FIRST_SUIT - FIRST_ELIXIR
SUITS = ALL_CARDS - FIRST_SUIT

# The cards of deck d are range(DECK_STARTS[d], DECK_STARTS[d + 1]).
DECK_STARTS = np.array([0, DEED_CARDS, FIRST_ELIXIR, FIRST_SUIT, ALL_CARDS])
DECK_OF = np.repeat(np.arange(DECKS), np.diff(DECK_STARTS))

WORTH = np.array([int(name[-1]) if name[-1].isdigit() else 0 for name in CARD_NAMES])


def cards_of(deck: int) -> range:
    return range(DECK_STARTS[deck], DECK_STARTS[deck + 1])
