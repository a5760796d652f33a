"""What the `hands` network is given. Saved weights depend on every detail of this file.

Inputs are the observation's numbers at a scale that suits learning, and some comparisons that a
player makes at a glance. Each legal action is scored by adding two outputs: one for the action
itself, and one for the hand of dice that it leaves. So what is learned about holding three Kings
carries over to every keep and `turn` that gets there.
"""

from typing import Annotated, NamedTuple

import numpy as np

from dicetown_agents.protocol import Masks, Observations
from dicetown_env.compiler import Array, Record, as_record, compiled, dtype_of, kernel
from dicetown_env.core.actions import ACTIONS, FIRST_KEEP, NOUN_OF, VERB_OF, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import DEED_CARDS
from dicetown_env.core.dice import (
    DICE,
    DICE_SETS,
    FACES,
    POKER_CLASS,
    POKER_RANK,
    SET_COUNTS,
    SET_SIZE,
    Poker,
    how_many,
    set_number,
)
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS
from dicetown_env.encoding.observation import OBSERVATION_SIZE, read_mask, read_observation
from dicetown_env.encoding.sight import OBSERVATION, SIGHT, Sight

_RIVALS = MAX_PLAYERS - 1
_HIDDEN_DEED_POINTS = 3


class Comparisons(Record):
    dice_lead: Annotated[Array, np.float32, FACES, 5]  # Over the best rival: -2 or less to 2.
    cup_at_least: Annotated[Array, np.float32, FACES, 2]
    within_reach: Annotated[Array, np.float32, FACES, 4]  # 2 to 5 or more, counting the cup.
    rival_pairs: Annotated[Array, np.float32, _RIVALS, FACES]
    own_dice: Annotated[Array, np.float32, DICE]
    most_rival_dice: Annotated[Array, np.float32, DICE]
    dice_count: Annotated[Array, np.float32, MAX_PLAYERS]
    poker_rank: Annotated[Array, np.float32, MAX_PLAYERS]
    best_poker: Annotated[Array, np.float32, MAX_PLAYERS]
    points_lead: Annotated[Array, np.float32, MAX_PLAYERS]  # At 0, over the best rival.
    leading: Annotated[Array, np.float32, MAX_PLAYERS]
    bid_worth: Annotated[Array, np.float32, MAX_PLAYERS]
    spare: Annotated[Array, np.float32, 2]


COMPARISONS = dtype_of(Comparisons)
FEATURES = OBSERVATION_SIZE + COMPARISONS.itemsize // 4


def _gains() -> Array:
    gains = np.empty(OBSERVATION_SIZE, np.float32)
    for name, field in OBSERVATION.fields.items():
        gain = 0.35 if field.root else 1.0 if field.high <= 3 else 0.5
        gains[field.start : field.stop] = gain / 4 if name.startswith("starting_") else gain
    return gains


_GAINS, _ROOTS = _gains(), int(OBSERVATION.roots.sum())

# Each action has an output of its own, except that keeps of one size share one.
_OWN = np.where(VERB_OF == Verb.KEEP, FIRST_KEEP, np.arange(ACTIONS))
_SIZE = np.where(VERB_OF == Verb.KEEP, SET_SIZE[NOUN_OF], 0)
OUTPUT_OF = np.unique(_OWN + _SIZE, return_inverse=True)[1]
ACTION_OUTPUTS = int(OUTPUT_OF.max()) + 1

# A hand's score is a sum over its traits. The last column, all zeros, is for actions without dice.
HAND_TRAITS = np.pad(
    np.vstack(
        [
            *(count <= SET_COUNTS.T for count in range(1, DICE + 1)),
            np.equal.outer(np.arange(DICE + 1), SET_SIZE),
            np.equal.outer(np.arange(len(Poker)), POKER_CLASS[1]),
            POKER_RANK[:1] / len(DICE_SETS),
        ]
    ).astype(np.float32),
    ((0, 0), (0, 1)),
)
NO_HAND = len(DICE_SETS)
OUTPUTS = ACTION_OUTPUTS + len(HAND_TRAITS)


