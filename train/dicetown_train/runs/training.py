"""A training run, for either trainer: improve, evaluate, checkpoint, and go on after a crash."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from dicetown_agents import evaluate
from dicetown_agents.jobs.executor import progress_bar
from dicetown_agents.policies.files import policy_names
from dicetown_env import InputError
from dicetown_env.envs.starts import derived_seed
from dicetown_env.files import write_atomically
from dicetown_train.algorithms import Diverged, Figures
from dicetown_train.algorithms.checkpoints import History, Progress, on_host, under
from dicetown_train.algorithms.devices import training_settings
from dicetown_train.algorithms.learner import Learner, new_learner
from dicetown_train.algorithms.peers import Peers, joined, launched
from dicetown_train.recipes.files import checked
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.runs.console import Interrupts, command, say
from dicetown_train.runs.folder import RunFolder


def train(
    recipe: Recipe,
    out: str | os.PathLike[str],
    *,
    resume: bool = False,
    progress: bool = False,
    model: str | Callable[..., torch.nn.Module] | None = None,
) -> History:
    """Train a policy, and keep it in a folder with its logs and checkpoint.

    Ctrl-C and SIGTERM write a checkpoint of the last whole update before they take effect.

    Args:
        recipe: The settings, from `load_recipe`.
        out: A new or empty folder. `load_agent(out)` later gives the best policy in it.
        resume: Go on from the last checkpoint in `out`, if there is one, in fresh games.
        progress: Show a progress bar and each evaluation on standard error.
        model: A class of yours, or a model's name, in place of the recipe's.

    Returns:
        A row of figures for each evaluation, as in `progress.csv`.
    """
    if model is not None:
        recipe = checked(dict(recipe) | {"model": model})
    if (place := launched()).size > 1:
        recipe = checked(dict(recipe) | {"processes": place.size})
    if place.rank > 0:
        return follow(recipe)
    folder = RunFolder(out)
    with folder.claimed(resume):
        folder.check(recipe)
        checkpoint = folder.load_checkpoint()
        with (
            joined(recipe.processes, partial(_follow, recipe, {})) as peers,
            training_settings(recipe),
        ):
            learner = new_learner(recipe, checkpoint, peers)
            run = _Run(learner, folder, checkpoint[1] if checkpoint else Progress())
            if peers.size > 1:
                peers.from_leader((recipe.resolved(), on_host(run.state), run.progress))
            return peers.from_leader(run.finish(progress))


def follow(recipe: Recipe | None, overrides: Mapping[str, Any] | None = None) -> History:
    """As a launcher's later process. With no recipe, it takes that of rank 0, with `overrides`."""
    with joined(launched().size) as peers:
        return _follow(recipe, overrides, peers)


def _follow(recipe: Recipe | None, overrides: Mapping[str, Any] | None, peers: Peers) -> History:
    """Play and learn beside rank 0, which alone evaluates, and reads and writes the folder."""
    settings, state, progress = peers.from_leader()
    leaders = checked(settings)
    recipe = recipe or checked(settings, overrides)
    if changed := {*recipe.differences(leaders)} - {"device"}:
        raise InputError(f"process {peers.rank} was given another {min(changed)} than process 0")
    with training_settings(recipe):
        learner = new_learner(recipe, (state, progress), peers)
        done = progress.done(recipe)
        while not done:
            learner.improve()
            done = learner.steps >= recipe.steps
    return peers.from_leader()


