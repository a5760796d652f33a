"""Turn saved games into a data set for imitation: what a player saw, and what it did.

    dicetown eval expert --games 200 --save-games games
    python examples/imitation_dataset.py games expert.npz

The file holds `observations`, `masks` and `actions` for each decision, with `games` (split by this,
or by `seeds`, so that no game is in both training and validation) and `won`.
"""

import argparse
import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dicetown_env import ACTION_INDEX, Game, Rules

COLUMNS = ("observations", "masks", "actions", "games", "seeds", "won")


def decisions(folder: Path, winners: bool) -> Iterator[tuple[Any, ...]]:
    """Replay each game, and yield the teacher's decisions in the order of COLUMNS."""
    with (folder / "games.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        number, winner = int(row["game"]), int(row["winner"])
        # An arena's mixed tables have no one agent under test.
        teacher = winner if winners or not row["seat"] else int(row["seat"])
        record = json.loads((folder / f"game-{number:06}.json").read_text())
        game = Game(Rules(**record["rules"]), record["seed"])
        for seat, action in record["actions"]:
            if seat == teacher:
                seen = game.observe(seat), game.action_mask(seat)
                yield *seen, ACTION_INDEX[action], number, record["seed"], seat == winner
            game.step(action, seat)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="written by --save-games")
    parser.add_argument("out", type=Path, help="the .npz file to make")
    parser.add_argument("--winners", action="store_true", help="imitate whoever won each game")
    args = parser.parse_args()
    if not (args.folder / "games.csv").is_file():
        parser.error(f"{args.folder} has no games.csv; make it with dicetown eval --save-games")
    if args.out.exists():
        parser.error(f"{args.out} exists; give another name")

    columns = zip(*decisions(args.folder, args.winners), strict=True)
    data: dict[str, Any] = dict(zip(COLUMNS, map(np.array, columns), strict=True))
    with args.out.open("xb") as file:
        np.savez_compressed(file, **data)
    print(f"Wrote {len(data['actions'])} decisions to {args.out}")


if __name__ == "__main__":
    main()
