"""The two kinds of network that a policy file can hold, run with NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np

from dicetown_agents.policies import features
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
        """The return expected from each observation, in the reward that it was trained on."""


class Plain(Network):
    """Stable-Baselines3's MlpPolicy with ReLUs: an actor and a critic over the observation."""

    def __init__(self, weights: Weights) -> None:
        self._actor = _layers(weights, "actor", OBSERVATION.size, len(ACTION_NAMES))
        self._critic = _layers(weights, "critic", OBSERVATION.size, 1)

    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        legal = features.describe(observations, masks).legal
        return legal, np.take_along_axis(_run(self._actor, observations), legal, axis=1)

    def values(self, observations: Observations) -> Array:
        return _run(self._critic, observations)[:, 0]


class Hands(Network):
    """One trunk over `features`, which scores dice by the hand that they leave."""

    def __init__(self, weights: Weights) -> None:
        self._trunk = _layers(weights, "trunk", features.FEATURES, None)
        width = len(self._trunk[-1][1])
        self._actor = _layers(weights, "actor", width, features.OUTPUTS)
        self._critic = _layers(weights, "critic", width, 1)

    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        decisions = features.describe(observations, masks)
        outputs = _run(self._trunk + self._actor, decisions.features)
        hands = outputs[:, features.ACTION_OUTPUTS :] @ features.HAND_TRAITS
        own = np.take_along_axis(outputs, decisions.outputs, axis=1)
        return decisions.legal, own + np.take_along_axis(hands, decisions.hands, axis=1)

    def values(self, observations: Observations) -> Array:
        only_wait = np.eye(1, len(ACTION_NAMES), dtype=np.int8).repeat(len(observations), axis=0)
        inputs = features.describe(observations, only_wait).features
        return _run(self._trunk + self._critic, inputs)[:, 0]


# Each raises a ValueError if the weights do not fit.
NETWORKS: dict[str, Callable[[Weights], Network]] = {"plain": Plain, "hands": Hands}
