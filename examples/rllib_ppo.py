"""Masked PPO from RLlib: one policy plays every seat, in remote runners. Needs the `rllib` extra.

To train on a cluster, give its address and more runners: --ray auto --runners 64
"""

import argparse

import torch
from ray.rllib.algorithms.ppo import PPOConfig

from dicetown_agents import evaluate
from dicetown_agents.evaluation.suite import TASKS
from dicetown_agents.integrations.pytorch import TorchAgent
from dicetown_agents.integrations.ray import on_ray
from dicetown_agents.integrations.rllib import POLICY, self_play

ROLLOUT = 2000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=16_000)
parser.add_argument("--runners", type=int, default=2)
parser.add_argument("--ray", default="local", metavar="ADDRESS")
args = parser.parse_args()
rules = TASKS["small-v0"].rules
torch.set_num_threads(1)

config = (
    self_play(PPOConfig(), rules, layers=(64, 64), reward="dense", on_illegal="raise")
    .env_runners(num_env_runners=args.runners, num_envs_per_env_runner=8, sample_timeout_s=600)
    .training(train_batch_size_per_learner=ROLLOUT, minibatch_size=250, num_epochs=4)
    .training(lr=0.002, lambda_=0.85, clip_param=0.2, use_kl_loss=False, entropy_coeff=0.01)
    # By default RLlib restarts a runner that raises, which would hide an illegal action.
    .fault_tolerance(restart_failed_env_runners=False)
    .debugging(seed=0)
)
with on_ray(args.ray, cpus=args.runners):
    ppo = config.build_algo()
    for _ in range(max(1, args.steps // ROLLOUT)):
        result = ppo.train()["env_runners"]
        print(f"{result['num_episodes_lifetime']:.0f} games")
    agent = TorchAgent(ppo.get_module(POLICY).actor)
    ppo.stop()

print(evaluate(agent, "random", games=2000, rules=rules))
