"""Threads that share a batch, a shift of slots at a time.

Numba's parallel mode does not survive a fork, and waking a sleeping thread takes a third as long
as stepping 1,024 games. So helpers are plain threads in a GIL-free kernel. They linger there
briefly in case another step follows, and the caller never waits for one to wake: it does whatever
shifts are left itself.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from dicetown_env.compiler import COMPILING, Array, atomics, compiled

SHIFT = 32  # Slots.
CALLER = 0
_PATIENCE = 500  # Looks at the board; a fraction of a millisecond.

# The board is an array of words, spaced so that each has a cache line to itself.
_SPACING = 8
_THREADS, _JOB, _FINISHED, _CLAIMS = (word * _SPACING for word in range(4))


@compiled
def shifts_on(board: Array) -> int:
    return (len(board) - _CLAIMS) // _SPACING


@compiled
def join_job(board: Array, thread: int) -> int:
    """Return the number of the present job. The caller's call is what posts it."""
    if thread == CALLER:
        atomics.exchange(board, _FINISHED, 0)
        for shift in range(shifts_on(board)):
            atomics.exchange(board, _CLAIMS + shift * _SPACING, 0)
        atomics.add(board, _JOB, 1)
    return atomics.load(board, _JOB)


@compiled
def claim(board: Array, thread: int, job: int, attempt: int) -> int:
    """A thread's next shift, or -1 if another has taken it.

    It starts with its own share, at the end that it did last and so still has in its cache. Then
    it takes others' shifts from the end that they will reach last.
    """
    shifts, threads = shifts_on(board), board[_THREADS]
    first, end = shifts * thread // threads, shifts * (thread + 1) // threads
    upwards = (job % 2 == 0) == (attempt < end - first)
    shift = (first + attempt if upwards else end - 1 - attempt) % shifts
    word = _CLAIMS + shift * _SPACING
    return -1 if atomics.load(board, word) or atomics.exchange(board, word, 1) else shift


@compiled
def leave_job(board: Array, thread: int, job: int, finished: int) -> bool:
    """Report shifts as finished, and say whether there is another job to join."""
    atomics.add(board, _FINISHED, finished)
    if thread == CALLER:
        while atomics.load(board, _FINISHED) < shifts_on(board):
            atomics.relax()
        return False
    for _ in range(_PATIENCE):
        if atomics.load(board, _JOB) != job:
            return True
        atomics.relax()
    return False


class WorkerPool:
    """Helper threads start at first use, and again in a forked or unpickled copy."""

    def __init__(self, threads: int, slots: int) -> None:
        self._made_from = threads, slots
        shifts = -(-slots // SHIFT)
        # A helper that raised, as under bounds checks, would leave the caller waiting.
        self._threads = min(threads, shifts) if COMPILING and not numba.config.BOUNDSCHECK else 1
        self._board = np.ones(_CLAIMS + shifts * _SPACING, np.int64)
        self._board[_THREADS] = self._threads
        self._process: int | None = None

    def run(self, kernel: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        """Run one job of `kernel(board, thread, *arguments)`, whose arguments never change."""
        if self._threads > 1:
            if self._process != os.getpid():
                self._process, self._pool = os.getpid(), ThreadPoolExecutor(self._threads - 1)
                self._helpers: dict[int, Future[None]] = {}
            for thread in range(1, self._threads):
                if thread not in self._helpers or self._helpers[thread].done():
                    self._helpers[thread] = self._pool.submit(
                        kernel, self._board, thread, *arguments
                    )
        kernel(self._board, CALLER, *arguments)

    def __reduce__(self) -> tuple[type["WorkerPool"], tuple[int, int]]:
        return WorkerPool, self._made_from
