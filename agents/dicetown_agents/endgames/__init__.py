"""Endgames that are small enough to walk in full, and exact exploitability in them."""

from dicetown_agents.endgames.endgame import ENDGAMES
from dicetown_agents.endgames.exploitability import exact_exploitability

__all__ = ["ENDGAMES", "exact_exploitability"]
