"""Flags that several commands share: rules, workers, the browser and language models."""

import argparse
import hashlib
import json
import secrets
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from dicetown_agents.evaluation.matches import agreed_rules
from dicetown_agents.jobs.executor import Executor, valid_workers
from dicetown_agents.loading import load_player, load_players, split_spec
from dicetown_agents.protocol import Player
from dicetown_agents.text import ChatModel, TextAgent, Transcript
from dicetown_agents.text.agent import ON_BAD_REPLY
from dicetown_agents.text.client import CONCURRENCY, KEY_HELP, TIMEOUT, names_a_model
from dicetown_env import InputError, Rules
from dicetown_env.checks import brief, printable, typed_int, typed_word
from dicetown_env.rules import BRIBERY_MODES, EDITIONS, OPTIONS
from dicetown_train.recipes import parse_value, refuse_grouped_digits
from dicetown_train.runs.console import say

Workers = int | Executor | None
NUMBER: dict[str, Any] = {"type": typed_int, "metavar": "N"}  # For a flag that takes one.
# These may change between a stop and the command that goes on from it.
_FREE_ON_RESUMING = {
    *("concurrency", "llm_timeout", "on_bad_reply", "workers", "batch_size", "games"),
    *("habit_games", "json", "markdown", "report", "csv", "save_games", "overwrite", "run"),
    *("review_games", "over_seeds", "out", "resume", "precision", "device"),
}


class Words(argparse.Action):
    """A list, parted by spaces or commas, and perhaps in brackets."""

    read: Callable[[str], Any] = staticmethod(typed_word)

    def __call__(self, _: Any, args: argparse.Namespace, words: Any, flag: Any = None) -> None:
        typed = " ".join(words).strip("[]() ").replace(",", " ").split()
        try:
            for word in words:
                refuse_grouped_digits(word)
            setattr(args, self.dest, [*map(self.read, typed)])
        except InputError as error:
            raise argparse.ArgumentError(self, str(error)) from None


class Numbers(Words):
    read = staticmethod(typed_int)


def fraction(text: str) -> float:
    return float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)


def add_rule_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rules").add_argument
    switch = argparse.BooleanOptionalAction
    add("--players", **NUMBER, help="2 to 5 (default 4)")
    add("--edition", type=typed_word, choices=EDITIONS, help="default revised")
    add("--cowboys", action=switch, help="the Cowboys expansion")
    add("--second-actions", action=switch, help="with --cowboys")
    add("--bribery", type=typed_word, choices=BRIBERY_MODES, help="default sealed")
    add("--straights", action=switch, help="rank straights at the Town Hall")
    add("--nuggets", **NUMBER, help="size of the mine (default 30)")
    add("--dollars", **NUMBER, help="starting money (default 8)")
    add("--deeds", nargs="+", action=Numbers, metavar="N", help="five counts, of values 1 to 5")


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    """The rule options that were named on the command line."""
    return {name: getattr(args, name) for name in OPTIONS if getattr(args, name) is not None}


def rules_from(args: argparse.Namespace, players: Sequence[Player] = ()) -> Rules:
    """What no flag names is as these agents were trained."""
    return agreed_rules(players, **given_options(args))


def add_worker_flags(parser: argparse.ArgumentParser, workers_help: str) -> None:
    parser.add_argument("--workers", **NUMBER, help=workers_help)
    parser.add_argument(
        "--ray",
        nargs="?",
        type=typed_word,
        const="local",
        metavar="ADDRESS",
        help="use Ray tasks: on the cluster at HOST:PORT or auto, or else on a private local Ray",
    )


def workers_from(args: argparse.Namespace) -> AbstractContextManager[Workers]:
    valid_workers(args.workers)
    if args.ray is None:
        return nullcontext(args.workers)
    if args.workers is not None and args.ray != "local":
        raise InputError(
            "a cluster uses all of its CPUs: give --ray ADDRESS or --workers, not both"
        )
    from dicetown_agents.integrations.ray import on_ray

    return on_ray(args.ray, cpus=args.workers)


def add_browser_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("browser").add_argument
    add("--port", **NUMBER, default=0, help="default: any free one")
    add("--no-browser", action="store_true", help="only print the address")


