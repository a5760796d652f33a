"""Signals, dead processes and broken streams."""

import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import guests
from dicetown_agents import AgentError, arena, evaluate
from dicetown_agents.evaluation.findings import Findings
from dicetown_agents.evaluation.suite import score
from dicetown_env import Game, Rules
from dicetown_train.cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and /dev/full")
PATIENCE = 600  # Seconds. Only a hang takes this long.
PARENT = """
from pathlib import Path
from dicetown_agents.jobs.executor import Workers
from worker_jobs import work_for_long

with Workers(2) as cores:
    list(cores.map(work_for_long, map(Path, "012")))
"""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.processes
def test_workers_end_even_if_their_parent_is_killed():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", PARENT], env=environment) as parent:
        until(lambda: all(path.exists() and path.read_text() for path in map(Path, "01")))
        parent.kill()
    until(lambda: all(has_ended(int(path.read_text())) for path in map(Path, "01")))
    assert not Path("2").exists()


@pytest.mark.parametrize("agent", ["guests:Terminates", "guests:Terminates:disguised"])
def test_sigterm_is_an_interrupt_with_a_status_of_its_own(agent, capsys):
    assert main(["eval", agent]) == 143
    assert "dicetown: interrupted" in capsys.readouterr().err
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("cause", ["Broken pipe", "No space left"])
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_broken_stream_loses_no_file(stream, cause, monkeypatch, capsys):
    if cause == "Broken pipe":
        reader, target = os.pipe()
        os.close(reader)
    elif not (target := Path("/dev/full")).exists():
        pytest.skip("needs /dev/full")
    with open(target, "w") as broken, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, stream, broken)
        status = main(["eval", "greedy", "--games", "4", "--csv", "games.csv"])
    assert len(Path("games.csv").read_text().splitlines()) == 5
    assert status == (0 if stream == "stderr" else 141 if cause == "Broken pipe" else 1)
    assert ("cannot write to standard output" in capsys.readouterr().err) == (status == 1)


@pytest.mark.skipif(sys.platform != "linux", reason="names a pipe in /dev/fd")
@pytest.mark.parametrize(
    "command", ["replay game.json --no-review --html", "eval random --games 1 --csv"]
)
def test_a_file_that_is_a_closed_pipe_ends_quietly(command, capfd):
    Path("game.json").write_text(json.dumps(Game(seed=0).record()))
    reader, writer = os.pipe()
    os.close(reader)
    output = os.dup(1)
    os.dup2(writer, 1)
    try:
        status = main([*command.split(), "/dev/fd/1"])
    finally:
        os.dup2(output, 1)
        os.close(output)
        os.close(writer)
    assert status == 141
    assert "error" not in capfd.readouterr().err


def test_output_to_a_closed_stream_is_an_error(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["eval", "greedy", "--games", "1", "--json"]) == 1
    assert "cannot write to standard output" in capsys.readouterr().err


def test_a_name_that_the_console_cannot_show_is_spelt_out(monkeypatch):
    Path("骰.py").write_text("from guests import FirstLegal")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(console := io.BytesIO(), "cp1252"))
    assert main(["eval", "骰.py:FirstLegal", "--games", "4"]) == 0
    assert rb"\u9ab0.py:FirstLegal against" in console.getvalue()


def rows_in(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    ("error", "status"), [(KeyboardInterrupt, 130), (ChildProcessError("a worker died"), 1)]
)
def test_finished_games_are_kept_and_marked(error, status, stop_after, capsys):
    command = "eval random --games 40 --batch-size 4 --csv g.csv --report p.html --save-games saved"
    command += " --workers 1 --nuggets 2 --review-games 1"
    assert main(command.split()) == 0
    whole, old = rows_in("g.csv"), {path: path.read_bytes() for path in Path().rglob("*.*")}
    stop_after(5 + 2, error)  # The first seed of it, its ablations and its rival, and two more.
    assert main(f"{command} --overwrite --versus greedy".split()) == status

    assert {path: path.read_bytes() for path in old} == old
    kept = [row | {"incomplete": "1"} for row in whole[:12]]
    assert rows_in("g.incomplete.csv") == rows_in("saved.incomplete/games.csv") == kept
    for text in (capsys.readouterr().out, Path("p.incomplete.html").read_text(encoding="utf-8")):
        assert "Incomplete: play stopped after 12 of 40 games." in text


def test_an_interrupt_while_saving_loses_nothing(monkeypatch, capsys):
    def interrupted(*_):
        monkeypatch.setattr(Findings, "rows", rows)
        raise KeyboardInterrupt

    rows = Findings.rows
    monkeypatch.setattr(Findings, "rows", interrupted)
    assert main(["eval", "random", "--games", "4", "--save-games", "saved", "--json"]) == 130
    assert json.loads(capsys.readouterr().out)["complete"]
    assert len(list(Path("saved").iterdir())) == 5


def test_an_agents_failure_carries_the_games_before_it():
    with pytest.raises(AgentError) as caught:
        evaluate("guests:Raises", games=200, workers=1, batch_size=16)
    partial = caught.value.partial
    assert int(re.search(r"of game (\d+)", str(caught.value))[1]) - partial.games in range(16)
    assert not partial.is_complete
    assert partial.win_rate == evaluate("greedy", games=partial.games).win_rate


