"""`greedy` playing a batch's games directly, with no observations written between its moves."""

import numpy as np

from dicetown_agents.bots.baselines import greedy, greedy_keep
from dicetown_env.compiler import Array, as_record, kernel
from dicetown_env.core import engine
from dicetown_env.core.agenda import Decision
from dicetown_env.core.state import NOBODY
from dicetown_env.encoding.observation import OBSERVATION_SIZE, look
from dicetown_env.encoding.sight import SIGHT


@kernel(nogil=True)
def play_greedily(games: Array, where: Array, actions: Array, seats: Array) -> None:
    """Take each legal action or WAIT, and then play until `seats[i]` must decide."""
    numbers = np.empty(OBSERVATION_SIZE, np.int16)
    sight = as_record(numbers, SIGHT)
    for slot in np.flatnonzero(where):
        game, action = games[slot], actions[slot]
        while True:
            engine.play(game, game.actor, action)
            if game.actor == NOBODY or game.actor == seats[slot]:
                break
            player = game.players[game.actor]
            legal = player.legal[: player.legal_count]
            if game.question.decision == Decision.KEEP:  # Most decisions, and they need no Sight.
                action = greedy_keep(player.cup, player.dice, legal)
                continue
            for index in range(OBSERVATION_SIZE):
                numbers[index] = 0
            look(game, game.actor, sight)
            action = greedy(sight, legal)
