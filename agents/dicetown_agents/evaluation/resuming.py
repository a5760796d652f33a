"""Games that are saved as they are played, so that long work can go on after a stop."""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from dicetown_agents.evaluation.games import Results
from dicetown_agents.evaluation.matches import Match, Referee
from dicetown_agents.loading import agent_file, without_search
from dicetown_env.files import atomic_file, read_json, write_atomically

_SETTINGS = "settings.json"
_SAVED = ("points", "ranks", "lengths", "actions")  # Of Results.


class SavingReferee(Referee):
    """After `save_in`, it plays a single match, and none of its games twice but the first seed."""

    _work: Path | None = None

    def save_in(self, work: Path, settings: dict[str, Any], resume: bool, thing: str) -> None:
        """`work` is a folder inside the user's, which holds a `thing` made with these settings."""
        if not any(work.glob("*.npz")):
            work.mkdir(exist_ok=True)
            write_atomically(work / _SETTINGS, json.dumps(settings))
        elif resume:
            check_same(read_json(work / _SETTINGS), settings, work.parent, thing)
        else:
            raise FileExistsError(
                f"{work.parent} holds part of a {thing}; give another folder, "
                "or add --resume (in Python, resume=True)"
            )
        self._work = work

    def stream(
        self, matches: Sequence[Match], done: int = 0
    ) -> Generator[tuple[Match, range, Results], None, None]:
        if (work := self._work) is None:
            yield from super().stream(matches, done)
            return
        [match], saved = matches, _saved_chunks(work)
        done = sum(map(len, saved))
        files = [each.name for each in match.entrants if agent_file(without_search(each.name))]
        with closing(super().stream(matches, done)) as stream:
            for _, games, results in stream:
                if games.start >= done:
                    with atomic_file(work / f"{games.start}.npz") as file:
                        np.savez(file, **{name: getattr(results, name) for name in _SAVED})
                    yield match, games, results
                elif files and not np.array_equal(results.actions, saved[games].actions):
                    raise ValueError(
                        f"{' or '.join(files)} has changed since {work.parent} was begun; "
                        "give the same, or another folder"
                    )
                else:
                    yield from ((match, *chunk) for chunk in saved.items())


def _saved_chunks(work: Path) -> dict[range, Results]:
    """Each is in a file named after its first game."""
    chunks, done = {}, 0
    while (path := work / f"{done}.npz").exists():
        try:
            with np.load(path) as saved:
                results = Results(*(saved[name] for name in _SAVED))
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise ValueError(f"{path} is damaged; delete it to play those games again") from None
        chunks[range(done, done := done + len(results.ranks))] = results
    return chunks


def check_same(before: Any, now: dict[str, Any], out: Path, thing: str) -> None:
    if not isinstance(before, dict):
        raise ValueError(f"{out} holds a {thing} that Dice Town did not write; give another folder")
    for key, value in sorted(json.loads(json.dumps(now)).items()):
        if key != "version" and before.get(key) != value:
            raise ValueError(
                f"{out} was begun with {key} {before.get(key)}, not {value}; "
                "give the same, or another folder"
            )


def file_digests(match: Match) -> dict[str, list[str]]:
    """For the settings, if any entrant is read from a file that it names."""
    digests = [each.argument_digest.hex() for each in match.entrants if each.argument_digest]
    return {"file_digests": digests} if digests else {}
