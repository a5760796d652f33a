"""What the commands that play matches share: flags, checks before play, and outputs after it."""

import argparse
import json
import re
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from dicetown_agents import AgentError
from dicetown_agents.evaluation.findings import Findings
from dicetown_agents.evaluation.habits import HABIT_GAMES
from dicetown_agents.jobs import outputs
from dicetown_agents.loading import IMPORT_PATH, agent_file, without_search
from dicetown_agents.protocol import Player
from dicetown_agents.reports import terminal
from dicetown_agents.reports.sheets import Block, Data, rule_words
from dicetown_agents.reviews.review import REVIEW_GAMES
from dicetown_env import InputError
from dicetown_env.files import user_path, write_atomically
from dicetown_train.cli import flags, prints_sent_to_stderr
from dicetown_train.cli.compile import compiling_ahead
from dicetown_train.cli.flags import NUMBER, Workers
from dicetown_train.cli.review import print_review
from dicetown_train.runs.console import say

Play = Callable[[argparse.Namespace, Workers], Findings]
Layout = Callable[[Data], Iterable[Block]]  # What the terminal shows of a result.
Output = Callable[[], None]

AGENT_HELP = (
    "a name such as expert or champion-v1, a policy file, a run folder, a .pt2 or an SB3 .zip "
    "(trust those two like code), module:attribute, AGENT+argmax, AGENT+search[:BUDGET] "
    "or llm:MODEL@URL"
)
JSON_HELP = "print one JSON object and nothing else"
_WEIGHTED = re.compile(
    r"(?P<agent>.+)=\s*(?P<weight>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*%?)\s*", re.I | re.S
)


def add_opponents_flag(parser: argparse.ArgumentParser, default: str = "greedy") -> None:
    parser.add_argument(
        "--opponents",
        nargs="+",
        default=[default],
        metavar="AGENT",
        help="one kind, or one for each other seat, clockwise, or a mixture as in "
        f"thief=0.7 miner=0.3 (default {default})",
    )


def add_play_flags(parser: argparse.ArgumentParser, games_help: str, suite: bool = False) -> None:
    """A suite's tasks have their own seeds and rules."""
    add = parser.add_argument
    add("--games", **NUMBER, help=games_help)
    add("--deterministic", action="store_true", help="saved policies take their likeliest action")
    add("--out", metavar="DIR", help="keep the games there as they are played, for --resume")
    add("--resume", action="store_true", help="go on from the games already in --out")
    flags.add_worker_flags(parser, "processes (default: one a core, if that pays)")
    flags.add_llm_flags(parser)
    if not suite:
        add("--seed", **NUMBER, default=0, help="fixes all the luck (default 0)")
        add("--batch-size", **NUMBER, help="games that a process plays at once")
        add("--json", action="store_true", help=JSON_HELP)
        flags.add_rule_flags(parser)


def add_device_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="play there: cuda, cuda:N, or cpu for PyTorch's tensors")


def play_options(
    args: argparse.Namespace, workers: Workers, entrants: Sequence[Player]
) -> dict[str, Any]:
    """The keywords that those flags stand for."""
    names = "games", "out", "resume", "seed", "batch_size", "habit_games", "review_games", "device"
    given = {name: getattr(args, name) for name in names if name in args}
    rules = {"rules": flags.rules_from(args, entrants)} if "players" in args else {}
    return given | rules | {"workers": workers, "progress": True}


def add_output_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    about = f"games to count keeps, bribes and cards in (default {HABIT_GAMES}; 0 for none)"
    add("--habit-games", **NUMBER, default=HABIT_GAMES, help=about)
    about = f"games to find mistakes in, lost ones first (default: {REVIEW_GAMES} with --report)"
    add("--review-games", **NUMBER, help=about)
    add("--report", metavar="FILE.html", help="write a page with charts")
    add("--csv", metavar="FILE", help="write a row for each game")
    add("--save-games", metavar="DIR", help="write a record of each game")
    add("--overwrite", action="store_true", help="let those three replace earlier files")


def listed(specs: Sequence[str]) -> list[str]:
    """Agents may be parted by commas too."""
    parts = ([spec] if _is_file(spec) or _has_argument(spec) else spec.split(",") for spec in specs)
    return [part for each in parts for part in each if part.strip()]


def _is_file(spec: str) -> bool:
    return agent_file(without_search(spec)) is not None


def _has_argument(spec: str) -> bool:
    """In module:attribute:depth=3,width=2, the commas and numbers are the agent's own."""
    code = IMPORT_PATH.fullmatch(spec.strip())
    return bool(code and code["argument"])


def weighted(words: Sequence[str]) -> tuple[list[str], list[float] | None]:
    """The agents that --opponents names, and their weights if it is a mixture."""
    specs = listed(words)
    parts = [part for spec in specs if not _is_file(spec) and (part := _WEIGHTED.fullmatch(spec))]
    if all(_has_argument(part.string) for part in parts):
        return specs, None
    if len(parts) < len(specs):
        raise InputError("give every opponent a weight, as in thief=0.7 miner=0.3, or give none")
    return [part["agent"] for part in parts], [flags.fraction(part["weight"]) for part in parts]


