"""The benchmark suite: fixed tasks, so that results compare between papers.

A published task never changes. Other rules, opponents, games or seeds make a new name.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from types import MappingProxyType
from typing import Any

from dicetown_agents.evaluation import sheets
from dicetown_agents.evaluation.entrants import Spec, enter
from dicetown_agents.evaluation.executors import Executor, executor_for
from dicetown_agents.evaluation.exports import FORMAT, usage_entry
from dicetown_agents.evaluation.intervals import Estimate, mean_of
from dicetown_agents.evaluation.solo import Evaluation, evaluate
from dicetown_agents.usage import Usage, totals
from dicetown_env import Rules, __version__
from dicetown_env.checks import one_of


@dataclass(frozen=True)
class Task:
    """Train with its `rules` in any way; it is scored on these games against these opponents."""

    rules: Rules
    seed: int
    opponents: str = "greedy"
    games: int = 2000


TASKS: Mapping[str, Task] = MappingProxyType(
    {
        "small-v0": Task(Rules(players=2, nuggets=8, deeds=(1, 1, 1, 1, 1)), seed=1849_01),
        "duel-v0": Task(Rules(players=2), seed=1849_02),
        "four-v0": Task(Rules(players=4), seed=1849_03),
        "five-open-v0": Task(Rules(players=5, bribery="open"), seed=1849_04),
        "classic-v0": Task(Rules(players=4, edition="classic"), seed=1849_05),
        "cowboys-v0": Task(Rules(players=4, cowboys=True), seed=1849_06),
    }
)


@dataclass(frozen=True)
class Scorecard:
    """An agent's result on each task that it played."""

    agent: str
    results: Mapping[str, Evaluation]

    @property
    def is_complete(self) -> bool:
        """Every task was played in full."""
        played = {name: result.games for name, result in self.results.items()}
        return played == {name: task.games for name, task in TASKS.items()}

    @property
    def mean_win_rate(self) -> float:
        return fmean(result.win_rate for result in self.results.values())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `mean_win_rate`."""
        rates = [Estimate(result.win_rate, result.interval) for result in self.results.values()]
        return mean_of(rates).interval

    @property
    def usage(self) -> dict[str, Usage]:
        """A language model's retries, fallbacks and tokens, in all the tasks."""
        return totals(item for result in self.results.values() for item in result.usage.items())

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": __version__,
            "agent": self.agent,
            "complete": self.is_complete,
            "mean_win_rate": self.mean_win_rate,
            "interval": list(self.interval),
            **usage_entry(self.usage),
            "tasks": {
                name: result.to_dict() | {"decisions": float(result.played.results.lengths.mean())}
                for name, result in self.results.items()
            },
        }

    def _repr_html_(self) -> str:
        data = self.to_dict()
        return sheets.html(
            [sheets.scorecard(data), *sheets.usage(data)], [sheets.suite_score(data)]
        )


def score(
    agent: Spec,
    tasks: str | Iterable[str] | None = None,
    *,
    games: int | None = None,
    workers: int | Executor | None = None,
    deterministic: bool = False,
    progress: bool = False,
) -> Scorecard:
    """Play every task, or those named. `games` replaces each task's own count, for slow agents.

    An exception that stops play has the scorecard so far as its `partial`.
    """
    names = [tasks] if isinstance(tasks, str) else TASKS if tasks is None else tasks
    chosen = dict.fromkeys(one_of("task", name, TASKS) for name in names)
    if not chosen:
        raise ValueError(f"name at least one task of {', '.join(TASKS)}")
    entrant, results = enter(agent, deterministic), {}
    try:
        with executor_for(workers, entrant.live) as executor:
            for name in chosen:
                task = TASKS[name]
                results[name] = evaluate(
                    entrant,
                    task.opponents,
                    task.games if games is None else games,
                    task.rules,
                    task.seed,
                    executor,
                    habit_games=0,
                    progress=progress,
                )
    except (Exception, KeyboardInterrupt) as error:
        if begun := getattr(error, "partial", None):
            results[name] = begun
        vars(error)["partial"] = Scorecard(entrant.name, results) if results else None
        raise
    return Scorecard(entrant.name, results)
