"""Worker processes that end with their parent, however it ends."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Pipe, wait
from typing import Any

import loky

_IDLE_SECONDS = 60
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class WorkerProcesses:
    """Loky's workers never import the main module, so scripts need no guard and notebooks work."""

    def __init__(self, workers: int) -> None:
        lifeline, self._lifeline = Pipe(duplex=False)  # Even SIGKILL closes the parent's end.
        self._pool = loky.ProcessPoolExecutor(
            workers,
            timeout=_IDLE_SECONDS,
            initializer=_start,
            initargs=(lifeline,),
            env=ONE_THREAD,
        )

    def map(self, function: Callable[[Any], Any], jobs: Iterable[Any], /) -> Iterator[Any]:
        try:
            for future in [self._pool.submit(function, job) for job in jobs]:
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
        self._pool.shutdown(kill_workers=True)
        self._lifeline.close()


def _start(lifeline: Any) -> None:
    def leave_with_parent() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all, and the parent acts on it.
    threading.Thread(target=leave_with_parent, daemon=True).start()
