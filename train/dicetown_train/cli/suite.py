"""Score agents on the benchmark suite: fixed tasks, opponents and seeds.

examples:
  dicetown suite runs/quick
  dicetown suite expert my_bot:MyBot --tasks small-v0 duel-v0 --json
  dicetown suite champion --markdown
"""

import argparse
import json
from collections.abc import Sequence

from dicetown_agents.evaluation.sheets import NOTHING, percent, scorecard, suite_score, usage
from dicetown_agents.evaluation.suite import TASKS, Scorecard, score
from dicetown_env.checks import one_of, typed_int
from dicetown_train.cli.judging import AGENT_HELP, playing
from dicetown_train.cli.llm_flags import add_llm_flags, entered_with_flags
from dicetown_train.cli.sheets import print_sheet, print_text
from dicetown_train.cli.worker_flags import add_worker_flags


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=f"each {AGENT_HELP}")
    add("--tasks", nargs="+", type=_tasks, metavar="TASK", help=f"of {', '.join(TASKS)}")
    add("--games", type=typed_int, metavar="N", help="for each task, in place of its own count")
    add("--deterministic", action="store_true", help="saved policies take their likeliest action")
    add_worker_flags(parser, "processes (default: one a core, if that pays)")
    add_llm_flags(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--markdown", action="store_true", help="print a table with a row for each agent")


def _tasks(text: str) -> list[str]:
    """They may be parted by commas too."""
    try:
        return [one_of("a task", name, TASKS) for name in text.strip(", ").split(",")]
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def run(args: argparse.Namespace) -> None:
    cards, tasks = [], args.tasks and [name for names in args.tasks for name in names]
    try:
        with playing(args) as workers:
            for entrant in entered_with_flags(args.agents, args):
                card = score(entrant, tasks, games=args.games, workers=workers, progress=True)
                cards.append(card)
    except (Exception, KeyboardInterrupt) as error:
        if cards := [*cards, *filter(None, [getattr(error, "partial", None)])]:
            _show(cards, args, stopped=True)
        raise
    _show(cards, args, stopped=False)


def _show(cards: Sequence[Scorecard], args: argparse.Namespace, stopped: bool) -> None:
    if args.json:
        print(json.dumps({"scorecards": [card.to_dict() for card in cards], "stopped": stopped}))
        return
    if args.markdown:
        print(_markdown(cards))
    else:
        for card in cards:
            print_sheet(scorecard(data := card.to_dict()))
            for sheet in usage(data):
                print_sheet(sheet)
            print_text(suite_score(data))
    if stopped:
        print_text("\nIncomplete: play stopped early.")


def _markdown(cards: Sequence[Scorecard]) -> str:
    rates = {"retries": "retry_rate", "fallbacks": "fallback_rate"}
    rates = rates if any(card.usage for card in cards) else {}
    header = ["agent", *cards[0].results, "mean", *rates]
    rows = [header, ["---"] * len(header)]
    for card in cards:
        cells = [
            "{:.1f} ({:.1f}-{:.1f})".format(*(100 * rate for rate in (r.win_rate, *r.interval)))
            for r in card.results.values()
        ]
        cells += [NOTHING] * (len(cards[0].results) - len(cells))
        name = card.agent.replace("`", "'").replace("|", r"\|")
        used = card.usage[card.agent].to_dict() if card.usage else {}
        bad = [percent(used.get(rate)) for rate in rates.values()]
        rows.append([f"`{name}`", *cells, f"{100 * card.mean_win_rate:.1f}", *bad])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
