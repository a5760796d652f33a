"""Kernels for many games, each of which is a row of bytes: see `table_in`."""

from typing import Annotated, Any

import numpy as np

from dicetown_env.compiler import (
    Array,
    Record,
    as_record,
    compiled,
    copy_counts,
    dtype_of,
    inlined,
    kernel,
    prefetch,
    scratch,
)
from dicetown_env.compiler.vectors import CACHE_LINE
from dicetown_env.core import engine
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.luck import derive
from dicetown_env.core.news import write_history
from dicetown_env.core.rounds import deal
from dicetown_env.core.scoring import points
from dicetown_env.core.seats import only
from dicetown_env.core.state import (
    EVENT_SIZE,
    MAX_HISTORY,
    MAX_LEGAL,
    MAX_PLAYERS,
    NOBODY,
    SHORT_TABLE,
    TABLE,
    Player,
    table_in,
)
from dicetown_env.device import Array1, Array2, Array3, row_kernel
from dicetown_env.encoding.observation import (
    OBSERVATION_SIZE,
    look,
    see_question,
    write_mask,
    write_observation,
)
from dicetown_env.encoding.rewards import open_accounts, pay_rewards
from dicetown_env.encoding.sight import SIGHT
from dicetown_env.encoding.truth import SECRETS, SECRETS_SIZE, uncover, write_secrets
from dicetown_env.kernels import worker_pool

# In place of an action:
START = -1  # Start the game of the slot's seed.
MOVED = -2  # Another kernel has moved the game on: only report where it is now.
LOADED = -3  # A game has been put in the slot: report it, and pay nothing.

_BUSY_BYTES = SHORT_TABLE.itemsize - TABLE["memory"].itemsize - TABLE["news"].itemsize
_LAID_WORDS = SHORT_TABLE.itemsize // 8
_MEMORY_BYTES = TABLE["memory"].base.itemsize + CACHE_LINE
_HISTORY_BYTES = 32 * EVENT_SIZE + CACHE_LINE  # Of a usual length.
_OBSERVATION_BYTES, _MASK_BYTES = 4 * OBSERVATION_SIZE, ACTIONS + CACHE_LINE
_PADDING = np.tri(MAX_LEGAL + 1, MAX_LEGAL, -1, np.int16) - 1  # Row n has n zeros, and then -1s.


class Slot(Record):
    """What a place in a batch keeps from one game to the next."""

    table: Annotated[int, np.int64]  # Which of the laid tables its games start from.
    key: Annotated[np.uint64, np.uint64]  # Its games' seeds derive from this and their count.
    games_played: Annotated[int, np.int64]
    seed: Annotated[np.uint64, np.uint64]
    paid: Annotated[Array, np.float64, MAX_PLAYERS]  # See `pay_rewards`.


SLOT = dtype_of(Slot)


@row_kernel
def accept(first: int, end: int, actions: Array1[np.int64], legal: Array2[np.int16]) -> int:
    """Refuse an action that is illegal."""
    for slot in range(first, end):
        action = actions[slot]
        found = action == WAIT
        for index in range(MAX_LEGAL):
            found |= legal[slot, index] == np.int16(action)
        if not (found and 0 <= action < ACTIONS):
            return slot
    return -1


@row_kernel
def seed_slots(first: int, end: int, slots: Array1[Slot], seed: np.uint64) -> None:
    for index in range(first, end):
        slot = slots[index]
        slot.key, slot.games_played = derive(seed, index), 0
        slot.seed = derive(slot.key, 0)


@compiled
def _start(games: Array, index: int, laid_tables: Array, slot: Slot, weights: Array) -> None:
    words, laid = games[index].view(np.uint64), laid_tables[slot.table].view(np.uint64)
    for word in range(_LAID_WORDS):  # A GPU would copy a record byte by byte.
        words[word] = laid[word]
    game = table_in(games, index)
    open_accounts(game, weights, slot.paid)
    deal(game, slot.seed)
    engine.play(game, NOBODY, WAIT)


@inlined
def _write_legal(player: Player, out: Array) -> int:
    count = player.legal_count
    copy_counts(player.legal, out, MAX_LEGAL)
    for index in range(MAX_LEGAL):
        out[index] |= _PADDING[count, index]
    if count == 0:
        out[0] = WAIT
    return max(count, 1)


