import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment

from dicetown_agents.evaluation.suite import TASKS
from dicetown_agents.integrations.openspiel import load_game
from dicetown_env import Game, Rules, dicetown_v0


def dealt(rules, seed):
    state = load_game(rules).new_initial_state()
    for byte in seed.to_bytes(6):
        state.apply_action(byte)
    return state


@pytest.mark.parametrize("name", TASKS)
def test_random_simulations(name):
    pyspiel.random_sim_test(load_game(TASKS[name].rules), 1, serialize=True, verbose=False)


def test_parameters_are_the_options():
    assert pyspiel.load_game("python_dice_town").rules == Rules()
    game = pyspiel.load_game("python_dice_town(players=3,edition=classic,cowboys=True)")
    assert game.rules == Rules(players=3, edition="classic", cowboys=True)
    with pytest.raises(ValueError, match="deeds must be five counts"):
        pyspiel.load_game("python_dice_town", {"deeds": "many"})


def test_every_seat_sees_what_pettingzoo_shows_it():
    rules, luck = Rules(players=3, cowboys=True), np.random.default_rng(0)
    state, env = dealt(rules, 7), dicetown_v0.raw_env(rules)
    env.reset(seed=7)
    while not state.is_terminal():
        for seat, agent in enumerate(env.agents):
            assert np.array_equal(state.observation_tensor(seat), env.observe(agent)["observation"])
        action = luck.choice(state.legal_actions())
        state.apply_action(action)
        env.step(action)
    assert state.returns() == list(env.rewards.values())


def test_a_resampled_state_keeps_what_the_seat_knows_and_nothing_else():
    state, luck = dealt(Rules(players=3), 1), np.random.default_rng(0)
    told, hidden_things_changed = set(), 0
    while not state.is_terminal():
        seat = state.current_player()
        world = state.resample_from_infostate(seat, luck.random)
        assert (world.current_player(), world.history()) == (seat, [])
        assert world.legal_actions() == state.legal_actions()
        assert world.information_state_string() == state.information_state_string()
        assert state.information_state_string() not in told  # Nothing is forgotten.
        told.add(state.information_state_string())
        hidden_things_changed += str(world) != str(state)
        state.apply_action(luck.choice(state.legal_actions()))
    assert hidden_things_changed > len(told) / 2


def test_a_game_under_other_rules_is_refused():
    with pytest.raises(ValueError, match="the game must be under"):
        load_game(Rules()).state_from(Game(Rules(players=2)))


def test_its_rl_environment_plays_to_the_end():
    env = rl_environment.Environment(load_game(TASKS["small-v0"].rules), seed=0)
    step = env.reset()
    while not step.last():
        step = env.step([step.observations["legal_actions"][step.current_player()][0]])
    assert sorted(step.rewards) == [-1, 1]
