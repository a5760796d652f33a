"""Standard output and error, which may be full, closed or unable to show a name."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO


class _LossyStream:
    """Printing never stops the work. After a failure it drops the text, and keeps the `error`."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        encoding = self._stream.encoding or "utf-8"
        with self._failure_kept():
            self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._failure_kept():
            self._stream.flush()

    @contextmanager
    def _failure_kept(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # Python flushes again at exit.


@contextmanager
def lossy_streams() -> Iterator[None]:
    """Let the work finish whatever happens to its text, and only then raise for lost output."""
    with ExitStack() as stack:
        out: Any
        err: Any
        out, err = (
            _LossyStream(stream or stack.enter_context(_unwritable()))
            for stream in (sys.stdout, sys.stderr)
        )
        stack.enter_context(redirect_stdout(out))
        stack.enter_context(redirect_stderr(err))
        stack.callback(out.flush)
        stack.callback(err.flush)
        yield
    if out.error:
        raise OSError(f"cannot write to standard output: {out.error.strerror}") from out.error


def _unwritable() -> TextIO:
    """It takes the place, and the descriptor, of a stream that was closed from the start."""
    return os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")


@contextmanager
def prints_sent_to_stderr() -> Iterator[None]:
    """Whatever agents print, from Python, from a C library or in a worker."""
    _flush_stdout()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _flush_stdout()
        os.dup2(stdout, 1)
        os.close(stdout)


def _flush_stdout() -> None:
    sys.stdout.flush()
    with suppress(OSError, TypeError):  # Windows has no one C library to ask.
        ctypes.CDLL(None).fflush(None)
