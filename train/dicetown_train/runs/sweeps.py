"""One recipe over several seeds and settings, with one summary."""

import itertools
import json
import math
import os
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from dicetown_agents import evaluate
from dicetown_agents.evaluation.matches import MAX_GAMES
from dicetown_agents.jobs.executor import Executor, as_they_end, valid_workers
from dicetown_agents.jobs.outputs import JobFolder
from dicetown_agents.loading import load_player, refuse_held_out
from dicetown_agents.reports.files import write_csv
from dicetown_env import InputError
from dicetown_env.checks import whole_number
from dicetown_env.envs.starts import seeded
from dicetown_env.files import read_json, user_path, write_atomically
from dicetown_train.recipes.files import dotted_key, load_recipe
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.recipes.values import SELF, SNAPSHOTS, model_name
from dicetown_train.runs.console import say
from dicetown_train.runs.folder import MAY_CHANGE, RECIPE, RunFolder, warning_if_unwritable

MAX_RUNS = 10_000
PLAN, SUMMARY = "sweep.json", "summary.csv"
_COLUMNS = ("seed", "games", "win_rate", "low", "high", "seconds", "folder", "error", "sha256")
_RUN = re.compile(r"setting-(\d+)-seed-\d+")

Row = dict[str, Any]


def sweep(
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str],
    seeds: Sequence[int] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    games: int | None = None,
    workers: int | Executor = 1,
    resume: bool = False,
) -> list[Row]:
    """Train each combination of some settings with each of several seeds.

    Every recipe, agent and folder is checked before the first run starts.

    Args:
        recipe: A TOML file, or the name of a shipped recipe.
        out: A new or empty folder, for the runs and `summary.csv`.
        seeds: By default 0, 1 and 2.
        vary: The values to try, by dotted keys: `{"ppo.entropy": [0.01, 0.05]}`.
        overrides: Changes to the recipe for all runs.
        games: The fresh games that each run's best policy plays; by default 2,000.
        workers: How many runs go at once, or an executor for them.
        resume: Go on with the sweep in `out`. What is left out is then as it was last time.

    Returns:
        A row for each setting, with its `runs`. One that failed has an `error` and no `win_rate`.
    """
    folder = JobFolder(user_path(out).absolute(), "a sweep", PLAN, "setting-*")
    workers = valid_workers(workers) or 1
    with folder.claimed(resume) as out:
        before = Plan.read(out)
        plan = (before or Plan()).changed(seeds, vary or {}, overrides or {}, games)
        jobs = _checked_jobs(recipe, folder, plan, before)
        write_atomically(out / PLAN, json.dumps(plan.model_dump(), indent=2, default=_plain))
        runs = iter(_run_all(jobs, workers))
        rows = [_summary(setting, [next(runs) for _ in plan.seeds]) for setting in plan.settings()]
        with warning_if_unwritable():
            write_csv(out / SUMMARY, _csv_rows(rows))
    return rows


class Plan(BaseModel):
    """What a sweep was asked to do."""

    format: Literal[1] = 1
    seeds: list[int] = [0, 1, 2]
    vary: dict[str, list[Any]] = {}
    overrides: dict[str, Any] = {}
    games: int = 2000

    @classmethod
    def read(cls, out: Path) -> "Plan | None":
        """None for a new sweep, and for one of the first release, which kept no plan."""
        try:
            return cls.model_validate(read_json(out / PLAN)) if (out / PLAN).is_file() else None
        except ValidationError:
            raise InputError(f"{out / PLAN} is damaged, or from a later Dice Town") from None

    def changed(
        self,
        seeds: Sequence[int] | None,
        vary: Mapping[str, Sequence[Any]],
        overrides: Mapping[str, Any],
        games: int | None,
    ) -> "Plan":
        seeds = self.seeds if seeds is None else seeds
        varied = {dotted_key(key): list(values) for key, values in vary.items()}
        overrides = {dotted_key(key): value for key, value in overrides.items()}
        return Plan(
            seeds=[whole_number("each seed", seed, 0, 2**32 - 1) for seed in seeds],
            vary=varied or _without(self.vary, overrides),
            overrides=_without(self.overrides, overrides) | overrides,
            games=self.games if games is None else whole_number("games", games, 1, MAX_GAMES),
        )

    def settings(self) -> list[Row]:
        if len(set(self.seeds)) != len(self.seeds) or "seed" in self.vary | self.overrides:
            raise InputError("give seeds as `seeds` (--seeds), each once, and not as a setting")
        for key, values in self.vary.items():
            made = {id(value): model_name(value) for value in values if callable(value)}
            if len(set(made.values())) < len(made):
                raise InputError(
                    f"runs know each {key} by its name, and two here have the same: give each a "
                    "function or class of its own, or vary model_options"
                )
        count = len(self.seeds) * math.prod(map(len, self.vary.values()))
        whole_number("the number of runs", count, 1, MAX_RUNS)
        combinations = itertools.product(*self.vary.values())
        return [dict(zip(self.vary, values, strict=True)) for values in combinations]


def _without(settings: Mapping[str, Any], keys: Mapping[str, Any]) -> Row:
    return {key: value for key, value in settings.items() if key not in keys}


