"""Illegal actions, calls out of order, bad options and positions."""

import warnings

import numpy as np
import pytest

from dicetown_env import ACTION_INDEX, OBSERVATION, Game, IllegalAction, Rules, dicetown_v0
from pettingzoo_play import Chooser, play_aec, play_either

both_forms = pytest.mark.parametrize("form", [dicetown_v0.env, dicetown_v0.parallel_env])
NOT_LEGAL = [ACTION_INDEX["wait"], "drink deck", -1, 10**30, 2.0, float("nan"), None, True, [2]]
AT_THE_STORE = {"players": [{"dice": "J J 9 9 9"}, {"dice": "10 10 K K A"}], "sheriff": 1}


def first_legal(env):
    return {f"player_{seat}": env.game.legal_actions(seat)[0] for seat in env.game.actors}


@pytest.mark.parametrize("action", NOT_LEGAL, ids=repr)
def test_raise_names_the_legal_actions_and_changes_nothing(action):
    env = dicetown_v0.raw_env(reward="dense")
    env.reset(seed=0)
    play_aec(env, Chooser(), steps=4)
    before = env.last(), env.state()
    with pytest.raises(IllegalAction, match=f"not legal for {env.agent_selection}; legal: .*keep"):
        env.step(action)
    np.testing.assert_equal((env.last(), env.state()), before)


def test_raise_takes_none_of_a_parallel_step():
    env = dicetown_v0.parallel_env(on_illegal="raise")
    env.reset(seed=0)
    last = f"player_{env.game.actors[-1]}"
    with pytest.raises(IllegalAction, match=last):
        env.step(first_legal(env) | {last: "pass"})
    assert env.game.record()["actions"] == []


@pytest.mark.parametrize(
    ("reward", "penalty"), [("win", -1), ("rank", -1), ("score", -20), ("dense", -20)]
)
def test_an_offender_forfeits_the_aec_game(reward, penalty):
    env = dicetown_v0.env(reward=reward)
    env.reset(seed=0)
    play_aec(env, Chooser(), steps=50)
    offender = env.agent_selection
    with pytest.warns(UserWarning, match=f"'wait' .* not legal for {offender}; legal: '"):
        env.step(ACTION_INDEX["wait"])
    assert all(env.terminations.values())
    assert not any(env.truncations.values())
    for agent in env.agent_iter():
        seen, paid, _, _, info = env.last()
        guilty = agent == offender
        assert paid == penalty * guilty
        assert info == {"acting": 0, "score": 0, "rank": 0, "illegal_action": guilty}
        assert OBSERVATION.decode(seen["observation"])["waiting"] == seen["action_mask"].sum() == 1
        env.step(None)
    assert not any(info["illegal_action"] for info in play_either(env, 1).infos.values())


def test_every_offender_forfeits_the_parallel_game_and_an_env_warns_once():
    env = dicetown_v0.parallel_env()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seed in range(3):
            env.reset(seed=seed)
            actions = first_legal(env) | {"player_1": "pass"}
            del actions["player_3"]
            _, rewards, terminations, _, infos = env.step(actions)
            assert list(rewards.values()) == [0, -1, 0, -1]
            assert [info["illegal_action"] for info in infos.values()] == [0, 1, 0, 1]
            assert all(terminations.values())
            assert env.agents == []
    assert len(caught) == 1


def test_random_leaves_the_luck_of_the_game_alone():
    env = dicetown_v0.env(on_illegal="random")
    story = play_either(env, 6, lambda seat, mask: None)
    assert Game.from_record(env.game.record()).events() == env.game.events()
    assert not any(info["illegal_action"] for info in story.infos.values())


@pytest.mark.parametrize("action", NOT_LEGAL, ids=repr)
def test_what_a_waiting_seat_sends_is_ignored(action):
    env = dicetown_v0.parallel_env(players=2, on_illegal="raise")
    env.reset(seed=0, options={"position": AT_THE_STORE})
    env.step(first_legal(env) | {"player_1": action})
    assert [seat for seat, _ in env.game.record()["actions"]] == [0]


