"""Train a recipe over several seeds and settings, and compare them in one table.

examples:
  dicetown sweep quick --seeds 0 1 2
  dicetown sweep league --vary ppo.entropy=0.01,0.05 --vary reward=dense,win --workers 2
"""

import argparse
import json
import sys
from contextlib import redirect_stdout
from typing import Any

from dicetown_agents.evaluation.sheets import Sheet, percent
from dicetown_env.extras import needs_extra
from dicetown_train.cli.sheets import print_sheet, print_text
from dicetown_train.cli.train import add_recipe_flags, out_folder, overrides_from
from dicetown_train.cli.worker_flags import add_worker_flags, workers_from


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a TOML file or a shipped name")
    add("--seeds", type=int, nargs="+", default=[0, 1, 2], metavar="N", help="default 0 1 2")
    add("--vary", action="append", default=[], metavar="KEY=A,B", help="values to try")
    add("--games", type=int, default=2000, metavar="N", help="to judge each run (default 2000)")
    add_worker_flags(parser, "runs at a time (default 1; with --ray, one a core)")
    add_recipe_flags(parser)


def _values(text: str) -> list[Any]:
    from dicetown_train.recipes.files import parse_value

    listed = parse_value(f"[{text}]")  # So that a value may itself hold commas.
    return listed if isinstance(listed, list) else [parse_value(v.strip()) for v in text.split(",")]


def run(args: argparse.Namespace) -> None:
    with needs_extra("train"):
        from dicetown_train.recipes.files import split_setting
        from dicetown_train.runs.sweeps import sweep

    out = out_folder(args)
    vary = {key: _values(values) for key, values in map(split_setting, args.vary)}
    if len(vary) < len(args.vary):
        raise ValueError("--vary names a key twice: give all of its values at once, as KEY=A,B")
    with redirect_stdout(sys.stderr), workers_from(args) as workers:
        print(f"Each run's progress.csv and curve.png, under {out}, show how far it is.")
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
    if args.json:
        print(json.dumps({"out": str(out), "settings": rows}))
        return
    lines = [
        [
            "\n".join(f"{key}={value}" for key, value in row["setting"].items()) or args.config,
            *(percent(row[key]) for key in ("mean_win_rate", "lowest", "highest")),
            f"{row['mean_seconds']:.0f}",
        ]
        for row in rows
    ]
    print_sheet(Sheet("Setting", ["Mean win rate", "Worst seed", "Best seed", "Seconds"], lines))
    print_text(f"\n{args.games:,} games a run. Each run's interval is in {out / 'summary.csv'}")
