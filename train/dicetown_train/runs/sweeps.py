"""One recipe over several seeds and settings, with one summary."""

import csv
import io
import itertools
import json
import math
import os
import statistics
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dicetown_agents import evaluate, load_agent
from dicetown_agents.evaluation.executors import Executor, LocalCores
from dicetown_agents.evaluation.exports import as_text
from dicetown_agents.evaluation.matches import MAX_GAMES
from dicetown_env.checks import whole_number
from dicetown_env.files import write_atomically
from dicetown_train.recipes.files import load_recipe
from dicetown_train.recipes.recipe import SELF, SNAPSHOTS, Recipe
from dicetown_train.runs.folder import RunFolder

MAX_RUNS = 10_000


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    out: Path
    resume: bool
    games: int


def run_job(job: Job) -> dict[str, Any]:
    """Train, and judge the best policy on games that took no part in choosing it."""
    from dicetown_train.runs.training import train

    recipe = job.recipe
    history = train(recipe, job.out, resume=job.resume)
    result = evaluate(
        job.out, recipe.evaluation.opponents, job.games, recipe.main_rules(), workers=1
    )
    return {
        "seed": recipe.seed,
        "out": str(job.out),
        "seconds": history[-1]["seconds"],
        "games": result.games,
        "win_rate": result.win_rate,
        "interval": list(result.interval),
    }


def sweep(
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str],
    seeds: Sequence[int] = (0, 1, 2),
    vary: Mapping[str, Sequence[Any]] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    games: int = 2000,
    workers: int | Executor = 1,
    resume: bool = False,
) -> list[dict[str, Any]]:
    """Train each combination of the values in `vary` with each seed. Return a row for each.

    Every recipe, agent and folder is checked before the first run starts.
    """
    out, vary = Path(out).absolute(), vary or {}
    games = whole_number("games", games, 1, MAX_GAMES)
    if len(set(seeds)) != len(seeds) or "seed" in {*vary, *(overrides or {})}:
        raise ValueError("give seeds as `seeds` (--seeds), each once, and not as a setting")
    count = len(seeds) * math.prod(map(len, vary.values()))
    whole_number("the number of runs", count, 1, MAX_RUNS)
    settings = [
        dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())
    ]
    jobs = [
        Job(
            load_recipe(recipe, {**(overrides or {}), **setting, "seed": seed}),
            out / f"setting-{number}-seed-{seed}",
            resume,
            games,
        )
        for number, setting in enumerate(settings)
        for seed in seeds
    ]
    if not resume and (out.is_file() or any(out.glob("*"))):
        raise ValueError(f"{out} is not empty; choose another folder, or --resume it")
    for job in jobs:
        RunFolder(job.out).check(job.recipe, resume)
    for name in dict.fromkeys(name for job in jobs for name in _agents_in(job.recipe)):
        load_agent(name)

    if isinstance(workers, Executor):
        runs = list(workers.map(run_job, jobs))
    else:
        with closing(LocalCores(whole_number("workers", workers, 1, 1024))) as cores:
            runs = list(cores.map(run_job, jobs))
    rows = [
        _summary(setting, runs[number * len(seeds) :][: len(seeds)])
        for number, setting in enumerate(settings)
    ]
    out.mkdir(parents=True, exist_ok=True)
    write_atomically(out / "summary.csv", _csv(rows))
    return rows


def _agents_in(recipe: Recipe) -> list[str]:
    opponents = [name for name in recipe.opponent_names() if name not in (SELF, SNAPSHOTS)]
    others = (recipe.imitation.teacher if recipe.imitation else None, recipe.start_from)
    return [*opponents, recipe.evaluation.opponents, *(name for name in others if name)]


def _summary(setting: dict[str, Any], runs: list[dict[str, Any]]) -> dict[str, Any]:
    rates = [run["win_rate"] for run in runs]
    return {
        "setting": setting,
        "mean_win_rate": statistics.fmean(rates),
        "lowest": min(rates),
        "highest": max(rates),
        "mean_seconds": statistics.fmean(run["seconds"] for run in runs),
        "runs": runs,
    }


def _csv(rows: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow([*rows[0]["setting"], "seed", "games", "win_rate", "low", "high", "seconds"])
    for row in rows:
        values = [
            v if isinstance(v, str | int | float) else json.dumps(v)
            for v in row["setting"].values()
        ]
        for run in row["runs"]:
            figures = run["seed"], run["games"], run["win_rate"], *run["interval"], run["seconds"]
            table.writerow(map(as_text, [*values, *figures]))
    return text.getvalue().encode()
