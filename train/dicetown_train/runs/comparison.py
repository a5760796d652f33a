"""Settings compared over their training seeds."""

import csv
import itertools
import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dicetown_agents.loading import NAMES, agent_file
from dicetown_agents.policies.files import BEST
from dicetown_agents.statistics import ENOUGH_SEEDS, Sample, variance
from dicetown_env import InputError
from dicetown_env.checks import brief, squashed
from dicetown_env.compiler import Array
from dicetown_env.files import read_bytes, user_path
from dicetown_train.recipes.files import load_recipe
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.runs.folder import PROGRESS, RECIPE
from dicetown_train.runs.sweeps import SUMMARY, Job, Plan

FORMAT = 1
_MOST_FOR_ALL_PAIRS = 8  # With more settings, each is held against the best alone.
_MOST_KEYS_IN_A_NAME = 4
_MOST_POINTS = 200
_IN_PROGRESS = ("win_rate", "win_rate_low", "win_rate_high")
_IN_SUMMARY = ("win_rate", "low", "high")


def _read_csv(path: Path, column: str) -> list[dict[str, str]]:
    """The rows below the header that has this column, however a spreadsheet has saved them."""
    data = read_bytes(path) if path.exists() else b""
    lines = data.decode(json.detect_encoding(data), "replace").splitlines()
    for (start, line), separator in itertools.product(enumerate(lines), ",;\t"):
        header = [squashed(name) for name in next(csv.reader([line], delimiter=separator), [])]
        if squashed(column) in header:
            rows = csv.DictReader(lines[start + 1 :], header, restval="", delimiter=separator)
            return [row for row in rows if any(row[name].strip() for name in header)]
    if any(lines):
        raise InputError(f"it has no column {column}")
    return []


def _number(row: dict[str, str], column: str) -> float:
    """With a decimal point or comma. In `steps`, which are whole, either groups the thousands."""
    typed = row.get(squashed(column), "")
    text = re.sub(r"[\s'\u2019%]", "", typed)
    grouped = r"[.,](?=\d{3}([.,]|$))" if column == "steps" else r"[.,](?=\d{3}[.,])"
    try:
        return float(re.sub(grouped, "", text).replace(",", ".")) / (100 if "%" in typed else 1)
    except ValueError:
        raise InputError(f"it needs numbers under {column}, not {brief(typed)}") from None


def _rate(row: dict[str, str], columns: Sequence[str]) -> list[float]:
    """A win rate and the ends of its interval."""
    rate, low, high = (_number(row, column) for column in columns)
    if not (0 <= rate <= 1 and 0 <= low < high <= 1):
        raise InputError("its win rates and the ends of their intervals must lie from 0 to 1")
    return [rate, low, high]


def _holds_weights_alone(agent: str) -> bool:
    path = agent_file(agent)
    return path is not None and (path.suffix == ".safetensors" or (path / BEST).is_file())


@dataclass(frozen=True, eq=False)
class Run:
    path: Path
    recipe: Recipe
    steps: Array
    win_rates: Array
    noise: Array
    seconds: float | None

    @classmethod
    def read(cls, path: Path) -> "Run":
        recipe = load_recipe(path / RECIPE)
        try:
            rows = _read_csv(path / PROGRESS, "steps")
            numbers = sorted([_number(row, "steps"), *_rate(row, _IN_PROGRESS)] for row in rows)
            steps, rates, lows, highs = np.reshape(numbers, (-1, 4)).T
            if not np.isfinite(steps).all():
                raise InputError("it needs numbers under steps")
            seconds = [_number(row, "seconds") for row in rows if row.get("seconds")]
        except (InputError, csv.Error) as error:
            raise InputError(
                f"cannot use {path / PROGRESS}: {error}. "
                f"`dicetown train --resume --out {path}` writes it again"
            ) from None
        return cls(path, recipe, steps, rates, variance(lows, highs), max(seconds, default=None))

    def summarised(self) -> list[float] | None:
        """Its win rate and interval in its sweep's summary, unless it has trained on since."""
        if not (path := self.path.resolve()).match("setting-*"):
            return None
        try:
            for row in _read_csv(path.with_name(SUMMARY), "win_rate"):
                if row.get("folder") == path.name and row["winrate"].strip():
                    seconds = _number(row, "seconds")
                    if math.isclose(seconds, self.seconds or seconds, rel_tol=1e-3):
                        return _rate(row, _IN_SUMMARY)
        except (InputError, csv.Error) as error:
            raise InputError(f"cannot use {path.with_name(SUMMARY)}: {error}") from None
        return None

    @property
    def playable(self) -> bool:
        """Without running code that the folder holds or names."""
        opponents = {*self.recipe.evaluation.opponent_names()} - {*NAMES}
        return (self.path / BEST).is_file() and all(map(_holds_weights_alone, opponents))

    def played(self) -> list[float]:
        """The same, from the very games that a sweep would play."""
        games = (Plan.read(self.path.resolve().parent) or Plan()).games
        found = Job(self.recipe, self.path, games).judge()
        return [found["win_rate"], *found["interval"]]

    @property
    def finished(self) -> bool:
        return bool(self.steps.max(initial=0) >= self.recipe.steps)


