"""Telling agents whose decision each row is, and what that seat knows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dicetown_agents.protocol import Turns
from dicetown_agents.runner.kernels import count_turns
from dicetown_env import Game
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_PLAYERS


class _Decisions:
    """Finds a row's game only when an agent asks about it."""

    def __init__(self, find: Callable[[int], tuple[Game, int]]) -> None:
        self._find = find

    def sample_world(self, row: int, seed: int) -> Game:
        game, seat = self._find(row)
        return game.sample_world(seat, seed)

    def view(self, row: int) -> dict[str, Any]:
        game, seat = self._find(row)
        return game.view(seat)

    def events(self, row: int, since: int = 0) -> list[dict[str, Any]]:
        game, seat = self._find(row)
        return game.events(seat, since)

    def say(self, row: int, text: str) -> None:
        game, seat = self._find(row)
        game.say(text, seat)


class TurnCounter:
    """Counts each seat's decisions in numbered games, and makes `Turns` from the counts.

    Keys depend on nothing but the seed, the game's number, the seat and its count, so results do
    not depend on how games are spread over slots or processes.
    """

    def __init__(self, slots: int, seed: int) -> None:
        self._seed = np.uint64(seed)
        self._numbers = np.arange(slots).repeat(2).reshape(slots, 2)
        self._counts = np.zeros((slots, MAX_PLAYERS), np.int64)

    def start(self, slots: Any, numbers: Any, key_numbers: Any = None) -> None:
        """Number new games. Agents can read `numbers` from their ids, but not `key_numbers`."""
        self._numbers[slots, 0] = numbers
        self._numbers[slots, 1] = numbers if key_numbers is None else key_numbers
        self._counts[slots] = 0

    def end(self, slots: Any) -> tuple[Array, Array]:
        """By slot and seat: the ids, and which have had a decision since they last ended."""
        asked = self._counts[slots] > 0
        self._counts[slots] = 0
        return self._numbers[slots, :1] * MAX_PLAYERS + np.arange(MAX_PLAYERS), asked

    def next(self, slots: Array, actors: Array, find: Callable[[int], tuple[Game, int]]) -> Turns:
        """Count a decision for the actor of each of these slots. `find` gives a row's game."""
        keys, ids = np.empty(len(slots), np.uint64), np.empty(len(slots), np.int64)
        first, told = np.empty(len(slots), bool), _Decisions(find)
        count_turns(self._seed, self._numbers, self._counts, slots, actors, keys, ids, first)
        return Turns(keys, ids, first, told.sample_world, told.view, told.events, told.say)

    def in_game(self, game: Game, seat: int) -> tuple[Array, Array, Turns]:
        """Count a decision of the game in slot 0, and give the arguments of `act` for it."""
        turns = self.next(np.array([0]), np.array([seat]), lambda _: (game, seat))
        return game.observe(seat)[None], game.action_mask(seat)[None], turns
