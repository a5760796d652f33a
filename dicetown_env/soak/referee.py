"""The soak's kernel: it checks each game of a batch, and picks its next action."""

from enum import IntEnum

import numpy as np

from dicetown_env.compiler import Array, compiled, kernel
from dicetown_env.core.actions import FIRST_KEEP, PASS, VERB_OF, WAIT, Verb
from dicetown_env.core.cards import ALL_CARDS
from dicetown_env.core.luck import below, derive
from dicetown_env.core.state import NOBODY, Table
from dicetown_env.soak.invariants import (
    Fault,
    has_one_winner,
    is_in_space,
    offers_a_choice,
    table_fault,
)


class Style(IntEnum):
    RANDOM = 0
    STALLER = 1  # Keeps as few dice as it may, and never passes.
    HOARDER = 2  # Passes whenever it may, so cards and money pile up.


STYLES = len(Style)
_STYLE_STREAM, _CHOICE_STREAM = 2**32, 2**32 + 1  # Far from any that a game uses.


@compiled
def pick(style: int, legal: Array, count: int, bits: np.uint64) -> int:
    if style == Style.HOARDER and legal[0] == PASS:
        return PASS
    if style == Style.HOARDER and VERB_OF[legal[0]] == Verb.KEEP:
        return int(legal[1] if legal[0] == FIRST_KEEP else legal[0])
    if style == Style.STALLER and VERB_OF[legal[0]] == Verb.KEEP:
        return int(legal[0])
    first = 1 if style == Style.STALLER and legal[0] == PASS else 0
    return int(legal[first + below(bits, count - first)])


@compiled
def _style(game: Table) -> int:
    """In half of the games everyone plays at random; in the rest each seat has a style."""
    key = derive(game.seed, _STYLE_STREAM)
    return below(derive(key, game.actor), STYLES) if below(key, 2) else Style.RANDOM


@kernel()
def referee(
    games: Array,
    observations: Array,
    masks: Array,
    legal: Array,
    legal_counts: Array,
    final_scores: Array,
    ended: Array,
    lengths: Array,
    actions: Array,
) -> tuple[int, int]:
    """Return the first slot at fault and its Fault. `ended` marks the games that just ended."""
    scratch = np.zeros(ALL_CARDS, np.int8)
    for slot in range(len(games)):
        game, actions[slot] = games[slot], WAIT
        if game.winner != NOBODY and not ended[slot]:
            continue
        fault = table_fault(game, scratch)
        if fault != Fault.NONE:
            return slot, fault.value
        if not is_in_space(observations[slot]):
            return slot, Fault.OBSERVATION.value
        if ended[slot]:
            if not has_one_winner(game, final_scores[slot]):
                return slot, Fault.WINNER.value
            continue
        if not offers_a_choice(masks[slot], legal[slot], legal_counts[slot]):
            return slot, Fault.LEGAL_ACTIONS.value
        lengths[slot] += 1
        bits = derive(derive(game.seed, _CHOICE_STREAM), lengths[slot])
        actions[slot] = pick(_style(game), legal[slot], legal_counts[slot], bits)
    return 0, Fault.NONE.value
