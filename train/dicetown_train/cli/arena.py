"""Play agents against one another, for a cross-play table and ratings.

examples:
  dicetown arena random greedy runs/quick
  dicetown arena runs/old runs/new my_bot:MyBot --players 3 --report arena.html
"""

import argparse

from dicetown_agents import Arena, arena
from dicetown_agents.evaluation import sheets
from dicetown_train.cli.judging import AGENT_HELP, add_shared_flags, entered, judge, shared_options
from dicetown_train.cli.sheets import print_sheet, print_text
from dicetown_train.cli.worker_flags import Workers


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=f"two or more, each {AGENT_HELP}")
    add("--games", type=int, default=1000, metavar="N", help="for each pairing (default 1000)")
    add_shared_flags(parser)


def run(args: argparse.Namespace) -> None:
    judge(args, _play, _show)


def _play(args: argparse.Namespace, workers: Workers) -> Arena:
    if len(args.agents) < 2:
        raise ValueError("an arena needs two or more agents; for one, use dicetown eval")
    entrants = entered(args.agents, args)
    return arena([entrants[spec] for spec in args.agents], **shared_options(args, workers))


def _show(data: sheets.Data) -> None:
    """The results come last, where they are still on the screen."""
    print_text("At the mixed tables")
    if sheets.profiles(data, "habits"):
        for topic in ("keep", "bribe", "sheriff"):
            print_sheet(sheets.habit(data, topic))
        print_sheet(sheets.cards_compared(data))
    print_sheet(sheets.points(data))
    print_text(
        f"\nWin rates with 95% intervals: {data['games']:,} games a pairing, "
        f"{sheets.setting(data)}; "
        f"an equal player wins {sheets.percent(1 / data['rules']['players'])}"
    )
    print_sheet(sheets.cross_play(data))
    print_sheet(sheets.ladder(data))
