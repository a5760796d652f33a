"""Run folders, repeatability, and going on after a crash."""

import csv
import errno
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import guests
from dicetown_agents import load_agent
from dicetown_agents.policies.files import read_policy
from dicetown_env import IllegalAction
from dicetown_train.algorithms.checkpoints import under
from dicetown_train.algorithms.learner import Learner, new_learner
from dicetown_train.cli import main
from dicetown_train.recipes.files import load_recipe
from dicetown_train.runs import training
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.training import train
from tiny_runs import same, tiny, tiny_flags

TRAINERS = ["fast", "sb3"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module", params=TRAINERS)
def run(request, tmp_path_factory):
    recipe, folder = tiny(request.param), tmp_path_factory.mktemp("runs") / "run"
    return recipe, folder, train(recipe, folder)


def test_the_folder_describes_the_run(run):
    recipe, folder, history = run
    assert load_recipe(folder / "recipe.toml").main_rules() == recipe.main_rules()
    assert json.loads((folder / "versions.json").read_text()).keys() >= {
        "seed",
        "torch",
        "dicetown",
    }
    with (folder / "progress.csv").open() as file:
        rates = [float(row["win_rate"]) for row in csv.DictReader(file)]
    assert rates == [row["win_rate"] for row in history]
    assert len(rates) == 2
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("win_rate")
    assert [event.value for event in logged] == pytest.approx(rates)
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")

    best = max(reversed(history), key=lambda row: row["win_rate"])
    assert read_policy(folder)[1]["steps"] == best["steps"]
    assert read_policy(folder / "latest.safetensors")[1]["steps"] == history[-1]["steps"] >= 3000
    assert load_agent(folder).rules == recipe.main_rules()


def test_the_recipe_and_seed_fix_the_policy(run, tmp_path):
    recipe, folder, _ = run
    train(load_recipe(folder / "recipe.toml"), tmp_path / "again")
    train(tiny(recipe.trainer, seed=1, steps=600), tmp_path / "other")
    train(tiny(recipe.trainer, seed=0, steps=600), tmp_path / "short")
    first, again, other, short = (
        read_policy(path / "latest.safetensors")[0]
        for path in (folder, tmp_path / "again", tmp_path / "other", tmp_path / "short")
    )
    assert same(first, again)
    assert not same(short, other)


def test_nothing_is_overwritten(run, tmp_path):
    recipe, folder, _ = run
    before = contents(folder)
    with pytest.raises(ValueError, match="holds a run"):
        train(recipe, folder)
    with pytest.raises(ValueError, match="begun with seed 0, not 5"):
        train(tiny(recipe.trainer, seed=5), folder, resume=True)
    with RunFolder(folder).claimed(resume=True), pytest.raises(ValueError, match="another process"):
        train(recipe, folder, resume=True)
    assert contents(folder) == before

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not empty"):
        train(recipe, tmp_path, resume=True)
    with pytest.raises(ValueError, match="is a file"):
        train(recipe, tmp_path / "notes.txt")


def test_a_checkpoint_restores_weights_optimiser_and_league(run):
    recipe, folder, _ = run
    tensors, progress = checkpoint = RunFolder(folder).load_checkpoint()
    restored = new_learner(recipe, checkpoint)
    assert same(restored.state(), tensors)
    assert len(under(tensors, "optimizer")) > len(under(tensors, "weights"))
    assert restored.league.taken["snapshots"] == progress.snapshots_taken > 2
    assert under(tensors, "snapshot1").keys() == restored.weights().keys()

    restored.improve()
    rate = restored.trainer.optimizers[0].param_groups[0]["lr"]
    assert rate == pytest.approx(recipe.ppo.final_learning_rate)


def test_a_full_disk_leaves_the_last_checkpoint_whole(run, tmp_path, monkeypatch):
    recipe, folder, history = run
    copy = shutil.copytree(folder, tmp_path / "run")
    longer, real_fsync = tiny(recipe.trainer, steps=4500), os.fsync

    def full_at_a_checkpoint(descriptor):
        if list(copy.glob(".checkpoint*")):
            raise OSError(errno.ENOSPC, "No space left on device")
        real_fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_at_a_checkpoint)
        with pytest.raises(OSError, match=r"No space.*checkpoint"):
            train(longer, copy, resume=True)
    assert RunFolder(copy).load_checkpoint()[1].history == history
    assert not list(copy.glob("*.partial"))

    resumed = train(longer, copy, resume=True)
    assert resumed[:2] == history
    assert resumed[-1]["steps"] >= 4500


