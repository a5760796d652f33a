"""What a trainer could get wrong without a word: masks, rewards and seeds."""

import copy
import pickle

import numpy as np
import pytest
import torch
from tianshou.data import Batch
from torchrl.envs import StepCounter, check_env_specs

from dicetown_agents.integrations import rllib, tianshou, torchrl
from dicetown_env import ACTION_NAMES, OBSERVATION, Rules

RULES = Rules(players=3, nuggets=6)


def margins(game):
    scores = np.array(game.scores())
    return (scores - (scores.sum() - scores) / (len(scores) - 1)) / 20


def test_torchrl_specs_hold_under_another_transform():
    check_env_specs(torchrl.make_env(RULES, seed=0, state=True).append_transform(StepCounter()))


def test_torchrl_pays_each_seat_its_own_result():
    torch.manual_seed(0)
    env = torchrl.make_env(RULES, seed=0, reward="dense")
    steps = env.rollout(10_000)
    game = env.base_env._env.game
    assert game.is_over
    assert np.allclose(steps["next"][torchrl.REWARD].sum(0)[:, 0], margins(game), atol=1e-5)
    assert torch.equal(steps[torchrl.ACTING].bool(), steps[torchrl.MASK].sum(-1) > 1)


@pytest.mark.parametrize("seed", range(3))
def test_rllib_pays_each_seat_its_own_result(seed):
    env, luck = rllib.DiceTownEnv({"rules": RULES, "reward": "dense"}), np.random.default_rng(0)
    (seen, _), ended = env.reset(seed=seed), {"__all__": False}
    earned = dict.fromkeys(env.possible_agents, 0.0)
    while not ended["__all__"]:
        actions = {a: luck.choice(np.flatnonzero(o["action_mask"])) for a, o in seen.items()}
        seen, rewards, ended, _, _ = env.step(actions)
        earned = {agent: total + rewards.get(agent, 0) for agent, total in earned.items()}
    assert np.allclose(list(earned.values()), margins(env.env.game))


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_an_environment_plays_the_same_seeded_game(copied):
    for env in (rllib.DiceTownEnv({"rules": RULES}), tianshou.make_env("random", RULES)):
        np.testing.assert_equal(copied(env).reset(seed=0)[0], env.reset(seed=0)[0])
    env = torchrl.make_env(RULES, seed=0)
    twin, actions = copied(env), []
    for each in (env, twin):
        torch.manual_seed(0)
        actions.append(each.rollout(20)[torchrl.ACTION])
    assert torch.equal(*actions)


def test_tianshou_trains_against_a_held_out_opponent_only_if_it_is_allowed_by_name():
    with pytest.raises(ValueError, match="allow_held_out"):
        tianshou.make_env("judge-v0")
    tianshou.make_env("judge-v0", allow_held_out=["judge-v0"])


def test_tianshou_sees_the_mask_and_gives_illegal_actions_no_chance():
    env = tianshou.make_env("random", RULES)
    seen, info = env.reset(seed=0)
    assert seen in env.observation_space
    actor = tianshou.MaskedActor(torch.nn.Linear(OBSERVATION.size, len(ACTION_NAMES)))
    logits, _ = actor(Batch([seen]))
    assert np.array_equal(logits.softmax(-1)[0] > 0, info["action_mask"])


def test_tianshou_networks_get_the_history():
    class Both(torch.nn.Module):
        def forward(self, observations, history):
            return observations.sum(1) + history.sum((1, 2))

    env = tianshou.make_env("random", RULES, history=4)
    seen, _ = env.reset(seed=0)
    seen["obs"]["history"][:] = 1
    value = tianshou.Critic(Both())(Batch([seen]))
    assert value.item() == pytest.approx(seen["obs"]["observation"].sum() + 4 * 8)


def test_the_rllib_module_reads_the_history():
    env = rllib.DiceTownEnv({"rules": RULES, "history": 4})
    [(agent, seen)] = env.reset(seed=0)[0].items()
    spaces = {
        "observation_space": env.observation_space[agent],
        "action_space": env.action_space[agent],
    }
    module = rllib.MaskedModule(**spaces, model_config={"layers": [64]})
    batch = {name: torch.tensor(np.stack([part, part])) for name, part in seen.items()}
    batch["history"][1] = 1
    logits = module.forward_inference({"obs": batch})["action_dist_inputs"]
    values = module.compute_values({"obs": batch})
    assert not torch.equal(*logits)
    assert not torch.equal(*values)
