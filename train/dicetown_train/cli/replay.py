"""Step through a recorded game, with its mistakes and a policy's opinion of each decision.

examples:
  dicetown replay game.json
  dicetown replay game.json --policy runs/mine --seat 2
  dicetown replay game.json --html game.html
"""

import argparse
from pathlib import Path

from dicetown_agents.jobs.outputs import file_to_write
from dicetown_agents.loading import load_player
from dicetown_agents.reviews import JUDGE
from dicetown_agents.reviews.review import read_game, review
from dicetown_env import InputError
from dicetown_env.checks import typed_int, whole_number
from dicetown_env.files import write_atomically
from dicetown_train.cli.flags import (
    NUMBER,
    add_browser_flags,
    add_llm_flags,
    transcript_told,
    with_llm_flags,
)
from dicetown_train.cli.review import add_played_by


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a game's record, as JSON")
    about = "whose probabilities and values to show (default %(default)s)"
    add("--policy", default=JUDGE, metavar="AGENT", help=about)
    about = "whose decisions to review, and view to open (default: the agent under test, or all)"
    add("--seat", **NUMBER, help=about)
    add("--at", type=typed_int, default=0, metavar="INDEX", help="start at this action")
    add("--no-review", action="store_true", help="save the seconds that it takes")
    add_played_by(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--html", metavar="OUT", help="write one self-contained page")
    output.add_argument(
        "--terminal", action="store_true", help="print what --seat saw, or else all"
    )
    add("--overwrite", action="store_true", help="let --html replace a file")
    add_browser_flags(parser)
    add_llm_flags(parser)


def run(args: argparse.Namespace) -> None:
    with transcript_told(args):
        _replay(args)


def _replay(args: argparse.Namespace) -> None:
    from dicetown_agents.browser import replay
    from dicetown_agents.browser.pages import replay_page
    from dicetown_agents.browser.server import App, serve
    from dicetown_agents.browser.terminal import replay_in_text

    game = read_game(args.file)
    seat = game.focus if args.seat is None else args.seat
    if seat is not None:
        whole_number("--seat", seat, 0, game.rules.players - 1)
    whole_number("--at", args.at, 0, len(game.record()["actions"]))
    html = args.html and file_to_write(args.html, args.overwrite)
    if html and html.exists() and html.samefile(args.file):
        raise InputError(f"--html would replace the record {args.file}; give another name")
    policy = load_player(with_llm_flags(args.policy, args), deterministic=True).called(args.policy)
    seats = [] if args.no_review else range(game.rules.players) if seat is None else [seat]
    found = [review(game, each, played_by=dict(args.played_by)).games[0] for each in seats]
    reviewed = replay.review(game, policy, found)
    if args.terminal:
        print(*replay_in_text(reviewed, args.seat, args.at), sep="\n")
        return
    page = replay_page(reviewed, args.file.name, seat, args.at)
    if html:
        write_atomically(html, page)
        print(f"Wrote {html}")
    else:
        serve(App(page), args.port, not args.no_browser)
