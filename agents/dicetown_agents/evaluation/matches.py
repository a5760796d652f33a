"""Cutting matches into chunks, having them played or read back, and joining the results."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from dicetown_agents.evaluation.games import ARRAYS, Chunk, Played, Results, game_seeds, play
from dicetown_agents.jobs.executor import Executor, executor_for, progress_bar, valid_workers
from dicetown_agents.jobs.outputs import JobFolder, PathLike
from dicetown_agents.loading import NAMES
from dicetown_agents.protocol import Player
from dicetown_agents.reports.sheets import rule_words
from dicetown_env import InputError, Rules, __version__
from dicetown_env.checks import flag, valid_seed, whole_number
from dicetown_env.device import find_device
from dicetown_env.files import atomic_file, read_json, write_atomically
from dicetown_env.rules import valid_rules

MAX_GAMES = 10**6  # Every move is kept, which takes about half a kilobyte a game.
BATCH_SIZE, DEVICE_BATCH_SIZE = 256, 2**15
MAX_BATCH_SIZE = 2**16
SAVED_FORMAT = 1
_SETTINGS = "settings.json"
_CUT = "usual_batch_size"
_HASHES = ("sha256", "file_digests")  # The second is their name in older folders.

Summary = TypeVar("Summary")


@dataclass(frozen=True, eq=False)
class Match:
    entrants: tuple[Player, ...]
    seating: NDArray[np.int16]  # An index into `entrants` for each game and seat.
    team: tuple[int, ...] = (0,)  # As in Played.


Parts = dict[Match, list[Results]]  # Each match's chunks so far, in order.


def agreed_rules(entrants: Sequence[Player], **options: Any) -> Rules:
    """Those that the agents trained under, or else the defaults, with these options changed.

    Where the agents differ, options that settle the number of players start from the defaults.
    """
    trained = {each.name: each.rules for each in entrants if each.rules is not None}
    kinds = {each.rules.replace(**options) for each in entrants if each.rules is not None}
    if len(kinds) > 1 and (not options or len({rules.players for rules in kinds}) > 1):
        told = "; ".join(f"{name} with {rule_words(r.to_dict())}" for name, r in trained.items())
        raise InputError(
            f"the agents were trained under different rules ({told}); say which to play under, "
            "with flags such as --players (in Python, rules=)"
        )
    return kinds.pop() if len(kinds) == 1 else Rules(**options)


def valid_games(games: int | None, default: int, entrants: Iterable[Player]) -> int:
    if games is None and any(each.metered for each in entrants):
        raise InputError(
            "a language model takes about 45 calls a game, so say how many games to play, "
            "as in --games 40 (in Python, games=40)"
        )
    return default if games is None else whole_number("games", games, 1, MAX_GAMES)


def told_apart(names: Iterable[str]) -> list[str]:
    """A name that comes again gets "#2", and so on."""
    found: list[str] = []
    for wanted in names:
        spellings = chain([wanted], (f"{wanted} #{copy}" for copy in count(2)))
        found.append(next(name for name in spellings if name not in found))
    return found


class Referee:
    """Plays matches under one set of rules. Game n has the same seed in every match."""

    def __init__(
        self,
        rules: Rules,
        seed: int,
        workers: Any,
        batch_size: int | None,
        progress: bool,
        device: Any = None,
    ) -> None:
        self.rules, self.seed = valid_rules(rules), valid_seed(seed)
        if batch_size is not None:
            batch_size = whole_number("batch_size", batch_size, 1, MAX_BATCH_SIZE)
        self._workers, self._batch_size = valid_workers(workers), batch_size
        self._device = find_device(device).name
        self._usual_size = BATCH_SIZE if device is None else DEVICE_BATCH_SIZE
        self._progress = flag("progress", progress)
        self._saved: Path | None = None
        self._comparable = False

    def seeds(self, games: int) -> NDArray[np.uint64]:
        return game_seeds(self.seed, games, self.rules.players)

    def settings(self, entrants: Sequence[Player]) -> dict[str, Any]:
        """What it takes, besides the agents' names, to play the same games again."""
        files = dict.fromkeys((each.name, each.sha256) for each in entrants if each.sha256)
        names, hashes = told_apart(name for name, _ in files), [digest for _, digest in files]
        return {
            "version": __version__,
            "rules": self.rules.to_dict(),
            "seed": self.seed,
            "deterministic": entrants[0].deterministic,
            "batch_size": self._batch_size,
            "sha256": dict(zip(names, hashes, strict=True)),
        }

    def save_in(self, folder: JobFolder | None, name: str, settings: dict[str, Any]) -> None:
        """Keep each chunk under `name` in the folder, and play none again that is there."""
        if folder is None:
            return
        self._saved, settings = folder.path / name, {"format": SAVED_FORMAT} | settings
        if (before := begun_with(folder, name)) is not None:
            check_same(folder, before, settings)
            self._comparable = "sha256" in before  # Earlier releases gave users' agents other luck.
            cut = before.get(_CUT, BATCH_SIZE)  # They may have begun on another device.
            self._usual_size = whole_number(f"the saved {_CUT}", cut, 1, MAX_BATCH_SIZE)
        else:
            self._saved.mkdir(exist_ok=True)
            settings[_CUT] = self._usual_size
            write_atomically(self._saved / _SETTINGS, json.dumps(settings))

    def play(
        self,
        matches: Sequence[Match],
        summarize: Callable[[list[Played]], Summary],
        wanted: Callable[[list[Played]], int] = lambda _: sys.maxsize,
    ) -> Summary:
        """Play each match to its end, or until the games `wanted`, given those so far, are played.

        If play stops, the exception's `partial` is the summary so far, or None before any game.
        That covers each match's first games, with no gaps. Those that happened to end first would
        be the short ones. Matches that had not begun, which are the last, are left out.
        """
        parts: Parts = {match: [] for match in matches}
        entrants = [entrant for match in matches for entrant in match.entrants]
        workers = 1 if any(each.metered for each in entrants) else self._workers
        try:
            with executor_for(workers, stays_here(entrants, self._device)) as executor:
                lots: list[Played] = []
                reached, goal = 0, wanted(lots)
                while reached < goal:
                    self._play_on(parts, [min(goal, len(m.seating)) for m in matches], executor)
                    lots = self._played(parts)
                    reached, goal = goal, wanted(lots)
            return summarize(lots)
        except (Exception, KeyboardInterrupt) as error:
            vars(error)["partial"] = summarize(self._played(parts)) if parts[matches[0]] else None
            raise

    def _played(self, parts: Parts) -> list[Played]:
        lots = []
        for match in filter(parts.get, parts):
            results, games = Results.joined(parts[match]), _count(parts[match])
            names, seating = tuple(each.name for each in match.entrants), match.seating[:games]
            lots.append(Played(names, self.rules, self.seeds(games), seating, results, match.team))
        return lots

    def _play_on(self, parts: Parts, goals: list[int], executor: Executor) -> None:
        """Until each match has had its number of games."""
        matches, seeds = list(parts), self.seeds(max(goals))
        left = sum(goals) - sum(map(_count, parts.values()))
        with progress_bar("Games", left, self._progress) as advance:
            while cuts := [
                (number, self._chunk(match, games, seeds))
                for number, match in enumerate(matches)
                for games in self._cut(parts[match], goals[number])
            ]:
                for number, results in self._results(cuts, executor):
                    parts[matches[number]].append(results)
                    advance(len(results.ranks))

    def _cut(self, parts: list[Results], goal: int) -> list[slice]:
        """The first seed is played alone, to fail early and to see who searches.

        The cuts never depend on timing or on the workers, so neither does the rounding of a
        network, nor the luck of an agent that is made from a seed.
        """
        players = self.rules.players
        if not parts:
            return [slice(0, min(players, goal))]
        size = self._batch_size or (players if parts[0].searched else self._usual_size)
        return [slice(start, min(start + size, goal)) for start in range(_count(parts), goal, size)]

    def _chunk(self, match: Match, games: slice, seeds: NDArray[np.uint64]) -> Chunk:
        entrants, seating = tuple(each.portable() for each in match.entrants), match.seating[games]
        first, device = games.start, self._device
        return Chunk(entrants, self.rules, self.seed, first, seeds[games], seating, device)

    def _results(
        self, cuts: list[tuple[int, Chunk]], executor: Executor
    ) -> Iterator[tuple[int, Results]]:
        """Each chunk's, with its match's number. Saved first seeds are played again, to compare."""
        files = [self._file(number, chunk) for number, chunk in cuts]
        saved = [_read(file, chunk) for file, (_, chunk) in zip(files, cuts, strict=True)]
        due = [c for (_, c), old in zip(cuts, saved, strict=True) if old is None or c.first == 0]
        fresh = iter(executor.map(play, due))
        for (number, chunk), file, results in zip(cuts, files, saved, strict=True):
            if results is None:
                results = next(fresh)
                if file:
                    _write(file, results)
            elif chunk.first == 0:
                again = next(fresh)
                self._check_unchanged(chunk, results, again)
                results = replace(results, searched=again.searched)
            yield number, results

    def _file(self, match: int, chunk: Chunk) -> Path | None:
        name = f"{match}-{chunk.first}" if match else chunk.first
        return self._saved and self._saved / f"{name}.npz"

    def _check_unchanged(self, chunk: Chunk, before: Results, now: Results) -> None:
        """No hash covers code or an object. One that plays otherwise, twice alike, has changed."""
        own = [e for e in chunk.entrants if e.live or e.make or not (e.sha256 or e.name in NAMES)]
        if not own or any(e.metered for e in own) or np.array_equal(before.actions, now.actions):
            return
        if self._saved and self._comparable and np.array_equal(now.actions, play(chunk).actions):
            raise _changed(" or ".join(each.name for each in own), self._saved.parent)


