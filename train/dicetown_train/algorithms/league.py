"""Who the learner plays against: bots, other policies, its past selves and its present self."""

from dicetown_agents import Agent, load_agent
from dicetown_agents.policies.layers import Weights
from dicetown_train.algorithms.learner import Learner
from dicetown_train.recipes.recipe import SELF, SNAPSHOTS, Recipe


class League:
    """Each thread has agents of its own, as they may keep memories or be unsafe in threads."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe, self._weights = recipe, recipe.opponents
        names = [name for name in recipe.opponent_names() if name not in (SELF, SNAPSHOTS)]
        self._agents = [  # A user's agent may pass its seed to a library that takes only 32 bits.
            {name: load_agent(name, (seed + thread) % 2**32) for name in names}
            for thread in range(recipe.threads if recipe.trainer == "fast" else 1)
        ]
        self.snapshots: list[Weights] = []  # A ring: the oldest is replaced.
        self.snapshots_taken = 0

    def restore(self, learner: Learner, snapshots: list[Weights], taken: int) -> None:
        self.snapshots_taken = taken
        for place, weights in enumerate(snapshots):
            self._keep(learner, place, weights)

    def keep_up(self, learner: Learner, steps: int) -> None:
        """Move to the stage that is due, and take a snapshot of the learner if one is."""
        recipe = self._recipe
        self._weights = recipe.opponents_at(steps / recipe.steps)
        due = steps // recipe.league.snapshot_every >= self.snapshots_taken
        if due and SNAPSHOTS in recipe.opponent_names():
            self._keep(learner, self.snapshots_taken % recipe.league.snapshots, learner.weights())
            self.snapshots_taken += 1

    def _keep(self, learner: Learner, place: int, weights: Weights) -> None:
        self.snapshots[place : place + 1] = [weights]
        for agents in self._agents:
            agents[f"{SNAPSHOTS}/{place}"] = learner.agent(weights)

    def opponents(self, thread: int = 0) -> dict[str, tuple[Agent | str, float]]:
        """By name, with their weights, as `SelfPlay` takes them."""
        weights = dict(self._weights)
        if share := weights.pop(SNAPSHOTS, 0):
            places = range(len(self.snapshots))
            weights |= {f"{SNAPSHOTS}/{place}": share / len(places) for place in places}
        if not any(weights.values()):  # Only `snapshots`, before the first: that is the learner.
            weights = {SELF: 1}
        return {name: (self._agents[thread].get(name, name), weights[name]) for name in weights}
