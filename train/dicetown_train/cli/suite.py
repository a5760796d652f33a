"""Score agents on the benchmark suite: fixed tasks, opponents and seeds.

examples:
  dicetown suite runs/quick
  dicetown suite expert my_bot:MyBot --tasks small-v0 duel-v0 --json
  dicetown suite champion --markdown
"""

import argparse
import json
from collections.abc import Sequence

from dicetown_agents.evaluation.entrants import enter
from dicetown_agents.evaluation.sheets import Sheet, percent, span
from dicetown_agents.evaluation.suite import TASKS, Scorecard, score
from dicetown_train.cli.judging import AGENT_HELP, playing
from dicetown_train.cli.sheets import print_sheet, print_text
from dicetown_train.cli.worker_flags import add_worker_flags


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=f"each {AGENT_HELP}")
    add("--tasks", nargs="+", choices=TASKS, metavar="TASK", help=f"of {', '.join(TASKS)}")
    add("--games", type=int, metavar="N", help="for each task, in place of its own count")
    add("--deterministic", action="store_true", help="saved policies take their likeliest action")
    add_worker_flags(parser, "processes (default: one a core, if that pays)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--markdown", action="store_true", help="print a table with a row for each agent")


def run(args: argparse.Namespace) -> None:
    with playing(args) as workers:
        entrants = [enter(spec, args.deterministic) for spec in args.agents]
        cards = [
            score(entrant, args.tasks, games=args.games, workers=workers, progress=True)
            for entrant in entrants
        ]
    if args.json:
        print(json.dumps({"scorecards": [card.to_dict() for card in cards]}))
    elif args.markdown:
        print(_markdown(cards))
    else:
        for card in cards:
            _show(card)


def _show(card: Scorecard) -> None:
    rows = [
        [
            name,
            percent(task["win_rate"]),
            span(task["interval"]),
            percent(1 / task["rules"]["players"], 0),
            f"{task['games']:,}",
            f"{task['decisions']:.0f}",
        ]
        for name, task in card.to_dict()["tasks"].items()
    ]
    columns = ["Win rate", "95% interval", "If equal", "Games", "Decisions"]
    print_sheet(Sheet(card.agent, columns, rows))
    remark = (
        "" if card.is_complete else ", which is not the suite's score: not all of it was played"
    )
    print_text(f"Mean win rate {percent(card.mean_win_rate)}{remark}")


def _markdown(cards: Sequence[Scorecard]) -> str:
    header = ["agent", *cards[0].results, "mean"]
    rows = [header, ["---"] * len(header)]
    for card in cards:
        cells = [
            "{:.1f} ({:.1f}-{:.1f})".format(*(100 * rate for rate in (r.win_rate, *r.interval)))
            for r in card.results.values()
        ]
        name = card.agent.replace("`", "'").replace("|", r"\|")
        rows.append([f"`{name}`", *cells, f"{100 * card.mean_win_rate:.1f}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
