"""Randomness: SplitMix64 streams inside the game record, the same on every platform."""

import numpy as np

from dicetown_env.compiler import compiled, wrapping
from dicetown_env.core.cards import DECKS
from dicetown_env.core.state import MAX_PLAYERS, STREAMS, Table

# A seat's dice use the stream of its number.
DECK_STREAMS = MAX_PLAYERS
SALOON_STREAM = MAX_PLAYERS + DECKS

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@wrapping
def scramble(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@wrapping
def derive(key: np.uint64, number: int) -> np.uint64:
    """A key for each number, unrelated to those of its neighbours or of neighbouring keys."""
    return scramble(scramble(key + _GOLDEN) + _GOLDEN * np.uint64(number))


@compiled
def below(bits: np.uint64, bound: int) -> int:
    """A number below `bound`, which is under 2**16, from random bits. The bias is under 2**-32."""
    return int(np.int64(((bits >> np.uint64(16)) * np.uint64(bound)) >> np.uint64(48)))


@wrapping
def chance(game: Table, stream: int, bound: int) -> int:
    game.luck[stream] += _GOLDEN
    return below(scramble(game.luck[stream]), bound)


@compiled
def seed_streams(game: Table, seed: np.uint64) -> None:
    game.seed = seed
    for stream in range(STREAMS):
        game.luck[stream] = derive(seed, stream)


@compiled
def reseed_dice(game: Table) -> None:
    """Start each round's dice afresh, so that an extra roll in one round leaves the next alone."""
    for seat in range(game.rules.players):
        game.luck[seat] = derive(game.seed, game.round * STREAMS + seat)
