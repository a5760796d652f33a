"""A training run, for either trainer: improve, evaluate, checkpoint, and go on after a crash."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import torch
from rich import progress as bars
from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from dicetown_agents import evaluate, load_agent
from dicetown_agents.policies.files import BEST, CHAMPION, LATEST, read_policy, save_policy
from dicetown_agents.policies.layers import Weights
from dicetown_env.envs.seeds import derived_seed
from dicetown_train.algorithms.league import League
from dicetown_train.algorithms.learner import Learner, under
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.runs.folder import Progress, RunFolder

History = list[dict[str, float]]


def train(
    recipe: Recipe, out: str | os.PathLike[str], *, resume: bool = False, progress: bool = False
) -> History:
    """Train in the folder `out`, and return a row of figures for each evaluation.

    With `resume`, go on from the last checkpoint there, if there is one, in fresh games.
    """
    folder = RunFolder(out)
    folder.check(recipe, resume)
    with limited_threads(recipe):
        # Whatever else is wrong, such as an unknown opponent, shows before the folder is made.
        run = _Run(recipe, folder, folder.load_checkpoint())
        with folder:
            folder.check(recipe, resume)
            folder.describe(recipe)
            return run.finish(progress)


@contextmanager
def limited_threads(recipe: Recipe) -> Iterator[None]:
    """Sums depend on how they are split, so a fixed count is part of being repeatable."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if recipe.trainer == "fast" else recipe.threads)  # It has its own.
    try:
        yield
    finally:
        torch.set_num_threads(before)


def new_learner(recipe: Recipe, league: League, seed: int) -> Learner:
    torch.manual_seed(seed)
    if recipe.trainer == "sb3":
        from dicetown_train.algorithms.maskable import MaskableLearner

        return MaskableLearner(recipe, league, seed)
    from dicetown_train.algorithms.ppo import FastLearner

    return FastLearner(recipe, league, seed)


class _Run:
    def __init__(
        self, recipe: Recipe, folder: RunFolder, checkpoint: tuple[Weights, Progress] | None
    ) -> None:
        self.recipe, self.folder = recipe, folder
        tensors, self.progress = checkpoint or ({}, Progress())
        load_agent(recipe.evaluation.opponents)
        seed = derived_seed(recipe.seed, "training", self.progress.steps)
        self.league = League(recipe, seed)
        self.learner = learner = new_learner(recipe, self.league, seed)
        if checkpoint:
            learner.load_weights(under(tensors, "weights"))
            learner.load_optimizer_state(under(tensors, "optimizer"))
            kept = range(min(self.progress.snapshots_taken, recipe.league.snapshots))
            snapshots: list[Weights] = [under(tensors, f"snapshot{index}") for index in kept]
            self.league.restore(learner.network, snapshots, self.progress.snapshots_taken)
        elif recipe.start_from:
            path = CHAMPION if recipe.start_from == "champion" else recipe.start_from
            learner.load_weights(read_policy(path)[0])

    def finish(self, show: bool) -> History:
        recipe, progress = self.recipe, self.progress
        if progress.history:  # A crash may have come between the checkpoint and these.
            self._publish()
        log = SummaryWriter(str(self.folder.path / "tensorboard"), purge_step=progress.steps + 1)
        with closing(log), _bar(show) as bar:
            task = bar.add_task("Training", total=recipe.steps, completed=progress.steps)
            while progress.steps < recipe.steps:
                evaluations = progress.steps // recipe.evaluation.every
                figures = self._improve()
                if (
                    progress.steps // recipe.evaluation.every > evaluations
                    or progress.steps >= recipe.steps
                ):
                    figures = self._evaluate() | figures
                    self._checkpoint(figures)
                    if show:
                        bar.console.print(_summary(progress.history[-1], recipe), markup=False)
                for name, value in figures.items():
                    log.add_scalar(name, value, progress.steps)
                bar.update(task, completed=progress.steps)
        return progress.history

    def _improve(self) -> dict[str, float]:
        progress, started = self.progress, time.perf_counter()
        self.league.keep_up(progress.steps, self.learner.network, self.learner.weights)
        steps, figures = self.learner.improve(progress.steps / self.recipe.steps)
        if not all(map(math.isfinite, figures.values())):
            raise ValueError(
                f"training diverged after {progress.steps} steps: lower ppo.learning_rate"
            )
        seconds = time.perf_counter() - started
        progress.steps += steps
        progress.seconds += seconds
        return figures | {"steps_per_second": steps / seconds}

    def _evaluate(self) -> dict[str, float]:
        recipe, learner = self.recipe, self.learner
        result = evaluate(
            self.league.agent_from(learner.network, learner.weights()),
            recipe.evaluation.opponents,
            recipe.evaluation.games,
            recipe.main_rules(),
            # These games pick the best policy, so they must not be those of `dicetown eval`.
            seed=derived_seed(recipe.seed, "evaluation"),
            workers=1,
        )
        low, high = result.interval
        return {"win_rate": result.win_rate, "win_rate_low": low, "win_rate_high": high}

    def _checkpoint(self, figures: dict[str, float]) -> None:
        progress = self.progress
        progress.history.append({"steps": progress.steps, "seconds": progress.seconds} | figures)
        progress.snapshots_taken = self.league.snapshots_taken
        parts = {"weights": self.learner.weights(), "optimizer": self.learner.optimizer_state()}
        parts |= {
            f"snapshot{index}": dict(kept) for index, kept in enumerate(self.league.snapshots)
        }
        tensors = {
            f"{part}/{name}": t for part, named in parts.items() for name, t in named.items()
        }
        self.folder.save_checkpoint(tensors, progress)
        self._publish()

    def _publish(self) -> None:
        recipe, history, learner = self.recipe, self.progress.history, self.learner
        is_best = history[-1]["win_rate"] == max(row["win_rate"] for row in history)
        for name in (LATEST, BEST) if is_best else (LATEST,):
            described = recipe.main_rules(), recipe.to_dict(), self.progress.steps
            save_policy(self.folder.path / name, learner.network, learner.weights(), *described)
        self.folder.write_history(history, recipe)


def _bar(show: bool) -> bars.Progress:
    columns = (*bars.Progress.get_default_columns(), bars.TimeElapsedColumn())
    return bars.Progress(*columns, console=Console(stderr=True, soft_wrap=True), disable=not show)


def _summary(row: dict[str, float], recipe: Recipe) -> str:
    return (
        f"{row['steps']:>12,} steps {row['seconds']:7.0f} s   wins {row['win_rate']:.1%} "
        f"({row['win_rate_low']:.1%} to {row['win_rate_high']:.1%}) "
        f"against {recipe.evaluation.opponents}"
    )
