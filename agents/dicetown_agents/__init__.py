"""Whoever plays Dice Town: bots, saved policies and your own agents, and ways to judge them."""

from dicetown_agents.evaluation.chunks import AgentError
from dicetown_agents.evaluation.solo import Evaluation, evaluate
from dicetown_agents.evaluation.tournament import Arena, arena
from dicetown_agents.loading import load_agent
from dicetown_agents.protocol import Agent, Turns

__all__ = ["Agent", "AgentError", "Arena", "Evaluation", "Turns", "arena", "evaluate", "load_agent"]