def _plain(value: Any) -> Any:
    """A path, a NumPy number or a model's class, for JSON."""
    if callable(value):
        return model_name(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value.item()


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    out: Path
    games: int

    def row(self, **found: Any) -> Row:
        unknown = dict.fromkeys(("seconds", "games", "win_rate", "interval", "sha256", "error"))
        return {"seed": self.recipe.seed, "out": str(self.out)} | unknown | found

    def judge(self, device: str | None = None) -> Row:
        """The best policy's result in games that took no part in choosing it."""
        best, task = RunFolder(self.out).policy(), self.recipe.task()
        played = evaluate(best, **task, games=self.games, workers=1, habit_games=0, device=device)
        result = played.to_dict()
        return {key: result[key] for key in ("games", "win_rate", "interval", "sha256")}


def _checked_jobs(
    source: str | os.PathLike[str], folder: JobFolder, plan: Plan, before: Plan | None
) -> list[Job]:
    recipes = [
        load_recipe(source, _without(plan.overrides, setting) | setting)
        for setting in plan.settings()
    ]
    jobs = [
        Job(
            recipe.model_copy(update={"seed": seed}),
            folder.path / f"setting-{number}-seed-{seed}",
            plan.games,
        )
        for recipe, number in zip(recipes, _numbers(folder, recipes, plan, before), strict=True)
        for seed in plan.seeds
    ]
    for job in jobs:
        RunFolder(job.out).check(job.recipe)
    load = cache(load_player)
    for recipe in recipes:
        for name in _agents_in(recipe):
            refuse_held_out(load(name), recipe.allow_held_out)
    for recipe in {repr((r.model, r.model_options)): r for r in recipes if r.exported}.values():
        from dicetown_train.algorithms.devices import training_settings  # With PyTorch.
        from dicetown_train.algorithms.model_checks import check_model
        from dicetown_train.models import build_model

        with training_settings(recipe), seeded(recipe.seed):
            check_model(build_model(recipe), recipe)
    return jobs


def _numbers(
    folder: JobFolder, recipes: list[Recipe], plan: Plan, before: Plan | None
) -> list[int]:
    """For each setting's recipe, the number of the runs that began with it, or an unused one."""
    runs = [
        (int(name[1]), load_recipe(path))
        for path in sorted(folder.path.glob(f"*/{RECIPE}"))
        if (name := _RUN.fullmatch(path.parent.name))
    ]
    begun = dict(sorted(runs, key=lambda run: run[1].steps))  # Each setting's longest run.
    # A setting that is being compared has runs of its own for each value, even of `steps`.
    free = set(MAY_CHANGE) - {*plan.vary, *(before.vary if before else ())}
    if before is None and "steps" not in plan.overrides:
        free -= {"steps"}  # Their `--set steps` may just have been left out this time.
    numbers: dict[int, int] = {}
    for may_change in ((), free):
        unclaimed: dict[str, list[int]] = {}
        for number in sorted(begun.keys() - numbers.values()):
            unclaimed.setdefault(begun[number].identity(may_change), []).append(number)
        for index, recipe in enumerate(recipes):
            found = unclaimed.get(recipe.identity(may_change), [])
            if index not in numbers and found and begun[found[0]].steps <= recipe.steps:
                numbers[index] = found.pop(0)

    if before is None and not plan.vary and len(begun) > 1:
        raise InputError(f"the sweep in {folder.path} has several settings: give its --vary again")
    if begun and not numbers and (before is None or before.vary == plan.vary):
        nearest = min(begun.values(), key=lambda each: len(each.differences(recipes[0])))
        folder.check_same(nearest.settings(), recipes[0].settings(), ["seed"])
    unused = (number for number in itertools.count() if number not in begun)
    return [numbers[i] if i in numbers else next(unused) for i in range(len(recipes))]


def _agents_in(recipe: Recipe) -> list[str]:
    opponents = [name for name in recipe.opponent_names() if name not in (SELF, SNAPSHOTS)]
    others = (recipe.imitation.teacher if recipe.imitation else None, recipe.start_from)
    return [*opponents, *recipe.evaluation.opponent_names(), *(name for name in others if name)]


def _run_all(jobs: list[Job], workers: int | Executor) -> list[Row]:
    runs = {}
    with closing(as_they_end(run_job, jobs, workers)) as ended:
        for index, outcome in ended:
            run = jobs[index].row(error=str(outcome)) if isinstance(outcome, OSError) else outcome
            runs[index] = run
            found = f"wins {run['win_rate']:.1%}" if run["games"] else f"failed: {run['error']}"
            say(f"Run {len(runs)} of {len(jobs)}, {jobs[index].out.name}, {found}")
    return [runs[index] for index in range(len(jobs))]


def run_job(job: Job) -> Row:
    from dicetown_train.runs.training import train

    try:
        history = train(job.recipe, job.out, resume=True)
        return job.row(seconds=history[-1]["seconds"], **job.judge(job.recipe.games_device))
    except (Exception, SystemExit) as error:
        if os.environ.get("DICETOWN_TRACEBACK"):
            raise
        mistake = isinstance(error, InputError | OSError)
        return job.row(error=str(error) if mistake else f"{type(error).__name__}: {error}")


def _summary(setting: Row, runs: list[Row]) -> Row:
    finished = [run for run in runs if run["win_rate"] is not None]
    rates, seconds = ([run[key] for run in finished] for key in ("win_rate", "seconds"))
    return {
        "setting": setting,
        "mean_win_rate": statistics.fmean(rates) if finished else None,
        "lowest": min(rates, default=None),
        "highest": max(rates, default=None),
        "mean_seconds": statistics.fmean(seconds) if finished else None,
        "failed": len(runs) - len(finished),
        "runs": runs,
    }


def _csv_rows(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        setting = {
            key: value
            if isinstance(value, str | int | float)
            else json.dumps(value, default=_plain)
            for key, value in row["setting"].items()
        }
        for run in row["runs"]:
            low, high = run["interval"] or (None, None)
            cells = run | {"low": low, "high": high, "folder": Path(run["out"]).name}
            cells["sha256"] = next(iter((run["sha256"] or {}).values()), None)  # Its own policy's.
            yield setting | {column: cells[column] for column in _COLUMNS}
