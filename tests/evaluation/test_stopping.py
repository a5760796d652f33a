"""Signals, dead processes and broken streams."""

import io
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from dicetown_train.cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and /dev/full")
PATIENCE = 600  # Seconds. Only a hang takes this long.
PARENT = """
from contextlib import closing
from pathlib import Path
from dicetown_agents.evaluation.executors import LocalCores
from worker_jobs import save_when_stopped

with closing(LocalCores(2)) as cores:
    list(cores.map(save_when_stopped, map(Path, "012")))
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


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_workers_save_their_work_and_end_with_their_parent(name):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    parent = subprocess.Popen([sys.executable, "-c", handler + PARENT], env=environment)
    started = [Path("0.started"), Path("1.started")]
    until(lambda: all(path.exists() and path.read_text() for path in started))
    parent.send_signal(signal.Signals[name])
    until(lambda: all(has_ended(int(path.read_text())) for path in started))
    parent.wait(PATIENCE)
    assert sorted(map(str, Path().iterdir())) == ["0.saved", "0.started", "1.saved", "1.started"]


def test_sigterm_is_an_interrupt_with_a_status_of_its_own(capsys):
    assert main(["eval", "guests:Terminates"]) == 143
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
    assert status == (stream == "stdout")
    assert (f"cannot write to standard output: {cause}" in capsys.readouterr().err) == status


def test_a_name_that_the_console_cannot_show_is_spelt_out(monkeypatch):
    Path("骰.py").write_text("from guests import FirstLegal")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(console := io.BytesIO(), "cp1252"))
    assert main(["eval", "骰.py:FirstLegal", "--games", "4"]) == 0
    assert rb"\u9ab0.py:FirstLegal against" in console.getvalue()