def stays_here(entrants: Iterable[Player], device: Any) -> bool:
    """Unless workers are asked for: an object may not survive a copy, and a GPU is best alone."""
    return device is not None or any(each.live for each in entrants)


def _count(parts: list[Results]) -> int:
    return sum(len(part.ranks) for part in parts)


@contextmanager
def games_folder(
    out: PathLike | None, resume: bool, kind: str, entrants: Iterable[Player], *marks: str
) -> Iterator[JobFolder | None]:
    """Claim the folder `out`, if there is one, for referees to save in."""
    check_saving(entrants, out, resume)
    if out is None:
        yield None
        return
    folder = JobFolder(out, kind, *marks, alone=False)
    with folder.claimed(resume):
        try:
            yield folder
        except (KeyboardInterrupt, OSError) as error:
            error.add_note("To go on from the games so far, give the same command with --resume.")
            raise


def check_saving(entrants: Iterable[Player], out: PathLike | None, resume: bool) -> None:
    if flag("resume", resume) and out is None:
        raise InputError("to resume, give the folder that the games were saved in, as --out")
    if out is not None and any(entrant.metered for entrant in entrants):
        raise InputError("a language model resumes from its transcript, so leave out --out")


def begun_with(folder: JobFolder | None, name: str) -> dict[str, Any] | None:
    """The settings of the games that are saved under `name`, if there are any."""
    if folder is None or not any(folder.path.glob(f"{name}/*.npz")):
        return None
    before = read_json(folder.path / name / _SETTINGS)
    return before if isinstance(before, dict) else {}


