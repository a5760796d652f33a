"""A network as an agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_agents.policies.features import LegalActions
from dicetown_agents.policies.networks import Network
from dicetown_agents.policies.scoring import sample, softmax
from dicetown_agents.policies.shipped import held_out_in
from dicetown_agents.policies.values import with_masks
from dicetown_agents.protocol import Actions, Luck, Player, Turns, checked_batch
from dicetown_env import ACTION_NAMES, Rules
from dicetown_env.compiler import Array
from dicetown_env.device import HOST, Device, device_of


class BasePolicy:
    """Chooses among the legal actions by their logits, wherever those come from.

    `rules` are those that it was trained under, as `files.trained_under` gives them, or None.
    """

    recurrent = takes_tensors = False

    def __init__(
        self,
        name: str,
        seed: int,
        deterministic: bool,
        rules: Rules | None = None,
        recipe: Mapping[str, Any] | None = None,
    ) -> None:
        self.deterministic, self.rules, self.recipe = deterministic, rules, recipe
        self._name, self._luck = name, Luck(seed)

    @property
    def held_out(self) -> tuple[str, ...] | None:
        """The held-out opponents that it is or has learned from; None if that is unknown."""
        return held_out_in(self.recipe)

    def __repr__(self) -> str:
        trained = "" if self.rules is None else f", rules={self.rules!r}"
        return f"{type(self).__name__}({self._name}, deterministic={self.deterministic}{trained})"

    def _playing_on(self, observations: ArrayLike) -> Device:
        return device_of(observations) if self.takes_tensors else HOST

    def _choose(self, logits: Array, legal: LegalActions, turns: Turns | None) -> Actions:
        rows, device = len(legal.starts), device_of(legal.starts)
        keys = None if self.deterministic else self._luck.keys(rows, turns, device)
        return legal.actions[sample(logits, legal, keys)[0]]

    @staticmethod
    def _probabilities(logits: Array, legal: LegalActions) -> NDArray[np.float32]:
        probabilities = np.zeros((len(legal.starts), len(ACTION_NAMES)), np.float32)
        probabilities[legal.rows, legal.actions] = softmax(logits, legal)
        return probabilities


class Policy(BasePolicy):
    """A network that has no memory."""

    def __init__(
        self,
        network: Network,
        seed: int = 0,
        deterministic: bool = False,
        rules: Rules | None = None,
        recipe: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(network.name, seed, deterministic, rules, recipe)
        self.network = network
        self.takes_tensors = type(self).act is Policy.act  # A user's own expects NumPy.

    def act(self, observations: ArrayLike, masks: ArrayLike, turns: Turns | None = None) -> Actions:
        """One legal action index for each row. Given tensors, it plays on their device."""
        batch = checked_batch(observations, masks, self._playing_on(observations))
        return self._choose(*self.network.logits(*batch), turns)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float32]:
        """The chance of each action when sampling; 0 for the illegal ones."""
        return self._probabilities(*self.network.logits(*checked_batch(observations, masks)))

    def values(
        self, observations: ArrayLike, masks: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """The return expected: in `win` reward for `hands`, and else in the one trained on.

        Once a game is over, that is its result for `hands`, and else 0. A waiting seat's value is
        rough, as critics learn from decisions alone.
        """
        return self.network.values(*with_masks(observations, masks))


class Likeliest:
    """Plays the legal action to which a user's agent gives the most of its `probabilities`."""

    def __init__(self, agent: Any) -> None:
        self.player = player = Player(agent)
        self.rules, self.held_out, self.forget = player.rules, player.held_out, player.forget
        self.history_length = player.history_length

    def act(self, observations: Array, masks: Array, turns: Turns | None = None) -> Actions:
        chances = self.player.probabilities(observations, masks, turns)
        self.player.advise(observations, masks, turns)  # For its memory.
        return (chances * masks).argmax(axis=1)
