"""The same seed and choices give the same game in every form, and after a copy."""

import copy
import pickle
import random

import numpy as np
import pytest

from dicetown_env import Game, Rules, dicetown_v0
from dicetown_env.envs import starts
from pettingzoo_play import (
    OPTION_SETS,
    Chooser,
    describe_options,
    play_aec,
    play_either,
    play_parallel,
)

both_forms = pytest.mark.parametrize("form", [dicetown_v0.env, dicetown_v0.parallel_env])
CLONES = [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


def seeds_of(env, first, count=4):
    seeds = []
    for seed in [first] + [None] * (count - 1):
        env.reset(seed=seed)
        seeds.append(env.game.seed)
    return seeds


@pytest.mark.parametrize("options", OPTION_SETS, ids=describe_options)
@pytest.mark.parametrize("seed", range(3))
def test_game_aec_and_parallel_agree_at_every_decision(options, seed):
    game, choose = Game(Rules(**options), seed), Chooser()
    shown = [[] for _ in range(game.rules.players)]

    def show(seat):
        shown[seat].append(game.observe(seat).tobytes() + game.action_mask(seat).tobytes())

    while not game.is_over:
        show(game.actor)
        game.step(choose(game.actor, game.action_mask()))
    for seat in range(game.rules.players):
        show(seat)

    aec = dicetown_v0.raw_env(reward="dense", **options)
    parallel = dicetown_v0.parallel_env(reward="dense", on_illegal="raise", **options)
    story = play_either(aec, seed)
    assert story.shown == shown
    assert sum(map(len, shown)) == len(game.record()["actions"]) + len(shown) > 50
    assert aec.game.record() == game.record()

    together = play_either(parallel, seed)
    assert (together.shown, together.infos) == (story.shown, story.infos)
    assert parallel.game.events() == game.events()
    np.testing.assert_array_equal(parallel.state(), game.state())
    for alone, at_once in zip(story.rewards, together.rewards, strict=True):
        assert sum(alone) == pytest.approx(sum(at_once))


def test_random_stand_ins_are_the_same_in_both_forms():
    aec = dicetown_v0.env(on_illegal="random")
    parallel = dicetown_v0.parallel_env(on_illegal="random")
    stories = [play_either(env, 5, lambda seat, mask: -1) for env in (aec, parallel)]
    assert stories[0] == stories[1]
    assert len({action for _, action in aec.game.record()["actions"]}) > 40


@pytest.mark.parametrize("clone", CLONES)
def test_a_copy_of_the_aec_form_plays_on_alone(clone):
    env = dicetown_v0.env(reward="dense", on_illegal="random")
    env.reset(seed=2)
    play_aec(env, lambda seat, mask: -1, steps=60)
    twin = clone(env)
    for agent in env.agents:
        np.testing.assert_equal(twin.observe(agent), env.observe(agent))
    assert play_aec(twin, lambda seat, mask: -1) == play_aec(env, lambda seat, mask: -1)
    assert twin.game.is_over
    assert seeds_of(twin, None) == seeds_of(env, None)


@pytest.mark.parametrize("clone", CLONES)
def test_a_copy_of_the_parallel_form_plays_on_alone(clone):
    env = dicetown_v0.parallel_env(on_illegal="random")
    env.reset(seed=2)
    for _ in range(30):
        observations, *_, infos = env.step({})
    twin, now = clone(env), (observations, infos)
    assert play_parallel(twin, now, Chooser()) == play_parallel(env, now, Chooser())
    assert twin.game.is_over


@both_forms
def test_unseeded_resets_continue_the_last_seed(form):
    env = form()
    seeds = seeds_of(env, 7)
    assert seeds[:2] == [7, 4343113262292289]  # Users' experiments depend on the sequence.
    assert seeds_of(env, np.int64(7)) == seeds_of(form(), 7) == seeds


@both_forms
def test_clones_of_an_unseeded_env_play_different_games(form):
    pickled = pickle.dumps(form())
    assert seeds_of(pickle.loads(pickled), None) != seeds_of(pickle.loads(pickled), None)


def test_neighbouring_seeds_share_no_games():
    env = dicetown_v0.env()
    seeds = [seed for first in range(16) for seed in seeds_of(env, first, 8)]
    openings = {Game(Rules(), seed).state().tobytes() for seed in seeds}
    assert len(openings) == 16 * 8


def test_interleaved_envs_match_their_solo_runs_whatever_the_global_seed():
    solo = [dicetown_v0.env(on_illegal="random") for _ in range(2)]
    mixed = copy.deepcopy(solo)
    for seed in range(2):
        play_either(solo[seed], seed, lambda seat, mask: -1)
        mixed[seed].reset(seed=seed)
    while any(env.agents for env in mixed):
        for env in mixed:
            np.random.seed(0)
            random.seed(0)
            play_aec(env, lambda seat, mask: -1, steps=1)
    assert [env.game.record() for env in mixed] == [env.game.record() for env in solo]


@both_forms
def test_a_seed_whose_game_is_over_at_once_gives_way_to_the_next(form, monkeypatch):
    # Such seeds are too rare to find: every roll of every player has to show a single face.
    env = form()
    _, second = seeds_of(env, 3, 2)
    play_either(env, 3)
    finished = env.game
    monkeypatch.setattr(starts, "Game", lambda r, seed: finished if seed == 3 else Game(r, seed))
    assert seeds_of(env, 3, 1) == [second]
