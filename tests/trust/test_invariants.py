"""Invariants after every step, read through the public interface alone."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dicetown_env import ACTION_NAMES, Game, Rules
from dicetown_env.positions import PILES

STYLES = {
    "random": lambda legal, rng: rng.choice(legal),
    "staller": lambda legal, rng: legal[0] if legal[0].startswith("keep") else legal[-1],
    "hoarder": lambda legal, rng: legal[legal[0] == "keep none"],
    "spendthrift": lambda legal, rng: legal[-1],
}


@st.composite
def any_rules(draw):
    cowboys = draw(st.booleans())
    return Rules(
        players=draw(st.integers(2, 5)),
        edition=draw(st.sampled_from(["revised", "classic"])),
        cowboys=cowboys,
        second_actions=cowboys and draw(st.booleans()),
        bribery=draw(st.sampled_from(["sealed", "open", "off"])),
        straights=draw(st.booleans()),
        nuggets=draw(st.integers(1, 60)),
        dollars=draw(st.integers(0, 20)),
        deeds=draw(st.lists(st.integers(0, 8), min_size=5, max_size=5).filter(any)),
    )


def stock(game):
    """Everything in the game, counted. Only Persuasion removes anything, and the view has that."""
    table = game.position()
    players = table["players"]
    amounts = {
        "dollars": [table["bank"], table["stagecoach"], *(p["dollars"] for p in players)],
        "nuggets": [table["mine"], *(p["nuggets"] for p in players)],
        "cows": [table["prairie"], *(p["herd"] + sum(p["branded"]) for p in players)],
        "rodeos": [table["rodeos"], *(p["rodeos"] for p in players)],
    }
    assert min(map(min, amounts.values())) >= 0
    piles = [table[key] for key in PILES]
    piles += [p[key] for p in players for key in ("deeds", "cards", "protected", "branded")]
    piles += [p["cowboys"] for p in players]
    if game.rules.cowboys:
        piles.append(game.view(None)["deeds_removed"])
    cards = Counter(card for pile in piles for card in pile)
    return cards, {name: sum(parts) for name, parts in amounts.items()}


def play_checking(game, styles, rng):
    at_the_start, decisions = stock(game), 0
    while not game.is_over:
        legal = [ACTION_NAMES[action] for action in game.legal_actions()]
        assert 2 <= len(legal) <= 32
        game.step(STYLES[styles[game.actor]](legal, rng))
        assert stock(game) == at_the_start
        observation = game.observe(decisions % game.rules.players)
        assert 0 <= observation.min() <= observation.max() <= 1
        decisions += 1
        assert decisions < 350_000
    assert game.ranks().count(1) == 1
    assert game.scores()[game.winner] == max(game.scores())


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rules=any_rules(),
    seed=st.integers(0, 2**64 - 1),
    styles=st.lists(st.sampled_from(list(STYLES)), min_size=5, max_size=5),
    rng=st.randoms(use_true_random=True),
)
def test_nothing_is_made_or_lost_and_one_player_wins(rules, seed, styles, rng):
    play_checking(Game(rules, seed), styles, rng)


@pytest.mark.learning
@pytest.mark.parametrize("style", ["staller", "hoarder"])
@pytest.mark.parametrize("bribery", ["sealed", "open"])
def test_the_longest_options_end_when_everyone_stalls_or_hoards(style, bribery):
    rules = Rules(players=5, cowboys=True, bribery=bribery, nuggets=60, dollars=20, deeds=[8] * 5)
    play_checking(Game(rules, 0), [style] * 5, None)
