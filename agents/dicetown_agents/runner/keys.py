"""The random key of each decision."""

import numpy as np

from dicetown_env.compiler import Array, compiled, kernel
from dicetown_env.core.luck import derive
from dicetown_env.core.state import MAX_PLAYERS

_AGENTS = 2**62  # Keeps these keys apart from the seeds that a Batch derives for its slots.


@compiled
def turn_key(seed: np.uint64, seat_id: int, decisions: int) -> np.uint64:
    return derive(derive(derive(seed, _AGENTS), seat_id), decisions)


@kernel()
def number_turns(
    seed: np.uint64,
    numbers: Array,
    counts: Array,
    slots: Array,
    seats: Array,
    keys: Array,
    ids: Array,
    first: Array,
) -> None:
    for row in range(len(slots)):
        slot, seat = slots[row], seats[row]
        ids[row] = numbers[slot] * MAX_PLAYERS + seat
        keys[row] = turn_key(seed, ids[row], counts[slot, seat])
        first[row] = counts[slot, seat] == 0
        counts[slot, seat] += 1
