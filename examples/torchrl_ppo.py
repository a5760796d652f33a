"""Masked multi-agent PPO from TorchRL: one policy plays every seat. Needs the `torchrl` extra."""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import InitTracker
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

from dicetown_agents import evaluate
from dicetown_agents.evaluation.suite import TASKS
from dicetown_agents.integrations.pytorch import TorchAgent
from dicetown_agents.integrations.torchrl import (
    ACTING,
    ACTION,
    GROUP,
    MASK,
    OBSERVATION,
    REWARD,
    make_env,
)
from dicetown_env import ACTION_NAMES

ROLLOUT, MINIBATCH, EPOCHS = 1000, 200, 4
LOGITS, VALUE = (GROUP, "logits"), (GROUP, "value")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=20_000)
args = parser.parse_args()
rules = TASKS["small-v0"].rules
torch.set_num_threads(1)
torch.manual_seed(0)

env = make_env(rules, reward="dense", on_illegal="raise", seed=0)
inputs = env.observation_spec[OBSERVATION].shape[-1]
actor = MLP(inputs, len(ACTION_NAMES), num_cells=[64, 64])
policy = ProbabilisticActor(
    TensorDictModule(actor, [OBSERVATION], [LOGITS]),
    in_keys={"logits": LOGITS, "mask": MASK},
    out_keys=[ACTION],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = TensorDictModule(MLP(inputs, 1, num_cells=[64, 64]), [OBSERVATION], [VALUE])

ppo = ClipPPOLoss(
    policy,
    critic,
    reduction="none",
    normalize_advantage=True,
    normalize_advantage_exclude_dims=[-2],
)
ppo.set_keys(
    action=ACTION,
    reward=REWARD,
    value=VALUE,
    done=(GROUP, "done"),
    terminated=(GROUP, "terminated"),
)
ppo.make_value_estimator(ValueEstimators.GAE, gamma=0.99, lmbda=0.85)
optimizer = torch.optim.Adam(ppo.parameters(), lr=0.002)

collector = Collector(
    env.append_transform(InitTracker()), policy, frames_per_batch=ROLLOUT, total_frames=args.steps
)
for rollout in collector:
    with torch.no_grad():
        ppo.value_estimator(rollout)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(rollout)).split(MINIBATCH):
            steps = rollout[rows]
            losses = ppo(steps)
            # A waiting seat has no choice, so only the critic learns from it.
            acting = steps[ACTING].bool()
            actor_loss = (losses["loss_objective"] + losses["loss_entropy"])[acting].mean()
            optimizer.zero_grad()
            (actor_loss + losses["loss_critic"].mean()).backward()
            optimizer.step()
collector.shutdown()

agent = TorchAgent(actor)
print(evaluate(agent, "random", games=2000, rules=rules))
