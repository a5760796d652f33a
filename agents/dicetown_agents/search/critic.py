"""What a decision is worth to the seat that makes it, with no playout."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.policies.features import LegalActions
from dicetown_agents.policies.files import load_policy
from dicetown_agents.policies.networks import Hands
from dicetown_agents.policies.policy import Policy
from dicetown_agents.policies.scoring import EARNING, WINNING, action_and_state_values
from dicetown_agents.policies.shipped import POLICIES, STRONGEST
from dicetown_agents.protocol import Observations, checked_batch
from dicetown_env import OBSERVATION, InputError
from dicetown_env.checks import brief
from dicetown_env.compiler import Array
from dicetown_env.core.cards import DEED_CARDS, HAND_CARDS, WORTH
from dicetown_env.encoding.rewards import POINTS_PER_REWARD


@cache
def champion() -> Policy:
    """The strongest shipped policy, playing its likeliest moves."""
    policy = load_policy(POLICIES[STRONGEST], deterministic=True)
    assert isinstance(policy, Policy)
    return policy


def seen(observations: Observations, name: str) -> Array:
    """One field of `OBSERVATION.decode`, at a fraction of its cost."""
    field = OBSERVATION.fields[name]
    values = observations[:, field.start : field.stop] ** (2 if field.root else 1)
    return np.rint(values * field.high).astype(np.int64).reshape(len(values), *field.shape)


def margins_paid(observations: Observations) -> Array:
    """The points that `dense` has paid so far: the seat's own, less what its rivals show."""
    points, rivals = seen(observations, "points"), seen(observations, "seated").sum(axis=1) - 1
    in_hand = seen(observations, "deeds") @ WORTH[:DEED_CARDS]
    in_hand += seen(observations, "cards") @ WORTH[DEED_CARDS:HAND_CARDS]
    return points[:, 0] - (points - in_hand)[:, 1:].sum(axis=1) / rivals


class Critic:
    """Estimates a seat's chance of winning and its margin: final points less the rivals' mean.

    Args:
        policy: A `hands` policy that learned from the `dense` reward; by default, the champion.
    """

    def __init__(self, policy: object = None) -> None:
        network = getattr(champion() if policy is None else policy, "network", None)
        if not isinstance(network, Hands):
            raise InputError(f"a critic must be a policy of the hands network, not {brief(policy)}")
        reward = (getattr(policy, "recipe", None) or {}).get("reward", "dense")
        if reward != "dense":
            raise InputError(f"a critic must have learned from `dense`, not from {brief(reward)}")
        self._network = network

    def values(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
        """For each decision, the chance of winning and the margin to expect."""
        _, values, paid, _ = self._evaluate(observations, masks)
        return values[:, WINNING], paid + POINTS_PER_REWARD * values[:, EARNING]

    def action_values(
        self, observations: ArrayLike, masks: ArrayLike
    ) -> tuple[Array, Array, LegalActions]:
        """The same after each legal action."""
        values, _, paid, legal = self._evaluate(observations, masks)
        return values[:, WINNING], paid[legal.rows] + POINTS_PER_REWARD * values[:, EARNING], legal

    def _evaluate(
        self, observations: ArrayLike, masks: ArrayLike
    ) -> tuple[Array, Array, Array, LegalActions]:
        observations, masks = checked_batch(observations, masks)
        logits, q_values, legal = self._network.evaluate(observations, masks)
        return *action_and_state_values(logits, q_values, legal), margins_paid(observations), legal