def compare(*folders: str | os.PathLike[str]) -> dict[str, Any]:
    """Compare settings over their training seeds.

    Runs whose recipes differ only in the seed are one setting. A run's result is that of its best
    policy in fresh games: those of its sweep, or else played now.

    Args:
        folders: Each is a run, or holds runs as a sweep does.

    Returns:
        The `settings`, each with its result and a curve that ends in it, their `differences`,
        and `notes` on how far to trust them.
    """
    runs = [Run.read(path) for path in _run_folders(folders)]
    notes = [
        f"{run.path} is left out: its {PROGRESS} has not reached {run.recipe.steps:,} steps."
        for run in runs
        if not run.finished
    ]
    groups = _by_setting([run for run in runs if run.finished], notes)
    if not groups:
        raise InputError("\n".join(["there is no finished run to compare", *notes]))
    settings, grid = _what_differs(groups), _grid(groups)
    names, results = _names(groups, settings), _results(groups, notes)
    notes += [
        f"Too few seeds for {name}: {len(group)}. Train with {ENOUGH_SEEDS} or more."
        for name, group in zip(names, groups, strict=True)
        if len(group) < ENOUGH_SEEDS
    ]
    first, *others = (group[0].recipe for group in groups)
    alike = all(recipe.task() == first.task() for recipe in others)
    if not alike:
        notes.append("These settings were evaluated against different opponents, rules or teams.")
    return {
        "format": FORMAT,
        "opponents": first.evaluation.against() if alike else None,
        "settings": [
            {
                "name": name,
                "setting": setting,
                "seeds": [run.recipe.seed for run in group],
                "runs": [str(run.path) for run in group],
                "win_rates": result.rates.tolist(),
                "mean_win_rate": result.mean,
                "interval": result.interval(),
                "curve": _curve(group, grid, result),
            }
            for name, setting, group, result in zip(names, settings, groups, results, strict=True)
        ],
        "differences": _differences(dict(zip(names, results, strict=True))),
        "notes": notes,
    }


def _run_folders(folders: Sequence[str | os.PathLike[str]]) -> list[Path]:
    found: dict[Path, Path] = {}
    for folder in map(user_path, folders):
        recipes = [folder / RECIPE] if (folder / RECIPE).is_file() else folder.glob(f"*/{RECIPE}")
        paths = sorted((path.parent for path in recipes), key=lambda p: (len(p.name), p.name))
        if not paths:
            raise InputError(f"{folder} is not the folder of a run or a sweep: it has no {RECIPE}")
        found |= {path.resolve(): path for path in paths}
    return list(found.values())


def _by_setting(runs: list[Run], notes: list[str]) -> list[list[Run]]:
    alike: dict[str, list[Run]] = {}
    for run in runs:
        alike.setdefault(run.recipe.identity(), []).append(run)
    groups: dict[tuple[str, Path | None], dict[int, Run]] = {}
    for identity, found in alike.items():
        # The same seeds twice are two experiments, such as before and after a change of code.
        repeated = len({run.recipe.seed for run in found}) < len(found)
        for run in found:
            by_seed = groups.setdefault((identity, run.path.parent if repeated else None), {})
            if (first := by_seed.setdefault(run.recipe.seed, run)) is not run:
                notes.append(f"{run.path} is left out: it has the recipe and seed of {first.path}.")
    return [[by_seed[seed] for seed in sorted(by_seed)] for by_seed in groups.values()]


