"""Several agents: each alone against a table of each other, and all together at mixed tables."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

import numpy as np

from dicetown_agents.evaluation.entrants import Entrant, Spec, enter
from dicetown_agents.evaluation.executors import Executor
from dicetown_agents.evaluation.exports import FORMAT, Findings
from dicetown_agents.evaluation.games import Played, rotated
from dicetown_agents.evaluation.habits import HABIT_GAMES, habits
from dicetown_agents.evaluation.intervals import Estimate
from dicetown_agents.evaluation.matches import MAX_GAMES, Match, Referee
from dicetown_agents.evaluation.ratings import ratings
from dicetown_env import Rules
from dicetown_env.checks import brief, whole_number
from dicetown_env.compiler import Array

MAX_AGENTS = 64
_LINEUP_STREAM = int.from_bytes(b"seat")


class Arena(Findings):
    """What `arena` found, by name. `agents` runs from the best rated to the worst."""

    def __init__(self, mixed: Played, duels: list[Played], seed: int, habit_games: int) -> None:
        self._mixed, self._duels, self._habit_games = mixed, duels, habit_games
        self.rules, self.seed, self.games = mixed.rules, seed, len(duels[0])
        names = mixed.names
        rated = ratings(mixed.seating, mixed.results.ranks, len(names))
        self.ratings = dict(sorted(zip(names, rated, strict=True), key=lambda item: -item[1].mu))
        self.agents = list(self.ratings)
        # At the mixed tables, for each seat that it had.
        self.win_rates = {name: mixed.win_rate(names.index(name)) for name in self.agents}
        # From (agent, opponents) to the win rate of one of the first among the second.
        self.cross_play: dict[tuple[str, str], Estimate] = {}
        for duel in duels:
            agent, opponent = duel.names
            self.cross_play[agent, opponent] = duel.win_rate(0)
            if self.rules.players == 2:
                self.cross_play[opponent, agent] = duel.win_rate(1)

    def __repr__(self) -> str:
        rated = ", ".join(f"{name} {rating.mu:.1f}" for name, rating in self.ratings.items())
        return f"<Arena: {rated}>"

    @cached_property
    def habits(self) -> dict[str, dict[str, Any]]:
        """How each keeps, bribes and plays cards. Mixed games are replayed at the first use."""
        names = self._mixed.names
        found = habits(self._mixed, self._habit_games, range(len(names)))
        return dict(zip(names, found, strict=True))

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "rules": self.rules.to_dict(),
            "seed": self.seed,
            "games": self.games,
            "mixed_games": len(self._mixed),
            "agents": self.agents,
            "ratings": {name: rating._asdict() for name, rating in self.ratings.items()},
            "standings": {name: self._standing(name) for name in self.agents},
            "cross_play": {
                agent: {
                    other: self.cross_play[agent, other].to_dict("win_rate")
                    for other in self.agents
                    if other != agent
                }
                for agent in self.agents
            },
        }

    def _standing(self, name: str) -> dict[str, Any]:
        mixed = self._mixed
        index = mixed.names.index(name)
        seats = mixed.seating == index
        standing = self.win_rates[name].to_dict("win_rate") | {
            "games": int(seats.sum()),
            "mean_score": float(mixed.scores[seats].mean()),
            "places": mixed.places(index),
            "points": mixed.points(seats),
        }
        return standing | ({"habits": self.habits[name]} if self._habit_games else {})

    def _matches(self) -> Sequence[tuple[Played, bool]]:
        return [(self._mixed, False), *((duel, True) for duel in self._duels)]


def arena(
    agents: Sequence[Spec] | Mapping[str, Spec],
    games: int = 1000,
    rules: Rules | None = None,
    seed: int = 0,
    workers: int | Executor | None = None,
    *,
    habit_games: int = HABIT_GAMES,
    deterministic: bool = False,
    batch_size: int | None = None,
    progress: bool = False,
) -> Arena:
    """A cross-play table with `games` in each cell, and ratings from mixed tables.

    `agents` is a list of whatever `load_agent` takes, or a mapping from names to those. The other
    arguments are as for `evaluate`.
    """
    referee = Referee(rules, seed, workers, batch_size, progress)
    games = whole_number("games", games, 1, MAX_GAMES)
    habit_games = whole_number("habit_games", habit_games, 0, MAX_GAMES)
    entrants, players = _entrants(agents, deterministic), referee.rules.players

    lineups = mixed_lineups(len(entrants), players, games, referee.seed)
    mixed = Match(entrants, rotated(lineups, lineups.size))
    alone = rotated(np.array([[0] + [1] * (players - 1)]), games)
    pairs = combinations(entrants, 2) if players == 2 else permutations(entrants, 2)
    together, *duels = referee.play([mixed, *(Match(pair, alone) for pair in pairs)])
    return Arena(together, duels, referee.seed, habit_games)


def mixed_lineups(agents: int, players: int, seats: int, seed: int) -> Array:
    """A table for each seed. Once rotated, they give all agents the same seats, `seats` or more.

    An agent sits twice at one table only if there are fewer agents than players.
    """
    stream = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[_LINEUP_STREAM]))
    rounds = -(-seats // players**2)
    orders = stream.random_raw((rounds, agents)).argsort()
    tables = np.tile(orders, players).reshape(-1, players)
    return np.take_along_axis(tables, stream.random_raw(tables.shape).argsort(), axis=1)


def _entrants(agents: Any, deterministic: bool) -> tuple[Entrant, ...]:
    if not isinstance(agents, list | tuple | Mapping) or not 2 <= len(agents) <= MAX_AGENTS:
        raise ValueError(f"an arena needs a list of 2 to {MAX_AGENTS} agents, not {brief(agents)}")
    if isinstance(agents, Mapping):
        given = [enter(spec, deterministic).called(name) for name, spec in agents.items()]
    else:
        given = [enter(spec, deterministic) for spec in agents]
    named: dict[str, Entrant] = {}
    for entrant in given:
        name, copy = entrant.name, 1
        while name in named:
            copy += 1
            name = f"{entrant.name} #{copy}"
        named[name] = entrant.called(name)
    return tuple(named.values())
