import copy
import os
import pickle

import pytest

from dicetown_env import dicetown_v0

pytestmark = pytest.mark.filterwarnings("error")
each_clone = pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
)


@each_clone
def test_a_copy_that_repeats_the_originals_games_warns_once(clone):
    env = dicetown_v0.parallel_env()
    env.reset(seed=0)
    twin = clone(env)
    with pytest.warns(UserWarning, match="copies all play the same games"):
        twin.reset()
    for each in (twin, env, env):
        each.reset()
    assert twin.game.seed == env.game.seed


def test_so_does_a_forked_one(monkeypatch):
    env = dicetown_v0.env()
    env.reset()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.warns(UserWarning, match="copies"):
        env.reset()


@each_clone
def test_copies_that_only_play_on_or_get_their_own_seeds_are_silent(clone):
    env = dicetown_v0.env()
    early = clone(env)
    env.reset(seed=0)
    reseeded = clone(env)
    reseeded.step("keep none")
    reseeded.reset(seed=1)
    for each in (env, early, early, reseeded):
        each.reset()
    assert len({each.game.seed for each in (env, early, reseeded)}) == 3