def check_same(folder: JobFolder, before: Any, now: dict[str, Any]) -> None:
    """Refuse to add to games that were played with other settings or other weights."""
    if not before:
        raise InputError(f"Dice Town did not write {folder.path}; choose another folder")
    may_change = ("version", "habit_games", _CUT, *_HASHES)
    folder.check_same(before, json.loads(json.dumps(now)), may_change)
    for name, digest in (item for key in _HASHES for item in before.get(key, {}).items()):
        if now["sha256"].get(name) != digest:
            raise _changed(name, folder.path)


def _changed(agent: str, out: Path) -> InputError:
    return InputError(
        f"{agent} has changed since {out} was begun; give the same, or choose another folder"
    )


def _write(path: Path, results: Results) -> None:
    with atomic_file(path) as file:
        arrays = {name: getattr(results, name) for name in ARRAYS}
        np.savez(file, **arrays, talk=json.dumps([*results.talk.items()]))


def _read(path: Path | None, chunk: Chunk) -> Results | None:
    """None unless the file has that chunk. If an agent searches at random, the cuts may differ."""
    if path is None or not path.exists():
        return None
    try:
        with np.load(path) as saved:
            talk = dict(json.loads(str(saved.get("talk", "[]"))))
            results = Results(**{name: saved[name] for name in ARRAYS}, talk=talk)
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise InputError(f"{path} is damaged; delete it to play those games again") from None
    return results if len(results.ranks) == len(chunk.seeds) else None
