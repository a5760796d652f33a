"""What a run says on stderr. Nothing here may end it: the reader may be gone, or the disk full."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from rich import progress as bars
from rich.console import Console


class _Forgiving:
    def __init__(self, stream: Any) -> None:
        self._stream = stream  # None if the process began without one.

    def write(self, text: str) -> int:
        with suppress(OSError, ValueError, AttributeError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError, AttributeError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _stderr() -> Any:
    return _Forgiving(sys.stderr)


def say(text: str) -> None:
    print(text, file=_stderr(), flush=True)


def command(*words: object) -> str:
    return shlex.join(["dicetown", *map(str, words)])


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Keep stdout for the result, whatever agents and models print."""
    with redirect_stdout(_stderr()), redirect_stderr(_stderr()):
        yield


@contextmanager
def warning_if_unwritable() -> Iterator[None]:
    """For a file that only repeats what is kept elsewhere, and that a spreadsheet may hold open."""
    try:
        yield
    except OSError as error:
        say(f"dicetown: warning: cannot write {error.filename}: {error.strerror}")


def progress_bar(show: bool) -> bars.Progress:
    columns = (*bars.Progress.get_default_columns(), bars.TimeElapsedColumn())
    return bars.Progress(
        *columns, console=Console(file=_stderr(), soft_wrap=True), disable=not show
    )
