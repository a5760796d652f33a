"""Where the cards that a seat cannot see are likely to be."""

import numpy as np

from dicetown_agents.search.kernels import worlds
from dicetown_agents.search.kernels.worlds import DISCARDS, PLACES
from dicetown_env.compiler import Array, records
from dicetown_env.core.cards import DRAWN_CARDS, HAND_CARDS
from dicetown_env.core.state import TABLE


class Beliefs:
    """Deals worlds."""

    def deal(
        self, tables: Array, seats: Array, keys: Array, sources: Array, numbers: Array
    ) -> Array:
        """For each of `sources`, which index the first three, the world of that number."""
        odds = np.ones((len(tables), PLACES, DRAWN_CARDS))
        odds[:, :DISCARDS, HAND_CARDS:] = 0
        dealt = records(np.empty(len(sources) * TABLE.itemsize, np.uint8), TABLE)
        worlds.deal(tables, seats, keys, odds, sources, numbers, dealt)
        return dealt
