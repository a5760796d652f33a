"""`random` and `greedy`. Results are measured against these two."""

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.bots.bot import Bot
from dicetown_agents.protocol import Actions, Masks, Observations, checked_batch
from dicetown_env.compiler import Array, as_record, compiled, inlined, scratch
from dicetown_env.core import engine
from dicetown_env.core.actions import ACTION_NAMES, NOUN_OF, VERB_OF, WAIT, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import WORTH
from dicetown_env.core.dice import DICE_SETS, FACES
from dicetown_env.core.hands import clear
from dicetown_env.core.luck import below, scramble
from dicetown_env.core.state import MAX_LEGAL, NOBODY, Table, table_in
from dicetown_env.device import Array1, Array2, row_kernel
from dicetown_env.encoding.observation import OBSERVATION_SIZE, look, read_mask, read_observation
from dicetown_env.encoding.sight import SIGHT, Sight

_ALPHABETICAL = np.argsort(sorted(range(len(ACTION_NAMES)), key=ACTION_NAMES.__getitem__))
_ABOVE_ANY_BID = 1000
# For each action that keeps dice of one face alone, that face; else -1.
_ONLY_FACE = np.full(len(ACTION_NAMES), -1, np.int8)
_ONLY_FACE[VERB_OF == Verb.KEEP] = [faces[0] if len(set(faces)) == 1 else -1 for faces in DICE_SETS]


@inlined
def greedy_keep(cup: Array, dice: Array, legal: Array) -> int:
    """As many as is legal of the face that it has most of. Keeps are listed by size."""
    commonest = most = 0
    for face in range(FACES):
        if cup[face] and cup[face] + dice[face] >= most:
            commonest, most = face, cup[face] + dice[face]
    choice = legal[0]
    for action in legal:
        choice = action if _ONLY_FACE[action] == commonest else choice
    return int(choice)


@compiled
def _appeal(sight: Sight, verb: int, noun: int) -> int:
    match verb:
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
    if sight.decision[Decision.KEEP]:
        return greedy_keep(sight.cup, sight.dice[0], legal)
    best, most = 0, -(2**31)
    for action in legal:
        appeal = _appeal(sight, VERB_OF[action], NOUN_OF[action])
        rank = appeal * len(_ALPHABETICAL) - _ALPHABETICAL[action]
        if rank > most:
            best, most = action, rank
    return best


@row_kernel
def _act_greedily(
    first: int,
    end: int,
    observations: Array2[np.float32],
    masks: Array2[np.int8],
    out: Array1[np.int64],
) -> int:
    numbers, legal = scratch(OBSERVATION_SIZE, np.int16), scratch(MAX_LEGAL, np.int16)
    for row in range(first, end):
        count = read_mask(masks[row], legal)
        if not (count and read_observation(observations[row], numbers)):
            return row
        out[row] = greedy(as_record(numbers, SIGHT), legal[:count])
    return -1


@row_kernel
def _act_randomly(
    first: int, end: int, masks: Array2[np.int8], keys: Array1[np.uint64], out: Array1[np.int64]
) -> int:
    legal = scratch(MAX_LEGAL, np.int16)
    for row in range(first, end):
        count = read_mask(masks[row], legal)
        if not count:
            return row
        out[row] = legal[below(scramble(keys[row]), count)]
    return -1


class Random(Bot):
    """Uniform over the legal actions."""

    name = "random"

    def _choose(self, observations: Observations, masks: Masks, keys: Array, out: Actions) -> int:
        return _act_randomly(masks, keys, out)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """For each row and action, the chance that `act` takes it."""
        legal = checked_batch(observations, masks)[1] != 0
        return legal / legal.sum(axis=1, keepdims=True, dtype=np.float32)


class Greedy(Bot):
    """Keeps its commonest face, plays every card, takes what is worth most, and never bribes."""

    name = "greedy"

    def _choose(self, observations: Observations, masks: Masks, keys: Array, out: Actions) -> int:
        return _act_greedily(observations, masks, out)


@inlined
def _choice(game: Table, numbers: Array, sight: Sight) -> int:
    player = game.players[game.actor]
    legal = player.legal[: player.legal_count]
    if game.question.decision == Decision.KEEP:  # Most decisions, and they need no Sight.
        return greedy_keep(player.cup, player.dice, legal)
    clear(numbers)
    look(game, game.actor, sight)
    return greedy(sight, legal)


@row_kernel
def play_greedily(
    first: int,
    end: int,
    games: Array2[np.uint8],
    moved: Array1[bool],
    actions: Array1[np.int64],
    greedy_seats: Array2[bool],
    moves: Array2[np.int16],
    lengths: Array1[np.int64],
) -> None:
    """Take and clear each legal action, and play on for as long as one of `greedy_seats` decides.

    Every move is logged in `moves`, and a game whose row is full stops there.
    """
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    for slot in range(first, end):
        game, action = table_in(games, slot), actions[slot]
        actions[slot] = WAIT
        while game.actor != NOBODY and lengths[slot] < moves.shape[1]:
            if action == WAIT:
                if not greedy_seats[slot, game.actor]:
                    break
                action = _choice(game, numbers, as_record(numbers, SIGHT))
            engine.play(game, game.actor, action)
            moves[slot, lengths[slot]], moved[slot], action = action, True, WAIT
            lengths[slot] += 1
