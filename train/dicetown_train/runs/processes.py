"""A process for each long task. Unlike in a pool, one may die and leave the others running."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from loky.backend.process import LokyProcess

from dicetown_agents.evaluation.workers import ONE_THREAD

_GRACE_SECONDS = 20  # To write a checkpoint in. Schedulers commonly kill after 30.


def in_processes(
    function: Callable[[Any], Any], tasks: Sequence[Any], at_once: int
) -> Generator[tuple[int, Any], None, None]:
    """Each task's index and result as it ends, with a ChildProcessError if its process died.

    When this is closed, or its own process ends in any way, those still running get SIGTERM.
    """
    waiting = list(enumerate(tasks))[::-1]
    running: dict[Any, tuple[int, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                index, task = waiting.pop()
                ours, theirs = Pipe()
                process = LokyProcess(target=_work, args=(function, task, theirs), env=ONE_THREAD)
                process.start()
                running[ours] = index, process
                theirs.close()
            pipe: Any = wait(list(running))[0]
            index, process = running[pipe]
            try:
                result = pipe.recv()
            except (EOFError, ConnectionError):
                process.join(_GRACE_SECONDS)
                result = ChildProcessError(f"its process died, with status {process.exitcode}")
            _end({pipe: running.pop(pipe)})
            yield index, result
    finally:
        _end(running)


def _end(running: dict[Any, tuple[int, Any]]) -> None:
    for pipe in running:
        pipe.close()
    for _, process in running.values():
        process.join(_GRACE_SECONDS)


def _work(function: Callable[[Any], Any], task: Any, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_stop_on_closing, args=(pipe,), daemon=True).start()
    result = function(task)
    with suppress(ConnectionError):
        pipe.send(result)


def _stop_on_closing(pipe: Connection) -> None:
    wait([pipe])
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)
