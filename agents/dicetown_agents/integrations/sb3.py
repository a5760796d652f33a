"""For Stable-Baselines3 and sb3-contrib: a fast `VecEnv`, and their models as agents."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from dicetown_agents.envs.one_seat import AgainstOpponents
from dicetown_agents.envs.seats import Opponents, SeatOptions, Seats, listing_options, shown
from dicetown_env import ACTION_NAMES, InputError, Rules
from dicetown_env.compiler import Array
from dicetown_env.envs.base import observation_space
from dicetown_env.errors import needs_extra
from dicetown_env.render import RENDER_FPS, valid_render_mode

with needs_extra("train"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import (
        VecEnv,
        VecEnvIndices,
        VecEnvStepReturn,
    )

    from dicetown_agents.policies.sb3_models import ModelAgent, load_model

__all__ = ["DiceTownVecEnv", "ModelAgent", "load_model"]


@listing_options
class DiceTownVecEnv(AgainstOpponents, VecEnv):
    """One seat in each of many games. The info of a game that ended has `episode` too."""

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "greedy",
        *,
        rules: Rules | None = None,
        seed: int | None = None,
        render_mode: str | None = None,
        **options: Unpack[SeatOptions],
    ) -> None:
        self._seats = Seats(num_envs, opponents, rules, AutoresetMode.SAME_STEP, **options)
        self.render_mode = valid_render_mode(render_mode)
        seen = observation_space(False, self._seats.history_length)
        super().__init__(self._seats.batch.size, seen, spaces.Discrete(len(ACTION_NAMES)))
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": RENDER_FPS}
        self._returns = np.zeros(self.num_envs)
        self.seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._seeds = self._seats.slot_seeds(seed)
        return self._seeds

    def reset(self) -> Any:
        if any("position" in options for options in self._options):
            raise InputError("a vector environment takes no position")
        self._seats.reset(self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return shown(self._seats.observations())

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, endings = self._seats.step(self._actions)
        self._returns += rewards
        done = np.zeros(self.num_envs, bool)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for slot, (parts, info, truncated, length) in endings.items():
            episode = {"r": float(self._returns[slot]), "l": length}
            infos[slot] = info | {
                "terminal_observation": shown(parts),
                "TimeLimit.truncated": truncated,
                "is_success": info["rank"] == 1,
                "episode": episode,
            }
            done[slot], self._returns[slot] = True, 0
        return shown(self._seats.observations()), rewards, done, infos

    def action_masks(self) -> Array:
        return self._seats.masks().view(bool)

    def env_method(
        self, method_name: str, *_: Any, indices: VecEnvIndices = None, **__: Any
    ) -> Any:
        if method_name == "action_masks":
            masks = self.action_masks()
            return masks if indices is None else masks[list(self._get_indices(indices))]
        if method_name == "render":
            mode = self.render_mode or "ansi"
            return [self._seats.render(slot, mode) for slot in self._get_indices(indices)]
        raise AttributeError(f"the games offer action_masks and render, not {method_name!r}")

    def get_images(self) -> Sequence[Array | None]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name != "opponents" or indices is not None:
            raise AttributeError("only `opponents` can be set, and only for all games at once")
        self.opponents = value

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        """Like a Monitor's, our infos report episodes, so evaluation ignores VecNormalize."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._seats.close()
