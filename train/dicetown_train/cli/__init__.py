"""The `dicetown` command. Each subcommand is a module with `configure(parser)` and `run(args)`.

The first line of a module's docstring is its help, and the rest its examples. Modules import
optional libraries inside `run`, so that every other command works without them.
"""

import argparse
import ctypes
import importlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from dicetown_env import InputError, __version__
from dicetown_env.errors import MissingExtra
from dicetown_train.runs.console import Interrupts

_CLOSED_PIPE = 141  # What a shell reports for a program that SIGPIPE has ended.
COMMANDS = (
    *("train", "sweep", "compare", "exploit"),  # To learn.
    *("eval", "arena", "suite", "dataset"),  # To play many games.
    *("play", "replay", "review"),  # To look at one.
    *("bench", "soak", "compile"),  # To check an installation.
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dicetown", description="Dice Town for RL.")
    parser.add_argument("--version", action="version", version=f"dicetown {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        summary, _, examples = (module.__doc__ or "").partition("\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """A user's mistake is an InputError, OSError or MissingExtra. Any other error is our own.

    DICETOWN_TRACEBACK=1 shows a mistake's traceback too. An error's notes are printed after it.
    """
    out, err, interrupts = _Lossy(sys.stdout), _Lossy(sys.stderr), Interrupts(held=False)
    try:
        with interrupts, redirect_stdout(out), redirect_stderr(err):
            args = _parser().parse_args(arguments)
            args.run(args)
        if isinstance(out.error, BrokenPipeError):  # The reader has had enough, as `head` does.
            return _CLOSED_PIPE
        if out.error:
            raise OSError(f"cannot write to standard output: {out.error.strerror}")
    except (Exception, KeyboardInterrupt) as error:
        # Compiled code may disguise an interrupt as another error.
        if isinstance(error, KeyboardInterrupt) or interrupts.received:
            words = str(error) if isinstance(error, KeyboardInterrupt) else ""
            _report(f"interrupted: {words}" if words else "interrupted", error, err)
            return 128 + (interrupts.received or signal.SIGINT)
        if isinstance(error, BrokenPipeError) and error.filename:  # As with --csv /dev/stdout.
            return _CLOSED_PIPE
        mistake = isinstance(error, InputError | OSError | MissingExtra)
        if not mistake or os.environ.get("DICETOWN_TRACEBACK"):
            raise
        _report(f"error: {error}", error, err)
        return 1
    return 0


def _report(message: str, error: BaseException, stream: "_Lossy") -> None:
    print(f"dicetown: {message}", *getattr(error, "__notes__", ()), sep="\n", file=stream)


class _Lossy:
    """Printing never stops the work. After a failure it drops the text, and keeps the `error`."""

    def __init__(self, stream: TextIO | None) -> None:
        # One that was closed from the start gets a stand-in, which cannot be written to either.
        self._stream = stream or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        encoding = self._stream.encoding or "utf-8"
        try:
            self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            self._stream.flush()
        except OSError as error:
            self.error = self.error or error
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # Python flushes again at exit.
        return len(text)

    def flush(self) -> None:
        self.write("")


@contextmanager
def prints_sent_to_stderr() -> Iterator[None]:
    """Whatever agents print, from Python, from a C library or in a worker."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        with suppress(OSError, TypeError):  # Windows has no one C library to ask.
            ctypes.CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)
