"""One agent against fixed opponents."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dicetown_agents.evaluation.entrants import Entrant, enter
from dicetown_agents.evaluation.executors import Executor
from dicetown_agents.evaluation.games import Played, rotated
from dicetown_agents.evaluation.intervals import Estimate, difference
from dicetown_agents.evaluation.matches import MAX_GAMES, Match, Referee
from dicetown_agents.loading import AgentSpec
from dicetown_agents.skills import SKILLS
from dicetown_env import Rules
from dicetown_env.checks import brief, flag, whole_number

FORMAT = 1
AGENT = 0  # Its index among the entrants.

Spec = AgentSpec | Entrant


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. Rates are fractions, and intervals are 95%."""

    agent: str
    opponents: tuple[str, ...]  # Clockwise from the agent.
    rules: Rules = field(repr=False)
    seed: int
    games: int
    win_rate: float
    interval: tuple[float, float]
    points: dict[str, float] = field(repr=False)  # Its mean points, by source.
    places: list[float] = field(repr=False)  # How often it came first, second and so on.
    ablation: dict[str, Estimate] = field(repr=False)  # The win rate lost without each skill.
    versus: "Evaluation | None" = field(repr=False)
    played: Played = field(repr=False)

    @property
    def mean_score(self) -> float:
        return sum(self.points.values())

    def difference(self, other: "Evaluation") -> Estimate:
        """This win rate less the other's, paired by seed."""
        for setting in ("seed", "games", "rules", "opponents"):
            mine, theirs = getattr(self, setting), getattr(other, setting)
            if mine != theirs:
                raise ValueError(
                    f"evaluations are compared on the same {setting}, "
                    f"not on {brief(mine)} and {brief(theirs)}"
                )
        return _lead(self.played, other.played)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        summary = {
            "format": FORMAT,
            "agent": self.agent,
            "opponents": list(self.opponents),
            "rules": self.rules.to_dict(),
            "seed": self.seed,
            "games": self.games,
            "win_rate": self.win_rate,
            "interval": list(self.interval),
            "mean_score": self.mean_score,
            "places": self.places,
            "points": self.points,
        }
        if self.ablation:
            summary["ablation"] = {s: lost.to_dict("lost") for s, lost in self.ablation.items()}
        if other := self.versus:
            summary["versus"] = {
                "agent": other.agent,
                "win_rate": other.win_rate,
                "interval": list(other.interval),
                "difference": self.difference(other).to_dict("value"),
            }
        return summary


def evaluate(
    agent: Spec,
    opponents: Spec | Sequence[Spec] = "greedy",
    games: int = 2000,
    rules: Rules | None = None,
    seed: int = 0,
    workers: int | Executor | None = None,
    *,
    versus: Spec | None = None,
    ablation: bool = False,
    deterministic: bool = False,
    batch_size: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Play `agent` in every seat in turn, against one kind of opponent or one for each other seat.

    Agents are whatever `load_agent` takes. `versus` is a second agent to play the same games, and
    `ablation` plays them again with `greedy` taking over each skill. By default, long runs of named
    agents use every core, and agents given as objects stay in this process. An agent that raises
    or moves illegally stops the run with an `AgentError`.
    """
    referee = Referee(rules, seed, workers, batch_size, progress)
    games = whole_number("games", games, 1, MAX_GAMES)
    deterministic = flag("deterministic", deterministic)
    skills = SKILLS if flag("ablation", ablation) else ()
    entrant = enter(agent, deterministic)
    rivals, lineup = _rivals(opponents, referee.rules.players, deterministic)
    seating = rotated(np.array([lineup]), games)

    entrants = [entrant, *(entrant.without(skill) for skill in skills)]
    if versus is not None:
        entrants.append(enter(versus, deterministic))
    whole, *others = referee.play([Match((each, *rivals), seating) for each in entrants])

    def summary(played: Played, lost: dict[str, Estimate], other: Evaluation | None) -> Evaluation:
        wins = played.win_rate(AGENT)
        return Evaluation(
            agent=played.names[AGENT],
            opponents=tuple(played.names[index] for index in lineup[1:]),
            rules=referee.rules,
            seed=referee.seed,
            games=games,
            win_rate=wins.value,
            interval=wins.interval,
            points=played.points(AGENT),
            places=played.places(AGENT),
            ablation=lost,
            versus=other,
            played=played,
        )

    other = None if versus is None else summary(others.pop(), {}, None)
    lost = {skill: _lead(whole, played) for skill, played in zip(skills, others, strict=True)}
    return summary(whole, lost, other)


def _rivals(opponents: Any, players: int, deterministic: bool) -> tuple[list[Entrant], list[int]]:
    """The distinct opponents, and the entrant in each seat when the agent is in the first."""
    specs = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
    if len(specs) not in (1, players - 1):
        raise ValueError(
            f"with {players} players, opponents must be one agent"
            f"{f' or {players - 1}, one for each other seat' if players > 2 else ''}, "
            f"not {len(specs)}"
        )
    keys = [spec if isinstance(spec, str | os.PathLike) else id(spec) for spec in specs]
    distinct = dict(zip(keys, specs, strict=True))
    seats = [1 + list(distinct).index(key) for key in keys] * ((players - 1) // len(keys))
    return [enter(spec, deterministic) for spec in distinct.values()], [AGENT, *seats]


def _lead(played: Played, other: Played) -> Estimate:
    wins, games = played.by_seed(AGENT)
    return difference(wins, other.by_seed(AGENT)[0], games)
