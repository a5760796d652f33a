"""A network as an agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_agents.policies.networks import Network
from dicetown_agents.policies.sampling import sample
from dicetown_agents.protocol import Actions, Luck, Turns, checked_batch
from dicetown_env import ACTION_NAMES, Rules


class Policy:
    """`rules` are those that it was trained under, or None if there were several or are unknown."""

    def __init__(
        self,
        network: Network,
        seed: int = 0,
        deterministic: bool = False,
        rules: Rules | None = None,
        recipe: Mapping[str, Any] | None = None,
    ) -> None:
        self.network, self.deterministic = network, deterministic
        self.rules, self.recipe = rules, recipe
        self._luck = Luck(seed)

    def act(self, observations: ArrayLike, masks: ArrayLike, turns: Turns | None = None) -> Actions:
        legal, logits = self.network.scores(*checked_batch(observations, masks))
        if self.deterministic:
            columns = np.where(legal >= 0, logits, -np.inf).argmax(axis=1)
        else:
            columns, _ = sample(legal, logits, self._luck.keys(len(legal), turns))
        return legal[np.arange(len(legal)), columns]

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float32]:
        """The chance of each action when sampling; 0 for the illegal ones."""
        legal, logits = self.network.scores(*checked_batch(observations, masks))
        logits = np.where(legal >= 0, logits, -np.inf)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances = np.zeros((len(legal), len(ACTION_NAMES) + 1), np.float32)  # Padding goes last.
        np.put_along_axis(chances, legal, weights / weights.sum(axis=1, keepdims=True), axis=1)
        return np.ascontiguousarray(chances[:, :-1])

    def values(self, observations: ArrayLike) -> NDArray[np.float32]:
        """The return expected: in `win` reward for `hands`, and else in the one trained on."""
        rows = np.shape(observations)[:1]
        checked, _ = checked_batch(observations, np.zeros((*rows, len(ACTION_NAMES)), np.int8))
        return self.network.values(checked)
