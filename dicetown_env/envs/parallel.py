"""The simultaneous form: every seat that may decide acts in the same step."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from dicetown_env.checks import known_keys
from dicetown_env.envs.base import BaseEnv
from dicetown_env.envs.options import listing_options
from dicetown_env.game import Game

ByAgent = dict[str, Any]


@listing_options
class DiceTownParallelEnv(BaseEnv, ParallelEnv):
    """Whatever a waiting seat sends, or omits, is ignored."""

    def _next_to_act(self, game: Game) -> list[int]:
        return game.actors

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._start(seed, options)
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            self._step_without_agents()
            return {}, {}, {}, {}, {}
        names = self._names
        known_keys("actions", actions, names)
        rewards = self._play({seat: actions.get(names[seat]) for seat in self._acting})
        over = not self._acting
        if over:
            self.agents = []
        return (
            self._observations(),
            dict(zip(names, rewards or [0.0] * len(names), strict=True)),
            dict.fromkeys(names, over),
            dict.fromkeys(names, False),
            self._infos(),
        )

    def _observations(self) -> ByAgent:
        return {agent: self._observation(seat) for agent, seat in self._seats.items()}
