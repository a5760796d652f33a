"""The learner's decisions, kept until it has learned from them, and what each of them earned."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dicetown_agents.policies.features import ACTION_FEATURES, TABLE_FEATURES
from dicetown_agents.policies.scoring import CRITICS, EARNING, WINNING
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_LEGAL
from dicetown_train.recipes.recipe import Ppo

# What follows a decision, if not another of the same seat's.
UNFINISHED, GAME_OVER = -1, -2
UNTAUGHT = -1


class Minibatch(NamedTuple):
    features: Tensor
    chosen: Tensor
    taught: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor
    firsts: Tensor
    # A row for each move of those decisions:
    rows: Tensor
    columns: Tensor
    traits: Tensor
    outputs: Tensor
    gains: Tensor


class Rollout:
    """A row for each decision. Rows of many games and seats are interleaved."""

    def __init__(self, rows: int, dtype: torch.dtype, device: torch.device) -> None:
        self.starts = [0]  # The first row of each step, and then the end.
        self.features = torch.zeros(rows, TABLE_FEATURES, dtype=dtype, device=device)
        self.chosen, self.taught = np.zeros((2, rows), np.int64)  # Places among the legal actions.
        self.log_chances, self.advantages = np.zeros((2, rows), np.float32)
        self.following = np.zeros(rows, np.int64)  # The row of the seat's next decision.
        # For each critic: what it expected before and after the move, what the seat earned until
        # it next decided, and what it should have expected.
        self.before, self.after, self.rewards, self.returns = np.zeros(
            (4, rows, CRITICS), np.float32
        )
        # A decision's moves are the rows from firsts[row] to firsts[row + 1] of the last three.
        self.firsts = np.zeros(rows + 1, np.int64)
        self.traits = torch.empty(rows * MAX_LEGAL, ACTION_FEATURES, dtype=dtype, device=device)
        self.outputs = np.empty(rows * MAX_LEGAL, np.int64)
        self.verdicts = np.empty((rows * MAX_LEGAL, CRITICS), np.float32)

    def __len__(self) -> int:
        return self.starts[-1]

    def finished(self) -> Array:
        """The rows to learn from. The others only lend their value to the row before."""
        return np.flatnonzero(self.following[: len(self)] != UNFINISHED)

    def _returns(self, discount: float, gae_lambda: float) -> Array:
        """As GAE has them, along each seat's own decisions, but with surprises counted from after
        each move. So the luck of which move was drawn later is not laid on an earlier one."""
        surprises = np.zeros((len(self), CRITICS), np.float32)
        discounts = np.ones(CRITICS, np.float32)
        discounts[EARNING] = discount  # A chance of winning is not discounted.
        for start, end in zip(self.starts[-2::-1], self.starts[:0:-1], strict=True):
            following = self.following[start:end, None]
            ahead = np.maximum(following[:, 0], 0)
            future = self.before.take(ahead, 0) + gae_lambda * surprises.take(ahead, 0)
            earned = self.rewards[start:end] + discounts * future * (following >= 0)
            surprises[start:end] = (earned - self.after[start:end]) * (following != UNFINISHED)
        return self.after[: len(self)] + surprises

    def look_back(self, ppo: Ppo, win_share: float) -> None:
        """Work out the advantages, and the critics' targets."""
        rows, returns = slice(len(self)), self._returns(ppo.discount, ppo.gae_lambda)
        by_critic = returns - self.before[rows]
        mixed = win_share * by_critic[:, WINNING] + (1 - win_share) * by_critic[:, EARNING]
        usable = mixed[self.finished()]
        self.advantages[rows] = (mixed - usable.mean()) / (usable.std() + 1e-8)
        if ppo.critic_lambda is not None:
            returns = self._returns(ppo.discount, ppo.critic_lambda)
        self.returns[rows] = returns

    def minibatch(self, picked: Array) -> Minibatch:
        counts = self.firsts[picked + 1] - self.firsts[picked]
        rows, firsts = np.repeat(np.arange(len(picked)), counts), np.cumsum(counts) - counts
        columns, first_moves = np.arange(len(rows)) - firsts[rows], self.firsts[picked][rows]
        moves = first_moves + columns

        def tensor(array: Array) -> Tensor:
            return torch.from_numpy(array).to(self.features.device)

        return Minibatch(
            self.features.index_select(0, tensor(picked)),
            tensor(self.chosen[picked]),
            tensor(self.taught[picked]),
            tensor(self.log_chances[picked]),
            tensor(self.advantages[picked]),
            tensor(self.returns[picked]),
            tensor(firsts),
            tensor(rows),
            tensor(columns),
            self.traits.index_select(0, tensor(moves)),
            tensor(self.outputs[moves]),
            tensor(self.verdicts.take(moves, 0) - self.verdicts.take(first_moves, 0)),
        )