def test_a_stopped_comparison_is_paired_on_the_games_that_both_played(stop_after):
    expected = evaluate("greedy", games=8, versus="random")
    stop_after(2 + 3 + 1, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        evaluate("greedy", games=16, versus="random", batch_size=4)
    partial = caught.value.partial
    assert (partial.games, partial.versus.games, partial.is_complete) == (16, 8, False)
    assert partial.difference(partial.versus) == expected.difference(expected.versus)


@pytest.mark.parametrize("chunks", [1, 3, 23])
def test_an_arena_that_stops_anywhere_has_every_output(chunks, stop_after, capsys):
    stop_after(chunks, KeyboardInterrupt)
    flags = "--games 8 --nuggets 2 --csv g.csv --report p.html --review-games 0"
    assert main(f"arena {'random ' * 5} {flags}".split()) == 130
    played = len(rows_in("g.csv"))
    assert f"play stopped after {played} of 180 games" in capsys.readouterr().out
    assert "Incomplete" in Path("p.html").read_text(encoding="utf-8")


def test_a_suite_keeps_its_finished_tasks_and_agents(stop_after, capsys):
    stop_after(4 + 1, KeyboardInterrupt)
    flags = "--tasks small-v0 duel-v0 --games 4 --json"
    assert main(f"suite greedy random expert {flags}".split()) == 130
    data = json.loads(capsys.readouterr().out)
    games = [[task["games"] for task in card["tasks"].values()] for card in data["scorecards"]]
    assert (games, data["stopped"]) == ([[4, 4], [2]], True)


@pytest.mark.parametrize("call", [evaluate, score, lambda agent: arena([agent] * 2)])
def test_before_any_game_there_is_no_partial_result(call):
    with pytest.raises(AgentError) as caught:
        call("guests:Exits")
    assert caught.value.partial is None


def test_a_stopped_evaluation_resumes_to_the_same_result(stop_after, capsys):
    command = "eval guests:OwnLuck --versus random --games 12 --batch-size 4 --nuggets 2 --json"
    assert main(command.split()) == 0
    whole = capsys.readouterr().out
    command += " --out saved"
    stop_after(5, KeyboardInterrupt)  # Two matches, of three chunks each.
    assert main(command.split()) == 130
    assert "--resume" in capsys.readouterr().err
    stop_after(0, AssertionError)
    for flags, cause in (("", "--resume it"), ("--resume --opponents miner", "opponents")):
        assert main(f"{command} {flags}".split()) == 1
        assert cause in capsys.readouterr().err
    stop_after(3, AssertionError)  # Each match's first seed, and the chunk that was left.
    assert main(f"{command} --resume".split()) == 0
    assert capsys.readouterr().out == whole


def test_the_outputs_of_a_stop_are_not_in_the_way_of_resuming(stop_after, capsys):
    command = "eval random --games 12 --batch-size 4 --nuggets 2 --review-games 0 --no-ablation"
    command += " --out kept --csv g.csv --report p.html --save-games saved"
    for flags, games in (("", 4), ("--resume", 8)):
        stop_after(games // 4, KeyboardInterrupt)
        assert main(f"{command} {flags}".split()) == 130
        assert "error" not in capsys.readouterr().err
        assert len(rows_in("g.incomplete.csv")) == games
    stop_after(2, AssertionError)
    assert main(f"{command} --resume".split()) == 0
    assert len(rows_in("g.csv")) == len(rows_in("saved/games.csv")) == 12
    assert "Incomplete" not in Path("p.html").read_text(encoding="utf-8")


def test_games_that_were_cut_otherwise_resume_to_the_same_result():
    class Peeks:
        def __init__(self, searches):
            self.searches = searches

        def act(self, observations, masks, turns):
            if self.searches:
                turns.sample_world(0, seed=1)
            return masks.argmax(axis=1)

    def rows(searches):
        how = {"games": 12, "rules": Rules(nuggets=1), "out": "saved", "resume": True}
        return list(evaluate(Peeks(searches), **how).rows())

    assert rows(searches=False) == rows(searches=True) == rows(searches=False)


def test_code_that_loads_an_unchanged_file_is_not_resumed_once_it_plays_otherwise(monkeypatch):
    def run():
        evaluate("guests:Loaded:weights", games=4, out="saved", resume=True)

    Path("weights").write_text("the same")
    run()
    monkeypatch.setattr(guests.Loaded, "act", guests.GlobalLuck.act)
    with pytest.raises(ValueError, match="has changed since saved was begun"):
        run()


def test_the_seed_fixes_an_agent_that_draws_on_the_global_generator_and_leaves_that_as_it_was():
    def moves(seed):
        return evaluate("guests:GlobalLuck", games=8, seed=seed).played.results.actions.tolist()

    before = np.random.get_state()
    assert moves(0) == moves(0) != moves(1)
    np.testing.assert_equal(np.random.get_state(), before)


def test_an_agent_whose_code_has_changed_is_not_resumed_but_an_unrepeatable_one_is():
    class Mine:
        def __init__(self, choose):
            self.act = lambda observations, masks: choose(masks)

    def run(choose):
        return evaluate(Mine(choose), games=4, out="saved", resume=True).played.results.actions

    luck, first = np.random.default_rng(0), run(lambda masks: masks.argmax(axis=1))
    with pytest.raises(ValueError, match="Mine has changed since saved was begun"):
        run(lambda masks: (masks * np.arange(masks.shape[1])).argmax(axis=1))
    assert np.array_equal(run(lambda masks: (luck.random(masks.shape) * masks).argmax(1)), first)


@pytest.mark.parametrize(
    "job",
    [
        lambda agent, **how: evaluate(agent, games=1, **how),
        lambda agent, **how: arena([agent, "greedy"], 1, **how),
        lambda agent, **how: score(agent, "small-v0", games=1, **how),
    ],
)
def test_a_second_job_is_kept_out_of_a_folder(job):
    class Intrudes:
        def act(self, observations, masks):
            job("random", out="saved", resume=True)

    with pytest.raises(AgentError, match="another process is working in saved"):
        job(Intrudes(), out="saved")
