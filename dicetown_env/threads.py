"""Runs a GIL-free kernel on slices of a batch. Numba's parallel mode does not survive a fork."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


class Crew:
    """Helper threads, started at first use, and again in a forked or unpickled copy."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, kernel: Callable[..., None], size: int, *arguments: Any) -> None:
        """Call `kernel(first, end, *arguments)` so that the calls cover `range(size)`."""
        if self.threads == 1:
            kernel(0, size, *arguments)
            return
        if self._pool is None or self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(self.threads - 1), os.getpid()
        cuts = [size * part // self.threads for part in range(self.threads + 1)]
        jobs = [
            self._pool.submit(kernel, cuts[part], cuts[part + 1], *arguments)
            for part in range(1, self.threads)
        ]
        try:
            kernel(0, cuts[1], *arguments)
        finally:
            for job in jobs:
                job.result()

    def __reduce__(self) -> tuple[type["Crew"], tuple[int]]:
        return Crew, (self.threads,)
