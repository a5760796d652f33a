"""Scripted players. Compiled code here may import only from this folder and the game's core."""

from collections.abc import Callable

from dicetown_agents.bots.yardsticks import Greedy, Random
from dicetown_agents.protocol import Agent

# Each is called with a seed.
BOTS: dict[str, Callable[[int], Agent]] = {"random": Random, "greedy": Greedy}
