"""The `dicetown` command. Each subcommand is a module with `configure(parser)` and `run(args)`.

The first line of a module's docstring is its help, and the rest its examples. Modules import
optional libraries inside `run`, so that every other command works without them.
"""

import argparse
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from dicetown_env import __version__
from dicetown_train.cli.streams import lossy_streams

COMMANDS = {
    "train": "train",
    "sweep": "sweep",
    "eval": "evaluate",
    "arena": "arena",
    "suite": "suite",
    "play": "play",
    "replay": "replay",
    "bench": "bench",
    "soak": "soak",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dicetown", description="Dice Town for RL.")
    parser.add_argument("--version", action="version", version=f"dicetown {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module_name in COMMANDS.items():
        module = importlib.import_module(f"{__name__}.{module_name}")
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
    """A user's mistake is a ValueError, OSError or ImportError; DICETOWN_TRACEBACK=1 shows more.

    An error's notes are printed after it, as are the words of a KeyboardInterrupt.
    """
    received: list[int] = []
    try:
        with _signals_as_interrupts(received), lossy_streams():
            args = _parser().parse_args(arguments)
            args.run(args)
    except KeyboardInterrupt as interrupt:
        _report(f"interrupted: {interrupt}" if interrupt.args else "interrupted", interrupt)
        return 128 + (received[0] if received else signal.SIGINT)
    except (ValueError, OSError, ImportError) as error:
        if os.environ.get("DICETOWN_TRACEBACK"):
            raise
        _report(f"error: {error}", error)
        return 1
    return 0


def _report(message: str, error: BaseException) -> None:
    with suppress(OSError), lossy_streams():
        print(f"dicetown: {message}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)


@contextmanager
def _signals_as_interrupts(received: list[int]) -> Iterator[None]:
    """Clusters stop a job with SIGTERM, and a closing terminal with SIGHUP: both act as Ctrl-C."""

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        # Senders often repeat it, which must not cut the saving short.
        if not isinstance(sys.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt

    handled = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(number) == signal.SIG_DFL  # Under nohup, it stays ignored.
        and threading.current_thread() is threading.main_thread()
    ]
    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
