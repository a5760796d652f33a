"""Whoever plays Dice Town: bots, saved policies and your own agents, and ways to judge them."""

from dicetown_agents.loading import load_agent
from dicetown_agents.protocol import Agent, Turns

__all__ = ["Agent", "Turns", "load_agent"]
