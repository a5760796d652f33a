"""A run's files. The checkpoint holds all that the others are written from."""

import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import tomli_w

from dicetown_agents.jobs.outputs import JobFolder
from dicetown_agents.policies.files import policy_in, read_tensors, write_tensors
from dicetown_agents.policies.layers import Weights
from dicetown_agents.reports.files import write_csv
from dicetown_env import OBSERVATION, InputError, __version__
from dicetown_env.files import leftovers, write_atomically
from dicetown_train.algorithms.checkpoints import Checkpoint, History, Progress
from dicetown_train.recipes.files import load_recipe
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.runs.console import command, say
from dicetown_train.runs.curves import run_curve

CHECKPOINT_FORMAT = 1
RECIPE, CHECKPOINT, PROGRESS = "recipe.toml", "checkpoint.safetensors", "progress.csv"
MAY_CHANGE = ("steps", "device", "processes", "threads", "allow_held_out")  # On resuming.
_KIND = "Dice Town checkpoint"
_LIBRARIES = ("torch", "numpy", "numba", "stable-baselines3", "sb3-contrib")
_TRAINED = ("best.*", "latest.*", PROGRESS)


class RunFolder(JobFolder):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path, "a run", RECIPE)

    def recipe(self) -> Recipe:
        return load_recipe(self.path / RECIPE)

    def policy(self) -> Path:
        """What names its best policy: the folder, unless the policy is code."""
        found = policy_in(self.path)
        return found if found and found.suffix == ".pt2" else self.path

    def check(self, recipe: Recipe) -> None:
        """Refuse to go on with what is not this recipe's run, or to replace its results."""
        self.check_free(resume=True)
        if not self.begun:
            return
        anew, setting = "To go on from its policy in a new folder", f"start_from={self.policy()}"
        advice = f"only {', '.join(MAY_CHANGE)} may change. {anew}, use --set {setting}"
        self.check_same(self.recipe().settings(), recipe.settings(), MAY_CHANGE, advice)
        trained = any(any(self.path.glob(pattern)) for pattern in _TRAINED)
        if trained and not (self.path / CHECKPOINT).exists():
            raise InputError(
                f"the run in {self.path} has no {CHECKPOINT}, and starting it again would replace "
                f"its results. {anew}: {self.command_for_a_new_run(setting)}"
            )

    def command_for_a_new_run(self, *settings: str) -> str:
        return command("train", self.path / RECIPE, *(w for s in settings for w in ("--set", s)))

    def describe(self, recipe: Recipe) -> None:
        write_atomically(self.path / RECIPE, tomli_w.dumps(recipe.resolved()).encode())
        versions = {
            "seed": recipe.seed,
            "dicetown": __version__,
            "python": platform.python_version(),
            "machine": platform.machine(),
            **{library: metadata.version(library) for library in _LIBRARIES},
        }
        write_atomically(self.path / "versions.json", json.dumps(versions, indent=2).encode())

    def save_checkpoint(self, tensors: Weights, progress: Progress) -> None:
        for partial in leftovers(self.path / CHECKPOINT):  # Of a process that was killed.
            partial.unlink()
        described = {"kind": _KIND, "format": CHECKPOINT_FORMAT, "layout": OBSERVATION.version}
        write_tensors(self.path / CHECKPOINT, tensors, described | {"progress": asdict(progress)})

    def load_checkpoint(self) -> Checkpoint | None:
        path = self.path / CHECKPOINT
        if not path.exists():
            return None
        tensors, described = read_tensors(path, _KIND, CHECKPOINT_FORMAT)
        try:
            return tensors, Progress(**described["progress"])
        except (KeyError, TypeError):
            raise InputError(f"{path} is damaged: it does not say how far the run got") from None

    def write_history(self, history: History, recipe: Recipe) -> None:
        blank = dict.fromkeys(key for row in history for key in row)
        curve = run_curve(history, recipe.evaluation.against(), recipe.equal_win_rate())
        with warning_if_unwritable():
            write_csv(self.path / PROGRESS, (blank | row for row in history))
        with warning_if_unwritable():
            write_atomically(self.path / "curve.png", curve)


@contextmanager
def warning_if_unwritable() -> Iterator[None]:
    """For a file that only repeats what is kept elsewhere, and that a spreadsheet may hold open."""
    try:
        yield
    except OSError as error:
        say(f"dicetown: warning: cannot write {error.filename}: {error.strerror}")
