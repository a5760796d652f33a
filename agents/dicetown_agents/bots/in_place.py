"""`greedy` playing a batch's games directly, with no observations written between its moves."""

import numpy as np

from dicetown_agents.bots.baselines import greedy, greedy_keep
from dicetown_env.compiler import Array, as_record, inlined, kernel, scratch
from dicetown_env.core import engine
from dicetown_env.core.actions import WAIT
from dicetown_env.core.agenda import Decision
from dicetown_env.core.state import NOBODY, Table
from dicetown_env.encoding.observation import OBSERVATION_SIZE, look
from dicetown_env.encoding.sight import SIGHT, Sight


@inlined
def _choice(game: Table, numbers: Array, sight: Sight) -> int:
    player = game.players[game.actor]
    legal = player.legal[: player.legal_count]
    if game.question.decision == Decision.KEEP:  # Most decisions, and they need no Sight.
        return greedy_keep(player.cup, player.dice, legal)
    for index in range(OBSERVATION_SIZE):
        numbers[index] = 0
    look(game, game.actor, sight)
    return greedy(sight, legal)


@kernel(nogil=True)
def play_greedily(
    games: Array, moved: Array, actions: Array, greedy_seats: Array, moves: Array, lengths: Array
) -> None:
    """Take and clear each legal action, and play on for as long as one of `greedy_seats` decides.

    Every move is logged in `moves`, and a game whose row is full stops there.
    """
    numbers = scratch(OBSERVATION_SIZE, np.int16)
    for slot in range(len(games)):
        game, action = games[slot], actions[slot]
        actions[slot] = WAIT
        while game.actor != NOBODY and lengths[slot] < moves.shape[1]:
            if action == WAIT:
                if not greedy_seats[slot, game.actor]:
                    break
                action = _choice(game, numbers, as_record(numbers, SIGHT))
            engine.play(game, game.actor, action)
            moves[slot, lengths[slot]], moved[slot], action = action, True, WAIT
            lengths[slot] += 1
