"""Train a policy from a recipe.

examples:
  dicetown train quick --out runs/quick
  dicetown train league --players 3 --set ppo.entropy=0.02 --set steps=5_000_000
  dicetown train --resume --out runs/quick
"""

import argparse
import json
import secrets
import time
from pathlib import Path
from typing import Any

from dicetown_env.errors import InputError, needs_extra
from dicetown_env.files import user_path
from dicetown_train.cli import prints_sent_to_stderr
from dicetown_train.cli.flags import NUMBER, add_rule_flags, given_options, split_setting
from dicetown_train.recipes import parse_value


def add_recipe_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override the recipe")
    add("--out", type=Path, metavar="DIR", help="default: a new folder under runs/")
    add("--resume", action="store_true", help="go on from the last checkpoint in --out")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add_rule_flags(parser)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="a TOML file or a shipped name")
    parser.add_argument("--seed", **NUMBER, help="override the recipe's seed")
    add_recipe_flags(parser)


def overrides_from(args: argparse.Namespace) -> dict[str, Any]:
    overrides = {key: parse_value(value) for key, value in map(split_setting, args.set)}
    return overrides | {f"rules.{name}": value for name, value in given_options(args).items()}


def out_folder(args: argparse.Namespace, name: str) -> Path:
    if args.out is None and args.resume:
        raise InputError("--resume needs --out DIR, the folder to go on in")
    if args.out is not None:
        return user_path(args.out)  # A shell leaves the ~ of --out=~/runs alone.
    now = time.strftime("%Y%m%d-%H%M%S")  # A job queue may start many in one second.
    return Path("runs", f"{Path(name).stem}-{now}-{secrets.token_hex(3)}")


def run(args: argparse.Namespace) -> None:
    with needs_extra("train"):
        from dicetown_train.recipes.files import load_recipe
    if args.config is None and not args.resume:
        raise InputError("name a recipe, such as `quick`, or give --resume --out DIR")
    out = out_folder(args, args.config)
    overrides = overrides_from(args) | ({} if args.seed is None else {"seed": args.seed})
    # Of several machines, only the first has the folder. The others get the recipe from it.
    source = args.config or out / "recipe.toml"
    recipe = load_recipe(source, overrides) if args.config or Path(source).is_file() else None
    with needs_extra("train"):  # Only now, so that a mistake in a recipe is reported at once.
        from dicetown_train.algorithms.peers import launched
        from dicetown_train.runs.training import follow, train

    with prints_sent_to_stderr():
        if launched().rank > 0 and args.config is None:
            follow(None, overrides)
        elif recipe is None:
            raise InputError(f"there is no run to resume in {out}: it has no recipe.toml")
        else:
            history = train(recipe, out, resume=args.resume, progress=True)
    if launched().rank > 0:
        return
    best = max(reversed(history), key=lambda row: row["win_rate"])
    if args.json:
        print(json.dumps({"out": str(out), "best": best, "latest": history[-1]}))
    else:
        print(f"The run is in {out}. Its best policy came after {best['steps']:,} steps.")
