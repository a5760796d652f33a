"""Spreading work over cores. Results do not depend on where it is done."""

import multiprocessing.connection
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol, Self, runtime_checkable

import loky
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from dicetown_env import InputError
from dicetown_env.checks import whole_number

MAX_WORKERS = 1024
_START_SECONDS = 3.0  # What a worker spends on imports and on loading the compiled game.
_IDLE_SECONDS = 60
_GRACE_SECONDS = 20  # To write a checkpoint in. Schedulers commonly kill after 30.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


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
    return Workers(workers or (1 if live else None))


class Workers:
    """This machine's cores, for the length of a `with` block.

    The processes never import the main module, so scripts need no guard and notebooks work. When
    the block or this process ends, in any way, they get SIGTERM, and time to save if they catch it.

    Args:
        count: How many jobs of a `map` run at once. With 1 they run in this process, and with
            None on every core, once that would pay.
    """

    def __init__(self, count: int | None = None) -> None:
        self._count = count
        self._pool: loky.ProcessPoolExecutor | None = None
        self._size = 1  # How many jobs of a `map` can run at once.
        self._started: list[Future[Any]] = []
        self._warm = False  # The first job may include compiling, so its time means little.

    def __enter__(self) -> Self:
        self._their_end, self._lifeline = multiprocessing.Pipe(duplex=False)
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
        self._lifeline.close()
        wait(self._started, _GRACE_SECONDS)
        self._their_end.close()

    def map(self, function: Callable[[Any], Any], jobs: Iterable[Any], /) -> Iterator[Any]:
        """The results of short jobs, in order. The processes stay for the next call."""
        jobs, seconds = list(jobs), 0.0
        for done, job in enumerate(jobs):
            if (count := self._wanted(len(jobs) - done, seconds)) > self._size:
                if self._pool is not None:  # It was made for fewer jobs.
                    self._pool.shutdown(wait=False)
                self._pool, self._size = self._processes(count), count
            if self._pool is not None:
                yield from map(result, [self._pool.submit(function, job) for job in jobs[done:]])
                return
            start = time.perf_counter()
            found = function(job)
            seconds = time.perf_counter() - start if self._warm else 0.0
            self._warm = True
            yield found

    def start(self, function: Callable[[Any], Any], job: Any) -> Future[Any]:
        """Begin a long job in a process of its own, which ends with it and may die alone."""
        process = self._processes(1)
        self._started.append(process.submit(function, job))
        process.shutdown(wait=False)
        return self._started[-1]

    def _wanted(self, jobs: int, seconds: float) -> int:
        """How many processes to have for so many jobs, if the last took these seconds."""
        if self._count is not None or self._pool is not None:
            return min(self._count or loky.cpu_count(), jobs)
        if seconds * jobs < _START_SECONDS or multiprocessing.current_process().daemon:
            return 1
        count = min(loky.cpu_count(), jobs)
        saved = seconds * jobs * (1 - 1 / count)
        return count if saved > _START_SECONDS else 1

    def _processes(self, count: int) -> loky.ProcessPoolExecutor:
        if multiprocessing.current_process().daemon:
            raise InputError(
                "a daemon process, such as a Pool's worker, cannot start others: "
                "set `workers` (in a recipe, `processes`) to 1"
            )
        return loky.ProcessPoolExecutor(
            count,
            timeout=_IDLE_SECONDS,
            initializer=_watch,
            initargs=(self._their_end,),
            env=_ONE_THREAD,
        )


def result(future: Future[Any]) -> Any:
    """What a job returned or raised, or a ChildProcessError if its process died."""
    try:
        return future.result()
    except pickle.PicklingError as error:
        raise InputError(
            "an agent or model cannot be pickled for the workers: give it as module:attribute, "
            "or use one worker"
        ) from error
    except loky.BrokenProcessPool as error:
        raise ChildProcessError(
            "a worker process died, perhaps because it crashed or ran out of memory; "
            "use one worker to see why"
        ) from error


def as_they_end(
    function: Callable[[Any], Any], jobs: Sequence[Any], workers: int | Executor
) -> Generator[tuple[int, Any], None, None]:
    """Each long job's index and result. That of one whose process died is a ChildProcessError."""
    if isinstance(workers, Executor) or min(workers, len(jobs)) == 1:
        with executor_for(workers, live=False) as executor:
            yield from enumerate(executor.map(function, jobs))
        return
    waiting, running = list(enumerate(jobs)), dict[Future[Any], int]()
    with Workers() as cores:
        while waiting or running:
            while waiting and len(running) < workers:
                index, job = waiting.pop(0)
                running[cores.start(function, job)] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    found = result(future)
                except ChildProcessError as death:
                    found = death
                yield running.pop(future), found


def _watch(lifeline: Any) -> None:
    def stop_with_parent() -> None:
        multiprocessing.connection.wait([lifeline])  # Even SIGKILL closes the parent's end.
        signal.raise_signal(signal.SIGTERM)  # On Windows, os.kill would run no handler.
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all, and the parent acts on it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=stop_with_parent, daemon=True).start()


@contextmanager
def progress_bar(label: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """On standard error. It gives the function that advances it."""
    if not shown:
        yield lambda _: None
        return
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    with Progress(
        label,
        *columns,
        console=Console(stderr=True),
        redirect_stdout=False,
        speed_estimate_period=600,
    ) as progress:
        bar = progress.add_task("", total=total)
        yield lambda count: progress.advance(bar, count)
