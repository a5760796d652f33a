"""Play against agents, in the browser or the terminal.

examples:
  dicetown play
  dicetown play --players 3 --cowboys --opponents search runs/mine
  dicetown play --terminal --seed 7 --save game.json
"""

import argparse
import json

from dicetown_agents import Review
from dicetown_agents.jobs.outputs import file_to_write
from dicetown_agents.loading import agent_name, load_player
from dicetown_agents.policies.shipped import STRONGEST
from dicetown_agents.protocol import Player
from dicetown_agents.reviews import JUDGE
from dicetown_env import Game, InputError
from dicetown_env.core.state import MAX_PLAYERS
from dicetown_env.files import write_atomically
from dicetown_train.cli.flags import (
    NUMBER,
    add_browser_flags,
    add_llm_flags,
    add_rule_flags,
    rules_from,
    transcript_told,
    with_llm_flags,
)
from dicetown_train.cli.judging import add_opponents_flag, weighted
from dicetown_train.cli.review import print_review


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_opponents_flag(parser, STRONGEST)
    add("--seat", **NUMBER, default=0, help="yours (default 0)")
    add("--seed", **NUMBER, help="default: a new game each time")
    add("--hint", default=JUDGE, metavar="AGENT", help="who advises (default %(default)s)")
    add("--terminal", action="store_true", help="play in text")
    add("--save", metavar="FILE", help="with --terminal, write the record there")
    add("--overwrite", action="store_true", help="let --save replace a file")
    add_browser_flags(parser)
    add_llm_flags(parser)
    add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    with transcript_told(args):
        _play(args)


def _player(name: str, args: argparse.Namespace, deterministic: bool = False) -> Player:
    player = load_player(with_llm_flags(name, args), deterministic=deterministic)
    return player.called(agent_name(name))


def _play(args: argparse.Namespace) -> None:
    from dicetown_agents.browser.server import play_app, serve
    from dicetown_agents.browser.sitting import Sitting
    from dicetown_agents.browser.terminal import play_in_text

    if args.save and not args.terminal:
        raise InputError("--save needs --terminal; the page offers the record as a download")
    saved = args.save and file_to_write(args.save, args.overwrite)  # A bad path must cost no game.
    names, weights = weighted(args.opponents)
    if len(names) > 1 and not weights and args.players is None:  # Then they set the table's size.
        if len(names) >= MAX_PLAYERS:
            raise InputError(f"--opponents takes at most {MAX_PLAYERS - 1} agents")
        args.players = len(names) + 1
    opponents = [_player(name, args) for name in names]
    adviser = _player(args.hint, args, deterministic=True)
    game = Game(rules_from(args, opponents), args.seed)
    rivals = dict(zip(opponents, weights, strict=True)) if weights else opponents
    sitting = Sitting(game, args.seat, rivals, adviser)
    sitting.warm_up()
    if not args.terminal:
        serve(play_app(sitting), args.port, not args.no_browser)
        return
    try:
        play_in_text(sitting)
    finally:
        if saved:
            write_atomically(saved, json.dumps(sitting.game.record()) + "\n")
            print(f"Wrote {saved}")
    if sitting.game.is_over:
        print_review(Review({0: sitting.review()}, seed=0).to_dict())
