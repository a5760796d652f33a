"""A run's files. The checkpoint holds all that the others are written from."""

import csv
import io
import json
import os
import platform
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from dicetown_agents.policies.files import read_tensors, write_tensors
from dicetown_agents.policies.layers import Weights
from dicetown_env import OBSERVATION, __version__
from dicetown_env.files import leftovers, write_atomically
from dicetown_train.recipes.files import load_recipe
from dicetown_train.recipes.recipe import Recipe

CHECKPOINT_FORMAT = 1
RECIPE, CHECKPOINT = "recipe.toml", "checkpoint.safetensors"
_KIND = "Dice Town checkpoint"
_LIBRARIES = ("torch", "numpy", "numba", "stable-baselines3", "sb3-contrib")
_LOCK = ".lock"
_MAY_CHANGE = ("steps", "device", "threads")


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0  # Spent on training, without evaluations and checkpoints.
    snapshots_taken: int = 0
    history: list[dict[str, float]] = field(default_factory=list)  # A row for each evaluation.


class RunFolder:
    """While it is open, no other process can train in it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._lock = FileLock(self.path / _LOCK, timeout=0)

    def check(self, recipe: Recipe, resume: bool) -> None:
        """Refuse to overwrite anything, or to go on with another recipe's run."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file; a run needs a new or empty folder")
        if (self.path / RECIPE).is_file():
            if not resume:
                raise ValueError(f"{self.path} holds a run; choose another folder, or --resume it")
            before, now = _resolved(load_recipe(self.path / RECIPE)), _resolved(recipe)
            changed = [key for key in before | now if before.get(key) != now.get(key)]
            if fixed := [key for key in changed if key not in _MAY_CHANGE]:
                raise ValueError(
                    f"the run in {self.path} was started with other settings for "
                    f"{', '.join(fixed)}; only {', '.join(_MAY_CHANGE)} may change on resuming"
                )
        elif set(self.path.glob("*")) - {self.path / _LOCK, *leftovers(self.path / RECIPE)}:
            raise ValueError(f"{self.path} is not empty; a run needs a new or empty folder")

    def __enter__(self) -> "RunFolder":
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise ValueError(f"another process is training in {self.path}") from None
        for partial in leftovers(self.path / CHECKPOINT):
            partial.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def describe(self, recipe: Recipe) -> None:
        write_atomically(self.path / RECIPE, tomli_w.dumps(_resolved(recipe)).encode())
        versions = {
            "seed": recipe.seed,
            "dicetown": __version__,
            "python": platform.python_version(),
            "machine": platform.machine(),
            **{library: metadata.version(library) for library in _LIBRARIES},
        }
        write_atomically(self.path / "versions.json", json.dumps(versions, indent=2).encode())

    def save_checkpoint(self, tensors: Weights, progress: Progress) -> None:
        described = {"kind": _KIND, "format": CHECKPOINT_FORMAT, "layout": OBSERVATION.version}
        write_tensors(self.path / CHECKPOINT, tensors, described | {"progress": asdict(progress)})

    def load_checkpoint(self) -> tuple[Weights, Progress] | None:
        path = self.path / CHECKPOINT
        if not path.exists():
            return None
        tensors, described = read_tensors(path, _KIND, CHECKPOINT_FORMAT)
        try:
            return tensors, Progress(**described["progress"])
        except (KeyError, TypeError):
            raise ValueError(f"{path} is damaged: it does not say how far the run got") from None

    def write_history(self, history: list[dict[str, float]], recipe: Recipe) -> None:
        text = io.StringIO()
        table = csv.DictWriter(text, list(history[0]))
        table.writeheader()
        table.writerows(history)
        write_atomically(self.path / "progress.csv", text.getvalue().encode())
        write_atomically(self.path / "curve.png", _curve(history, recipe))


def _resolved(recipe: Recipe) -> dict[str, Any]:
    return recipe.to_dict() | {"rules": recipe.main_rules().to_dict()}


def _curve(history: list[dict[str, Any]], recipe: Recipe) -> bytes:
    steps, rates, lows, highs = (
        [row[key] for row in history]
        for key in ("steps", "win_rate", "win_rate_low", "win_rate_high")
    )
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="decisions learned from", ylabel="win rate", ylim=(0, 1))
    axes.set_title(f"Against {recipe.evaluation.opponents}", parse_math=False)
    axes.fill_between(steps, lows, highs, alpha=0.2, linewidth=0, label="95% interval")
    axes.plot(steps, rates, marker=".")
    axes.axhline(1 / recipe.main_rules().players, color="grey", ls=":", label="an equal player")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
