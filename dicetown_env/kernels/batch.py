"""Kernels for many games. They release the GIL, and each call works on its own range of slots."""

import numpy as np

from dicetown_env.compiler import Array, as_record, compiled, kernel
from dicetown_env.core import engine
from dicetown_env.core.actions import WAIT, is_legal
from dicetown_env.core.luck import derive
from dicetown_env.core.rounds import deal
from dicetown_env.core.scoring import points
from dicetown_env.core.seats import only
from dicetown_env.core.state import MAX_LEGAL, NOBODY, Player
from dicetown_env.encoding.observation import (
    OBSERVATION_SIZE,
    look,
    see_question,
    write_mask,
    write_observation,
)
from dicetown_env.encoding.rewards import pay_rewards
from dicetown_env.encoding.sight import SIGHT
from dicetown_env.encoding.truth import SECRETS, SECRETS_SIZE, uncover, write_secrets

# In place of an action: start the game of the slot's seed.
START = -1


@kernel()
def first_illegal(games: Array, actions: Array) -> int:
    for slot in range(len(games)):
        game = games[slot]
        if actions[slot] != WAIT and not (
            game.actor != NOBODY and is_legal(game.players[game.actor], actions[slot])
        ):
            return slot
    return -1


@compiled
def slot_seed(seed: np.uint64, slot: int, games_played: int) -> np.uint64:
    return derive(derive(seed, slot), games_played)


@kernel()
def first_seeds(seed: np.uint64, out: Array) -> None:
    for slot in range(len(out)):
        out[slot] = slot_seed(seed, slot, 0)


@compiled
def _write_legal(player: Player, out: Array) -> int:
    for index in range(MAX_LEGAL):
        out[index] = player.legal[index] if index < player.legal_count else -1
    if player.legal_count == 0:
        out[0] = WAIT
    return max(player.legal_count, 1)


@kernel(nogil=True)
def step(
    first: int,
    end: int,
    actions: Array,
    rewards: Array,
    done: Array,
    reward: int,
    restart: bool,
    seed: np.uint64,
    games: Array,
    laid_tables: Array,
    table_of: Array,
    seeds: Array,
    games_played: Array,
    paid: Array,
    actors: Array,
    observations: Array,
    masks: Array,
    legal: Array,
    legal_counts: Array,
    final_scores: Array,
    winners: Array,
) -> None:
    numbers = np.zeros(OBSERVATION_SIZE, np.int16)
    sight = as_record(numbers, SIGHT)
    for slot in range(first, end):
        game, action = games[slot], actions[slot]
        if action == WAIT:
            continue
        while True:
            if action == START:
                games[slot] = laid_tables[table_of[slot]]
                paid[slot, :] = 0
                deal(game, seeds[slot])
            engine.play(game, game.actor, WAIT if action == START else action)
            if action != START:
                deciding = 0 if game.actor == NOBODY else only(game.actor)
                pay_rewards(game, reward, deciding, paid[slot], rewards[slot])
            if game.winner == NOBODY:
                break
            if action != START or not restart:  # A restart skips a game that had no decisions.
                done[slot], winners[slot] = True, game.winner
                for seat in range(game.rules.players):
                    final_scores[slot, seat] = points(game, seat)
            if not restart:
                break
            games_played[slot] += 1
            seeds[slot], action = slot_seed(seed, slot, games_played[slot]), START
        actors[slot] = game.actor
        seat = max(game.actor, 0)
        look(game, seat, sight)
        write_observation(numbers, observations[slot])
        write_mask(game.players[seat], masks[slot])
        legal_counts[slot] = _write_legal(game.players[seat], legal[slot])


@kernel(nogil=True)
def observe(games: Array, seats: Array, observations: Array) -> None:
    numbers = np.zeros(OBSERVATION_SIZE, np.int16)
    for slot in range(len(games)):
        look(games[slot], seats[slot], as_record(numbers, SIGHT))
        write_observation(numbers, observations[slot])


@kernel(nogil=True)
def states(games: Array, out: Array) -> None:
    numbers, secrets = np.zeros(OBSERVATION_SIZE, np.int16), np.zeros(SECRETS_SIZE, np.int16)
    sight = as_record(numbers, SIGHT)
    for slot in range(len(games)):
        game = games[slot]
        look(game, 0, sight)
        if sight.waiting and game.actor != NOBODY:
            see_question(game, 0, sight)
        write_observation(numbers, out[slot])
        uncover(game, as_record(secrets, SECRETS))
        write_secrets(secrets, out[slot, OBSERVATION_SIZE:])
