"""`dicetown compile`, and compiling beside a first run."""

import ast
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

from dicetown_env.compiler import COMPILING
from dicetown_train.cli import compile as command
from dicetown_train.cli import main

pytestmark = pytest.mark.skipif(not COMPILING, reason="nothing is cached without the compiler")

PROGRAM = """
import gc
from numba.core.registry import CPUDispatcher
from dicetown_agents import evaluate
from dicetown_train.cli import compile as command

def used(*places):
    kernels = (each for each in gc.get_objects() if type(each) is CPUDispatcher)
    names = ((f"{k.__module__}.{k.__name__}", len(k.signatures)) for k in kernels if k.signatures)
    return {name: count for name, count in names if any(place in name for place in places)}

for name in ("champion", "expert"):
    command._decide(name)
ahead = used("dicetown_")
evaluate("champion", "expert", games=4, workers=1)
needed = used(".policies.", ".bots.scripted.")
for job in command.JOBS:
    job()
print([ahead, needed, used("dicetown_")])
"""


def kernels():
    for package in ("dicetown_env", "dicetown_agents", "dicetown_train"):
        root = Path(find_spec(package).origin).parent
        for file in root.rglob("*.py"):
            module = ".".join(file.relative_to(root.parent).with_suffix("").parts)
            for node in ast.parse(file.read_text("utf-8")).body:
                if any(
                    ast.unparse(d).startswith("kernel(")
                    for d in getattr(node, "decorator_list", ())
                ):
                    yield f"{module}.{node.name}"


def test_every_kernel_is_compiled_and_those_of_agents_without_the_rules():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    ahead, needed, in_all = ast.literal_eval(printed)
    assert len(needed) > 3
    assert ahead == needed
    assert set(in_all) == set(kernels())


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DICETOWN_CACHE", str(tmp_path / "file"))
    assert main(["compile"]) == 1
    assert f"cannot write {tmp_path / 'file'}" in capsys.readouterr().err


def test_only_a_first_run_starts_workers_and_they_end_with_it(monkeypatch):
    story, asked = [], threading.Event()

    class Workers:
        def __init__(self, count):
            story.append(count)

        def map(self, function, jobs):
            story.append(set(jobs))
            asked.set()
            return []

        def close(self):
            assert asked.wait(60)
            story.append("closed")

    monkeypatch.setattr(command, "WorkerProcesses", Workers)
    monkeypatch.setattr(command.loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(command, "_can_write_cache", lambda: True)
    arguments = ["eval", "champion", "--opponents", "expert", "--games", "4", "--habit-games", "0"]
    for first in (False, True):
        monkeypatch.setattr(command, "_is_first_run", lambda first=first: first)
        assert main(arguments) == 0
    assert story == [2, {"champion", "expert"}, "closed"]
