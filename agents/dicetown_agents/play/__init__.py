"""One seat against opponents, as Gymnasium environments: `dicetown_env:DiceTown-v0`."""

from dicetown_agents.play.single import OneSeatEnv
from dicetown_agents.play.vector import OneSeatVectorEnv

__all__ = ["OneSeatEnv", "OneSeatVectorEnv"]
