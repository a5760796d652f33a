"""Find what each decision of a seat cost, in one recorded game or many.

examples:
  dicetown review game.json --seat 2
  dicetown review games --games 50
  dicetown review arena-games --agent runs/mine --played-by runs/mine --json
"""

import argparse
import json
import shlex

from dicetown_agents import review
from dicetown_agents.evaluation.matches import MAX_GAMES
from dicetown_agents.loading import agent_name
from dicetown_agents.reports.sheets import Data
from dicetown_agents.reports.terminal import print_sheet, print_text
from dicetown_agents.reviews import remarks
from dicetown_agents.reviews.review import REVIEW_GAMES, by_seat, read_game
from dicetown_env.checks import whole_number
from dicetown_train.cli import prints_sent_to_stderr
from dicetown_train.cli.flags import NUMBER, add_worker_flags, workers_from


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("records", nargs="+", metavar="RECORD", help="a game's record, or a folder of saved games")
    whose = parser.add_mutually_exclusive_group().add_argument
    whose("--seat", **NUMBER, help="default: the agent under test, or you")
    whose("--agent", metavar="NAME", help="the seat of the agent that the record names so")
    add_played_by(parser)
    add("--games", **NUMBER, default=REVIEW_GAMES, help="at most, per folder (default %(default)s)")
    add("--seed", **NUMBER, default=0, help="fixes the playouts (default 0)")
    add("--json", action="store_true", help="print one JSON object, with every decision")
    add_worker_flags(parser, "processes (default: one a core, if that pays)")


def run(args: argparse.Namespace) -> None:
    limit, played_by = whole_number("--games", args.games, 1, MAX_GAMES), dict(args.played_by)
    with prints_sent_to_stderr(), workers_from(args) as workers:
        options = {"agent": args.agent, "limit": limit, "seed": args.seed, "workers": workers}
        found = review(args.records, args.seat, played_by=played_by, progress=True, **options)
    data = found.to_dict()
    if args.json:
        print(json.dumps(data))
        return
    print_review(data)
    if mistakes := remarks.mistakes(data):
        file, index = mistakes[0]["game"], mistakes[0]["index"]
        command = ["dicetown", "replay", file, "--seat", found.games[file].seat, "--at", index]
        if seated := by_seat(read_game(file), played_by):  # Or the replay would find other costs.
            command += ["--played-by", *(f"{seat}={agent}" for seat, agent in seated.items())]
        print_text(f"\nTo see the worst: {shlex.join(map(str, command))}")


def add_played_by(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--played-by",
        nargs="+",
        action="extend",
        type=_seat_and_agent,
        default=[],
        metavar="[SEAT=]AGENT",
        help="your own agents that sat there, to play on in playouts; shipped ones need no mention",
    )


def _seat_and_agent(typed: str) -> tuple[int | str, str]:
    """With no seat's number, it sits wherever a record has its name."""
    seat, equals, agent = typed.partition("=")
    return (int(seat), agent) if equals and seat.strip().isdecimal() else (agent_name(typed), typed)


def print_review(review: Data) -> None:
    print_sheet(remarks.by_skill(review))
    worst = remarks.worst(review)  # Its labels are sentences, too wide for a table.
    if worst.rows:
        print_text(f"\n{worst.title}, with the chance to win and the points that each lost")
    for rank, (label, cost, points) in enumerate(worst.rows, 1):
        where, _, moves = label.rpartition("\n")
        print_text(f"{rank:>2}. {where}\n    {moves} ({cost}; {points})")
    print_text("\n".join(["", *review["summary"]]))
