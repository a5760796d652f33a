"""What a run says on stderr."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich import progress as bars
from rich.console import Console


def say(text: str) -> None:
    with suppress(OSError):  # The reader may be gone, or the disk full.
        print(text, file=sys.stderr, flush=True)


def command(*words: object) -> str:
    return shlex.join(["dicetown", *map(str, words)])


@contextmanager
def warning_if_unwritable() -> Iterator[None]:
    """For a file that only repeats what is kept elsewhere, and that a spreadsheet may hold open."""
    try:
        yield
    except OSError as error:
        say(f"dicetown: warning: cannot write {error.filename}: {error.strerror}")


def progress_bar(show: bool) -> bars.Progress:
    columns = (*bars.Progress.get_default_columns(), bars.TimeElapsedColumn())
    return bars.Progress(*columns, console=Console(stderr=True, soft_wrap=True), disable=not show)
