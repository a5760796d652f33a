"""From observations and masks to legal actions and features."""

from collections.abc import Iterator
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
from dicetown_agents.policies.features.odds import RIVALS_RECORD, Endings, endings, size_up
from dicetown_agents.policies.features.stakes import STAKES, weigh
from dicetown_agents.policies.features.table import (
    TABLE_FEATURES,
    TABLE_RECORD,
    rank_rivals,
    see_table,
)
from dicetown_agents.protocol import checked_batch, not_a_decision
from dicetown_env import InputError
from dicetown_env.batch import sample_decisions
from dicetown_env.compiler import Array, as_record, scratch
from dicetown_env.core.actions import ACTION_OF, ACTIONS, FIRST_KEEP, NOUN_OF, VERB_OF, Verb
from dicetown_env.core.dice import FACES, SET_SIZE
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS
from dicetown_env.device import Array1, Array2, Device, check_once, device_of, row_kernel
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
    """What `describe` gives."""

    table_features: Array  # A row for each decision.
    action_features: Array  # A row for each legal action.
    action_kinds: Array  # Likewise, below ACTION_KINDS. A chosen rival counts by its rank.
    legal: LegalActions


@row_kernel
def _read_legal(
    first: int,
    end: int,
    observations: Array2[np.float32],
    masks: Array2[np.int8],
    legal: Array2[np.int16],
    counts: Array1[np.int64],
) -> int:
    """Refuse a row that is not a real decision."""
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    for row in range(first, end):
        counts[row] = read_mask(masks[row], legal[row])
        if not (counts[row] and read_observation(observations[row], numbers)):
            return row
    return -1


@row_kernel
def _describe(
    first: int,
    end: int,
    observations: Array2[np.float32],
    actions: Array1[np.int64],
    rows: Array1[np.int64],
    starts: Array1[np.int64],
    tables: Array1[Endings],
    table_features: Array2[np.float32],
    action_features: Array2[np.float32],
    kinds: Array1[np.int64],
) -> None:
    """Fill in the last three, from zeros. `_read_legal` has checked the observations."""
    numbers, ranked = scratch(OBSERVATION_SIZE, np.int16), scratch(OBSERVATION_SIZE, np.int16)
    places, dice = scratch(MAX_PLAYERS, np.int16), scratch(FACES, np.int16)
    room = scratch(_RIVALS_SIZE, np.uint8)
    for row in range(first, end):
        sight, rivals, index = as_record(ranked, SIGHT), as_record(room, RIVALS_RECORD), starts[row]
        read_observation(observations[row], numbers)
        rank_rivals(as_record(numbers, SIGHT), numbers, places, ranked)
        size_up(sight, tables[0], rivals)
        while index < len(rows) and rows[index] == row:
            action, out = actions[index], as_record(action_features[index], ACTION_RECORD)
            verb, noun = VERB_OF[action], NOUN_OF[action]
            if verb == Verb.CHOOSE:
                noun = places[noun]
                action = ACTION_OF[verb, noun]
            see_hand(sight, tables[0], rivals, hand_after(sight, verb, noun, dice), out)
            see_action(sight, verb, noun, out)
            kinds[index] = KIND_OF[action]
            index += 1
        see_table(sight, ranked, tables[0], rivals, as_record(table_features[row], TABLE_RECORD))


def legal_actions(observations: ArrayLike, masks: ArrayLike) -> LegalActions:
    """List the actions that some decisions allow.

    Args:
        observations: A row for each decision. Given a tensor, the results are tensors beside it.
        masks: The same rows' masks.
    """
    device = device_of(observations)
    check_once(device, "the features", _sample_features, _close)
    observations, masks = checked_batch(observations, masks, device)
    legal, counts = device.empty((len(masks), MAX_LEGAL), np.int16), device.empty(len(masks), int)
    if (row := _read_legal(observations, masks, legal, counts)) >= 0:
        raise not_a_decision(row)
    rows, starts = device.repeat(device.arange(len(masks)), counts), counts.cumsum(0) - counts
    actions = legal[rows, device.arange(len(rows)) - starts[rows]]
    return LegalActions(device.put(actions, np.int64), rows, starts)


def describe(observations: ArrayLike, masks: ArrayLike) -> Features:
    """Work out the features of some decisions, and of each of their legal actions.

    Args:
        observations: A row for each decision. Given a tensor, the results are tensors beside it.
        masks: The same rows' masks.
    """
    device = device_of(observations)
    observations, masks = checked_batch(observations, masks, device)
    legal = legal_actions(observations, masks)
    table = device.zeros((len(masks), TABLE_FEATURES), np.float32)
    actions = device.zeros((len(legal.rows), ACTION_FEATURES), np.float32)
    kinds = device.empty(len(legal.rows), np.int64)
    _describe(observations, *legal, device.constant(endings()), table, actions, kinds)
    return Features(table, actions, kinds, legal)


def action_stakes(observations: ArrayLike, legal: LegalActions) -> Array:
    """Work out what each legal action pays and wins, and whom it hurts.

    Args:
        observations: A row for each decision. Given a tensor, the result is a tensor beside it.
        legal: The `legal_actions` of those very observations.

    Returns:
        A row of STAKES numbers for each legal action.
    """
    device = device_of(observations)
    observations = device.put(observations, np.float32)
    if (shape := tuple(observations.shape)) != (len(legal.starts), OBSERVATION_SIZE):
        raise InputError(f"the legal actions are of other observations than {shape}")
    stakes = device.zeros((len(legal.rows), STAKES), np.float32)
    weigh(device.put(legal.actions, int), device.put(legal.rows, int), observations, stakes)
    return stakes


def _sample_features(device: Device) -> Iterator[Array]:
    observations, masks = sample_decisions(device)
    *features, legal = describe(observations, masks)
    yield from (*legal, *features, action_stakes(observations, legal))


def _close(found: Array, expected: Array) -> bool:
    return found.shape == expected.shape and np.allclose(found, expected, atol=1e-4)
