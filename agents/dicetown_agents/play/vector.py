"""What `gymnasium.make_vec` builds: many one-seat games over one Batch, with no subprocesses."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dicetown_agents.play.line_up import Opponents
from dicetown_agents.play.seats import Seats, Seeds
from dicetown_env import ACTION_NAMES
from dicetown_env.checks import one_of
from dicetown_env.compiler import Array
from dicetown_env.envs.spaces import vector_space
from dicetown_env.render import RENDER_FPS, RENDER_MODES, render


class OneSeatVectorEnv(VectorEnv[Array, Array, Array]):
    """A game that ends is replaced in the same step; `final_obs` and `final_info` describe it."""

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": [mode for mode in RENDER_MODES if mode != "human"],
        "render_fps": RENDER_FPS,
    }

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "greedy",
        *,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if render_mode is not None:
            self.render_mode = one_of("render_mode", render_mode, ("ansi", "rgb_array"))
        self._seats = Seats(num_envs, opponents, **options)
        self.num_envs = self._seats.batch.size
        self.single_observation_space = vector_space()
        self.single_action_space = spaces.Discrete(len(ACTION_NAMES))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._seats.reset(seed, options)
        return self._seats.batch.observations.copy(), self._infos()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        rewards, endings = self._seats.step(actions)
        infos, ended = self._infos(), np.zeros(self.num_envs, bool)
        for slot, (observation, info) in endings.items():
            ended[slot] = True
            self._add_info(infos, {"final_obs": observation, "final_info": info}, slot)
        return self._seats.batch.observations.copy(), rewards, ended, np.zeros_like(ended), infos

    def action_masks(self) -> Array:
        return self._seats.batch.masks.astype(bool)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        seats, mode = self._seats, self.render_mode
        return tuple(
            render(seats.batch.game(i), mode, seat) for i, seat in enumerate(seats.seats.tolist())
        )

    def _infos(self) -> dict[str, Any]:
        masks = self._seats.batch.masks.copy()
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, bool)}
