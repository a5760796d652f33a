"""For Tianshou: the one-seat environment with its mask under `mask`, and networks that read it.

Tianshou's multi-agent wrapper drops the final rewards of all but the last mover, so avoid it.
With `history`, a network is called with the observations and then the histories.
"""

from typing import Any

import gymnasium
from gymnasium import spaces

from dicetown_agents.envs import OneSeatEnv
from dicetown_agents.envs.seats import Opponents
from dicetown_env import ACTION_NAMES, Rules
from dicetown_env.envs.base import OnIllegal
from dicetown_env.errors import needs_extra

with needs_extra("tianshou"):
    import torch
    from tianshou.data import Batch
    from tianshou.utils.torch_utils import torch_device

    from dicetown_agents.integrations.pytorch import masked

__all__ = ["Critic", "MaskedActor", "make_env"]


class _WithMask(gymnasium.ObservationWrapper[dict[str, Any], Any, Any]):
    def __init__(self, env: OneSeatEnv) -> None:
        super().__init__(env)
        self._seat = env
        mask = spaces.Box(0, 1, (len(ACTION_NAMES),), bool)  # type: ignore[arg-type]
        self.observation_space = spaces.Dict(obs=env.observation_space, mask=mask)

    def observation(self, observation: Any) -> dict[str, Any]:
        return {"obs": observation, "mask": self._seat.action_masks()}


def make_env(
    opponents: Opponents = "greedy",
    rules: Rules | None = None,
    *,
    on_illegal: OnIllegal = "raise",
    **options: Any,
) -> gymnasium.Env[dict[str, Any], Any]:
    """One seat against `opponents`, with observations that have Tianshou's `obs` and `mask`.

    Args:
        opponents: Who plays the other seats.
        rules: The game's options.
        on_illegal: What an illegal action does.
        **options: Keywords of `OneSeatEnv`, such as `reward`.
    """
    return _WithMask(OneSeatEnv(opponents, rules, on_illegal=on_illegal, **options))


class _Reader(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def _outputs(self, obs: Batch) -> torch.Tensor:
        seen, device = obs.obs, torch_device(self)
        parts = (seen.observation, seen.history) if isinstance(seen, Batch) else (seen,)
        return self.network(*(torch.as_tensor(part, device=device) for part in parts))


class MaskedActor(_Reader):
    """Wraps a `network` from observations to logits, and masks them, as Tianshou's PPO does not."""

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        logits = self._outputs(obs)
        return masked(logits, torch.as_tensor(obs.mask, device=logits.device)), state


class Critic(_Reader):
    """Wraps a `network` from observations to one value, so that it reads those of `make_env`."""

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> torch.Tensor:
        return self._outputs(obs)
