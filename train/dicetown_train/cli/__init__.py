"""The `dicetown` command. Each subcommand is a module with `configure(parser)` and `run(args)`.

The first line of a module's docstring is its help, and the rest its examples. Modules import
optional libraries inside `run`, so that every other command works without them.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from dicetown_env import __version__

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
    """A user's mistake is a ValueError, OSError or ImportError; DICETOWN_TRACEBACK=1 shows more."""
    args = _parser().parse_args(arguments)
    try:
        args.run(args)
    except KeyboardInterrupt:
        print("dicetown: interrupted", file=sys.stderr)
        return 130
    except (ValueError, OSError, ImportError) as error:
        if os.environ.get("DICETOWN_TRACEBACK"):
            raise
        print(f"dicetown: error: {error}", file=sys.stderr)
        return 1
    return 0
