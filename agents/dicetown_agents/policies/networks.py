"""The two kinds of network that a policy file can hold, run without PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from dicetown_agents.policies.features import TABLE_FEATURES, LegalActions, describe, legal_actions
from dicetown_agents.policies.features.actions import CRITIC_FEATURES
from dicetown_agents.policies.layers import Weights, read_layers, run_layers
from dicetown_agents.policies.scoring import BLENDS, OUTPUTS, score
from dicetown_agents.policies.values import dice_and_card_masks, is_over, win_reward
from dicetown_agents.protocol import Masks, Observations
from dicetown_env import ACTION_NAMES, OBSERVATION
from dicetown_env.compiler import Array


class Network(ABC):
    name: str

    @abstractmethod
    def logits(self, observations: Observations, masks: Masks) -> tuple[Array, LegalActions]:
        """One for each legal action."""

    @abstractmethod
    def values(self, observations: Observations, masks: Masks | None) -> Array:
        """The return expected from each observation."""


def unless_over(observations: Observations, values: Array) -> Array:
    """No critic learns from finished games, where no reward is to come."""
    return np.where(is_over(OBSERVATION.decode(observations)), np.float32(0), values)


class Plain(Network):
    """Stable-Baselines3's MlpPolicy with ReLUs: an actor and a critic over the observation."""

    name = "plain"

    def __init__(self, weights: Weights) -> None:
        self._actor = read_layers(weights, "actor", OBSERVATION.size, len(ACTION_NAMES))
        self._critic = read_layers(weights, "critic", OBSERVATION.size, 1)

    def logits(self, observations: Observations, masks: Masks) -> tuple[Array, LegalActions]:
        legal = legal_actions(observations, masks)
        return run_layers(self._actor, observations)[legal.rows, legal.actions], legal

    def values(self, observations: Observations, masks: Masks | None) -> Array:
        return unless_over(observations, run_layers(self._critic, observations)[:, 0])


class Hands(Network):
    """Reads the table once, and then scores each action by the hand of dice that it leaves."""

    name = "hands"

    def __init__(self, weights: Weights) -> None:
        self._layers = read_layers(weights, "trunk", TABLE_FEATURES, OUTPUTS)
        self._blending = blending = weights.get("blending", np.empty(0)).astype(np.float32, "C")
        if blending.shape != (CRITIC_FEATURES, BLENDS) or not np.isfinite(blending).all():
            raise ValueError(f"blending must be {CRITIC_FEATURES} by {BLENDS} finite numbers")

    def evaluate(
        self, observations: Observations, masks: Masks
    ) -> tuple[Array, Array, LegalActions]:
        """The logit and the Q-values of each legal action."""
        table_features, action_features, kinds, legal = describe(observations, masks)
        outputs = run_layers(self._layers, table_features)
        return *score(outputs, self._blending, action_features, kinds, legal.rows), legal

    def logits(self, observations: Observations, masks: Masks) -> tuple[Array, LegalActions]:
        logits, _, legal = self.evaluate(observations, masks)
        return logits, legal

    def values(self, observations: Observations, masks: Masks | None) -> Array:
        seen = OBSERVATION.decode(observations)
        masks = dice_and_card_masks(seen) if masks is None else masks
        return win_reward(seen, *self.evaluate(observations, masks))


# Each raises a ValueError if the weights do not fit.
NETWORKS: dict[str, Callable[[Weights], Network]] = {"plain": Plain, "hands": Hands}
