"""Timing loops in turn, so that a busy moment slows all alike."""

import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Timer = Callable[[float], float]  # From seconds to decisions a second.
ROUNDS, SECONDS = 7, 0.5


@contextmanager
def timer_process(command: list[str], **settings: Any) -> Iterator[Timer]:
    """A program that answers each line of seconds with a rate."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes, **settings) as process:

        def timer(seconds: float) -> float:
            print(seconds, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield timer


def in_turn(*timers: Timer) -> list[tuple[float, ...]]:
    """Each timer's rates, after a round to warm up."""
    rounds = [[timer(SECONDS) for timer in timers] for _ in range(ROUNDS + 1)]
    return list(zip(*rounds[1:], strict=True))


def ratio(rates: Sequence[float], others: Sequence[float]) -> str:
    ratios = sorted(rate / other for rate, other in zip(rates, others, strict=True))
    return f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