def _what_differs(groups: list[list[Run]]) -> list[dict[str, Any]]:
    recipes = [group[0].recipe for group in groups]
    keys = dict.fromkeys(key for recipe in recipes for key in recipe.differences(recipes[0]))
    return [
        {key: settings.get(key) for key in keys if key != "seed"}
        for settings in map(Recipe.settings, recipes)
    ]


def _names(groups: list[list[Run]], settings: list[dict[str, Any]]) -> list[str]:
    """By their settings; or by their sweep and what that varies; or else by their first runs."""
    paths = [group[0].path.resolve() for group in groups]
    by_sweep = []
    for path, setting in zip(paths, settings, strict=True):
        siblings = [s for p, s in zip(paths, settings, strict=True) if p.parent == path.parent]
        varied = {k: v for k, v in setting.items() if any(other[k] != v for other in siblings)}
        by_sweep.append(": ".join(filter(None, [path.parent.name, _spelt(varied)])))
    for names in (list(map(_spelt, settings)), by_sweep, [path.name for path in paths]):
        if all(names) and len(set(names)) == len(groups):
            return names
    return [str(group[0].path) for group in groups]


def _spelt(setting: dict[str, Any]) -> str:
    """Nothing if it is too long for a name."""
    options = {f"model_options.{k}": v for k, v in (setting.get("model_options") or {}).items()}
    parts = [f"{k}={v}" for k, v in (setting | options).items() if k != "model_options"]
    return ", ".join(parts) if len(parts) <= _MOST_KEYS_IN_A_NAME else ""


def _results(groups: list[list[Run]], notes: list[str]) -> list[Sample]:
    summarised = {run: run.summarised() for group in groups for run in group}
    if unknown := [run for run, found in summarised.items() if not (found or run.playable)]:
        notes.append(
            f"All runs count with their last evaluation in training, as {unknown[0].path} has no "
            "result in a sweep's summary, and cannot be played without running code."
        )
        return [_sample(group, np.inf) for group in groups]
    tables = (np.array([summarised[run] or run.played() for run in group]).T for group in groups)
    return [Sample(rates, float(variance(lows, highs).mean())) for rates, lows, highs in tables]


def _sample(group: list[Run], steps: float) -> Sample:
    rates = [np.interp(steps, run.steps, run.win_rates) for run in group]
    noise = [np.interp(steps, run.steps, run.noise) for run in group]
    return Sample(np.array(rates), float(np.mean(noise)))


def _span(group: list[Run]) -> tuple[float, float]:
    """The steps that all of its runs cover."""
    last = min(run.steps[-1] for run in group)
    return min(max(run.steps[0] for run in group), last), last


def _grid(groups: list[list[Run]]) -> Array:
    steps = np.unique(np.concatenate([group[0].steps for group in groups]))
    return np.union1d(steps[:: len(steps) // _MOST_POINTS + 1], [_span(each) for each in groups])


def _curve(group: list[Run], grid: Array, result: Sample) -> list[dict[str, Any]]:
    """The evaluations in training, and then the result."""
    first, last = _span(group)
    samples = {int(steps): _sample(group, steps) for steps in grid if first <= steps < last}
    samples[int(max(run.steps[-1] for run in group))] = result
    return [
        {"steps": steps, "mean_win_rate": sample.mean, "interval": sample.interval()}
        for steps, sample in samples.items()
    ]


def _differences(results: dict[str, Sample]) -> list[dict[str, Any]]:
    best, *rest = ranked = sorted(results, key=lambda name: -results[name].mean)
    pairs = [(best, other) for other in rest]
    if len(ranked) <= _MOST_FOR_ALL_PAIRS:
        pairs += itertools.combinations(rest, 2)
    return [
        {
            "setting": name,
            "versus": other,
            "difference": results[name].mean - results[other].mean,
            "interval": results[name].interval_of_lead(results[other]),
        }
        for name, other in pairs
    ]
