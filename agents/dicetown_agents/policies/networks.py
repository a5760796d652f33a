"""The two kinds of network that a policy file can hold, run with NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np

from dicetown_agents.policies.decisions import Decisions, describe, keeps_or_wait, legal_actions
from dicetown_agents.policies.features import FEATURES
from dicetown_agents.policies.moves import JUDGED_TRAITS
from dicetown_agents.policies.scoring import BLENDS, OUTPUTS, WINNING, Scores, score
from dicetown_agents.protocol import Masks, Observations
from dicetown_env import ACTION_NAMES, OBSERVATION
from dicetown_env.compiler import Array

Weights = Mapping[str, Array]
Layer = tuple[Array, Array]


def _layers(weights: Weights, name: str, inputs: int, outputs: int | None) -> list[Layer]:
    """The linear layers `name.0`, `name.1` and so on, checked to fit one another."""
    layers: list[Layer] = []
    while (prefix := f"{name}.{len(layers)}") and (not layers or f"{prefix}.weight" in weights):
        weight, bias = (weights.get(f"{prefix}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if weight.shape[1:] != (inputs,) or bias.shape != weight.shape[:1]:
            raise ValueError(f"layer {prefix} is missing, or does not take {inputs} inputs")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError(f"layer {prefix} holds values that are not finite")
        layers.append((np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32)))
        inputs = len(bias)
    if outputs not in (None, inputs):
        raise ValueError(f"{name} has {inputs} outputs instead of {outputs}")
    return layers


def _run(layers: list[Layer], values: Array) -> Array:
    """With a ReLU between layers, and none after the last."""
    for index, (weight, bias) in enumerate(layers):
        values = (np.maximum(values, 0) if index else values) @ weight + bias
    return values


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
        self._actor = _layers(weights, "actor", OBSERVATION.size, len(ACTION_NAMES))
        self._critic = _layers(weights, "critic", OBSERVATION.size, 1)

    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        legal = legal_actions(observations, masks)
        return legal, np.take_along_axis(_run(self._actor, observations), legal, axis=1)

    def values(self, observations: Observations) -> Array:
        return _run(self._critic, observations)[:, 0]


class Hands(Network):
    """Judges the table once, and then each move by the hand of dice that it leaves."""

    def __init__(self, weights: Weights) -> None:
        self._layers = _layers(weights, "trunk", FEATURES, OUTPUTS)
        self._blending = weights.get("blending", np.empty(0)).astype(np.float32, order="C")
        if self._blending.shape != (JUDGED_TRAITS, BLENDS) or not np.isfinite(self._blending).all():
            raise ValueError(f"blending must be {JUDGED_TRAITS} by {BLENDS} finite numbers")

    def _score(self, decisions: Decisions) -> Scores:
        return score(_run(self._layers, decisions.features), self._blending, decisions)

    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        decisions = describe(observations, legal_actions(observations, masks))
        return decisions.legal, self._score(decisions).logits

    def values(self, observations: Observations) -> Array:
        decisions = describe(observations, keeps_or_wait(observations))
        _, values = self._score(decisions).values(decisions)
        rivals = OBSERVATION.decode(observations)["seated"][:, 2:].sum(axis=1, dtype=np.float32) + 1
        return values[:, WINNING] - (1 - values[:, WINNING]) / rivals


# Each raises a ValueError if the weights do not fit.
NETWORKS: dict[str, Callable[[Weights], Network]] = {"plain": Plain, "hands": Hands}
