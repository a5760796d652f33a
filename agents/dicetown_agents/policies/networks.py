"""The two kinds of network that a policy file can hold, run without PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from dicetown_agents.policies.decisions import Decisions, describe, keeps_or_wait, legal_actions
from dicetown_agents.policies.features import FEATURES
from dicetown_agents.policies.layers import Weights, read_layers, run_layers
from dicetown_agents.policies.moves import JUDGED_TRAITS
from dicetown_agents.policies.scoring import BLENDS, OUTPUTS, WINNING, Scores, score
from dicetown_agents.protocol import Masks, Observations
from dicetown_env import ACTION_NAMES, OBSERVATION
from dicetown_env.compiler import Array


class Network(ABC):
    @abstractmethod
    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        """Each row's legal actions, padded with -1, and their logits."""

    @abstractmethod
    def values(self, observations: Observations) -> Array:
        """The return expected from each observation."""


class Plain(Network):
    """Stable-Baselines3's MlpPolicy with ReLUs: an actor and a critic over the observation."""

    def __init__(self, weights: Weights) -> None:
        self._actor = read_layers(weights, "actor", OBSERVATION.size, len(ACTION_NAMES))
        self._critic = read_layers(weights, "critic", OBSERVATION.size, 1)

    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        legal = legal_actions(observations, masks)
        return legal, np.take_along_axis(run_layers(self._actor, observations), legal, axis=1)

    def values(self, observations: Observations) -> Array:
        return run_layers(self._critic, observations)[:, 0]


class Hands(Network):
    """Judges the table once, and then each move by the hand of dice that it leaves."""

    def __init__(self, weights: Weights) -> None:
        self._layers = read_layers(weights, "trunk", FEATURES, OUTPUTS)
        self._blending = weights.get("blending", np.empty(0)).astype(np.float32, order="C")
        if self._blending.shape != (JUDGED_TRAITS, BLENDS) or not np.isfinite(self._blending).all():
            raise ValueError(f"blending must be {JUDGED_TRAITS} by {BLENDS} finite numbers")

    def _score(self, decisions: Decisions) -> Scores:
        return score(run_layers(self._layers, decisions.features), self._blending, decisions)

    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        decisions = describe(observations, legal_actions(observations, masks))
        return decisions.legal, self._score(decisions).logits

    def values(self, observations: Observations) -> Array:
        seen = OBSERVATION.decode(observations)
        decisions = describe(observations, keeps_or_wait(seen))
        _, values = self._score(decisions).values(decisions)
        rivals = seen["seated"][:, 2:].sum(axis=1, dtype=np.float32) + 1
        return values[:, WINNING] - (1 - values[:, WINNING]) / rivals


# Each raises a ValueError if the weights do not fit.
NETWORKS: dict[str, Callable[[Weights], Network]] = {"plain": Plain, "hands": Hands}
