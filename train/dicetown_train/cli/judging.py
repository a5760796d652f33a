"""What `eval` and `arena` share: flags, checks before play, and outputs after it."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from dicetown_agents import AgentError
from dicetown_agents.evaluation.entrants import Entrant, enter
from dicetown_agents.evaluation.exports import INDEX, Findings, file_to_write, folder_to_fill
from dicetown_agents.evaluation.habits import HABIT_GAMES
from dicetown_agents.evaluation.sheets import Data, rule_flags
from dicetown_train.cli.rule_flags import add_rule_flags, rules_from
from dicetown_train.cli.streams import prints_sent_to_stderr
from dicetown_train.cli.worker_flags import Workers, add_worker_flags, workers_from

AGENT_HELP = (
    "a bot's name, a policy file, a run folder, an SB3 .zip (a pickle: trust it like code) "
    "or module:attribute"
)


def add_shared_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=int, default=0, metavar="N", help="fixes all the luck (default 0)")
    add("--deterministic", action="store_true", help="saved policies take their likeliest action")
    add_worker_flags(parser, "processes (default: one a core, if that pays)")
    add("--batch-size", type=int, metavar="N", help="games played side by side in a process")
    add(
        "--habit-games",
        type=int,
        default=HABIT_GAMES,
        metavar="N",
        help=f"games to count keeps, bribes and cards in (default {HABIT_GAMES}; 0 for none)",
    )
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--report", metavar="FILE.html", help="write a self-contained page with charts")
    add("--csv", metavar="FILE", help="write a row for each game")
    add("--save-games", metavar="DIR", help="write a record of each game")
    add("--overwrite", action="store_true", help="let those three replace earlier files")
    add_rule_flags(parser)


def shared_options(args: argparse.Namespace, workers: Workers) -> dict[str, Any]:
    names = ("games", "seed", "batch_size", "habit_games")
    return {name: getattr(args, name) for name in names} | {
        "rules": rules_from(args),
        "workers": workers,
        "progress": True,
    }


def entered(specs: Iterable[str], args: argparse.Namespace) -> dict[str, Entrant]:
    """Load each agent once, and say which were trained under other rules than these."""
    rules = rules_from(args)
    entrants = {spec: enter(spec, args.deterministic) for spec in dict.fromkeys(specs)}
    for entrant in entrants.values():
        trained = entrant.trained_under
        if trained is not None and trained != rules:
            then, now = (rule_flags(r.to_dict()) or "the default rules" for r in (trained, rules))
            print(
                f"dicetown: note: {entrant.name} was trained with {then}, but plays with {now}",
                file=sys.stderr,
            )
    return entrants


@contextmanager
def playing(args: argparse.Namespace, failures: str | None = None) -> Iterator[Workers]:
    """Keep --json output clean, and save a game that an agent fails in, in `failures` if given."""
    try:
        with (
            prints_sent_to_stderr() if args.json else nullcontext(),
            workers_from(args) as workers,
        ):
            yield workers
    except AgentError as error:
        raise ValueError(f"{error}\n{_saved(error, failures)}") from error


def judge(
    args: argparse.Namespace,
    play: Callable[[argparse.Namespace, Workers], Findings],
    show: Callable[[Data], None],
) -> None:
    _check_outputs(args)
    with playing(args, args.save_games) as workers:
        findings = play(args, workers)
    if args.json:
        print(json.dumps(findings.to_dict()))
    else:
        show(findings.to_dict())
    for path, write in (
        (args.report, findings.write_report),
        (args.csv, findings.write_csv),
        (args.save_games, findings.save_games),
    ):
        if path is not None:
            write(path, args.overwrite)
            print(f"Wrote {path}", file=sys.stderr)


def _check_outputs(args: argparse.Namespace) -> None:
    """Before play, so that a long run never ends with nowhere to go."""
    paths = []
    if args.save_games is not None:
        folder = folder_to_fill(args.save_games, args.overwrite)
        paths += [folder, folder / INDEX]
    paths += [file_to_write(p, args.overwrite) for p in (args.report, args.csv) if p is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError(f"--report, --csv and the {INDEX} of --save-games need different paths")


def _saved(error: AgentError, folder: str | None) -> str:
    folder = folder and os.path.expanduser(folder)  # noqa: PTH111
    with tempfile.NamedTemporaryFile(
        "w", prefix="dicetown-failure-", suffix=".json", dir=folder, delete=False
    ) as file:
        json.dump(error.record, file)
    return f"DICETOWN_TRACEBACK=1 shows a traceback. That game's record is in {file.name}"