@compiled
def _compare_dice(sight: Sight, out: Comparisons) -> None:
    for face in range(FACES):
        own = sight.dice[0, face]
        out.dice_lead[face, 2 + max(-2, min(own - sight.best_rival_dice[face], 2))] = 1
        for fewer in range(2):
            out.cup_at_least[face, fewer] = sight.cup[face] > fewer
        for fewer in range(4):
            out.within_reach[face, fewer] = own + sight.cup[face] > fewer + 1
        for rival in range(_RIVALS):
            out.rival_pairs[rival, face] = sight.dice[rival + 1, face] > 1
    best = np.float32(0)
    for place in range(MAX_PLAYERS):
        count = how_many(sight.dice[place])
        out.dice_count[place] = count / 2
        if count:
            (out.most_rival_dice if place else out.own_dice)[:count] = 1
        rank = POKER_RANK[sight.straights, set_number(sight.dice[place])]
        out.poker_rank[place] = 2 * rank / len(DICE_SETS)
        best = max(best, out.poker_rank[place])
    for place in range(MAX_PLAYERS):
        out.best_poker[place] = sight.seated[place] and out.poker_rank[place] == best


@compiled
def _likely_points(sight: Sight, place: int) -> int:
    hidden = sight.deed_count[place] - how_many(sight.deeds[place, :DEED_CARDS])
    return sight.points[place] + _HIDDEN_DEED_POINTS * hidden


@compiled
def _compare_points(sight: Sight, out: Comparisons) -> None:
    own, best = _likely_points(sight, 0), 0
    for place in range(1, MAX_PLAYERS):
        if sight.seated[place]:
            out.points_lead[place] = (own - _likely_points(sight, place)) / 10
            best = max(best, _likely_points(sight, place))
    out.points_lead[0] = (own - best) / 10
    for place in range(MAX_PLAYERS):
        out.leading[place] = sight.seated[place] and _likely_points(sight, place) >= max(own, best)
        points = (
            sight.bid_dollars[place] / 2 + sight.bid_nuggets[place] + sight.bid_card_points[place]
        )
        out.bid_worth[place] = min(points / 2, 5.0)


@compiled
def _hand_after(sight: Sight, action: int, dice: Array) -> int:
    verb, noun = VERB_OF[action], NOUN_OF[action]
    if verb != Verb.KEEP and not sight.decision[Decision.TURN]:
        return NO_HAND
    for face in range(FACES):
        dice[face] = sight.dice[0, face] + (SET_COUNTS[noun, face] if verb == Verb.KEEP else 0)
    if verb == Verb.TURN and dice[noun // FACES]:
        dice[noun // FACES] -= 1
        dice[noun % FACES] += 1
    return set_number(dice) if how_many(dice) <= DICE else NO_HAND


@compiled
def _has_real_dice(sight: Sight) -> bool:
    most = 0
    for place in range(MAX_PLAYERS):
        most = max(most, how_many(sight.dice[place]))
    return most <= DICE


@kernel(nogil=True)
def _describe(
    observations: Array, masks: Array, features: Array, legal: Array, outputs: Array, hands: Array
) -> int:
    """Return the first row that is not a real decision, or -1."""
    numbers, dice = np.empty(OBSERVATION_SIZE, np.int16), np.empty(FACES, np.int16)
    extra = np.empty(FEATURES - OBSERVATION_SIZE, np.float32)
    sight, comparisons = as_record(numbers, SIGHT), as_record(extra, COMPARISONS)
    for row in range(len(masks)):
        count, out = read_mask(masks[row], legal[row]), features[row]
        if not (count and read_observation(observations[row], numbers) and _has_real_dice(sight)):
            return row
        for index in range(_ROOTS):
            out[index] = np.sqrt(np.float32(numbers[index])) * _GAINS[index]
        for index in range(_ROOTS, OBSERVATION_SIZE):
            out[index] = np.float32(numbers[index]) * _GAINS[index]
        extra[:] = 0
        _compare_dice(sight, comparisons)
        _compare_points(sight, comparisons)
        for index in range(len(extra)):
            out[OBSERVATION_SIZE + index] = extra[index]
        for index in range(count):
            outputs[row, index] = OUTPUT_OF[legal[row, index]]
            hands[row, index] = _hand_after(sight, legal[row, index], dice)
        legal[row, count:] = -1
    return -1


class Decisions(NamedTuple):
    """The last three have a column for each legal action, and are padded to 32."""

    features: Array
    legal: Array  # Padded with -1.
    outputs: Array
    hands: Array


def describe(observations: Observations, masks: Masks) -> Decisions:
    rows = len(masks)
    choices = (np.zeros((rows, MAX_LEGAL), np.int64) for _ in range(3))
    decisions = Decisions(np.empty((rows, FEATURES), np.float32), *choices)
    row = _describe(observations, masks, *decisions)
    if row >= 0:
        raise ValueError(
            f"row {row} is not a Dice Town decision: a mask allows 1 to {MAX_LEGAL} actions, "
            "and an observation comes from the game unchanged"
        )
    return decisions
