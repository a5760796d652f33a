"""Whole games in words, so that any change of behaviour shows in a diff.

After a change that is meant, `python tests/trust/test_transcripts.py` writes them again.
"""

import zlib
from pathlib import Path

import pytest

from dicetown_env import Game, Rules
from dicetown_env.render import narrate

FOLDER = Path(__file__).parents[1] / "data/transcripts"

# Rules, seed, and the seat that watches: None sees everything.
GAMES = {
    "default": (Rules(), 1, None),
    "default-as-one-seat-saw-it": (Rules(), 1, 2),
    "classic-open-bribes": (
        Rules(players=3, edition="classic", bribery="open", nuggets=12),
        2,
        None,
    ),
    "cowboys": (Rules(players=3, cowboys=True, second_actions=True, straights=True), 3, None),
}


def transcript(rules, seed, seat):
    game, turn = Game(rules, seed), 0
    while not game.is_over:
        legal, turn = game.legal_actions(), turn + 1
        # A checksum, because no library promises the same random numbers for ever.
        game.step(legal[zlib.adler32(b"%d" % turn**5) % len(legal)])
    return "\n".join([f"{rules}, seed {seed}", *narrate(game.events(seat)), str(game.scores()), ""])


@pytest.mark.parametrize("name", GAMES)
def test_the_game_goes_as_it_always_has(name):
    assert transcript(*GAMES[name]) == (FOLDER / f"{name}.txt").read_text(encoding="utf-8")


if __name__ == "__main__":
    for name, game in GAMES.items():
        (FOLDER / f"{name}.txt").write_text(transcript(*game), encoding="utf-8")
