"""`random` and `greedy`. Results are measured against these two, so they never change."""

import numpy as np

from dicetown_agents.bots.bot import Bot
from dicetown_agents.protocol import Actions, Masks, Observations
from dicetown_env.compiler import Array, as_record, compiled, kernel
from dicetown_env.core.actions import ACTION_NAMES, NOUN_OF, VERB_OF, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import WORTH
from dicetown_env.core.dice import FACES, SET_COUNTS, SET_SIZE
from dicetown_env.core.luck import below, scramble
from dicetown_env.core.state import MAX_LEGAL
from dicetown_env.encoding.observation import OBSERVATION_SIZE, read_mask, read_observation
from dicetown_env.encoding.sight import SIGHT, Sight

_ALPHABETICAL = np.argsort(sorted(range(len(ACTION_NAMES)), key=ACTION_NAMES.__getitem__))
_ABOVE_ANY_BID = 1000


@compiled
def _commonest_face(sight: Sight) -> int:
    best = most = 0
    for face in range(FACES):
        if sight.cup[face] and sight.cup[face] + sight.dice[0, face] >= most:
            best, most = face, sight.cup[face] + sight.dice[0, face]
    return best


@compiled
def _appeal(sight: Sight, face: int, verb: int, noun: int) -> int:
    match verb:
        case Verb.KEEP:
            return int(SET_SIZE[noun]) if SET_COUNTS[noun, face] == SET_SIZE[noun] else 0
        case Verb.PLAY | Verb.TAKE_FACEUP:
            return 1
        case Verb.PLACE | Verb.TURN | Verb.OFFER:
            return -1
        case Verb.CHOOSE if noun == 0:
            return _ABOVE_ANY_BID
        case Verb.CHOOSE if sight.decision[Decision.TIE]:
            return sight.bid_dollars[noun] + 2 * (
                sight.bid_nuggets[noun] + sight.bid_card_points[noun]
            )
        case Verb.TAKE | Verb.PROTECT | Verb.BRAND:
            return WORTH[noun]
        case Verb.GIVE:
            return -WORTH[noun]
        case Verb.STEAL_COWS if sight.prairie:
            return 1
    return 0


@compiled
def greedy(sight: Sight, legal: Array) -> int:
    """The most appealing action and, of equals, the name that sorts first."""
    face = _commonest_face(sight)
    best, most = 0, -(2**31)
    for action in legal:
        appeal = _appeal(sight, face, VERB_OF[action], NOUN_OF[action])
        rank = appeal * len(_ALPHABETICAL) - _ALPHABETICAL[action]
        if rank > most:
            best, most = action, rank
    return best


@kernel(nogil=True)
def _act_greedily(observations: Array, masks: Array, out: Array) -> None:
    numbers, legal = np.empty(OBSERVATION_SIZE, np.int16), np.empty(MAX_LEGAL, np.int16)
    sight = as_record(numbers, SIGHT)
    for row in range(len(masks)):
        count = read_mask(masks[row], legal)
        if count and read_observation(observations[row], numbers):
            out[row] = greedy(sight, legal[:count])


@kernel(nogil=True)
def _act_randomly(masks: Array, keys: Array, out: Array) -> None:
    legal = np.empty(MAX_LEGAL, np.int16)
    for row in range(len(masks)):
        count = read_mask(masks[row], legal)
        if count:
            out[row] = legal[below(scramble(keys[row]), count)]


class Random(Bot):
    """Uniform over the legal actions."""

    def _choose(self, observations: Observations, masks: Masks, keys: Array, out: Actions) -> None:
        _act_randomly(masks, keys, out)


class Greedy(Bot):
    """Keeps its commonest face, plays every card, takes what is worth most, and never bribes."""

    def _choose(self, observations: Observations, masks: Masks, keys: Array, out: Actions) -> None:
        _act_greedily(observations, masks, out)
