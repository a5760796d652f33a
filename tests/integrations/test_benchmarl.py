"""BenchMARL pins an older TorchRL, so this file has an environment of its own."""

import pickle

import pytest
import torch
from benchmarl.algorithms import IppoConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.envs import SerialEnv, check_env_specs

from dicetown_agents.evaluation.suite import ALL_TASKS, TASKS, TIERS, score
from dicetown_agents.integrations.benchmarl import DiceTownTask, agent_from
from dicetown_agents.integrations.torchrl import GROUP, OBSERVATION, REWARD
from example_runs import lowest_win_rates

SCRIPT = "benchmarl_ippo_mappo.py"


def maker(name, seed=0):
    return DiceTownTask(name).get_env_fun(4, False, seed, "cpu")


@pytest.mark.parametrize("name", [*TASKS, *TIERS["hard"], *TIERS["team"]])
def test_each_named_task_has_its_rules_and_true_specs(name):
    env = maker(name)()
    assert env.base_env._env.rules == ALL_TASKS[name].rules
    check_env_specs(env)


def test_a_team_sits_where_its_critic_expects_and_shares_its_reward():
    env = maker("team-small-v0")()
    steps = env.rollout(10_000)
    assert env.base_env._env.seats == {"player_0": 0, "player_2": 2}
    (first, second), winner = steps["next"][REWARD].sum(0), env.base_env._env.game.winner
    assert first == second
    assert (first > 0) == (winner in (0, 2))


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
    with pytest.raises(ValueError, match="allow_held_out"):
        DiceTownTask("team-small-v0", opponents="judge-v0")


def briefly_trained(task, folder):
    config = ExperimentConfig.get_from_yaml()
    config.loggers, config.save_folder, config.evaluation = [], str(folder), False
    config.max_n_frames = config.on_policy_collected_frames_per_batch = 200
    config.on_policy_n_envs_per_worker = config.on_policy_n_minibatch_iters = 1
    config.on_policy_minibatch_size = 200
    experiment = Experiment(task, IppoConfig.get_from_yaml(), MlpConfig.get_from_yaml(), 0, config)
    experiment.run()
    return experiment


def test_a_team_that_read_its_history_in_training_reads_it_as_an_agent(tmp_path):
    experiment = briefly_trained(DiceTownTask("team-small-v0", history=4), tmp_path)
    with torch.no_grad():
        steps = experiment.test_env.rollout(10_000, experiment.policy)[GROUP][:, 0]
    seen, masks = steps["observation"], steps["action_mask"].numpy()
    history = seen["history"].unflatten(1, (4, -1)).numpy()
    agent, chances = (
        agent_from(experiment),
        steps["logits"].masked_fill(~steps["action_mask"], -1e9),
    )
    found = agent.probabilities(seen["observation"].numpy(), masks, history=history)
    assert found == pytest.approx(chances.softmax(1).numpy(), abs=1e-5)
    blind = agent.probabilities(seen["observation"].numpy(), masks, history=0 * history)
    assert abs(found - blind).max() > 1e-3
    assert score(agent, "team-small-v0", games=12).results["team-small-v0"].games == 12


def test_a_policy_from_a_hard_task_is_scored_on_it_and_has_met_no_held_out_opponent(tmp_path):
    task = DiceTownTask("hard-three-v0", reward="dense")
    agent = pickle.loads(pickle.dumps(agent_from(briefly_trained(task, tmp_path))))
    assert agent.rules == ALL_TASKS[task.name].rules
    card = score(agent, task.name, games=24)
    assert (card.tier, card.results[task.name].games, card.met_held_out) == ("hard", 24, ())
    assert card.tables.keys() == {*ALL_TASKS[task.name].opponents, "mixed"}


def test_the_example_runs_and_evaluates(tmp_path):
    assert len(lowest_win_rates(SCRIPT, tmp_path, "--steps", 2000, "--team-steps", 1000)) == 4
    assert len(list(tmp_path.rglob("eval_reward_episode_len_mean.csv"))) == 3


@pytest.mark.learning
def test_both_algorithms_beat_random_and_a_team_learns(tmp_path):
    ippo, mappo, untrained, team = lowest_win_rates(SCRIPT, tmp_path)
    assert min(ippo, mappo) > 0.6
    assert team > untrained + 0.05
