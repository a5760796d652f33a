"""Who sits where: the agent's team, and its opponents by seat or by weight."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from dicetown_agents.protocol import Player
from dicetown_env import InputError
from dicetown_env.checks import brief, short_list, whole_number
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_PLAYERS


class Lineup:
    """What `opponents=` and `team=` mean, wherever they are given.

    Args:
        opponents: One agent; a list with one for each seat outside the team, clockwise; or a
            mapping from agents to weights, by which each such seat is drawn. In a mapping, a value
            `(agent, weight)` gives an object a name.
        players: How many sit at a game.
        team: The places that the agent plays, counted clockwise from its own, which is 0.
        alike: The share of games whose opponents are all one draw from the mapping.

    Attributes:
        sources: The distinct opponents, as they were given.
        names: What each is called.
        weights: The chance of each, or None if they have fixed seats.
    """

    DRAWS = MAX_PLAYERS + 1  # How many random numbers a game takes.

    def __init__(self, opponents: Any, players: int, team: Any = None, alike: float = 0.0) -> None:
        if not _is_within(alike, 1):
            raise InputError(f"alike is a share of the games, from 0 to 1, not {brief(alike)}")
        self.team, self._alike = _valid_team(team, players), alike
        self._rivals = [place for place in range(players) if place not in self.team]
        self._by_place = np.zeros(players, np.int64)
        self.weights: Array | None = None
        if isinstance(opponents, Mapping):
            entries = [_entry(key, value) for key, value in opponents.items()]
            weights = np.array([weight for _, weight in entries])
            if not weights.any():
                raise InputError("opponents needs at least one agent with a weight above 0")
            self.sources, self.weights = [agent for agent, _ in entries], weights / weights.sum()
            self.names = [name_of(key) for key in opponents]
            return
        listed = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        if len(listed) not in (1, len(self._rivals)):
            each = f" or {len(self._rivals)}, one for each other seat" * (len(self._rivals) > 1)
            raise InputError(
                f"with {players} players, opponents must be one agent{each}, not {len(listed)}; "
                "to draw them by weight, give a mapping such as {'greedy': 1, 'expert': 1}"
            )
        distinct = {identity(each): each for each in listed}
        self.sources, self.names = [*distinct.values()], [*map(name_of, distinct.values())]
        self._by_place[self._rivals] = [1 + [*distinct].index(identity(each)) for each in listed]

    def draw(self, luck: Array) -> Array:
        """By game and place: 0 for the team, or 1 plus the index of an opponent.

        `luck` has DRAWS numbers from 0 to 1 for each game.
        """
        lineups = self._by_place[None].repeat(len(luck), 0)
        if self.weights is not None:
            draws = np.where(luck[:, -1:] < self._alike, luck[:, :1], luck[:, self._rivals])
            ends = self.weights.cumsum()
            lineups[:, self._rivals] = 1 + np.searchsorted(ends[:-1], draws * ends[-1], "right")
        return lineups


def _valid_team(team: Any, players: int) -> tuple[int, ...]:
    given = [0] if team is None else short_list("team", team, MAX_PLAYERS)
    places = sorted(whole_number("each place in team", each, 0, players - 1) for each in given)
    if 0 not in places or len(set(places)) < len(places) or len(places) == players:
        raise InputError(
            "team must list different places, counted from the agent's own, which is 0, and leave "
            f"one of the {players} for an opponent, unlike {brief(team)}"
        )
    return tuple(places)


def _is_within(number: Any, most: float) -> bool:
    return isinstance(number, Real) and 0 <= float(number) <= most


def _entry(key: Any, value: Any) -> tuple[Any, float]:
    source, weight = value if isinstance(value, tuple) and len(value) == 2 else (key, value)
    if not _is_within(weight, 1e12):
        raise InputError(
            f"the weight of the opponent {name_of(key)} must be a number from 0 up, "
            f"or (agent, weight), not {brief(weight)}"
        )
    return source, float(weight)


def identity(source: Any) -> Any:
    """What is equal for two mentions of one agent."""
    return source if isinstance(source, str | os.PathLike) else id(source)


def name_of(source: Any) -> str:
    """What an opponent is called before it is loaded."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    if isinstance(source, Player):
        return source.name
    return str(getattr(source, "__name__", type(source).__name__))
