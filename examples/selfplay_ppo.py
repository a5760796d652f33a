"""PPO in pure self-play, in one file: copy it, and change the network or the loss.

It meets no bot until it is judged at the end. Needs PyTorch.
"""

import argparse
import time

import numpy as np
import torch
from torch import Tensor, nn

from dicetown_agents import Ragged, Rollout, SelfPlay, evaluate
from dicetown_agents.integrations.pytorch import TorchAgent
from dicetown_agents.policies.features import (
    ACTION_FEATURES,
    ACTION_KINDS,
    TABLE_FEATURES,
    describe,
)
from dicetown_env import Rules

MAX_LEGAL = 32


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--steps", type=int, default=1_500_000, help="decisions to learn from")
    add("--games", type=int, default=256, help="played side by side")
    add("--rollout", type=int, default=8192, help="decisions for each update")
    add("--minibatches", type=int, default=8)
    add("--epochs", type=int, default=1)
    add("--learning-rate", type=float, default=2e-3, help="falls to 0")
    add("--entropy", type=float, default=0.02, help="falls to 0")
    add("--discount", type=float, default=0.997)
    add("--gae-lambda", type=float, default=0.8)
    add("--clip", type=float, default=0.2)
    add("--value-weight", type=float, default=1.0)
    add("--out", default="runs/selfplay.pt2", help="where the policy is saved")
    return parser.parse_args()


class Network(nn.Module):
    """Reads the table once, and from that weighs the features of each legal action."""

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(TABLE_FEATURES, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.feature_weights = nn.Linear(width, ACTION_FEATURES)
        self.kind_logits = nn.Linear(width, ACTION_KINDS)
        self.critic = nn.Linear(width, 1)
        for head in (self.feature_weights, self.kind_logits):  # So that it starts at random play.
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(
        self,
        table_features: Tensor,
        action_features: Tensor,
        action_kinds: Tensor,
        legal_rows: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """A logit for each legal action, and a value for each decision."""
        hidden = self.trunk(table_features)
        weights = self.feature_weights(hidden).index_select(0, legal_rows)
        by_kind = self.kind_logits(hidden).flatten()
        by_kind = by_kind.index_select(0, legal_rows * ACTION_KINDS + action_kinds)
        return (weights * action_features).sum(1) + by_kind, self.critic(hidden)[:, 0]


class Learner:
    def __init__(self) -> None:
        self.network = Network()

    def run(self, table: np.ndarray, features: Ragged, kinds: Ragged) -> tuple[Tensor, Tensor]:
        """Each decision's log-probabilities, in the order of its legal actions, and its value."""
        rows = torch.from_numpy(kinds.rows)
        logits, values = self.network(
            *map(torch.from_numpy, (table, features.flat, kinds.flat)), rows
        )
        columns = torch.arange(len(rows)) - torch.from_numpy(kinds.starts)[rows]
        padded = logits.new_full((len(table), MAX_LEGAL), -1e9).index_put((rows, columns), logits)
        return padded.log_softmax(1), values

    @torch.no_grad()
    def decide(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, dict]:
        """SelfPlay calls this, and keeps the second result in `rollout.extras`."""
        table, features, kinds, legal = describe(observations, masks)
        counts = np.bincount(legal.rows)
        inputs = {
            "table": table,
            "features": Ragged(features, counts),
            "kinds": Ragged(kinds, counts),
        }
        log_probs, values = self.run(**inputs)
        choices = torch.multinomial(log_probs.exp(), 1)
        actions = legal.actions[legal.starts + choices[:, 0].numpy()]
        log_probs = log_probs.gather(1, choices)[:, 0]
        return actions, inputs | {"choices": choices, "log_probs": log_probs, "values": values}


def update(
    learner: Learner,
    optimizer: torch.optim.Optimizer,
    rollout: Rollout,
    entropy_weight: float,
    args: argparse.Namespace,
) -> None:
    extras = rollout.extras
    advantages = torch.from_numpy(rollout.advantages(args.discount, args.gae_lambda))
    returns = advantages + torch.from_numpy(extras["values"])
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    choices, old_log_probs = (torch.from_numpy(extras[name]) for name in ("choices", "log_probs"))
    for _ in range(args.epochs):
        for rows in torch.randperm(len(rollout)).chunk(args.minibatches):
            inputs = (extras[name][rows.numpy()] for name in ("table", "features", "kinds"))
            log_probs, values = learner.run(*inputs)
            ratio = (log_probs.gather(1, choices[rows])[:, 0] - old_log_probs[rows]).exp()
            clipped = ratio.clamp(1 - args.clip, 1 + args.clip)
            policy_loss = -torch.min(ratio * advantages[rows], clipped * advantages[rows]).mean()
            value_loss = (values - returns[rows]).square().mean()
            entropy = -(log_probs.exp() * log_probs).sum(1).mean()

            optimizer.zero_grad()
            (policy_loss + args.value_weight * value_loss - entropy_weight * entropy).backward()
            nn.utils.clip_grad_norm_(learner.network.parameters(), 0.5)
            optimizer.step()


def main() -> None:
    args, rules = parse_args(), Rules()
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # The network is small, and more threads would wait for each other.
    learner = Learner()
    optimizer = torch.optim.Adam(learner.network.parameters(), eps=1e-5, fused=True)
    play = SelfPlay(rules, args.games, opponents="self", reward="dense", seed=args.seed)

    steps, started = 0, time.perf_counter()
    while steps < args.steps:
        left = 1 - steps / args.steps
        optimizer.param_groups[0]["lr"] = args.learning_rate * left
        rollout = play.collect(learner, args.rollout)
        update(learner, optimizer, rollout, args.entropy * left, args)
        steps += len(rollout)
        if steps % 250_000 < len(rollout):
            print(f"{steps:,} steps in {time.perf_counter() - started:.0f} s")

    TorchAgent(learner.network).save(args.out, rules=rules, opponents=["self"], steps=steps)
    print(evaluate(args.out, opponents="greedy", games=2000, rules=rules))


if __name__ == "__main__":
    main()