def with_opponents(specs: Sequence[str], args: argparse.Namespace) -> tuple[list[Player], Any]:
    """These agents and then those of --opponents, loaded, and the latter as `opponents=`."""
    names, weights = weighted(args.opponents)
    entrants = entered([*specs, *names], args)
    rivals = entrants[len(specs) :]
    if weights and len(set(rivals)) < len(rivals):
        raise InputError("give each opponent of a mixture once")
    return entrants, dict(zip(rivals, weights, strict=True)) if weights else rivals


def entered(specs: Sequence[str], args: argparse.Namespace) -> list[Player]:
    """Load each agent once, and say which were trained under other rules than these."""
    entrants = flags.entered_with_flags(specs, args)
    rules = flags.rules_from(args, entrants)
    for entrant in dict.fromkeys(entrants):
        trained = entrant.rules
        if trained is not None and trained != rules:
            then, now = (rule_words(r.to_dict()) for r in (trained, rules))
            say(f"dicetown: note: {entrant.name} was trained with {then}, but plays with {now}")
    return entrants


@contextmanager
def playing(args: argparse.Namespace, failures: str | None = None) -> Iterator[Workers]:
    """Keep output for programs clean, and save a game that an agent fails in, in `failures`."""
    clean = args.json or getattr(args, "markdown", False)
    try:
        with (
            prints_sent_to_stderr() if clean else nullcontext(),
            flags.transcript_told(args),
            compiling_ahead(_named(args)),
            flags.workers_from(args) as workers,
        ):
            yield workers
    except AgentError as error:
        error.add_note(f"DICETOWN_TRACEBACK=1 shows a traceback. {_saved(error, failures)}")
        raise


def _named(args: argparse.Namespace) -> list[str]:
    given = vars(args)
    rivals, _ = weighted(given.get("opponents", ()))
    return [*listed([given.get("agent", ""), *given.get("agents", ())]), *rivals]


def judge(args: argparse.Namespace, play: Play, layout: Layout) -> None:
    """However play ends, each output that can be made is made, the files first.

    So it is after an interrupt while they are written. A second interrupt ends that too.
    """
    if args.review_games is None:
        args.review_games = 0 if args.report is None else REVIEW_GAMES
    _check_outputs(args)
    owed: list[Output] = []
    failures: list[OSError] = []
    try:
        with playing(args, args.save_games) as workers:
            owed = _outputs(args, play(args, workers), layout)
        _make(owed, failures)
    except (Exception, KeyboardInterrupt) as error:
        so_far = getattr(error, "partial", None)
        _make(_outputs(args, so_far, layout) if so_far else owed, failures)
        for failure in failures:
            error.add_note(f"dicetown: error: {failure}")
        raise
    if failures:
        raise OSError("\n".join(map(str, failures))) if failures[1:] else failures[0]


def _outputs(args: argparse.Namespace, findings: Findings, layout: Layout) -> list[Output]:
    def tell() -> None:
        data = findings.to_dict()
        if args.json:
            print(json.dumps(data))
            return
        terminal.print_all(terminal.habits_of(data))
        for review in [data["review"]] if "review" in data else data.get("reviews", {}).values():
            print_review(review)
        terminal.print_all(layout(data))

    def save(write: Callable[[Path, bool], None], name: str) -> None:
        path, overwrite = user_path(name), args.overwrite
        # A part never replaces earlier output, nor stands in the way of the command that resumes.
        resumable = args.out is not None and not outputs.is_stream(path)
        if not findings.is_complete and (resumable or outputs.holds_output(path)):
            path = path.resolve().with_suffix(f".incomplete{path.suffix}")
            overwrite |= args.resume
        write(path, overwrite)
        say(f"Wrote {path}{'' if findings.is_complete else ' (incomplete)'}")

    files = (
        (findings.write_csv, args.csv),
        (findings.write_report, args.report),
        (findings.save_games, args.save_games),
    )
    return [*(partial(save, write, name) for write, name in files if name is not None), tell]


def _make(owed: list[Output], failures: list[OSError]) -> None:
    """One that is interrupted is still owed."""
    while owed:
        try:
            owed[0]()
        except OSError as failure:
            failures.append(failure)
        del owed[0]


def _check_outputs(args: argparse.Namespace) -> None:
    """Before play, so that a long run never ends with nowhere to go."""
    paths = []
    if args.save_games is not None:
        folder = outputs.folder_to_fill(args.save_games, args.overwrite)
        paths += [folder, folder / outputs.INDEX]
    names = [name for name in (args.report, args.csv) if name is not None]
    files = [outputs.file_to_write(name, args.overwrite) for name in names]
    paths += files
    if len({path.resolve() for path in paths}) < len(paths) or any(map(Path.is_dir, files)):
        raise InputError("--report, --csv and the games.csv of --save-games need different paths")
    if args.out is not None and user_path(args.out).resolve() in map(Path.resolve, files):
        raise InputError("--out is a folder, and needs another path than --report and --csv")
    if args.review_games and args.report is not None:
        outputs.replay_folder(args.report)
    if args.transcript and user_path(args.transcript).resolve() in map(Path.resolve, paths):
        raise InputError("--transcript needs a path of its own, or its replies would be lost")


def _saved(error: AgentError, folder: str | None) -> str:
    try:
        path = user_path(folder or tempfile.gettempdir())
        path /= f"dicetown-failure-{secrets.token_hex(4)}.json"
        write_atomically(path, json.dumps(error.record))
    except OSError as failure:
        return f"That game's record could not be saved: {failure}"
    return f"That game's record is in {path}"
