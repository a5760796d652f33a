"""Kernels for many games."""

from typing import Annotated

import numpy as np

from dicetown_env.compiler import (
    Array,
    Record,
    as_record,
    compiled,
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
from dicetown_env.core.rounds import deal
from dicetown_env.core.scoring import points
from dicetown_env.core.seats import only
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS, NOBODY, TABLE, Player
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

_BUSY_BYTES = TABLE.itemsize - TABLE["memory"].itemsize - TABLE["news"].itemsize
_MEMORY_BYTES = TABLE["memory"].base.itemsize + CACHE_LINE
_OBSERVATION_BYTES, _MASK_BYTES = 4 * OBSERVATION_SIZE, ACTIONS + CACHE_LINE


class Slot(Record):
    """What a place in a batch keeps from one game to the next."""

    table: Annotated[int, np.int64]  # Which of the laid tables its games start from.
    key: Annotated[np.uint64, np.uint64]  # Its games' seeds derive from this and their count.
    games_played: Annotated[int, np.int64]
    seed: Annotated[np.uint64, np.uint64]
    paid: Annotated[Array, np.float64, MAX_PLAYERS]  # See `pay_rewards`.


SLOT = dtype_of(Slot)


@kernel(allocates=False)
def accept(given: Array, legal: Array, actions: Array) -> int:
    """Copy the actions, and return the first slot whose action is illegal, or -1."""
    for slot in range(len(legal)):
        action = actions[slot] = given[slot]
        found = action == WAIT
        for index in range(MAX_LEGAL):
            found |= legal[slot, index] == np.int16(action)
        if not (found and 0 <= action < ACTIONS):
            return slot
    return -1


@kernel(allocates=False)
def seed_slots(seed: np.uint64, slots: Array) -> None:
    for index in range(len(slots)):
        slot = slots[index]
        slot.key, slot.games_played = derive(seed, index), 0
        slot.seed = derive(slot.key, 0)


@compiled
def _start(games: Array, index: int, laid_tables: Array, slot: Slot, weights: Array) -> None:
    games[index] = laid_tables[slot.table]
    open_accounts(games[index], weights, slot.paid)
    deal(games[index], slot.seed)
    engine.play(games[index], NOBODY, WAIT)


@inlined
def _write_legal(player: Player, out: Array) -> int:
    for index in range(MAX_LEGAL):
        out[index] = player.legal[index] if index < player.legal_count else -1
    if player.legal_count == 0:
        out[0] = WAIT
    return max(player.legal_count, 1)


@kernel(nogil=True, allocates=False)
def step(
    board: Array,
    thread: int,
    weights: Array,
    restart: bool,
    games: Array,
    laid_tables: Array,
    slots: Array,
    actions: Array,
    rewards: Array,
    done: Array,
    actors: Array,
    observations: Array,
    masks: Array,
    legal: Array,
    legal_counts: Array,
    final_scores: Array,
    winners: Array,
) -> None:
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    sight = as_record(numbers, SIGHT)
    working = True
    while working:
        job, finished = worker_pool.join_job(board, thread), 0
        for attempt in range(worker_pool.shifts_on(board)):
            shift = worker_pool.claim(board, thread, job, attempt)
            if shift < 0:
                continue
            finished += 1
            for index in range(
                shift * worker_pool.SHIFT, min((shift + 1) * worker_pool.SHIFT, len(games))
            ):
                game, slot, action = games[index], slots[index], actions[index]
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
                elif action != LOADED:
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
                prefetch(game.memory, seat, _MEMORY_BYTES)
                write_mask(game.players[seat], masks[index])
                legal_counts[index] = _write_legal(game.players[seat], legal[index])
                look(game, seat, sight)
                prefetch(games, min(index + 1, len(games) - 1), _BUSY_BYTES)
                write_observation(numbers, observations[index])
        working = worker_pool.leave_job(board, thread, job, finished)


@kernel(nogil=True, allocates=False)
def observe(games: Array, seats: Array, observations: Array) -> None:
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    for slot in range(len(games)):
        look(games[slot], seats[slot], as_record(numbers, SIGHT))
        write_observation(numbers, observations[slot])


@kernel(nogil=True, allocates=False)
def states(games: Array, out: Array) -> None:
    numbers, secrets = scratch(OBSERVATION_SIZE, np.int16), scratch(SECRETS_SIZE, np.int16)
    sight = as_record(numbers, SIGHT)
    for slot in range(len(games)):
        game = games[slot]
        look(game, 0, sight)
        if sight.waiting and game.actor != NOBODY:
            see_question(game, 0, sight)
        write_observation(numbers, out[slot])
        uncover(game, as_record(secrets, SECRETS))
        write_secrets(secrets, out[slot, OBSERVATION_SIZE:])
