"""The first run, `Batch` and training beside those of the first release, on an idle machine."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from timing import in_turn, ratio, timer_process

ROOT, RELEASE = Path(__file__).resolve().parents[1], "1cd4f4f"
PACKAGES = (".", "agents", "train")
FIRST_RUN = "eval champion --opponents expert"
COMMAND = "import sys, dicetown_train.cli as cli; sys.exit(cli.main())"
BATCHES = ((256, 1), (1024, 1), (1024, 2), (16384, 1))
BATCH_TIMER = """
import sys
from dicetown_train.bench import batch_loop, rate
loop = batch_loop(*map(int, sys.argv[1:]))
for seconds in sys.stdin:
    print(rate(loop, float(seconds)), flush=True)
"""
# The first champion's recipe on two cores, less its first update, which loads compiled code.
TRAINING = """
import json, sys, tempfile
from dicetown_train.recipe_files import load_recipe
from dicetown_train.training import train
settings = {"steps": 4 * 65536, "device": "cpu", "evaluation.every": 1, "evaluation.games": 1}
with tempfile.TemporaryDirectory() as out:
    first, *_, last = train(load_recipe("champion", settings | json.loads(sys.argv[1])), out)
print((last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"]))
"""


def running(checkout: Path, cache: Path) -> dict[str, Any]:
    """Settings for a process that runs this checkout's code."""
    path = os.pathsep.join(str(checkout / folder) for folder in PACKAGES)
    return {"cwd": checkout, "env": os.environ | {"PYTHONPATH": path, "DICETOWN_CACHE": str(cache)}}


def seconds_to_evaluate(settings: dict[str, Any]) -> float:
    start, command = time.perf_counter(), [sys.executable, "-c", COMMAND, *FIRST_RUN.split()]
    subprocess.run(command, check=True, capture_output=True, **settings)
    return time.perf_counter() - start


def first_runs(versions: list[dict[str, Any]]) -> None:
    print(f"\n| `dicetown {FIRST_RUN}` | Now, s | Release, s | Ratio |\n|---|--:|--:|--:|")
    for label in ("With an empty cache", "Afterwards"):
        now, then = map(seconds_to_evaluate, versions)
        print(f"| {label} | {now:.1f} | {then:.1f} | {now / then:.2f} |", flush=True)


def batches(versions: list[dict[str, Any]]) -> None:
    with ExitStack() as stack:
        timers = [
            stack.enter_context(
                timer_process([sys.executable, "-c", BATCH_TIMER, *map(str, batch)], **settings)
            )
            for settings in versions
            for batch in BATCHES
        ]
        rates = in_turn(*timers)
    now, then = rates[: len(BATCHES)], rates[len(BATCHES) :]
    print("\n| Games | Threads | Decisions/s over the release's |\n|--:|--:|--:|")
    for (size, threads), ours, theirs in zip(BATCHES, now, then, strict=True):
        print(f"| {size:,} | {threads} | {ratio(ours, theirs)} |")
    print(
        f"\nA decision's cost among {BATCHES[-1][0]:,} games over that among {BATCHES[0][0]}: "
        f"{ratio(now[0], now[-1])} now, and {ratio(then[0], then[-1])} in the release."
    )


def training(versions: list[dict[str, Any]]) -> None:
    def rate(version: dict[str, Any], **settings: int) -> float:
        command = [sys.executable, "-c", TRAINING, json.dumps(settings)]
        return float(subprocess.run(command, check=True, capture_output=True, **version).stdout)

    now, then = versions
    release = rate(then)
    print("\n| `champion` recipe | Steps/s | Over the release's two threads |\n|---|--:|--:|")
    for name, found in (
        ("The release, two threads", release),
        ("Two threads", rate(now)),
        ("Two processes", rate(now, threads=1, processes=2)),
    ):
        print(f"| {name} | {found:,.0f} | {found / release:.2f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.check_output(
            ["git", "archive", "--prefix=release/", RELEASE], cwd=ROOT
        )
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        versions = [running(ROOT, folder / "now"), running(folder / "release", folder / "then")]
        first_runs(versions)
        batches(versions)
        training(versions)


if __name__ == "__main__":
    main()
