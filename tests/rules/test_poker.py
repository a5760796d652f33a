from collections import Counter
from itertools import pairwise, product

import pytest

from dicetown_env.core.dice import DICE, FACES, Poker, poker_class
from tabletop import Table, hand

ROLLS = list(product(range(FACES), repeat=DICE))


def best_of(*hands, **options):
    """Who gets the Town Hall. Ties, there or on the way, go to the Sheriff in the last seat."""
    table = Table(*map(hand, hands), bribery="off", **options)
    while not table.controllers("town_hall"):
        table.play(min(table.legal()))
    tied = [tie["seats"] for tie in table.events("tie") if tie["location"] == "town_hall"]
    return tied[0] if tied else table.controllers("town_hall")


def test_the_7776_rolls_fall_into_the_known_classes():
    assert Counter(poker_class(roll, straights=False) for roll in ROLLS) == {
        Poker.FIVE_OF_A_KIND: 6,
        Poker.FOUR_OF_A_KIND: 150,
        Poker.FULL_HOUSE: 300,
        Poker.THREE_OF_A_KIND: 1200,
        Poker.TWO_PAIR: 1800,
        Poker.PAIR: 3600,
        Poker.HIGH_CARD: 720,
    }


def test_240_of_the_high_cards_are_straights():
    classes = Counter(poker_class(roll, straights=True) for roll in ROLLS)
    assert (classes[Poker.STRAIGHT], classes[Poker.HIGH_CARD]) == (240, 480)


LOW_TO_HIGH = [
    "9 10 J Q K",
    "9 10 J Q A",
    "10 J Q K A",
    "9 9 Q K A",
    "10 10 9 J Q",
    "10 10 9 J K",
    "A A J Q K",
    "Q Q J J A",
    "K K 9 9 10",
    "K K 9 9 A",
    "K K 10 10 9",
    "9 9 9 10 J",
    "A A A Q K",
    "9 9 9 A A",
    "10 10 10 9 9",
    "10 10 10 J J",
    "9 9 9 9 A",
    "10 10 10 10 9",
    "A A A A K",
    "9 9 9 9 9",
    "A A A A A",
]


@pytest.mark.parametrize(("worse", "better"), list(pairwise(LOW_TO_HIGH)))
def test_hands_compare_by_class_and_then_group_by_group(worse, better):
    assert best_of(better, worse) == [0]


@pytest.mark.parametrize(
    ("worse", "better"), list(pairwise(["A A A Q K", "9 10 J Q K", "10 J Q K A", "9 9 9 10 10"]))
)
def test_a_straight_lies_between_three_of_a_kind_and_a_full_house(worse, better):
    assert best_of(better, worse, straights=True) == [0]


def test_a_straight_does_not_wrap_round():
    assert best_of("9 9 10 J Q", "A 9 10 J Q", straights=True) == [0]


def test_identical_hands_tie():
    assert best_of("9 9 K A A", "A K 9 A 9") == [0, 1]
