"""Sampled worlds and playouts, over any agent."""

from dicetown_agents.search.agent import SearchAgent
from dicetown_agents.search.critic import Critic
from dicetown_agents.search.playouts import Outcomes, Playouts, Question

__all__ = ["Critic", "Outcomes", "Playouts", "Question", "SearchAgent"]
