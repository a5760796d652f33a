"""Asking an agent what it would do, and how it sees a decision."""

from typing import Any

import numpy as np

from dicetown_agents.protocol import Agent
from dicetown_agents.runner.seating import Seated, TurnCounter
from dicetown_env import ACTION_NAMES, Game
from dicetown_env.actions import illegal_action


class AgentFailed(ValueError):
    """An agent raised, or gave an answer that makes no sense."""


class Voice:
    """A named agent, asked about one game. Whatever goes wrong in it is an `AgentFailed`."""

    def __init__(self, name: str, agent: Agent) -> None:
        self.name = name
        self._seated = Seated(agent)

    def _failed(self, error: Exception) -> AgentFailed:
        return AgentFailed(f"the agent {self.name} failed: {type(error).__name__}: {error}")

    def action(self, game: Game, seat: int, counter: TurnCounter) -> str:
        try:
            action = self._seated.in_game(game, seat, counter)
            if action not in game.legal_actions(seat):
                raise illegal_action(action, f"seat {seat}", game.legal_actions(seat))
        except Exception as error:
            raise self._failed(error) from error
        return ACTION_NAMES[action]

    def _numbers(self, method: str, size: int, *arrays: Any) -> Any:
        if not hasattr(self._seated.agent, method):
            return None
        try:
            answer = getattr(self._seated.agent, method)(*(array[None] for array in arrays))
            numbers = np.asarray_chkfinite(answer, float).reshape(size)
        except Exception as error:
            raise self._failed(error) from error
        return numbers.round(4).tolist()

    def probabilities(self, game: Game, seat: int) -> dict[str, float] | None:
        """Of each legal action, if the agent has any to give."""
        arrays = game.observe(seat), game.action_mask(seat)
        found = self._numbers("probabilities", len(ACTION_NAMES), *arrays)
        return found and {ACTION_NAMES[index]: found[index] for index in game.legal_actions(seat)}

    def value(self, game: Game, seat: int) -> float | None:
        found = self._numbers("values", 1, game.observe(seat))
        return found and found[0]
