"""The one loop that seats agents at a Batch. It takes agents, not their names."""

from dicetown_agents.runner.loop import OVER, Runner
from dicetown_agents.runner.turns import TurnCounter

__all__ = ["OVER", "Runner", "TurnCounter"]
