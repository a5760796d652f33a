"""Ctrl-C, SIGTERM and a closing terminal, held back while files are written."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Interrupts:
    """Such a signal raises KeyboardInterrupt, but only within `allowed()`.

    On leaving, the signal goes on to its former handler, so the process ends as it would have.
    """

    def __init__(self) -> None:
        self._received: int | None = None
        self._allowed = False
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # No other gets signals.
            for number in _SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self._received is not None:
            signal.raise_signal(self._received)

    def _receive(self, number: int, _: object) -> None:
        self._received = number
        if self._allowed:
            raise KeyboardInterrupt

    @contextmanager
    def allowed(self) -> Iterator[None]:
        try:
            self._allowed = True
            if self._received is None:
                yield
        finally:
            self._allowed = False
            # Compiled code may have swallowed the first, or turned it into another error.
            if self._received is not None:
                raise KeyboardInterrupt
