"""Play games under random options, checking the rules' invariants after every step.

examples:
  dicetown soak
  dicetown soak --decisions 1000000 --seed 3 --json
"""

import argparse
import dataclasses
import json
import sys

from rich.console import Console
from rich.progress import Progress

from dicetown_env.checks import typed_int
from dicetown_env.soak import BrokenInvariant, soak


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--decisions", type=typed_int, default=100_000_000, metavar="N", help="default 100 million"
    )
    parser.add_argument("--seed", type=typed_int, default=0, help="default 0")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    console = Console(stderr=True)
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Soaking", total=args.decisions)
            totals = soak(
                args.decisions,
                args.seed,
                progress=lambda so_far: bar.update(task, completed=so_far.decisions),
            )
    except BrokenInvariant as error:
        sys.exit(f"dicetown: fault found: {error}")
    if args.json:
        print(json.dumps(dataclasses.asdict(totals)))
    else:
        print(
            f"No fault in {totals.decisions:,} decisions: {totals.games:,} whole games under "
            f"{totals.rule_sets:,} sets of options. The longest took {totals.longest_game:,}."
        )
