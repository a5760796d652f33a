"""Play games under random options, checking the rules' invariants after every step.

examples:
  dicetown soak
  dicetown soak --decisions 1000000 --seed 3 --json
"""

import argparse
import dataclasses
import json
import sys

from dicetown_agents.jobs.executor import progress_bar
from dicetown_env.soak import BrokenInvariant, soak
from dicetown_train.cli.flags import NUMBER


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--decisions", **NUMBER, default=100_000_000, help="default 100 million")
    parser.add_argument("--seed", **NUMBER, default=0, help="default 0")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    try:
        with progress_bar("Soaking", args.decisions, sys.stderr.isatty()) as advance:
            totals = soak(args.decisions, args.seed, progress=advance)
    except BrokenInvariant as error:
        sys.exit(f"dicetown: fault found: {error}")
    if args.json:
        print(json.dumps(dataclasses.asdict(totals)))
    else:
        print(
            f"No fault in {totals.decisions:,} decisions: {totals.games:,} whole games under "
            f"{totals.rule_sets:,} sets of options. The longest took {totals.longest_game:,}."
        )
