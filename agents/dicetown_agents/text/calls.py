"""Making many slow calls at once."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

GRACE_SECONDS = 10
Item = TypeVar("Item")
Answer = TypeVar("Answer")


def at_once(call: Callable[[Item], Answer], items: Sequence[Item], most: int) -> list[Answer]:
    """After a failure or Ctrl-C no call starts, and those in flight, which are paid for, may end.

    The threads are daemons, unlike an executor's, so a stalled server cannot hold up the exit.
    """
    if min(most, len(items)) <= 1:
        return list(map(call, items))
    waiting, answers = deque(enumerate(items)), dict[int, Answer]()
    failures: list[BaseException] = []

    def work(done: threading.Event) -> None:
        while not failures:
            try:
                index, item = waiting.popleft()
            except IndexError:
                break
            try:
                answers[index] = call(item)
            except BaseException as error:
                failures.append(error)
        done.set()

    workers = [threading.Event() for _ in items[:most]]
    try:
        for done in workers:
            threading.Thread(target=work, args=[done], daemon=True).start()
        for done in workers:
            while not done.wait(0.1):  # A wait with no end can sleep through a signal.
                pass
    except KeyboardInterrupt as interrupt:
        failures.append(interrupt)
        deadline = time.monotonic() + GRACE_SECONDS
        for done in workers:
            done.wait(deadline - time.monotonic())
        raise
    if failures:
        raise failures[0]
    return [answers[index] for index in range(len(items))]
