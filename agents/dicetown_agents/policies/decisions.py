"""Observations and masks, as the `hands` network takes them."""

from typing import NamedTuple

import numpy as np

from dicetown_agents.policies import features, moves
from dicetown_agents.policies.endings import endings
from dicetown_agents.policies.features import COMPARISONS, FEATURES
from dicetown_agents.policies.moves import HAND_TRAITS, TRAIT_RECORD, TRAITS
from dicetown_agents.policies.odds import FIELD, size_up
from dicetown_agents.protocol import Masks, Observations
from dicetown_env.compiler import Array, as_record, compiled, kernel
from dicetown_env.core.actions import ACTION_OF, ACTIONS, FIRST_KEEP, NOUN_OF, VERB_OF, WAIT, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.dice import FACES, KEEP_PRICE, SET_COUNTS, SET_SIZE
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS
from dicetown_env.encoding.observation import OBSERVATION_SIZE, read_mask, read_observation
from dicetown_env.encoding.sight import OBSERVATION, SIGHT

_FIELD_SIZE = FIELD.itemsize


def _outputs() -> Array:
    """An action has an output of its own, but moves of dice differ by their traits instead."""
    shared = np.arange(ACTIONS)
    for verb in (Verb.PLACE, Verb.TURN):
        shared[verb == VERB_OF] = np.argmax(verb == VERB_OF)
    shared[VERB_OF == Verb.KEEP] = FIRST_KEEP + SET_SIZE
    return np.unique(shared, return_inverse=True)[1]


OUTPUT_OF = _outputs()
ACTION_OUTPUTS = int(OUTPUT_OF.max()) + 1


class Decisions(NamedTuple):
    features: Array  # A row for each decision.
    # A row for each move, which is a legal action of a decision:
    traits: Array
    outputs: Array
    rows: Array
    columns: Array  # Its place in `legal`.
    legal: Array  # Each decision's actions, padded to 32 with -1.

    def firsts(self) -> Array:
        """Each decision's first move."""
        return np.flatnonzero(self.columns == 0)


@kernel(nogil=True)
def _list_legal(observations: Array, masks: Array, legal: Array) -> int:
    """Return the first row that is not a real decision, or -1."""
    numbers = np.empty(OBSERVATION_SIZE, np.int16)
    for row in range(len(masks)):
        count = read_mask(masks[row], legal[row])
        if not (count and read_observation(observations[row], numbers)):
            return row
        legal[row, count:] = -1
    return -1


@compiled
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel(nogil=True)
def _describe(
    observations: Array,
    tables: Array,
    table_features: Array,
    traits: Array,
    outputs: Array,
    rows: Array,
    columns: Array,
    legal: Array,
) -> int:
    """Return the first row that is not a real observation, or -1."""
    numbers, ranked = np.empty(OBSERVATION_SIZE, np.int16), np.empty(OBSERVATION_SIZE, np.int16)
    places, dice = np.empty(MAX_PLAYERS, np.int16), np.empty(FACES, np.int16)
    room, move = np.empty(_FIELD_SIZE, np.uint8), 0
    extra, seen = np.empty(FEATURES - OBSERVATION_SIZE, np.float32), np.empty(TRAITS, np.float32)
    for row in range(len(observations)):
        # A record does not keep its array alive, so these views are taken inside the loop.
        sight, field = as_record(ranked, SIGHT), as_record(room, FIELD)
        if not read_observation(observations[row], numbers):
            return row
        features.rank_rivals(as_record(numbers, SIGHT), numbers, places, ranked)
        size_up(sight, tables[0], field)
        last_hand, out = -1, as_record(seen, TRAIT_RECORD)
        for column in range(MAX_LEGAL):
            action = legal[row, column]
            if action < 0:
                break
            verb, noun = VERB_OF[action], NOUN_OF[action]
            if verb == Verb.CHOOSE:
                noun = places[noun]
                action = ACTION_OF[verb, noun]
            hand = moves.hand_after(sight, verb, noun, dice)
            for index in range(HAND_TRAITS if hand == last_hand else 0, TRAITS):
                seen[index] = 0
            if hand != last_hand:
                moves.see_hand(sight, tables[0], field, hand, out)
            moves.see_move(sight, verb, noun, out)
            _copy(seen, traits[move])
            outputs[move], rows[move], columns[move] = OUTPUT_OF[action], row, column
            last_hand, move = hand, move + 1
        if sight.decision[Decision.KEEP.value]:
            features.hide_own_dice(sight)
        features.scale(ranked, table_features[row])
        extra[:] = 0
        features.compare(sight, tables[0], field, as_record(extra, COMPARISONS))
        _copy(extra, table_features[row, OBSERVATION_SIZE:])
    return -1


def _not_real(row: int) -> ValueError:
    return ValueError(
        f"row {row} is not a Dice Town decision: a mask allows 1 to {MAX_LEGAL} actions, "
        "and an observation comes from the game unchanged"
    )


def legal_actions(observations: Observations, masks: Masks) -> Array:
    """Each row's legal actions, padded to 32 with -1."""
    legal = np.empty((len(masks), MAX_LEGAL), np.int64)
    if (row := _list_legal(observations, masks, legal)) >= 0:
        raise _not_real(row)
    return legal


def keeps_or_wait(observations: Observations) -> Array:
    """In place of `legal_actions` where there is no mask. The keeps matter most to a value."""
    seen = OBSERVATION.decode(observations)
    legal = np.full((len(observations), MAX_LEGAL), -1)
    legal[:, 0] = WAIT
    for row in np.flatnonzero(seen["decision"][:, Decision.KEEP]):
        in_cup = (seen["cup"][row] >= SET_COUNTS).all(axis=1)
        keeps = np.flatnonzero(in_cup & (seen["dollars"][row, 0] >= KEEP_PRICE))[:MAX_LEGAL]
        legal[row, : len(keeps)] = FIRST_KEEP + keeps
    return legal


def describe(observations: Observations, legal: Array) -> Decisions:
    count = np.count_nonzero(legal >= 0)
    inputs = np.empty((len(legal), FEATURES), np.float32), np.empty((count, TRAITS), np.float32)
    outputs, rows, columns = np.empty((3, count), np.int64)
    decisions = Decisions(*inputs, outputs, rows, columns, legal)
    if (row := _describe(observations, endings(), *decisions)) >= 0:
        raise _not_real(row)
    return decisions
