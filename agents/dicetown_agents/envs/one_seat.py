"""One seat of the game as a Gymnasium environment, and as a vector of them."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any, Self, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from dicetown_agents.envs.seats import Opponents, SeatOptions, Seats, Seeds, listing_options, shown
from dicetown_env import Game, InputError, Rules
from dicetown_env.actions import action_index
from dicetown_env.checks import one_of, valid_seed
from dicetown_env.compiler import Array
from dicetown_env.core.actions import ACTIONS
from dicetown_env.envs.base import no_game, observation_space
from dicetown_env.render import RENDER_FPS, RENDER_MODES, close_window, render, valid_render_mode


class AgainstOpponents:
    """What the environments on `Seats` share."""

    _seats: Seats

    @property
    def rules(self) -> Rules:
        """The rules of its games."""
        return self._seats.rules

    @property
    def opponents(self) -> Any:
        """Set it, or change it in place. Games that have begun keep their opponents."""
        return self._seats.pool.opponents

    @opponents.setter
    def opponents(self, opponents: Opponents) -> None:
        self._seats.pool.change(opponents)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        games = self._seats.batch.size
        return f"<{type(self).__name__}{f' of {games} games' * (games > 1)}: {self._seats}>"


class OneGame(AgainstOpponents):
    """What the environments of a single game share."""

    render_mode: str | None
    _begun = _watched = False

    @property
    def game(self) -> Game:
        """The game in progress. Read it or copy it, but move only through `step`."""
        if not self._begun:
            raise no_game()
        self._watched = True
        return self._seats.runner.game(0)

    @property
    def seat(self) -> int:
        """The learner's own seat in that game."""
        return int(self._seats.seats[0])

    def render(self) -> Any:
        """The game as the learner's seat knows it."""
        if self.render_mode is None:
            warnings.warn("render() needs a render_mode, such as 'ansi'", stacklevel=2)
            return None
        return render(self.game, self.render_mode, self.seat)

    def close(self) -> None:
        """Let the opponents forget the game, and close any window."""
        self._seats.close()
        close_window(self.render_mode)

    def _show(self) -> None:
        self._begun = True
        if self._watched:  # Someone may hold the game, which is replayed only when asked for.
            self._seats.runner.game(0)
        if self.render_mode == "human":
            self.render()


@listing_options
class OneSeatEnv(OneGame, gymnasium.Env[Any, Any]):
    """One seat of Dice Town. Other agents play the rest between its steps."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        opponents: Opponents = "greedy",
        rules: Rules | None = None,
        *,
        render_mode: str | None = None,
        **options: Unpack[SeatOptions],
    ) -> None:
        self._seats = Seats(1, opponents, rules, **options)
        self.render_mode = valid_render_mode(render_mode)
        self.observation_space: Any = observation_space(False, self._seats.history_length)
        self.action_space = spaces.Discrete(ACTIONS)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start `Game(rules, seed)`, or `options["position"]`, and play to the seat's decision."""
        self._seats.reset_one(seed, options)
        super().reset(seed=None if seed is None else valid_seed(seed))
        return self._seen()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action, by index or by name, and play to the seat's next decision."""
        rewards, endings = self._seats.step([action_index(action)], [action])
        truncated = bool(endings) and endings[0].truncated
        observation, info = self._seen()
        return observation, float(rewards[0]), bool(endings) and not truncated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The mask under the name and type that sb3-contrib asks for."""
        return self._seats.masks()[0].view(bool)

    def _seen(self) -> tuple[Any, dict[str, Any]]:
        self._show()
        seats = self._seats
        info = seats.ended[0].info if seats.ended else {"score": 0, "rank": 0, "illegal_action": 0}
        parts = {name: rows[0] for name, rows in seats.observations().items()}
        return shown(parts), info | {"action_mask": seats.masks()[0]}


@listing_options
class OneSeatVectorEnv(AgainstOpponents, VectorEnv[Any, Array, Array]):
    """What `gymnasium.make_vec` builds: one seat in each of many games, with no subprocesses.

    It also takes `autoreset_mode` and `max_episode_steps`. By default a game that ends is replaced
    in the same step; `final_obs` and `final_info` describe it.
    """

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
        rules: Rules | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        disable_env_checker: bool | None = None,  # `make_vec` passes it on. There is no checker.
        **options: Unpack[SeatOptions],
    ) -> None:
        if render_mode is not None:
            self.render_mode = one_of("render_mode", render_mode, ("ansi", "rgb_array"))
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        modes = [each.value for each in AutoresetMode]
        self.autoreset_mode = AutoresetMode(one_of("autoreset_mode", mode, modes))
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._seats = Seats(num_envs, opponents, rules, self.autoreset_mode, **options)
        self.num_envs = self._seats.batch.size
        self.single_observation_space = observation_space(False, self._seats.history_length)
        self.single_action_space = spaces.Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start every game, or those in `options["reset_mask"]`, from one seed or one for each."""
        options = options or {}
        if "position" in options:
            raise InputError("a vector environment takes no position")
        self._seats.reset(seed, options.get("reset_mask"))
        first = np.array(seed, object).flat[0]
        super().reset(seed=None if first is None else valid_seed(first))
        return self._seen()

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Take an action in each game, and play to the seat's next decision there."""
        rewards, endings = self._seats.step(actions)
        same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        observations, infos = self._seen()
        terminated, truncated = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        for slot, ending in endings.items():
            terminated[slot], truncated[slot] = not ending.truncated, ending.truncated
            final = {"final_obs": shown(ending.parts), "final_info": ending.info}
            self._add_info(infos, final if same_step else ending.info, slot)
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> Array:
        """Each game's mask, as booleans."""
        return self._seats.masks().view(bool)

    def render(self) -> Any:
        """Each game as the learner's seat knows it."""
        mode = self.render_mode
        return mode and tuple(self._seats.render(slot, mode) for slot in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        self._seats.close()

    def _seen(self) -> tuple[Any, dict[str, Any]]:
        infos = {"action_mask": self._seats.masks(), "_action_mask": np.ones(self.num_envs, bool)}
        return shown(self._seats.observations()), infos
