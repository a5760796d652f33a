"""Masked PPO from Tianshou, in one seat against `greedy`. Needs the `tianshou` extra."""

import argparse

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import MLP

from dicetown_agents import evaluate
from dicetown_agents.evaluation.suite import TASKS
from dicetown_agents.integrations.pytorch import TorchAgent
from dicetown_agents.integrations.tianshou import Critic, MaskedActor, make_env
from dicetown_env import ACTION_NAMES, OBSERVATION

GAMES, ROLLOUT = 16, 2048

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=40_000)
args = parser.parse_args()
rules = TASKS["small-v0"].rules
torch.set_num_threads(1)
torch.manual_seed(0)
np.random.seed(0)

envs = DummyVectorEnv(
    [lambda: make_env("greedy", rules, reward="dense", on_illegal="raise")] * GAMES
)
actor = MLP(input_dim=OBSERVATION.size, output_dim=len(ACTION_NAMES), hidden_sizes=[64, 64])
critic = MLP(input_dim=OBSERVATION.size, output_dim=1, hidden_sizes=[64, 64])
policy = ProbabilisticActorPolicy(
    actor=MaskedActor(actor),
    dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
    action_space=envs.action_space[0],
    action_scaling=False,
)
ppo = PPO(
    policy=policy, critic=Critic(critic), optim=AdamOptimizerFactory(lr=0.002), gae_lambda=0.85
)

# Never use collect(random=True): it ignores masks.
collector = Collector(ppo, envs, VectorReplayBuffer(ROLLOUT, GAMES))
envs.seed(0)
ppo.run_training(
    OnPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=args.steps,
        collection_step_num_env_steps=ROLLOUT,
        update_step_num_repetitions=4,
        batch_size=256,
    )
)

agent = TorchAgent(actor)
print(evaluate(agent, "random", games=2000, rules=rules))