@pytest.mark.processes
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_resuming_after_a_signal(blow, tmp_path, capsys):
    out = str(tmp_path / "run")
    command = [sys.executable, "-m", "dicetown_train", "train", "league", *tiny_flags()]
    with subprocess.Popen(
        [*command, "--set=steps=1_000_000_000", "--out", out],
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("wins" in line for line in process.stderr)
        process.send_signal(blow)
        said = process.stderr.read()
    assert "Traceback" not in said
    assert (f"dicetown train --resume --out {out}" in said) == (blow == signal.SIGINT)
    assert process.returncode == (130 if blow == signal.SIGINT else -blow)

    reached = RunFolder(out).load_checkpoint()[1].steps
    assert main(["train", "--resume", "--out", out, f"--set=steps={reached + 1}", "--json"]) == 0
    assert reached < json.loads(capsys.readouterr().out)["latest"]["steps"] < reached + 1000


class Terminated(Exception):
    pass


@pytest.fixture
def sigterm():
    """Sends SIGTERM to this process, in which it ends in Terminated."""

    def handler(*_):
        raise Terminated

    before = signal.signal(signal.SIGTERM, handler)
    yield lambda: signal.raise_signal(signal.SIGTERM)
    signal.signal(signal.SIGTERM, before)


@pytest.mark.parametrize("updates", [0, 1, 4])
def test_a_signal_saves_the_last_whole_update(updates, sigterm, tmp_path, monkeypatch, capsys):
    real, seen = Learner.improve, []

    def improve(learner):
        seen.append((learner.steps, learner.state()))
        found = real(learner)
        if len(seen) > updates:
            sigterm()
        return found

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "improve", improve)
        with pytest.raises(Terminated):
            train(tiny(), tmp_path)
    assert "--resume" in capsys.readouterr().err
    (steps, state), (tensors, progress) = seen[-1], RunFolder(tmp_path).load_checkpoint()
    assert same(tensors, state)
    assert (progress.steps, len(progress.history)) == (steps, updates // 3)
    assert (tmp_path / "latest.safetensors").exists() == bool(updates)

    # These weights were never evaluated, so they must not pass for the best on resuming.
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "improve", lambda _: sigterm())
        with pytest.raises(Terminated):
            train(tiny(), tmp_path, resume=True)
    bests = [read_policy(path)[1]["steps"] for path in tmp_path.glob("best.*")]
    assert bests == [row["steps"] for row in progress.history]
    assert train(tiny(steps=1), tmp_path, resume=True)[-1]["steps"] > steps


def test_a_signal_waits_for_the_files(sigterm, tmp_path, monkeypatch):
    real = Learner.save
    monkeypatch.setattr(Learner, "save", lambda *given: (sigterm(), real(*given)))
    with pytest.raises(Terminated):
        train(tiny(evaluation__every=1), tmp_path)
    (row,) = RunFolder(tmp_path).load_checkpoint()[1].history
    assert read_policy(tmp_path / "best.safetensors")[1]["steps"] == row["steps"]
    assert (tmp_path / "curve.png").exists()


def advice(error):
    return shlex.split(str(error.value).partition(": dicetown ")[2])


def test_without_a_checkpoint_the_policies_are_kept(run, tmp_path):
    copy = shutil.copytree(run[1], tmp_path / "my run")
    (copy / "checkpoint.safetensors").unlink()
    before = contents(copy)
    with pytest.raises(ValueError, match="start_from") as error:
        train(run[0], copy, resume=True)
    assert main([*advice(error), "--set=steps=1", f"--out={tmp_path / 'new'}"]) == 0
    assert contents(copy) == before


def test_fewer_steps_leave_a_finished_run_as_it_is_described(run, tmp_path):
    recipe, folder, history = run
    copy = shutil.copytree(folder, tmp_path / "run")
    assert train(tiny(recipe.trainer, steps=10), copy, resume=True) == history
    assert RunFolder(copy).recipe().steps == recipe.steps


def test_the_checkpoint_is_read_under_the_lock(run, monkeypatch):
    recipe, folder, _ = run
    monkeypatch.setattr(RunFolder, "load_checkpoint", lambda _: pytest.fail("read too soon"))
    with RunFolder(folder).claimed(resume=True), pytest.raises(ValueError, match="another process"):
        train(recipe, folder, resume=True)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_advice_on_diverging_can_be_followed(trainer, tmp_path, monkeypatch):
    real = training.new_learner

    def spoilt(*given):
        learner = real(*given)
        for parameter in learner.parameters.values():
            parameter.register_hook(lambda gradient: gradient * np.nan)
        return learner

    with monkeypatch.context() as patch:
        patch.setattr(training, "new_learner", spoilt)
        with pytest.raises(ValueError, match=r"^training diverged") as error:
            train(tiny(trainer, steps=1, ppo__learning_rate=0.5), tmp_path / "run")
    assert main([*advice(error), f"--out={tmp_path / 'new'}"]) == 0
    assert RunFolder(tmp_path / "new").recipe().ppo.learning_rate == 0.05


