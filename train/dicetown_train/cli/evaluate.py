"""Measure an agent's win rate against fixed opponents."""

import argparse
import json

from dicetown_agents import evaluate
from dicetown_train.cli.rule_flags import add_rule_flags, rules_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("--opponents", nargs="+", default=["greedy"], metavar="AGENT")
    parser.add_argument("--games", type=int, default=2000, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--workers", type=int, metavar="N")
    parser.add_argument("--json", action="store_true")
    add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    rules = rules_from(args)
    result = evaluate(
        args.agent, args.opponents, args.games, rules, args.seed, args.workers, progress=True
    )
    low, high = result.interval
    text = f"won {result.win_rate:.1%} of {result.games} games (95%: {low:.1%} to {high:.1%})"
    print(json.dumps(result.to_dict()) if args.json else f"{result.agent} {text}")
