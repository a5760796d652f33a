"""Observations and masks, as the `hands` network takes them."""

from typing import NamedTuple

import numpy as np

from dicetown_agents.policies.endings import endings
from dicetown_agents.policies.features import FEATURE_RECORD, FEATURES, rank_rivals, see_table
from dicetown_agents.policies.moves import TRAIT_RECORD, TRAITS, hand_after, see_hand, see_move
from dicetown_agents.policies.odds import FIELD, size_up
from dicetown_agents.protocol import Masks, Observations, not_a_decision
from dicetown_env.compiler import Array, as_record, kernel, records
from dicetown_env.core.actions import ACTION_OF, ACTIONS, FIRST_KEEP, NOUN_OF, VERB_OF, WAIT, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.dice import FACES, KEEP_PRICE, SET_COUNTS, SET_SIZE
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS
from dicetown_env.encoding.observation import OBSERVATION_SIZE, read_mask, read_observation
from dicetown_env.encoding.sight import SIGHT

_FIELD_SIZE = FIELD.itemsize


def _outputs() -> Array:
    """An action has an output of its own, but moves of dice differ by their traits instead."""
    shared = np.arange(ACTIONS)
    for verb in (Verb.PLACE, Verb.TURN):
        actions = np.flatnonzero(verb == VERB_OF)
        shared[actions] = actions[0]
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


@kernel(nogil=True)
def _describe(
    observations: Array,
    legal: Array,
    tables: Array,
    features: Array,
    traits: Array,
    outputs: Array,
    rows: Array,
    columns: Array,
) -> int:
    """Fill in the last five, from zeros. Return the first row that is no observation, or -1."""
    numbers, ranked = np.empty(OBSERVATION_SIZE, np.int16), np.empty(OBSERVATION_SIZE, np.int16)
    places, dice = np.empty(MAX_PLAYERS, np.int16), np.empty(FACES, np.int16)
    room, move = np.empty(_FIELD_SIZE, np.uint8), 0
    for row in range(len(observations)):
        # A record does not keep its array alive, so these views are taken inside the loop.
        sight, field = as_record(ranked, SIGHT), as_record(room, FIELD)
        if not read_observation(observations[row], numbers):
            return row
        rank_rivals(as_record(numbers, SIGHT), numbers, places, ranked)
        size_up(sight, tables[0], field)
        for column in range(MAX_LEGAL):
            action = legal[row, column]
            if action < 0:
                break
            verb, noun = VERB_OF[action], NOUN_OF[action]
            if verb == Verb.CHOOSE:
                noun = places[noun]
                action = ACTION_OF[verb, noun]
            see_hand(sight, tables[0], field, hand_after(sight, verb, noun, dice), traits[move])
            see_move(sight, verb, noun, traits[move])
            outputs[move], rows[move], columns[move] = OUTPUT_OF[action], row, column
            move += 1
        see_table(sight, ranked, tables[0], field, features[row])
    return -1


def legal_actions(observations: Observations, masks: Masks) -> Array:
    """Each row's legal actions, padded to 32 with -1."""
    legal = np.empty((len(masks), MAX_LEGAL), np.int64)
    if (row := _list_legal(observations, masks, legal)) >= 0:
        raise not_a_decision(row)
    return legal


def keeps_or_wait(seen: dict[str, Array]) -> Array:
    """In place of `legal_actions` where there is no mask. The keeps matter most to a value."""
    legal = np.full((len(seen["cup"]), MAX_LEGAL), -1)
    legal[:, 0] = WAIT
    for row in np.flatnonzero(seen["decision"][:, Decision.KEEP]):
        in_cup = (seen["cup"][row] >= SET_COUNTS).all(axis=1)
        keeps = np.flatnonzero(in_cup & (seen["dollars"][row, 0] >= KEEP_PRICE))[:MAX_LEGAL]
        legal[row, : len(keeps)] = FIRST_KEEP + keeps
    return legal


def describe(observations: Observations, legal: Array) -> Decisions:
    count = np.count_nonzero(legal >= 0)
    features = np.zeros((len(legal), FEATURES), np.float32)
    traits = np.zeros((count, TRAITS), np.float32)
    outputs, rows, columns = np.zeros((3, count), np.int64)
    named = records(features, FEATURE_RECORD)[:, 0], records(traits, TRAIT_RECORD)[:, 0]
    if (row := _describe(observations, legal, endings(), *named, outputs, rows, columns)) >= 0:
        raise not_a_decision(row)
    return Decisions(features, traits, outputs, rows, columns, legal)
