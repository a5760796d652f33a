"""The one-seat environment: the turn-based form, with agents in the other seats."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from dicetown_agents.play.line_up import LineUp, Opponents, game_number
from dicetown_agents.runner.seating import TurnCounter
from dicetown_env import Game, Rules
from dicetown_env.actions import illegal_action
from dicetown_env.checks import valid_seed
from dicetown_env.envs.aec import DiceTownEnv
from dicetown_env.envs.base import OutOfOrder
from dicetown_env.render import RENDER_FPS, RENDER_MODES, close_window, render, valid_render_mode

Observation = NDArray[np.float32]


class OneSeatEnv(gymnasium.Env[Observation, Any]):
    """Takes the options of `Rules` as keywords. With no `seat`, one is drawn for each game."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        opponents: Opponents = "greedy",
        rules: Rules | None = None,
        *,
        seat: int | None = None,
        reward: str = "win",
        on_illegal: str = "lose",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._table = DiceTownEnv(
            rules, reward=reward, on_illegal=on_illegal, mask="info", **options
        )
        self.rules = self._table.rules
        self.render_mode = valid_render_mode(render_mode)
        self.observation_space = self._table.observation_space("player_0")
        self.action_space = self._table.action_space("player_0")
        self._line_up = LineUp(opponents, self.rules.players, seat)
        self._counter = TurnCounter(1, 0)
        self.seat = 0

    @property
    def game(self) -> Game:
        """The game in progress. Read it or copy it, but move only through `step`."""
        return self._table.game

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=(seed := valid_seed(seed)))
            self._line_up.reseed(seed)
        while True:
            self._table.reset(seed, options)
            game_seed = self.game.seed or 0
            self.seat, self._earned = self._line_up.seat_in(game_seed), 0.0
            self._counter.start(0, game_number(game_seed))
            self._let_opponents_play()
            if not self.game.is_over:
                return self._seen()
            if options and options.get("position") is not None:
                raise ValueError(
                    f"the position's game ended before seat {self.seat} had a decision"
                )
            seed = None  # Under the smallest options, all of a seat's moves can be forced.

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._ended():
            raise OutOfOrder("the game has ended: call reset()")
        self._move(action)
        self._let_opponents_play()
        observation, info = self._seen()
        reward, self._earned = self._earned, 0.0
        return observation, reward, self._ended(), False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The mask under the name and type that sb3-contrib asks for."""
        return self._info()["action_mask"].astype(bool)

    def render(self) -> Any:
        """The game as the learner's seat knows it."""
        if self.render_mode is None:
            return self._table.render()
        return render(self.game, self.render_mode, self.seat)

    def close(self) -> None:
        close_window(self.render_mode)

    def _name(self) -> str:
        return self._table.possible_agents[self.seat]

    def _ended(self) -> bool:
        return self.game.is_over or self._table.terminations[self._name()]

    def _move(self, action: Any) -> None:
        self._table.step(action)
        self._earned += self._table.rewards[self._name()]

    def _let_opponents_play(self) -> None:
        game, line_up = self.game, self._line_up
        while (actor := game.actor) not in (None, self.seat) and not self._ended():
            assert actor is not None
            kind = line_up.clockwise[(actor - self.seat) % self.rules.players - 1]
            action = line_up.opponents[kind].in_game(game, actor, self._counter)
            if action not in game.legal_actions():  # An opponent's fault must not become a reward.
                raise illegal_action(action, f"the opponent in seat {actor}", game.legal_actions())
            self._move(action)

    def _info(self) -> dict[str, Any]:
        _ = self.game  # Raises before the first reset.
        info = self._table._info(self.seat)
        del info["acting"]
        return info

    def _seen(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._table.observe(self._name()), self._info()
