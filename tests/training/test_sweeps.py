"""Sweeps: their summary, their failures, and going on with the right runs."""

import csv
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from dicetown_agents import load_agent
from dicetown_agents.jobs.outputs import JobFolder
from dicetown_train.cli import main
from dicetown_train.runs import sweeps
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.sweeps import sweep
from tiny_runs import tiny_flags

DATA = Path(__file__).parents[1] / "data"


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
            policy = Path(run["out"], "best.safetensors").read_bytes()
            assert run["sha256"] == {run["out"]: hashlib.sha256(policy).hexdigest()}
            assert run["sha256"][run["out"]] in (out / "summary.csv").read_text()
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


def test_functions_of_one_name_are_refused_as_settings(tmp_path):
    rewards = [lambda scores, winners: scores, lambda scores, winners: -scores]
    with pytest.raises(ValueError, match="know each reward by its name"):
        sweep("quick", tmp_path / "sweep", vary={"reward": rewards})


def test_a_failed_run_is_named_and_the_rest_finish(tmp_path, capsys):
    command = ["sweep", "league", "--resume", f"--out={tmp_path}"]
    first = [*tiny_flags(), "--set=steps=1", "--games=20", "--seeds=7"]
    assert main([*command, *first, "--vary=opponents=guests:Waits,random", "--json"]) == 1
    said = capsys.readouterr()
    assert "these runs failed: setting-0-seed-7" in said.err
    bad, good = json.loads(said.out)["settings"]
    assert (bad["failed"], bad["mean_win_rate"], good["failed"]) == (1, None, 0)
    assert "not legal" in bad["runs"][0]["error"]
    bad, good = csv.DictReader((tmp_path / "summary.csv").read_text().splitlines())
    assert ("not legal" in bad["error"], bad["win_rate"], good["error"]) == (True, "", "")
    assert 0 <= float(good["win_rate"]) <= 1

    assert main(command) == 1
    assert "(failed: seed 7)" in capsys.readouterr().out


@pytest.fixture
def planned(tmp_path, monkeypatch):
    """A sweep whose runs only write their recipes. It gives each one's folder and steps."""

    def describe(job):
        job.out.mkdir(exist_ok=True)
        RunFolder(job.out).describe(job.recipe)
        return job.row(seconds=1, games=job.games, win_rate=0.5, interval=[0, 1])

    def folders(**arguments):
        rows = sweep("quick", tmp_path, resume=True, **arguments)
        paths = [Path(run["out"]) for row in rows for run in row["runs"]]
        return [
            (path.name.removeprefix("setting-"), RunFolder(path).recipe().steps) for path in paths
        ]

    monkeypatch.setattr(sweeps, "run_job", describe)
    return folders


@pytest.mark.parametrize("first_release", [False, True])
def test_runs_are_matched_by_their_settings(first_release, planned, tmp_path):
    assert planned(seeds=[4], vary={"steps": [16]}) == [("0-seed-4", 16)]
    if first_release:
        (tmp_path / "sweep.json").unlink()
    assert planned(seeds=[4], vary={"steps": [2, 16]}) == [("1-seed-4", 2), ("0-seed-4", 16)]
    assert planned(vary={"steps": [32]}) == [("2-seed-4", 32)]
    assert planned(vary={"steps": [16.0]}, seeds=[5, 4]) == [("0-seed-5", 16), ("0-seed-4", 16)]


def test_a_sweep_remembers_its_arguments(planned, tmp_path):
    vary = {"ppo.entropy": np.array([0.1, 0.2]), "ppo.epochs": np.array([2])}
    first = planned(seeds=[4], vary=vary, overrides={"steps": 40}, games=7)
    assert planned() == first == [("0-seed-4", 40), ("1-seed-4", 40)]
    assert planned(overrides={"steps": 80}) == planned() == [("0-seed-4", 80), ("1-seed-4", 80)]
    for changed in ({"steps": 20}, {"reward": "win"}):
        with pytest.raises(ValueError, match=f"begun with {next(iter(changed))} "):
            planned(overrides=changed)
    assert sweep("quick", tmp_path, resume=True)[0]["runs"][0]["games"] == 7
    runs = sweep("quick", tmp_path, (0, 1, 2), games=2000, resume=True)[0]["runs"]
    assert [(run["seed"], run["games"]) for run in runs] == [(0, 2000), (1, 2000), (2, 2000)]


def test_a_sweep_of_the_first_release_needs_its_arguments_again(planned, tmp_path):
    arguments = {"seeds": [4], "vary": {"reward": ["win", "rank"]}, "overrides": {"steps": 40}}
    first = planned(**arguments)
    (tmp_path / "sweep.json").unlink()
    with pytest.raises(ValueError, match="give its --vary again"):
        planned()
    with pytest.raises(ValueError, match="begun with steps 40"):
        planned(vary=arguments["vary"])
    assert planned(**arguments) == first


def test_a_plan_of_format_1_goes_on(planned, tmp_path):
    shutil.copy(DATA / "sweep-1.json", tmp_path / "sweep.json")
    assert planned() == [("0-seed-3", 4000), ("1-seed-3", 4000)]
    with (
        JobFolder(tmp_path, "a sweep", "sweep.json").claimed(True),
        pytest.raises(ValueError, match="another process"),
    ):
        planned()


@pytest.mark.processes
def test_sigterm_makes_the_workers_save_and_end(tmp_path):
    flags = [*tiny_flags(), "--set=steps=1e9", "--set=evaluation.every=1e9", "--workers=2"]
    command = [sys.executable, "-m", "dicetown_train", "sweep", "league", *flags]
    with subprocess.Popen(
        [*command, f"--out={tmp_path}"], stderr=subprocess.PIPE, text=True
    ) as job:
        while sum(b"entropy" in log.read_bytes() for log in tmp_path.glob("*/tensorboard/*")) < 2:
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.1)
        os.kill(job.pid, signal.SIGTERM)
        said = job.stderr.read()  # It ends only when the workers have.
    assert "Traceback" not in said
    assert f"dicetown sweep league --resume --out {tmp_path}" in said
    assert job.returncode == 128 + signal.SIGTERM
    runs = sorted(tmp_path.glob("setting-*"))
    assert [RunFolder(run).load_checkpoint()[1].steps > 0 for run in runs] == [True, True]