def add_llm_flags(parser: argparse.ArgumentParser) -> None:
    about = f"for agents named llm:MODEL@URL; {KEY_HELP}"
    add = parser.add_argument_group("language models", about).add_argument
    add(
        "--transcript",
        metavar="FILE",
        help="save every prompt and reply there, and reuse those it has "
        "(default: a new file, or that of this command if it was stopped)",
    )
    add(
        "--concurrency",
        **NUMBER,
        default=CONCURRENCY,
        help="the most requests at once (default %(default)s)",
    )
    add("--constrained", action="store_true", help="have the server allow only legal moves")
    add(
        "--on-bad-reply",
        type=typed_word,
        choices=ON_BAD_REPLY,
        default=ON_BAD_REPLY[0],
        help="what follows a failed retry (default: a random move)",
    )
    add(
        "--llm-timeout",
        type=float,
        default=TIMEOUT,
        metavar="SECONDS",
        help="the deadline of each request (default %(default)s)",
    )
    add(
        "--llm-set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a field of each request, such as temperature=0 or max_tokens=500",
    )
    parser.set_defaults(transcript_in_use=None)


def with_llm_flags(spec: str, args: argparse.Namespace) -> Any:
    """An agent if `spec` names a language model, and else `spec`. All share one transcript."""
    name, argmax, search = split_spec(spec)
    if not names_a_model(name) or search:
        return spec
    settings = dict(map(_setting, args.llm_set))
    model = ChatModel.named(name, settings=settings, timeout=args.llm_timeout)
    if args.transcript_in_use is None:
        args.transcript_in_use = Transcript(args.transcript or _default_path(args))
    return TextAgent(
        model,
        on_bad_reply=args.on_bad_reply,
        concurrency=args.concurrency,
        constrained=args.constrained,
        transcript=args.transcript_in_use,
        deterministic=argmax or getattr(args, "deterministic", False),
    )


def entered_with_flags(specs: Sequence[str], args: argparse.Namespace) -> list[Player]:
    """Load each agent once. A language model keeps the name that was typed."""
    models = {}
    for spec in filter(names_a_model, dict.fromkeys(specs)):
        model = load_player(with_llm_flags(spec, args), deterministic=args.deterministic)
        models[spec] = model.called(printable(spec.strip()))
    return load_players([models.get(s, s) for s in specs], deterministic=args.deterministic)


def split_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"a setting is KEY=VALUE, not {brief(text)}")
    return key.strip(), value.strip()


def _setting(text: str) -> tuple[str, Any]:
    """A value is JSON, or else is read as one of `--set` is."""
    key, typed = split_setting(text)
    try:
        value = json.loads(typed)
    except ValueError:
        value = parse_value(typed)
    return key, int(value) if isinstance(value, float) and value.is_integer() else value


def _new_path() -> Path:
    return Path(time.strftime(f"transcript-%Y%m%d-%H%M-{secrets.token_hex(2)}.jsonl"))


def _default_path(args: argparse.Namespace) -> Path:
    """An evaluation's is named after its command until it ends, so that typing it again resumes."""
    if "games" not in args:
        return _new_path()
    command = {name: given for name, given in vars(args).items() if name not in _FREE_ON_RESUMING}
    digest = hashlib.sha256(json.dumps(command, sort_keys=True).encode()).hexdigest()
    path = Path(f"transcript-unfinished-{digest[:8]}.jsonl")
    if path.exists():
        say(f"Resuming from {path}; delete it to start afresh")
    return path


@contextmanager
def transcript_told(args: argparse.Namespace) -> Iterator[None]:
    """However the block ends, say where the replies are and how to use them again."""
    finished = False
    try:
        yield
        finished = True
    finally:
        if transcript := getattr(args, "transcript_in_use", None):
            _put_away(transcript, args, finished)


def _put_away(transcript: Transcript, args: argparse.Namespace, finished: bool) -> None:
    path, resumes = transcript.path, "games" in args and not args.transcript
    with suppress(FileNotFoundError):  # Another run of this command may have moved it.
        if not args.transcript and path.stat().st_size == 0:
            path.unlink()
        elif resumes and finished:  # A server may hold another model by the next run.
            path = path.rename(_new_path())
    if transcript.added or transcript.reused:
        counts = f"{transcript.added:,} new replies and {transcript.reused:,} reused"
        again = ", or just run this command again" if resumes and not finished else ""
        say(f"{counts}; to reuse them, give --transcript {shlex.quote(str(path))}{again}")
