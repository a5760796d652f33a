"""Spending playouts on the options of one decision, for as long as the choice is close."""

from dataclasses import replace

import numpy as np

from dicetown_agents.search.options import Prior
from dicetown_agents.search.playouts import Outcomes, Question
from dicetown_env.compiler import Array

# What a point adds to a chance of winning, so that a close loss beats a rout.
MARGIN_WEIGHT = 0.004

_FIRST_WORLDS, _GROWTH = 8, 2  # Heats are few, as a small one takes nearly as long as a large one.
_MOVES = 5  # So many moves in a playout take 1 from the budget.
_SETTING_UP = 2  # Dealing and judging it count as so many more.
_PRIOR_WORLDS = 2  # A few worlds may agree by luck, so the usual noise counts as this many more.
_DOUBT = 2.0  # An option stays in while so many standard deviations
_GAIN = 0.06  # would put it this far ahead, over the root of the budget.


def worth(wins: Array, margins: Array) -> Array:
    return wins + MARGIN_WEIGHT * margins


class Race:
    """Options meet the same worlds, in heats, and those that fall behind drop out.

    An option's score is its lead over the best so far: the mean in playouts, shrunk towards the
    critic's as far as it is noise, and less a penalty for being unlike the policy.
    """

    def __init__(self, prior: Prior, budget: int) -> None:
        self._prior, self._budget, self._work = prior, float(budget), float(prior.work)
        self._threshold = _GAIN * np.sqrt(prior.work / budget)
        self._running = np.arange(len(prior.options))
        self._results = np.empty((len(prior.options), 0))
        self._best = int((prior.values - prior.penalties).argmax())
        self._eliminate()

    @property
    def best(self) -> tuple[int, ...]:
        return self._prior.options[self._best]

    @property
    def over(self) -> bool:
        options, done = self._results.shape
        return options < 2 or self._left // options <= done // 2

    @property
    def _left(self) -> int:
        """Playouts."""
        return max(int(self._budget / self._work), 0)

    def heat(self, question: Question) -> Question:
        """`question`, about the options that are left and new worlds."""
        done = self._results.shape[1]
        telling = int((self._prior.noise / self._prior.error / 2) ** 2)  # Fewer say too little.
        count = min(max(_GROWTH * done, _FIRST_WORLDS, telling), self._left // len(self._running))
        options = [self._prior.options[index] for index in self._running]
        return replace(question, options=options, worlds=range(done, done + count))

    def record(self, outcomes: Outcomes, moves: float) -> None:
        self._results = np.hstack([self._results, worth(*outcomes)])
        self._work = max((_SETTING_UP + moves) / _MOVES, 1)
        self._budget -= self._work * outcomes.wins.size
        self._best = int(self._running[self._standings()[0].argmax()])
        self._eliminate()

    def _eliminate(self) -> None:
        scores, spreads = self._standings()
        close = (scores + _DOUBT * spreads > self._threshold) | (self._running == self._best)
        self._running, self._results = self._running[close], self._results[close]

    def _standings(self) -> tuple[Array, Array]:
        """Each option's score, and by how much the rest of the budget might yet move it."""
        prior, running, worlds = self._prior, self._running, self._results.shape[1]
        leads = self._results - self._results[running == self._best]
        means = leads.sum(axis=1) / max(worlds, 1)
        squares = ((leads - means[:, None]) ** 2).sum(axis=1)
        noise = (squares + _PRIOR_WORLDS * prior.noise**2) / (max(worlds - 1, 0) + _PRIOR_WORLDS)

        def trust(count: float) -> Array:
            return count / (count + noise / prior.error**2)

        expected = prior.values[running] - prior.values[self._best]
        scores = expected + trust(worlds) * (means - expected)
        scores -= prior.penalties[running] - prior.penalties[self._best]
        return scores, prior.error * np.sqrt(trust(worlds + self._left / 2) - trust(worlds))
