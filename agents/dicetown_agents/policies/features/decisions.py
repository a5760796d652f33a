"""From observations and masks to legal actions and features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.policies.features.actions import (
    ACTION_FEATURES,
    ACTION_RECORD,
    hand_after,
    see_action,
    see_hand,
)
from dicetown_agents.policies.features.endings import endings
from dicetown_agents.policies.features.odds import RIVALS_RECORD, size_up
from dicetown_agents.policies.features.table import (
    TABLE_FEATURES,
    TABLE_RECORD,
    rank_rivals,
    see_table,
)
from dicetown_agents.protocol import checked_batch, not_a_decision
from dicetown_env.compiler import Array, as_record, kernel, records, scratch
from dicetown_env.core.actions import ACTION_OF, ACTIONS, FIRST_KEEP, NOUN_OF, VERB_OF, Verb
from dicetown_env.core.dice import FACES, SET_SIZE
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS
from dicetown_env.encoding.observation import OBSERVATION_SIZE, read_mask, read_observation
from dicetown_env.encoding.sight import SIGHT

_RIVALS_SIZE = RIVALS_RECORD.itemsize


def _kinds() -> Array:
    """Each action is a kind of its own, but those with dice differ by their features instead."""
    shared = np.arange(ACTIONS)
    for verb in (Verb.PLACE, Verb.TURN):
        actions = np.flatnonzero(verb == VERB_OF)
        shared[actions] = actions[0]
    shared[VERB_OF == Verb.KEEP] = FIRST_KEEP + SET_SIZE
    return np.unique(shared, return_inverse=True)[1]


KIND_OF = _kinds()
ACTION_KINDS = int(KIND_OF.max()) + 1


class LegalActions(NamedTuple):
    """The legal actions of some decisions, end to end, each decision's in rising order."""

    actions: Array  # Indices into ACTION_NAMES.
    rows: Array  # The decision that each belongs to.
    starts: Array  # For each decision, where its actions start.


class Features(NamedTuple):
    table_features: Array  # A row for each decision.
    action_features: Array  # A row for each legal action.
    action_kinds: Array  # Likewise, below ACTION_KINDS. A chosen rival counts by its rank.
    legal: LegalActions


@kernel(nogil=True)
def _list_legal(
    observations: Array, masks: Array, actions: Array, rows: Array, starts: Array
) -> int:
    """Return the first row that is not a real decision, or -1."""
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    for row in range(len(masks)):
        count = read_mask(masks[row], actions[starts[row] :])
        if not (count and read_observation(observations[row], numbers)):
            return row
        starts[row + 1] = starts[row] + count
        for index in range(starts[row], starts[row + 1]):
            rows[index] = row
    return -1


@kernel(nogil=True)
def _describe(
    observations: Array,
    actions: Array,
    rows: Array,
    tables: Array,
    table_features: Array,
    action_features: Array,
    kinds: Array,
) -> None:
    """Fill in the last three, from zeros. `_list_legal` has checked the observations."""
    numbers, ranked = scratch(OBSERVATION_SIZE, np.int16), scratch(OBSERVATION_SIZE, np.int16)
    places, dice = scratch(MAX_PLAYERS, np.int16), scratch(FACES, np.int16)
    room, index = scratch(_RIVALS_SIZE, np.uint8), 0
    for row in range(len(observations)):
        sight, rivals = as_record(ranked, SIGHT), as_record(room, RIVALS_RECORD)
        read_observation(observations[row], numbers)
        rank_rivals(as_record(numbers, SIGHT), numbers, places, ranked)
        size_up(sight, tables[0], rivals)
        while index < len(rows) and rows[index] == row:
            action, out = actions[index], action_features[index]
            verb, noun = VERB_OF[action], NOUN_OF[action]
            if verb == Verb.CHOOSE:
                noun = places[noun]
                action = ACTION_OF[verb, noun]
            see_hand(sight, tables[0], rivals, hand_after(sight, verb, noun, dice), out)
            see_action(sight, verb, noun, out)
            kinds[index] = KIND_OF[action]
            index += 1
        see_table(sight, ranked, tables[0], rivals, table_features[row])


def legal_actions(observations: ArrayLike, masks: ArrayLike) -> LegalActions:
    observations, masks = checked_batch(observations, masks)
    actions, rows = np.empty((2, len(masks) * MAX_LEGAL), np.int64)
    starts = np.zeros(len(masks) + 1, np.int64)
    if (row := _list_legal(observations, masks, actions, rows, starts)) >= 0:
        raise not_a_decision(row)
    return LegalActions(actions[: starts[-1]].copy(), rows[: starts[-1]].copy(), starts[:-1])


def describe(observations: ArrayLike, masks: ArrayLike) -> Features:
    """The features of a batch of decisions, and of each of their legal actions."""
    observations, masks = checked_batch(observations, masks)
    legal = legal_actions(observations, masks)
    table = np.zeros((len(masks), TABLE_FEATURES), np.float32)
    actions = np.zeros((len(legal.rows), ACTION_FEATURES), np.float32)
    kinds = np.empty(len(legal.rows), np.int64)
    named = records(table, TABLE_RECORD)[:, 0], records(actions, ACTION_RECORD)[:, 0]
    _describe(observations, legal.actions, legal.rows, endings(), *named, kinds)
    return Features(table, actions, kinds, legal)
