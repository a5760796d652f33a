"""What the adapters for PyTorch libraries share: masking logits, and a network as an agent."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_agents.policies.decisions import legal_actions
from dicetown_agents.policies.networks import Network
from dicetown_agents.policies.policy import Policy
from dicetown_agents.protocol import Actions, Masks, Observations, Turns
from dicetown_env import ACTION_NAMES
from dicetown_env.compiler import Array
from dicetown_env.extras import needs_extra

with needs_extra("train"):
    import torch

__all__ = ["TorchAgent", "masked"]

Actor = Callable[[torch.Tensor], torch.Tensor]


def masked(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Illegal actions get no chance. Minus infinity would turn entropies into NaN."""
    return logits.masked_fill(masks == 0, torch.finfo(logits.dtype).min / 2)


class _ActorOnly(Network):
    def __init__(self, actor: Actor, device: str | torch.device) -> None:
        self._actor, self._device = actor, device

    @torch.no_grad()
    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        logits = self._actor(torch.as_tensor(observations, device=self._device))
        if logits.shape != masks.shape:
            raise ValueError(
                f"the actor must give logits of shape (n, {len(ACTION_NAMES)}), "
                f"not {tuple(logits.shape)}"
            )
        legal = legal_actions(observations, masks)
        return legal, np.take_along_axis(logits.float().cpu().numpy(), legal, axis=1)

    def values(self, observations: Observations) -> Array:
        raise NotImplementedError("an actor has no critic")


class TorchAgent:
    """Any module or function from a batch of observations to logits. It need not apply the mask."""

    def __init__(
        self,
        actor: Actor,
        seed: int = 0,
        deterministic: bool = False,
        device: str | torch.device = "cpu",
    ) -> None:
        self._policy = Policy(_ActorOnly(actor, device), seed, deterministic)

    def act(self, observations: ArrayLike, masks: ArrayLike, turns: Turns | None = None) -> Actions:
        return self._policy.act(observations, masks, turns)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float32]:
        return self._policy.probabilities(observations, masks)
