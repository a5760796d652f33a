"""BenchMARL pins an older TorchRL, so this file has an environment of its own."""

import pytest
import torch
from torchrl.envs import SerialEnv, check_env_specs

from dicetown_agents.evaluation.suite import TASKS
from dicetown_agents.integrations.benchmarl import DiceTownTask
from dicetown_agents.integrations.torchrl import OBSERVATION
from example_runs import lowest_win_rates

SCRIPT = "benchmarl_ippo_mappo.py"


def maker(name, seed=0):
    return DiceTownTask(name).get_env_fun(4, False, seed, "cpu")


@pytest.mark.parametrize("name", TASKS)
def test_each_named_task_has_its_rules_and_true_specs(name):
    env = maker(name)()
    assert env.base_env._env.rules == TASKS[name].rules
    check_env_specs(env)


def test_copies_of_an_environment_play_different_games_and_a_seed_fixes_them():
    first, again, other = (
        SerialEnv(4, maker("four-v0", seed)).reset()[OBSERVATION] for seed in (0, 0, 1)
    )
    assert torch.equal(first, again)
    assert len(torch.cat([first, other]).unique(dim=0)) == 8


def test_mistakes_are_refused_before_training():
    with pytest.raises(ValueError, match="did you mean 'small-v0'"):
        DiceTownTask("small")
    with pytest.raises(ValueError, match="reward must be one of"):
        DiceTownTask("small-v0", reward="points")


def test_the_example_runs_and_evaluates(tmp_path):
    assert len(lowest_win_rates(SCRIPT, tmp_path, "--steps", 2000)) == 2
    assert len(list(tmp_path.rglob("eval_reward_episode_len_mean.csv"))) == 2


@pytest.mark.learning
def test_both_algorithms_beat_random(tmp_path):
    ippo, mappo = lowest_win_rates(SCRIPT, tmp_path)
    assert min(ippo, mappo) > 0.6
