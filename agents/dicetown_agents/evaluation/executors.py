"""Where chunks are played. Results do not depend on it."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, Protocol, runtime_checkable

import loky

from dicetown_agents.evaluation.workers import WorkerProcesses
from dicetown_env.checks import whole_number

MAX_WORKERS = 1024
_START_SECONDS = 3.0  # What a worker spends on imports and on loading the compiled game.


@runtime_checkable
class Executor(Protocol):
    """As in `concurrent.futures`: the results come in the order of the jobs."""

    def map(self, function: Callable[[Any], Any], jobs: Iterable[Any], /) -> Iterator[Any]: ...


def valid_workers(workers: Any) -> int | Executor | None:
    if workers is None or isinstance(workers, Executor):
        return workers
    return whole_number("workers", workers, 1, MAX_WORKERS)


def executor_for(workers: int | Executor | None, live: bool) -> AbstractContextManager[Executor]:
    """Agents that are `live` objects stay in this process, unless workers are asked for."""
    workers = valid_workers(workers)
    if isinstance(workers, Executor):
        return nullcontext(workers)
    return closing(LocalCores(workers or (1 if live else None)))


class LocalCores:
    """This process, or worker processes; with `workers` None, one a core once that would pay."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers
        self._pool: WorkerProcesses | None = None
        self._warm = False  # The first job may include compiling, so its time means little.

    def map(self, function: Callable[[Any], Any], jobs: Iterable[Any], /) -> Iterator[Any]:
        jobs, seconds = list(jobs), 0.0
        for done, job in enumerate(jobs):
            if self._pool is None and (workers := self._wanted(len(jobs) - done, seconds)) > 1:
                self._pool = WorkerProcesses(workers)
            if self._pool is not None:
                yield from self._pool.map(function, jobs[done:])
                return
            start = time.perf_counter()
            result = function(job)
            seconds, self._warm = time.perf_counter() - start if self._warm else 0.0, True
            yield result

    def _wanted(self, jobs: int, seconds: float) -> int:
        """How many workers to start for so many jobs, if the last took these seconds."""
        if self._workers is not None:
            return min(self._workers, jobs)
        if seconds * jobs < _START_SECONDS or multiprocessing.current_process().daemon:
            return 1  # A daemon, such as a Pool's worker, may have no children.
        workers = min(loky.cpu_count(), jobs)
        saved = seconds * jobs * (1 - 1 / workers)
        return workers if saved > _START_SECONDS else 1

    def close(self) -> None:
        if self._pool is not None:
            pool, self._pool = self._pool, None
            pool.close()
