"""The runner's bookkeeping. In NumPy it would cost more than a small batch's games do."""

import numpy as np

from dicetown_env.compiler import Array, compiled, kernel
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.luck import derive
from dicetown_env.core.state import MAX_PLAYERS, NOBODY

OVER = -1  # Who decides in a finished game.
_AGENTS = 2**62  # Keeps these keys apart from the seeds that a Batch derives for its slots.


@compiled
def turn_key(seed: np.uint64, game: int, seat: int, decisions: int) -> np.uint64:
    return derive(derive(derive(seed, _AGENTS), game * MAX_PLAYERS + seat), decisions)


@kernel()
def count_turns(
    seed: np.uint64,
    numbers: Array,
    counts: Array,
    slots: Array,
    actors: Array,
    keys: Array,
    ids: Array,
    first: Array,
) -> None:
    """`numbers` has two for each slot's game: the one in its ids, and the one behind its keys."""
    for row, slot in enumerate(slots):
        seat = actors[slot]
        ids[row] = numbers[slot, 0] * MAX_PLAYERS + seat
        keys[row] = turn_key(seed, numbers[slot, 1], seat, counts[slot, seat])
        first[row] = counts[slot, seat] == 0
        counts[slot, seat] += 1


@kernel()
def choose(slots: Array, actions: Array, masks: Array, chosen: Array) -> int:
    """Return the first row whose action is illegal, or else note them all and return -1."""
    for row, action in enumerate(actions):
        if not (WAIT < action < ACTIONS and masks[slots[row], action]):
            return row
    for row, action in enumerate(actions):
        chosen[slots[row]] = action
    return -1


@kernel()
def follow_step(
    chosen: Array,
    rewards: Array,
    actors: Array,
    seating: Array,
    moves: Array,
    lengths: Array,
    earned: Array,
    deciders: Array,
) -> tuple[int, int]:
    """Log and clear the actions, and credit the rewards.

    Return how many games ended, and the most moves that any has had.
    """
    ended = longest = 0
    for slot, actor in enumerate(actors):
        if chosen[slot] != WAIT:
            moves[slot, lengths[slot]] = chosen[slot]
            lengths[slot] += 1
            chosen[slot] = WAIT
        for seat in range(rewards.shape[1]):
            earned[slot, seat] += rewards[slot, seat]
        if deciders[slot] != OVER:  # A game that was left stays so, finished or not.
            ended += actor == NOBODY
            deciders[slot] = OVER if actor == NOBODY else seating[slot, actor]
        longest = max(longest, lengths[slot])
    return ended, longest
