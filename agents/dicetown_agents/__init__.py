"""Whoever plays Dice Town: bots, saved policies and your own agents, and ways to judge them."""

from dicetown_agents.evaluation.chunks import AgentError
from dicetown_agents.evaluation.reviews import Review, review
from dicetown_agents.evaluation.solo import Evaluation, evaluate
from dicetown_agents.evaluation.tournament import Arena, arena
from dicetown_agents.loading import load_agent
from dicetown_agents.play.self_play import Rollout, SelfPlay
from dicetown_agents.protocol import Agent, Turns
from dicetown_agents.ragged import Ragged
from dicetown_agents.search import SearchAgent
from dicetown_env.moved import keep_importable

__all__ = [
    "Agent",
    "AgentError",
    "Arena",
    "Evaluation",
    "Ragged",
    "Review",
    "Rollout",
    "SearchAgent",
    "SelfPlay",
    "Turns",
    "arena",
    "evaluate",
    "load_agent",
    "review",
]

keep_importable(
    __name__,
    {
        "benchmarl": "integrations.benchmarl",
        "cluster": "integrations.ray",
        "one_seat": "play",
        "openspiel": "integrations.openspiel",
        "pytorch": "integrations.pytorch",
        "rllib": "integrations.rllib",
        "sb3": "integrations.sb3",
        "suite": "evaluation.suite",
        "table.guide": "text.guide",
        "table.prompts": "text.options",
        "tianshou": "integrations.tianshou",
        "torchrl": "integrations.torchrl",
    },
)
