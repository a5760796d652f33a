"""Train a recipe over several seeds and settings, and compare them in one table.

examples:
  dicetown sweep quick --seeds 0 1 2
  dicetown sweep league --vary ppo.entropy=0.01,0.05 --vary reward=dense,win --workers 2
"""

import argparse
import json
from pathlib import Path
from typing import Any

from dicetown_agents.reports import terminal
from dicetown_env.checks import squashed
from dicetown_env.errors import InputError, needs_extra
from dicetown_train.cli import prints_sent_to_stderr
from dicetown_train.cli.flags import NUMBER, Numbers, add_worker_flags, split_setting, workers_from
from dicetown_train.cli.train import add_recipe_flags, out_folder, overrides_from
from dicetown_train.recipes import parse_value
from dicetown_train.runs.console import command, say


def _values(text: str) -> list[Any]:
    """Values with commas between them. Each may itself hold commas."""
    listed = parse_value(f"[{text}]")
    return listed if isinstance(listed, list) else [parse_value(v.strip()) for v in text.split(",")]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a TOML file or a shipped name")
    add("--seeds", nargs="+", action=Numbers, metavar="N", help="default 0 1 2")
    add("--vary", action="append", default=[], metavar="KEY=A,B", help="values to try")
    add("--games", **NUMBER, help="to judge a run (default 2000)")
    add_worker_flags(parser, "runs at a time (default 1; with --ray, one a core)")
    add_recipe_flags(parser)


def run(args: argparse.Namespace) -> None:
    with needs_extra("train"):
        from dicetown_train.runs.sweeps import sweep

    out = out_folder(args, args.config)
    vary = {key: _values(values) for key, values in map(split_setting, args.vary)}
    if len(set(map(squashed, vary))) < len(args.vary):
        raise InputError("--vary names a key twice: give all of its values at once, as KEY=A,B")
    with prints_sent_to_stderr(), workers_from(args) as workers:
        say(f"Each run's progress.csv and curve.png, under {out}, show how far it is.")
        try:
            rows = sweep(
                args.config,
                out,
                args.seeds,
                vary,
                overrides=overrides_from(args),
                games=args.games,
                workers=workers or 1,
                resume=args.resume,
            )
        except KeyboardInterrupt as interrupt:
            if out.exists():
                again = command("sweep", args.config, "--resume", "--out", out)
                interrupt.add_note(f"To go on with the whole sweep: {again}")
            raise
    if args.json:
        print(json.dumps({"out": str(out), "settings": rows}))
    else:
        games = max(run["games"] or 0 for row in rows for run in row["runs"])
        where = f"{games:,} games a run. Each run's interval is in {out / 'summary.csv'}"
        terminal.print_all([terminal.sweep(rows, args.config), where if games else ""])
    if failed := [Path(run["out"]).name for row in rows for run in row["runs"] if not run["games"]]:
        raise InputError(f"these runs failed: {', '.join(failed)}")
