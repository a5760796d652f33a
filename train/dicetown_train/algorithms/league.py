"""Who the learner plays against: bots, other policies, its past selves and its present self."""

from typing import Any

import numpy as np

from dicetown_agents import Agent, Turns, load_agent
from dicetown_agents.policies import Policy
from dicetown_agents.policies.files import with_partner
from dicetown_agents.policies.layers import Weights
from dicetown_agents.policies.networks import NETWORKS
from dicetown_agents.protocol import Actions, Masks, Observations, Player
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_PLAYERS
from dicetown_train.recipes.recipe import SELF, SNAPSHOTS, Recipe

LEARNER = -1


class League:
    """Draws an opponent for each seat of each game, and then plays as them."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe = recipe
        self._names = [name for name in recipe.opponent_names() if name not in (SELF, SNAPSHOTS)]
        # A user's agent may pass its seed to a library that takes only 32 bits.
        self._agents = [  # Nor need it be safe in threads, so each has its own.
            [Player(load_agent(name, (seed + thread) % 2**32)) for name in self._names]
            for thread in range(recipe.threads if recipe.trainer == "fast" else 1)
        ]
        self._past_selves: list[Player] = []
        self.snapshots: list[Weights] = []  # A ring: the oldest is replaced.
        self.snapshots_taken = 0
        self._weights = recipe.opponents
        self._stream = np.random.default_rng([seed, 0])
        self._line_ups: dict[int, Array] = {}

    def agent_from(self, network: str, weights: Weights) -> Agent:
        recipe = self._recipe
        return with_partner(Policy(NETWORKS[network](weights)), recipe.skill, recipe.partner)

    def restore(self, network: str, snapshots: list[Weights], taken: int) -> None:
        self.snapshots, self.snapshots_taken = snapshots, taken
        self._past_selves = [Player(self.agent_from(network, weights)) for weights in snapshots]

    def keep_up(self, steps: int, network: str, weights: Any) -> None:
        """Move to the stage that is due, and take a snapshot of `weights()` if one is."""
        recipe = self._recipe
        self._weights = recipe.opponents_at(steps / recipe.steps)
        due = steps // recipe.league.snapshot_every >= self.snapshots_taken
        if due and SNAPSHOTS in recipe.opponent_names():
            place, snapshots = self.snapshots_taken % recipe.league.snapshots, list(self.snapshots)
            snapshots[place : place + 1] = [weights()]
            self.restore(network, snapshots, self.snapshots_taken + 1)

    def draw(self, games: int, stream: np.random.Generator) -> Array:
        """A member's index for every seat of some new games, or LEARNER for `self`."""
        chances = [self._weights.get(name, 0) for name in (SELF, *self._names)]
        chances += [self._weights.get(SNAPSHOTS, 0) / len(self.snapshots) for _ in self.snapshots]
        if not any(chances):  # Only `snapshots`, before the first: that would be the learner too.
            chances[0] = 1
        ends = np.cumsum(chances) / sum(chances)
        members = np.searchsorted(ends[:-1], stream.random((games, MAX_PLAYERS)), "right") - 1
        alike = stream.random((games, 1)) < self._recipe.league.alike
        return np.where(alike, members[:, :1], members)

    def member(self, index: int, thread: int = 0) -> Player:
        return [*self._agents[thread], *self._past_selves][index]

    def act(self, observations: Observations, masks: Masks, turns: Turns) -> Actions:
        """The league as one opponent, for an environment that seats the learner itself."""
        games, seats = np.divmod(turns.ids, MAX_PLAYERS)
        members = np.array(
            [self._line_up(g)[s] for g, s in zip(games.tolist(), seats, strict=True)]
        )
        actions = np.empty(len(masks), np.int64)
        for index in np.unique(members):
            rows = np.flatnonzero(members == index)
            actions[rows] = self.member(index).act(
                observations[rows], masks[rows], turns.rows(rows)
            )
        return actions

    def _line_up(self, game: int) -> Array:
        if game not in self._line_ups:
            if len(self._line_ups) > 100 * self._recipe.ppo.games:  # The oldest is long over.
                del self._line_ups[next(iter(self._line_ups))]
            self._line_ups[game] = self.draw(1, self._stream)[0]
        return self._line_ups[game]
