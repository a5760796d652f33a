"""The runner's bookkeeping. In NumPy it would cost more than a small batch's games do."""

import numpy as np

from dicetown_env.compiler import compiled
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.luck import derive
from dicetown_env.core.scoring import points_by_source
from dicetown_env.core.state import MAX_PLAYERS, NOBODY, table_in
from dicetown_env.device import Array1, Array2, Array3, row_kernel
from dicetown_env.encoding.rewards import places

OVER = -1  # Who decides in a finished game.
_AGENTS = 2**62  # Keeps these keys apart from the seeds that a Batch derives for its slots.


@compiled
def turn_key(seed: np.uint64, game: int, seat: int, decisions: int) -> np.uint64:
    return derive(derive(derive(seed, _AGENTS), game * MAX_PLAYERS + seat), decisions)


@row_kernel
def count_turns(
    first: int,
    end: int,
    slots: Array1[np.int64],
    actors: Array1[np.int64],
    seed: np.uint64,
    numbers: Array2[np.int64],
    counts: Array2[np.int64],
    keys: Array1[np.uint64],
    ids: Array1[np.int64],
    is_first: Array1[bool],
) -> None:
    """`numbers` has two for each slot's game: the one in its ids, and the one behind its keys."""
    for row in range(first, end):
        slot, seat = slots[row], actors[slots[row]]
        ids[row] = numbers[slot, 0] * MAX_PLAYERS + seat
        keys[row] = turn_key(seed, numbers[slot, 1], seat, counts[slot, seat])
        is_first[row] = counts[slot, seat] == 0
        counts[slot, seat] += 1


@row_kernel
def choose(
    first: int,
    end: int,
    slots: Array1[np.int64],
    actions: Array1[np.int64],
    masks: Array2[np.int8],
    chosen: Array1[np.int64],
) -> int:
    """Note each action, and refuse an illegal one."""
    for row in range(first, end):
        if not (WAIT < actions[row] < ACTIONS and masks[slots[row], actions[row]]):
            return row
        chosen[slots[row]] = actions[row]
    return -1


@row_kernel
def follow_step(
    first: int,
    end: int,
    chosen: Array1[np.int64],
    rewards: Array2[np.float32],
    actors: Array1[np.int64],
    seating: Array2[np.int64],
    moves: Array2[np.int16],
    lengths: Array1[np.int64],
    earned: Array2[np.float32],
    deciders: Array1[np.int64],
) -> int:
    """In every slot, log and clear the action, and credit the rewards.

    Return a slot whose game has just ended or whose row of `moves` is full, or else -1.
    """
    found = -1
    for slot in range(first, end):
        if chosen[slot] != WAIT:
            moves[slot, lengths[slot]] = chosen[slot]
            lengths[slot] += 1
            chosen[slot] = WAIT
        for seat in range(rewards.shape[1]):
            earned[slot, seat] += rewards[slot, seat]
        actor, in_play = actors[slot], deciders[slot] != OVER
        if in_play:  # A game that was left stays so, finished or not.
            deciders[slot] = OVER if actor == NOBODY else seating[slot, actor]
        if (in_play and actor == NOBODY) or lengths[slot] == moves.shape[1]:
            found = slot
    return found


@row_kernel
def count_points(
    first: int, end: int, games: Array2[np.uint8], points: Array3[np.int16], ranks: Array2[np.int8]
) -> None:
    for slot in range(first, end):
        game = table_in(games, slot)
        for seat in range(game.rules.players):
            for source, earned in enumerate(points_by_source(game, seat)):
                points[slot, seat, source] = earned
            ranks[slot, seat] = places(game, seat)[0]
