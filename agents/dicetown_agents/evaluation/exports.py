"""Writing results to files, without replacing anything by accident."""

import csv
import json
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dicetown_agents.evaluation.games import Played

FORMAT = 1  # Of the JSON summaries and the CSV.
INDEX = "games.csv"
_RECORDS = "game-[0-9]*.json"
_OVERWRITE = "add --overwrite (in Python, overwrite=True)"

PathLike = str | os.PathLike[str]


def file_to_write(path: PathLike, overwrite: bool) -> Path:
    """Check that a file can be written there, and make its folder."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file")
    if not path.exists():
        _check_folder(path.parent)
    elif path.stat().st_size and not overwrite:
        raise FileExistsError(f"{path} exists; give another name, or {_OVERWRITE}")
    elif not os.access(path, os.W_OK):
        raise PermissionError(f"{path} is read-only; give another name")
    return path


def folder_to_fill(path: PathLike, overwrite: bool) -> Path:
    """Check that records can be saved there, and make it."""
    path = Path(path).expanduser()
    _check_folder(path)
    if not overwrite and (any(path.glob(_RECORDS)) or (path / INDEX).exists()):
        raise FileExistsError(f"{path} holds games; give another folder, or {_OVERWRITE}")
    return path


def _check_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError:
        raise NotADirectoryError(f"{folder} is a file, not a folder") from None
    except OSError as error:
        raise type(error)(f"cannot write in {folder}: {error.strerror}") from None


class Findings(ABC):
    """The outputs that an evaluation and an arena share."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Everything but the single games, ready for JSON."""

    @abstractmethod
    def _matches(self) -> Sequence[tuple[Played, bool]]:
        """The games, each lot with whether its first entrant played alone against the rest."""

    def rows(self) -> Iterator[dict[str, Any]]:
        """A row for each game, as in the CSV. `seat` is that of the agent under test, if any."""
        number = 0
        for played, solo in self._matches():
            for game, table in enumerate(played.seating.tolist()):
                seat, winner = table.index(0) if solo else None, int(played.winners[game])
                row = {
                    "game": number,
                    "seed": int(played.seeds[game]),
                    "agent": played.names[0] if solo else None,
                    "seat": seat,
                    "won": int(seat == winner) if solo else None,
                    "winner": winner,
                    "decisions": int(played.results.lengths[game]),
                }
                for column, values in (
                    ("agent", [played.names[entrant] for entrant in table]),
                    ("score", played.scores[game].tolist()),
                    ("rank", played.results.ranks[game].tolist()),
                ):
                    row |= {f"{column}_{place}": value for place, value in enumerate(values)}
                yield row | {"format": FORMAT}
                number += 1

    def write_csv(self, path: PathLike, overwrite: bool = False) -> None:
        with file_to_write(path, overwrite).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            for row in self.rows():
                if row["game"] == 0:
                    writer.writerow(row)
                writer.writerow(map(as_text, row.values()))

    def save_games(self, folder: PathLike, overwrite: bool = False) -> None:
        """A record for each game, named by its number, and games.csv to say who sat where."""
        folder = folder_to_fill(folder, overwrite)
        for earlier in list(folder.glob(_RECORDS)):
            earlier.unlink()
        self.write_csv(folder / INDEX, overwrite)
        games = (played.game(n) for played, _ in self._matches() for n in range(len(played)))
        for number, game in enumerate(games):
            (folder / f"game-{number:06}.json").write_text(json.dumps(game.record()) + "\n")

    def write_report(self, path: PathLike, overwrite: bool = False) -> None:
        """One self-contained HTML page with charts."""
        from dicetown_agents.evaluation.report import page

        file_to_write(path, overwrite).write_text(page(self.to_dict()), encoding="utf-8")


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a name that starts like a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell
