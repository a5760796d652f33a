"""MaskablePPO from sb3-contrib, in one seat against `greedy`. Needs the `train` extra."""

import argparse

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from dicetown_agents import evaluate
from dicetown_agents.evaluation.suite import TASKS
from dicetown_agents.integrations.sb3 import ModelAgent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=50_000)
args = parser.parse_args()
rules = TASKS["small-v0"].rules
torch.set_num_threads(1)

options = {"rules": rules, "opponents": "greedy", "reward": "dense", "on_illegal": "raise"}
env = make_vec_env("dicetown_env:DiceTown-v0", 16, seed=0, env_kwargs=options)
test_env = make_vec_env("dicetown_env:DiceTown-v0", 4, seed=99, env_kwargs=options)
# Observations are in [0, 1] already, so only the rewards are scaled.
env, test_env = VecNormalize(env, norm_obs=False), VecNormalize(test_env, norm_obs=False)
# The plain EvalCallback would play without masks.
tests = MaskableEvalCallback(test_env, n_eval_episodes=40, eval_freq=args.steps // 16 // 3)
model = MaskablePPO(
    "MlpPolicy", env, 0.002, n_steps=64, batch_size=256, n_epochs=4, gae_lambda=0.85, seed=0
)
model.learn(args.steps, callback=tests)

agent = ModelAgent(model, normalizer=env)
print(evaluate(agent, "random", games=2000, rules=rules))
