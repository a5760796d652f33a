"""Worker processes that stop with their parent, and get a moment to save their work first."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import loky

GRACE_SECONDS = 20  # Slurm and Kubernetes give a job 30 between SIGTERM and SIGKILL.
_IDLE_SECONDS = 60
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class WorkerProcesses:
    """Loky's workers never import the main module, so scripts need no guard and notebooks work.

    Each watches two pipes that only the parent holds open, so that even SIGKILL closes them. When
    the first closes, its job gets a SIGTERM. It leaves only after the second, because loky kills
    all workers as soon as one has left.
    """

    def __init__(self, workers: int) -> None:
        (wanted, self._wanted), (alive, self._alive) = Pipe(duplex=False), Pipe(duplex=False)
        self._futures: list[Future[Any]] = []
        self._pool = loky.ProcessPoolExecutor(
            workers,
            timeout=_IDLE_SECONDS,
            initializer=_start,
            initargs=(wanted, alive),
            env=_ONE_THREAD,
        )

    def map(self, function: Callable[[Any], Any], jobs: Iterable[Any], /) -> Iterator[Any]:
        futures = self._futures = []
        try:
            futures.extend(self._pool.submit(_run, function, job) for job in jobs)
            for future in futures:
                if isinstance(future.exception(), KeyboardInterrupt):
                    raise ChildProcessError("a worker process was stopped by a signal")
                yield future.result()
        except pickle.PicklingError as error:
            raise ValueError(
                "an agent cannot be pickled for the workers: give it as module:attribute, "
                "or use one worker"
            ) from error
        except loky.BrokenProcessPool as error:
            raise ChildProcessError(
                "a worker process died, perhaps because an agent crashed or ran out of memory; "
                "use one worker to see why"
            ) from error

    def close(self) -> None:
        try:
            self._wanted.close()
            wait([future for future in self._futures if future.running()], GRACE_SECONDS)
        finally:
            self._pool.shutdown(kill_workers=True)
            self._alive.close()


# The rest runs in the workers.
_busy = threading.Lock()
_stopped = threading.Event()


def _start(wanted: Any, alive: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all, and the parent acts on it.
    signal.signal(signal.SIGTERM, _interrupt)
    threading.Thread(target=_watch, args=(wanted, alive), daemon=True).start()


def _interrupt(*_: object) -> None:
    if not _stopped.is_set():
        _stopped.set()
        if _busy.locked():
            raise KeyboardInterrupt


def _run(function: Callable[[Any], Any], job: Any) -> Any:
    with _busy:
        try:
            if _stopped.is_set():
                raise KeyboardInterrupt
            return function(job)
        except KeyboardInterrupt:  # The job may have handled the signal itself.
            _stopped.set()
            raise


def _watch(wanted: Any, alive: Any) -> None:
    with suppress(EOFError, OSError):
        wanted.recv()
    if os.name == "posix":
        os.kill(os.getpid(), signal.SIGTERM)  # Unlike the call below, it wakes a job that waits.
    else:
        signal.raise_signal(signal.SIGTERM)
    with suppress(EOFError, OSError):
        alive.recv()
    _busy.acquire(timeout=GRACE_SECONDS)
    os._exit(1)
