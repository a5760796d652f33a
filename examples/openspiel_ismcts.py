"""OpenSpiel's information-set MCTS, in its own loop and in ours. Needs the `openspiel` extra."""

import argparse

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

import dicetown_agents.integrations.openspiel  # noqa: F401  # Registers the game.
from dicetown_agents import evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--simulations", type=int, default=30, help="for each decision")
parser.add_argument("--games", type=int, default=100)
args = parser.parse_args()

game = pyspiel.load_game("python_dice_town", {"players": 2, "nuggets": 8, "deeds": "1 1 1 1 1"})
luck = np.random.RandomState(0)
rollouts = mcts.RandomRolloutEvaluator(random_state=luck)
bot = ismcts.ISMCTSBot(game, rollouts, 1.0, args.simulations, random_state=luck)
# The default sampler has no seed.
bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, luck.uniform))

state = game.new_initial_state()
while not state.is_terminal():
    # Chance is uniform, and so is the opponent.
    mine = state.current_player() == 0
    state.apply_action(bot.step(state) if mine else luck.choice(state.legal_actions()))
print("Returns of one game:", state.returns())


class Ismcts:
    def act(self, observations, masks, turns):
        """The bot is handed a world that its seat cannot tell from the real one."""
        actions = []
        for row, key in enumerate(turns.keys):
            world = turns.sample_world(row, key)
            seat = next(s for s in world.actors if (world.observe(s) == observations[row]).all())
            actions.append(bot.step(game.state_from(world, first=seat)))
        return np.array(actions)


print(evaluate(Ismcts(), "random", games=args.games, rules=game.rules))
