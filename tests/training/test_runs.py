"""Run folders, repeatability, and going on after a crash."""

import csv
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dicetown_agents import load_agent
from dicetown_agents.policies.files import read_policy
from dicetown_env import IllegalAction
from dicetown_train.cli import main
from dicetown_train.recipes.files import load_recipe
from dicetown_train.runs import training
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.training import train
from tiny_runs import tiny, tiny_flags

TRAINERS = ["fast", "sb3"]


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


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
    with pytest.raises(ValueError, match="other settings for seed"):
        train(tiny(recipe.trainer, seed=5), folder, resume=True)
    with RunFolder(folder), pytest.raises(ValueError, match="another process"):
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
    restored = training._Run(recipe, RunFolder(folder), checkpoint)
    assert same(restored.learner.weights(), training.under(tensors, "weights"))
    assert same(restored.learner.optimizer_state(), training.under(tensors, "optimizer"))
    assert len(restored.learner.optimizer_state()) > len(restored.learner.weights())
    assert restored.league.snapshots_taken == progress.snapshots_taken > 2
    assert same(restored.league.snapshots[1], training.under(tensors, "snapshot1"))

    restored._improve()
    ppo, share = recipe.ppo, progress.history[-1]["steps"] / recipe.steps
    assert share >= 1
    rate = restored.learner.optimizers[0].param_groups[0]["lr"]
    assert rate == pytest.approx(ppo.final_learning_rate)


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
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (130 if blow == signal.SIGINT else -blow)

    reached = RunFolder(out).load_checkpoint()[1].steps
    assert main(["train", "--resume", "--out", out, f"--set=steps={reached + 1}", "--json"]) == 0
    assert reached < json.loads(capsys.readouterr().out)["latest"]["steps"] < reached + 1000


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_run_of_format_1_goes_on(trainer, tmp_path):
    sample = Path(__file__).parents[1] / "data" / f"run-1-{trainer}"
    folder = shutil.copytree(sample, tmp_path / "run")
    history = train(load_recipe(folder / "recipe.toml", {"steps": 1000}), folder, resume=True)
    assert len(history) == 2
    assert history[0]["steps"] < 1000 <= history[1]["steps"] < history[0]["steps"] + 600


def test_a_sweep_has_a_row_for_each_setting(tmp_path, capsys):
    out = tmp_path / "sweep"
    command = ["sweep", "league", *tiny_flags(), "--set=steps=500", "--games=20", f"--out={out}"]
    assert main([*command, "--vary=ppo.entropy=0.1,2"]) == 1
    assert "ppo.entropy is 2" in capsys.readouterr().err
    assert not out.exists()

    command += ["--seeds", "3", "4", "--vary=ppo.layers=[8],[8,8]"]
    assert main([*command, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["settings"]
    assert [row["setting"] for row in rows] == [{"ppo.layers": [8]}, {"ppo.layers": [8, 8]}]
    for row in rows:
        assert row["mean_win_rate"] == pytest.approx(np.mean([r["win_rate"] for r in row["runs"]]))
        for run in row["runs"]:
            recipe = load_agent(run["out"]).recipe
            assert (recipe["seed"], recipe["ppo"]["layers"]) == (
                run["seed"],
                *row["setting"].values(),
            )
    assert len((out / "summary.csv").read_text().splitlines()) == 5

    assert main(command) == 1
    assert main([*command, "--resume"]) == 0
    assert "ppo.layers=[8, 8]" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--vary=opponents=greedy,expret"], "did you mean 'expert'"),
        (["--vary=start_from=champion,nowhere"], "no agent or file 'nowhere'"),
        (["--vary=ppo.epochs=1", "--vary=ppo.epochs=2"], "names a key twice"),
        (["--set=seed=5"], "--seeds"),
    ],
)
def test_a_sweep_refuses_a_mistake_before_its_first_run(flags, cause, tmp_path, capsys):
    assert main(["sweep", "league", *tiny_flags(), *flags, f"--out={tmp_path / 'sweep'}"]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "sweep").exists()


@pytest.mark.parametrize("role", ["opponents", "imitation__teacher"])
def test_an_agent_that_moves_illegally_stops_the_run(role, tmp_path):
    with pytest.raises(IllegalAction, match=r"'wait' \(0\) is not legal for Waits in seat"):
        train(tiny(**{role: "guests:Waits"}), tmp_path)


def test_an_opponent_gets_a_seed_that_any_library_takes(tmp_path):
    assert train(tiny(opponents="guests:SmallSeed", steps=1), tmp_path)


@pytest.mark.filterwarnings("error:invalid value:RuntimeWarning")
def test_snapshots_may_be_the_only_opponents(tmp_path):
    assert train(tiny(opponents="snapshots", steps=1), tmp_path)
