"""Every bot plays legally under any rules, from its keys alone, and as well as the docs say."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import nonsense
from asking import answer
from dicetown_agents import evaluate, load_agent
from dicetown_agents.bots.styles import STYLES
from dicetown_agents.runner import Runner, TurnCounter
from dicetown_env import Batch, Game, Rules
from playouts import games_at_every_decision, some_rules

SCRIPTED = [*STYLES, "expert"]


def turn_of(batch, slots=None):
    slots = np.arange(len(batch)) if slots is None else np.array(slots)
    turns = TurnCounter(len(batch), 0).next(
        slots, batch.actors, lambda row: (batch.game(slots[row]), batch.actors[slots[row]])
    )
    return batch.observations[slots], batch.masks[slots], turns


def win_rate(agent, opponents, games, **options):
    return evaluate(agent, opponents, games, Rules(**options), 99, 1, habit_games=0).win_rate


@pytest.mark.parametrize(("bot", "games"), [*((bot, 150) for bot in SCRIPTED), ("search:70", 4)])
def test_it_finishes_games_under_any_rules(bot, games):
    batch = Batch([some_rules(seed) for seed in range(games)], restart=False)
    runner, slots = Runner(batch, 0), np.arange(games)
    runner.enter(0, load_agent(bot))
    runner.start(slots, batch.seeds, [0] * 5, slots)
    runner.play()  # It raises at an illegal action.
    assert (batch.actors == -1).all()


@pytest.mark.parametrize("bot", ["expert", "briber", "search:100"])
def test_it_answers_every_kind_of_decision(bot):
    agent = load_agent(bot)
    for games in games_at_every_decision().values():
        for game in games:
            seat = game.actors[-1]
            assert answer(agent, game, seat) in game.legal_actions(seat)


@pytest.mark.parametrize("bot", ["honest_sheriff", "expert", "search:100"])
def test_answers_depend_on_the_keys_and_not_on_the_batch_or_the_seed(bot):
    batch, mover = Batch([some_rules(seed) for seed in range(12)]), load_agent("random")
    whole, single = load_agent(bot, seed=1), pickle.loads(pickle.dumps(load_agent(bot, seed=2)))
    for step in range(120):
        batch.step(mover.act(batch.observations, batch.masks))
        if step % 10 == 0:
            one_by_one = [single.act(*turn_of(batch, [slot]))[0] for slot in range(12)]
            assert whole.act(*turn_of(batch)).tolist() == one_by_one


def test_search_cannot_tell_games_apart_that_its_seat_cannot():
    agent = load_agent("search:200")
    for kind in ("keep", "bid", "saloon_victim", "drink"):
        for game in games_at_every_decision()[kind]:
            twins = game, game.sample_world(game.actor, 5)
            assert len({answer(agent, twin, game.actor) for twin in twins}) == 1


def test_search_keeps_to_its_budget(monkeypatch):
    search, spent = sys.modules["dicetown_agents.bots.search"], []
    play_out = search.play_out
    monkeypatch.setattr(search, "play_out", lambda *a: (spent.append(a[-1].size), play_out(*a)))
    most = 0
    for game in games_at_every_decision()["keep"]:
        spent.clear()
        answer(load_agent("search:150"), game, game.actor)
        most = max(most, sum(spent))
    assert 60 < most <= 150


def test_search_says_that_it_needs_turns():
    batch = Batch(size=1)
    with pytest.raises(ValueError, match="search needs turns"):
        load_agent("search").act(batch.observations, batch.masks)


def test_search_refuses_the_worlds_of_another_game():
    game = Game(seed=1)
    *_, turns = TurnCounter(1, 0).in_game(Game(seed=2), Game(seed=2).actor)
    with pytest.raises(ValueError, match="no seat has this observation"):
        load_agent("search").act(game.observe(game.actor)[None], game.action_mask()[None], turns)


def test_a_budget_follows_the_name():
    assert load_agent("search:2000").budget == 2000


@pytest.mark.parametrize(
    "budget", ["", "0", "-5", "1.5", "lots", "2000000", "9" * 5000, "²"], ids=len
)
def test_a_bad_budget_is_refused_and_never_imported(budget):
    with pytest.raises(ValueError, match="budget of search must be a whole number from 1 to"):
        load_agent(f"search:{budget}")


@pytest.mark.parametrize("bot", ["expert", "miner"])
def test_nonsense_gets_a_legal_answer_or_a_clear_refusal(bot):
    assert 1000 < nonsense.answered(bot, 1500) < 1500


@pytest.mark.processes
def test_nonsense_indexes_nothing_out_of_bounds():
    uncompiled = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, nonsense.__file__, "400"], env=uncompiled, check=True)


@pytest.mark.learning
@pytest.mark.parametrize("style", STYLES)
def test_each_style_stands_between_greedy_and_expert(style):
    assert win_rate(style, "greedy", 400) > 0.35
    assert win_rate("expert", style, 600) > 0.30


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"players": 2},
        {"players": 5, "cowboys": True},
        {"edition": "classic", "bribery": "open"},
    ],
    ids=str,
)
def test_the_expert_beats_greedy(options):
    assert win_rate("expert", "greedy", 400, **options) > 0.72