class _Run:
    """Its `state` and `progress` are always those of the last whole update."""

    def __init__(self, learner: Learner, folder: RunFolder, before: Progress) -> None:
        self._recipe, self._learner, self._folder = learner.recipe, learner, folder
        self.state, self.progress = learner.state(), learner.progress(before)

    def finish(self, show: bool) -> History:
        recipe, learner, every = self._recipe, self._learner, self._recipe.evaluation.every
        if learner.steps:
            self._publish()  # A crash may have come between the checkpoint and these.
        if self.progress.done(recipe):
            return self.progress.history
        self._folder.describe(recipe)
        logs = self._folder.path / "tensorboard"
        with (
            Interrupts(held=True) as interrupts,
            closing(SummaryWriter(str(logs), purge_step=learner.steps + 1)) as log,
            progress_bar("Training", recipe.steps - learner.steps, show) as advance,
        ):
            while not self.progress.done(recipe):
                before, started = learner.steps, time.perf_counter()
                try:
                    with interrupts.allowed():
                        figures = learner.improve()
                        seconds = time.perf_counter() - started
                        if (
                            learner.steps // every > before // every
                            or learner.steps >= recipe.steps
                        ):
                            figures = self._evaluate() | figures
                except Diverged:
                    raise Diverged(self._advice()) from None
                except BaseException:  # A signal, a lost peer or an agent's fault, in mid-update.
                    self._stop()
                    raise
                figures["steps_per_second"] = (learner.steps - before) / seconds
                self.state, self.progress = learner.state(), learner.progress(self.progress)
                self.progress.seconds += seconds
                if "win_rate" in figures:
                    row = {"steps": learner.steps, "seconds": self.progress.seconds} | figures
                    self.progress.history.append(row)
                    self._checkpoint()
                    if show:
                        say(_summary(row, recipe))
                for name, value in figures.items():
                    log.add_scalar(name, value, learner.steps)
                advance(learner.steps - before)
        return self.progress.history

    def _evaluate(self) -> Figures:
        recipe, learner = self._recipe, self._learner
        result = evaluate(
            learner.agent(learner.policy()),
            **recipe.task(),
            games=recipe.evaluation.games,
            # These games pick the best policy, so they must not be those of `dicetown eval`.
            seed=derived_seed(recipe.seed, "evaluation"),
            workers=1,
            device=recipe.games_device,
        )
        low, high = result.interval
        return {"win_rate": result.win_rate, "win_rate_low": low, "win_rate_high": high}

    def _advice(self) -> str:
        ppo = self._recipe.ppo
        rates = {"learning_rate": ppo.learning_rate, "final_learning_rate": ppo.final_learning_rate}
        lower = [f"ppo.{key}={rate / 10:g}" for key, rate in rates.items() if rate]
        return (
            f"training diverged after {self.progress.steps:,} steps. Start a new run with a lower "
            f"learning rate: {self._folder.command_for_a_new_run(*lower)}"
        )

    def _stop(self) -> None:
        if not self.progress.evaluated:  # Or it has been saved already.
            self._checkpoint()
        again = command("train", "--resume", "--out", self._folder.path)
        if callable(self._recipe.model) or callable(self._recipe.reward):  # No file holds those.
            again = "call train again with resume=True"
        say(f"Stopped, with a checkpoint at {self.progress.steps:,} steps. To go on: {again}")

    def _checkpoint(self) -> None:
        self._folder.save_checkpoint(on_host(self.state), self.progress)
        if self.progress.steps:
            self._publish()

    def _publish(self) -> None:
        """Write the policies and curves that follow from the checkpoint."""
        progress, folder = self.progress, self._folder
        best, latest = (folder.path / name for name in policy_names(self._recipe.exported))
        weights = under(self.state, "average") or under(self.state, "weights")
        self._learner.save(latest, on_host(weights), progress.steps)
        rates = [row["win_rate"] for row in progress.history]
        if progress.evaluated and rates[-1] == max(rates):
            write_atomically(best, latest.read_bytes())
        if progress.history:
            folder.write_history(progress.history, self._recipe)


def _summary(row: Figures, recipe: Recipe) -> str:
    return (
        f"{row['steps']:>12,} steps {row['seconds']:7.0f} s   wins {row['win_rate']:.1%} "
        f"({row['win_rate_low']:.1%} to {row['win_rate_high']:.1%}) "
        f"against {recipe.evaluation.against()}"
    )
