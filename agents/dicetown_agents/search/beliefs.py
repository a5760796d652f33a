"""Where the cards that a seat cannot see are likely to be.

Rivals take the best of what they draw, and play off their action cards, so their hands are worth
more than a uniform deal gives them. The log-odds of each card being in a rival's hand, or in the
discards, rather than in its deck, are linear in a few public facts.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from dicetown_agents.search.kernels import worlds
from dicetown_agents.search.kernels.worlds import DISCARDS, PLACES
from dicetown_env.compiler import Array, records
from dicetown_env.core.cards import CARD_NAMES, DEED_CARDS, DRAWN_CARDS, HAND_CARDS, Deck
from dicetown_env.core.state import TABLE

FITTED = Path(__file__).with_name("beliefs.json")  # benchmarks/beliefs.py --fit writes it.
FEATURES = ("hand", "hand_late", "hand_deeds", "hand_cards", "discards", "discards_late")


def features(tables: Array) -> Array:
    """FEATURES, for each table and each place that a card may be in."""
    deeds = tables["rules"]["copies"][:, :DEED_CARDS].sum(axis=1)
    left = tables["decks"]["size"][:, Deck.DEED] + tables["deed_row_size"]
    late, players = 0.5 - left / deeds, tables["players"]
    out = np.zeros((len(tables), PLACES, len(FEATURES)))
    out[:, :DISCARDS, 0] = out[:, DISCARDS, 4] = 1
    out[:, :DISCARDS, 1], out[:, DISCARDS, 5] = late[:, None], late
    out[:, :DISCARDS, 2] = (np.minimum(players["deed_count"], 8) - 4) / 4
    out[:, :DISCARDS, 3] = (np.minimum(players["store_count"], 4) - 2) / 2
    return out


@cache
def _fitted() -> Array:
    by_card = json.loads(FITTED.read_text())
    return np.array([by_card[name] for name in CARD_NAMES[:DRAWN_CARDS]]).T


class Beliefs:
    """`weights` has a row for each of FEATURES and a column for each card. Zeros deal uniformly."""

    def __init__(self, weights: Array | None = None) -> None:
        self.weights = _fitted() if weights is None else weights

    def deal(
        self, tables: Array, seats: Array, keys: Array, sources: Array, numbers: Array
    ) -> Array:
        """For each of `sources`, which index the first three, the world of that number."""
        # Not `@`, which BLAS would round differently at each batch size.
        odds = np.exp(np.einsum("tpf,fc->tpc", features(tables), self.weights, order="C"))
        odds[:, :DISCARDS, HAND_CARDS:] = 0
        dealt = records(np.empty(len(sources) * TABLE.itemsize, np.uint8), TABLE)
        worlds.deal(tables, seats, keys, odds, sources, numbers, dealt)
        return dealt