def test_a_locked_progress_file_is_a_warning(tmp_path, monkeypatch, capsys):
    real = Path.replace

    def replace(partial, path):
        if path.name in ("progress.csv", "curve.png"):
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(partial, path)

    monkeypatch.setattr(Path, "replace", replace)
    assert len(train(tiny(steps=600, evaluation__every=1), tmp_path)) == 2
    assert f"warning: cannot write {tmp_path / 'progress.csv'}" in capsys.readouterr().err


def test_figures_may_come_and_go(tmp_path):
    row = {"steps": 1, "win_rate": 0.5, "win_rate_low": 0.4, "win_rate_high": 0.6}
    RunFolder(tmp_path).write_history([row | {"early": 1}, row | {"late": 2}], tiny())
    rows = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    assert [(row["early"], row["late"]) for row in rows] == [("1", ""), ("", "2")]


@pytest.mark.parametrize("error", [BrokenPipeError(), OSError(errno.ENOSPC, "No space"), None])
def test_a_run_needs_nobody_to_read_it(error, tmp_path, monkeypatch):
    stream = error and Mock(wraps=io.StringIO(), encoding="utf-8", write=Mock(side_effect=error))
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(sys, "stdout", stream)
    flags = [*tiny_flags(), "--set=steps=600", "--set=evaluation.every=1", f"--out={tmp_path}"]
    status = main(["train", "league", *flags])  # Its last line was lost.
    assert status == (141 if isinstance(error, BrokenPipeError) else 1)
    assert len(RunFolder(tmp_path).load_checkpoint()[1].history) == 2


def test_a_job_queue_may_repeat_one_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.strftime", lambda *_: "now")
    command = ["train", "league", *tiny_flags(), "--set=steps=1"]
    for flags in ([], [], ["--resume", "--out=runs/queued"], ["--resume", "--out=runs/queued"]):
        assert main([*command, *flags]) == 0
    assert len(list(tmp_path.glob("runs/*/best.safetensors"))) == 3


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_run_of_format_1_goes_on(trainer, tmp_path):
    sample = Path(__file__).parents[1] / "data" / f"run-1-{trainer}"
    folder = shutil.copytree(sample, tmp_path / "run")
    history = train(load_recipe(folder / "recipe.toml", {"steps": 1000}), folder, resume=True)
    assert len(history) == 2
    assert history[0]["steps"] < 1000 <= history[1]["steps"] < history[0]["steps"] + 600


@pytest.mark.parametrize("role", ["opponents", "imitation__teacher"])
def test_an_agent_that_moves_illegally_stops_the_run(role, tmp_path):
    with pytest.raises(IllegalAction, match=r"'wait' \(0\) is not legal for guests:Waits"):
        train(tiny(**{role: "guests:Waits"}), tmp_path)


def test_an_opponent_gets_a_seed_that_any_library_takes(tmp_path):
    assert train(tiny(opponents="guests:SmallSeed", steps=1), tmp_path)


@pytest.mark.filterwarnings("error:invalid value:RuntimeWarning")
def test_snapshots_may_be_the_only_opponents(tmp_path):
    assert train(tiny(opponents="snapshots", steps=1), tmp_path)


class Tires(guests.FirstLegal):
    def __init__(self):
        self.asked = 0

    def act(self, observations, masks):
        self.asked += len(masks)
        if self.asked > 1500:
            raise KeyError("tired")
        return super().act(observations, masks)


def test_an_opponents_fault_leaves_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(guests, "Tires", Tires, raising=False)
    with pytest.raises(KeyError, match="tired"):
        train(tiny(opponents="guests:Tires", steps=10**6, evaluation__every=10**6), tmp_path)
    assert RunFolder(tmp_path).load_checkpoint()[1].steps >= 512


def test_a_run_that_only_python_can_resume_does_not_advise_the_command(tmp_path, capsys):
    def interrupted(scores, winners):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tiny(reward=interrupted), tmp_path)
    assert "To go on: call train again with resume=True" in capsys.readouterr().err
