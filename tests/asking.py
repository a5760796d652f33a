"""Putting one game's decision to an agent."""

from dicetown_agents.protocol import Player
from dicetown_agents.runner import TurnCounter


def answer(agent, game, seat, seed=0):
    return Player(agent).act(*TurnCounter(1, seed).in_game(game, seat))[0]
