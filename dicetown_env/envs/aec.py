"""The turn-based form: one seat acts in each step."""

from collections.abc import Iterator, Mapping
from typing import Any

from pettingzoo import AECEnv

from dicetown_env.actions import IllegalAction
from dicetown_env.checks import one_of
from dicetown_env.envs.base import BaseEnv, OutOfOrder, no_game
from dicetown_env.envs.options import listing_options
from dicetown_env.game import Game


@listing_options
class DiceTownEnv(BaseEnv, AECEnv):
    """Simultaneous decisions are asked in order. It needs none of PettingZoo's wrappers."""

    def _next_to_act(self, game: Game) -> list[int]:
        actor = game.actor
        return [] if actor is None else [actor]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self._start(seed, options)
        self._stepped = True
        self.agent_selection = self._names[self._acting[0]]
        self.rewards = dict.fromkeys(self._names, 0.0)
        self._cumulative_rewards = dict.fromkeys(self._names, 0.0)
        self.terminations = dict.fromkeys(self._names, False)
        self.truncations = dict.fromkeys(self._names, False)
        self.infos = self._infos()

    def step(self, action: Any) -> None:
        """Take an action, by index or name, for `agent_selection`; None once it has terminated."""
        self._stepped = True
        if not self.agents:
            self._step_without_agents()
            return
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        game, seat = self.game, self._acting[0]
        try:  # With one seat acting, the game's own check is enough, and is quicker.
            game.step(action)
            legal = True
        except IllegalAction:
            legal = False
        rewards = self._move_on(game) if legal else self._play({seat: action})

        self._cumulative_rewards[mover] = 0.0
        if rewards is not None:
            self.rewards = dict(zip(self._names, rewards, strict=True))
            self._accumulate_rewards()
        if self._acting:
            actor = self._acting[0]
            self.agent_selection = self._names[actor]
            if actor != seat:
                self.infos[mover] = self._info(seat)
            self.infos[self.agent_selection] = self._info(actor)
        else:
            self.terminations = dict.fromkeys(self._names, True)
            self.infos = self._infos()

    def observe(self, agent: str) -> Any:
        if self._game is None:
            raise no_game()
        if agent not in self._seats:
            agent = one_of("agent", agent, self._names)
        return self._observation(self._seats[agent])

    def last(self, observe: bool = True) -> Any:
        if self._game is None:
            raise no_game()
        return AECEnv.last(self, observe)

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if self._game is None:
            raise no_game()
        return self._turns(max_iter)

    def _turns(self, max_iter: int) -> Iterator[str]:
        while self.agents and max_iter > 0:
            max_iter -= 1
            self._stepped = False
            yield self.agent_selection
            if not self._stepped:
                raise OutOfOrder("each pass of a loop over agent_iter() must call step()")
