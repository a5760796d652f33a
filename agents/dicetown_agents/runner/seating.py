"""Putting the decisions of a Batch, or of one Game, to agents."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dicetown_agents.protocol import Actions, Agent, Turns, takes_turns
from dicetown_agents.runner.keys import number_turns
from dicetown_env import Batch, Game
from dicetown_env.actions import illegal_action
from dicetown_env.checks import brief
from dicetown_env.compiler import Array
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.state import MAX_PLAYERS


def one_for_each_seat(opponents: Any, players: int) -> tuple[list[Any], list[int]]:
    """The distinct opponents, and which of them is in each other seat, clockwise."""
    specs = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
    if len(specs) not in (1, players - 1):
        each = f" or {players - 1}, one for each other seat" if players > 2 else ""
        raise ValueError(
            f"with {players} players, opponents must be one agent{each}, not {len(specs)}"
        )
    keys = [spec if isinstance(spec, str | os.PathLike) else id(spec) for spec in specs]
    distinct = dict(zip(keys, specs, strict=True))
    seats = [list(distinct).index(key) for key in keys] * ((players - 1) // len(keys))
    return list(distinct.values()), seats


class TurnCounter:
    """Counts each seat's decisions in numbered games, and makes `Turns` from the counts.

    Keys depend on nothing but the seed, the game's number, the seat and its count, so results do
    not depend on how games are spread over slots or processes.
    """

    def __init__(self, slots: int, seed: int) -> None:
        self._seed = np.uint64(seed)
        self._numbers = np.arange(slots)
        self._counts = np.zeros((slots, MAX_PLAYERS), np.int64)

    def start(self, slots: Any, numbers: Any) -> None:
        """Say that new games have begun in these slots (indices or a mask), and number them."""
        self._numbers[slots] = numbers
        self._counts[slots] = 0

    def _next(self, slots: NDArray[np.int64], seats: NDArray[np.int64], sample_world: Any) -> Turns:
        keys, ids = np.empty(len(slots), np.uint64), np.empty(len(slots), np.int64)
        first = np.empty(len(slots), bool)
        number_turns(self._seed, self._numbers, self._counts, slots, seats, keys, ids, first)
        return Turns(keys, ids, first, sample_world)

    def in_batch(self, batch: Batch, slots: Array) -> Turns:
        """Count one decision for the actor of each of these slots."""
        seats = batch.actors[slots]
        return self._next(
            slots,
            seats,
            lambda row, seed: batch.game(int(slots[row])).sample_world(int(seats[row]), seed),
        )

    def in_game(self, game: Game, seat: int) -> Turns:
        """Count one decision for a seat of the game in slot 0."""
        return self._next(
            np.array([0]), np.array([seat]), lambda _, seed: game.sample_world(seat, seed)
        )


class Seated:
    """An agent, asked in the way that it wants to be."""

    def __init__(self, agent: Agent) -> None:
        self.agent: Any = agent
        self._takes_turns = takes_turns(agent)

    def act(self, observations: Any, masks: Any, turns: Turns) -> Actions:
        extra = {"turns": turns} if self._takes_turns else {}
        answer = self.agent.act(observations, masks, **extra)
        actions = np.asarray(answer)
        if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"{type(self.agent).__name__}.act must return {len(masks)} action indices, "
                f"one for each row, not {brief(answer)}"
            )
        return actions

    def in_batch(self, batch: Batch, slots: NDArray[np.int64], counter: TurnCounter) -> Actions:
        """The agent gets copies, so it cannot reach the other games' rows.

        Its answers are checked here, as a Batch would accept `wait` and so ask it for ever.
        """
        actions = self.act(
            batch.observations[slots], batch.masks[slots], counter.in_batch(batch, slots)
        )
        known = (actions >= 0) & (actions < ACTIONS)
        legal = batch.masks[slots, np.where(known, actions, WAIT)]
        if not legal.all():
            row = legal.argmin()
            who = f"{type(self.agent).__name__} in seat {batch.actors[slots[row]]}"
            raise illegal_action(actions[row].item(), who, np.flatnonzero(batch.masks[slots[row]]))
        return actions

    def in_game(self, game: Game, seat: int, counter: TurnCounter) -> int:
        observation, mask = game.observe(seat)[None], game.action_mask(seat)[None]
        return int(self.act(observation, mask, counter.in_game(game, seat))[0])