@row_kernel
def step(
    first: int,
    end: int,
    games: Array2[np.uint8],
    laid_tables: Array2[np.uint8],
    slots: Array1[Slot],
    actions: Array1[np.int64],
    rewards: Array2[np.float32],
    done: Array1[bool],
    actors: Array1[np.int64],
    observations: Array2[np.float32],
    masks: Array2[np.int8],
    legal: Array2[np.int16],
    legal_counts: Array1[np.int64],
    final_scores: Array2[np.int64],
    winners: Array1[np.int64],
    history: Array3[np.int8],
    weights: Array1[np.float64],
    restart: bool,
) -> None:
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    for index in range(first, end):
        game, slot, action = table_in(games, index), slots[index], actions[index]
        done[index] = False
        for seat in range(rewards.shape[1]):
            rewards[index, seat] = 0
        if action == WAIT:
            continue
        # The outputs arrive while the rules run, and the next game while they are written.
        prefetch(observations, index, _OBSERVATION_BYTES)
        prefetch(masks, index, _MASK_BYTES)
        if action == START:
            _start(games, index, laid_tables, slot, weights)
        elif action == LOADED:
            game.have_moved = 0
        else:
            engine.play(game, game.actor, WAIT if action == MOVED else action)
            deciding = 0 if game.actor == NOBODY else only(game.actor)
            pay_rewards(game, weights, deciding, slot.paid, rewards[index])
        if game.winner != NOBODY:
            done[index], winners[index] = True, game.winner
            for seat in range(game.rules.players):
                final_scores[index, seat] = points(game, seat)
        while restart and game.winner != NOBODY:  # A tiny game may have no decisions.
            slot.games_played += 1
            slot.seed = derive(slot.key, slot.games_played)
            _start(games, index, laid_tables, slot, weights)
        actors[index] = game.actor
        seat = max(game.actor, 0)
        prefetch(game.memory[seat].hands, 0, _MEMORY_BYTES)
        if history.shape[1]:
            oldest = max(game.players[seat].dealings_seen - history.shape[1], 0) % MAX_HISTORY
            prefetch(game.history[seat], oldest, _HISTORY_BYTES)
            prefetch(history, index, _HISTORY_BYTES)
        write_mask(game.players[seat], masks[index])
        legal_counts[index] = _write_legal(game.players[seat], legal[index])
        look(game, seat, as_record(numbers, SIGHT))
        prefetch(games, min(index + 1, len(games) - 1), _BUSY_BYTES)
        write_observation(numbers, observations[index])
        if history.shape[1]:
            write_history(game, seat, history[index])


_step = step.part


@kernel(nogil=True, allocates=False)
def step_in_shifts(board: Array, thread: int, *arguments: Any) -> None:
    """`step`, for one of the threads of a WorkerPool."""
    working = True
    while working:
        job, finished = worker_pool.join_job(board, thread), 0
        for attempt in range(worker_pool.shifts_on(board)):
            first = worker_pool.claim(board, thread, job, attempt) * worker_pool.SHIFT
            if first >= 0:
                _step(first, min(first + worker_pool.SHIFT, len(arguments[0])), *arguments)
                finished += 1
        working = worker_pool.leave_job(board, thread, job, finished)


@row_kernel
def observe(
    first: int, end: int, games: Array2[np.uint8], seats: Array1[np.int64], out: Array2[np.float32]
) -> int:
    """Refuse a seat that its game does not have."""
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    for slot in range(first, end):
        game = table_in(games, slot)
        if not 0 <= seats[slot] < game.rules.players:
            return slot
        look(game, seats[slot], as_record(numbers, SIGHT))
        write_observation(numbers, out[slot])
    return -1


@row_kernel
def states(first: int, end: int, games: Array2[np.uint8], out: Array2[np.float32]) -> None:
    numbers, secrets = scratch(OBSERVATION_SIZE, np.int16), scratch(SECRETS_SIZE, np.int16)
    sight = as_record(numbers, SIGHT)
    for slot in range(first, end):
        game = table_in(games, slot)
        look(game, 0, sight)
        if sight.waiting and game.actor != NOBODY:
            see_question(game, 0, sight)
        write_observation(numbers, out[slot])
        uncover(game, as_record(secrets, SECRETS))
        write_secrets(secrets, out[slot, OBSERVATION_SIZE:])
