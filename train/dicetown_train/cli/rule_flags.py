"""The rule options as flags, for every command that plays games."""

import argparse
from typing import Any

from dicetown_env import Rules
from dicetown_env.checks import typed_int, typed_word
from dicetown_env.rules import BRIBERY_MODES, EDITIONS, OPTIONS


def add_rule_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group("rules")
    switch = argparse.BooleanOptionalAction
    flags.add_argument("--players", type=typed_int, metavar="N", help="2 to 5 (default 4)")
    flags.add_argument("--edition", type=typed_word, choices=EDITIONS, help="default revised")
    flags.add_argument("--cowboys", action=switch, help="the Cowboys expansion")
    flags.add_argument("--second-actions", action=switch, help="with --cowboys")
    flags.add_argument("--bribery", type=typed_word, choices=BRIBERY_MODES, help="default sealed")
    flags.add_argument("--straights", action=switch, help="rank straights at the Town Hall")
    flags.add_argument(
        "--nuggets", type=typed_int, metavar="N", help="size of the mine (default 30)"
    )
    flags.add_argument("--dollars", type=typed_int, metavar="N", help="starting money (default 8)")
    flags.add_argument(
        "--deeds", type=typed_int, nargs=5, metavar="N", help="counts of values 1 to 5"
    )


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    """The rule options that were named on the command line."""
    return {name: getattr(args, name) for name in OPTIONS if getattr(args, name) is not None}


def rules_from(args: argparse.Namespace) -> Rules:
    return Rules(**given_options(args))