@pytest.mark.parametrize("spell", [np.int32, np.uint16, np.array])
def test_numpy_actions_are_accepted(spell):
    env = dicetown_v0.raw_env()
    env.reset(seed=0)
    env.step(spell(ACTION_INDEX["keep none"]))
    assert env.game.record()["actions"][0][1] == "keep none"


def test_unknown_agents_are_named():
    aec, parallel = dicetown_v0.env(), dicetown_v0.parallel_env()
    aec.reset()
    parallel.reset()
    with pytest.raises(ValueError, match="agent must be one of player_0"):
        aec.observe("player_4")
    with pytest.raises(ValueError, match="unknown key 0; valid keys are player_0"):
        parallel.step({0: 2})


@pytest.mark.parametrize(
    "call",
    [
        lambda: dicetown_v0.env().step(0),
        lambda: dicetown_v0.env().last(),
        lambda: dicetown_v0.env().observe("player_0"),
        lambda: dicetown_v0.env().agent_iter(),
        lambda: dicetown_v0.env().state(),
        lambda: dicetown_v0.env(render_mode="ansi").render(),
        lambda: dicetown_v0.parallel_env().step({}),
    ],
)
def test_reset_comes_first(call):
    with pytest.raises(RuntimeError, match="call reset"):
        call()


def test_a_loop_that_forgets_to_step_is_stopped():
    env = dicetown_v0.env()
    env.reset()
    with pytest.raises(RuntimeError, match="must call step"):
        list(env.agent_iter())


@both_forms
def test_a_step_after_the_end_only_warns(form):
    env = form()
    play_either(env, 0)
    with pytest.warns(UserWarning, match="after the game ended"):
        env.step(None)


@both_forms
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"players": 6}, "players must be a whole number from 2 to 5"),
        ({"cowboy": True}, "did you mean 'cowboys'"),
        ({"reward": "points"}, "reward must be one of win, rank, score, dense"),
        ({"mask": True}, "mask must be one of observation, info"),
        ({"on_illegal": "loose"}, "did you mean 'lose'"),
        ({"render_mode": "text"}, "render_mode must be one of .*ansi"),
        ({"rules": {"players": 2}}, "rules must be a Rules"),
    ],
)
def test_a_bad_option_is_named(form, options, message):
    with pytest.raises(ValueError, match=message):
        form(**options)


@both_forms
def test_a_position_is_laid_over_the_rules_for_one_game(form):
    env = form(Rules(players=2), cowboys=True)
    position = AT_THE_STORE | {"rules": {"straights": True}}
    play_either(env, 9, options={"position": position, "other": "ignored"})
    assert env.game.rules == Rules(players=2, cowboys=True, straights=True)
    assert Game.from_record(env.game.record()).scores() == env.game.scores()
    env.reset()
    assert env.game.rules == Rules(players=2, cowboys=True)


NO_DECISION = {"mine": 1, "players": [{"dice": "9 9 9 9 9"}, {"dice": "10 10 10 10 10"}]}


@both_forms
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": {"position": {"rules": {"players": 3}}}}, "for 3 players, and this .* has 2"),
        ({"options": {"position": {"players": [{}, {}, {}]}}}, "players must list all 2"),
        ({"options": {"position": {"gold": 1}}}, "unknown key 'gold'"),
        ({"options": {"position": NO_DECISION}}, "leaves no decision"),
        ({"options": "position"}, "options must be a mapping"),
        ({"seed": -1}, "seed must be a whole number"),
    ],
)
def test_a_refused_reset_changes_nothing(form, arguments, message):
    env, untouched = form(players=2), form(players=2)
    env.reset(seed=1)
    untouched.reset(seed=1)
    game = env.game
    with pytest.raises(ValueError, match=message):
        env.reset(**arguments)
    assert env.game is game
    assert play_either(env) == play_either(untouched)


@both_forms
def test_render_follows_its_mode(form):
    env = form(render_mode="ansi")
    env.reset(seed=0)
    assert "decides which dice to keep" in env.render()
    env = form()
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="needs a render_mode"):
        assert env.render() is None
