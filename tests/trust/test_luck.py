"""Dice and shuffles are fair and independent. Seeds are fixed, so no test here is flaky."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.stats import chi2_contingency, chisquare

from dicetown_env import STATE, Batch, Game, Rules
from playouts import decisions
from tabletop import Table, hand, sheriff

GAMES = 20_000
SIGNIFICANCE = 1e-4


@cache
def deals():
    """The start of the games with seeds 0, 1, 2 and so on."""
    batch, parts = Batch(Rules(players=5, cowboys=True), size=2000), []
    for first in range(0, GAMES, len(batch)):
        batch.reset(np.arange(first, first + len(batch)))
        parts.append(STATE.decode(batch.states()))
    keys = "cups", "sheriff", "deck_order"
    return {key: np.concatenate([part[key].astype(np.int8) for part in parts]) for key in keys}


def assert_follows(outcomes, weights):
    counts, total = Counter(outcomes), sum(weights.values())
    assert set(counts) <= set(weights)
    expected = [counts.total() * weight / total for weight in weights.values()]
    assert chisquare([counts[key] for key in weights], expected).pvalue > SIGNIFICANCE


def assert_independent(a, b):
    table = np.zeros((max(a) + 1, max(b) + 1))
    np.add.at(table, (a, b), 1)
    assert chi2_contingency(table[table.any(axis=1)][:, table.any(axis=0)]).pvalue > SIGNIFICANCE


def nines(cups):
    return np.minimum(cups[..., 0], 2)


def test_the_252_hands_come_up_as_often_as_they_should():
    ways = Counter(tuple(map(roll.count, range(6))) for roll in product(range(6), repeat=5))
    assert_follows(map(tuple, deals()["cups"].reshape(-1, 6).tolist()), ways)


def test_the_first_sheriff_is_anyone():
    assert_follows(deals()["sheriff"].argmax(axis=1), dict.fromkeys(range(5), 1))


@pytest.mark.parametrize(("deck", "size"), list(enumerate([19, 24, 5, 10])))
def test_any_card_is_as_likely_at_any_depth_of_its_deck(deck, size):
    order = deals()["deck_order"][:, deck, :size]
    kinds = np.unique(order)
    copies = {kind: 2 if deck == 1 and kind in (7, 8) else 1 for kind in kinds}  # Brute, Cheater.
    for depth in range(size):
        assert_follows(order[:, depth].tolist(), copies)


def test_seats_decks_and_the_badge_are_independent():
    cups, tops = nines(deals()["cups"]), deals()["deck_order"][:, :, 0]
    for seat in range(1, 5):
        assert_independent(cups[:, 0], cups[:, seat])
    assert_independent(cups[:, 0], deals()["sheriff"].argmax(axis=1))
    assert_independent(cups[:, 0], tops[:, 0])
    assert_independent(tops[:, 0], tops[:, 1])


def test_neighbouring_seeds_are_unrelated_even_across_seats():
    cups, tops = nines(deals()["cups"]), deals()["deck_order"][:, 0, 0]
    assert_independent(tops[:-1], tops[1:])
    for seat, other in product(range(3), repeat=2):
        assert_independent(cups[:-1, seat], cups[1:, other])


def test_batches_with_neighbouring_seeds_share_no_game():
    seeds = np.concatenate([Batch(size=256, seed=seed).seeds for seed in range(8)])
    assert len(set(seeds)) == len(seeds)


def rolls(game, choices):
    for _ in decisions(game, choices):
        pass
    return [event for event in game.events() if event["type"] in ("round", "roll", "last_roll")]


def test_later_rolls_are_fair_and_do_not_follow_from_earlier_ones():
    cups = [
        event["dice"].split()
        for seed in range(150)
        for event in rolls(Game(Rules(players=2), seed), seed)
        if event.get("seat") == 0
    ]
    faces = dict.fromkeys(["9", "10", "J", "Q", "K", "A"], 1)
    assert_follows([face for cup in cups for face in cup], faces)
    whole = [min(cup.count("9"), 2) for cup in cups if len(cup) == 5]
    assert_independent(whole[:-1], whole[1:])


def test_other_choices_meet_the_same_first_roll_in_every_round():
    def first_rolls(choices):
        found, number = {}, 0
        for event in rolls(Game(seed=8), choices):
            number = event.get("round", number)
            if "seat" in event and number <= 5:
                found.setdefault((number, event["seat"]), event["dice"])
        return found

    assert first_rolls(choices=1) == first_rolls(choices=2)


def test_the_saloon_draws_each_card_alike():
    players = hand("Q K K K K"), sheriff(deeds=[1, 1, 2], cards=["girls"])
    stolen = [Table(*players, seed=seed).events("steal")[0]["card"] for seed in range(800)]
    assert_follows(stolen, {"deed_1": 2, "deed_2": 1, "girls": 1})


def test_a_reshuffle_is_fair():
    keys = {"store_deck": [], "store_discards": ["girls", "brute", "wanted"]}
    tables = [Table(hand("J K K K K"), sheriff(), seed=seed, **keys) for seed in range(600)]
    orders = Counter(tuple(table["store_deck"]) for table in tables)
    assert len(orders) == 6
    assert chisquare(list(orders.values())).pvalue > SIGNIFICANCE
