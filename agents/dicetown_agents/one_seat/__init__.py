"""One seat against opponents, as Gymnasium environments: `dicetown_env:DiceTown-v0`."""

from dicetown_agents.one_seat.single import OneSeatEnv
from dicetown_agents.one_seat.vector import OneSeatVectorEnv

__all__ = ["OneSeatEnv", "OneSeatVectorEnv"]
