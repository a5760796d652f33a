"""Trained policies: their file format, and running them without PyTorch."""

from dicetown_agents.policies.files import load_policy, save_policy
from dicetown_agents.policies.policy import Policy

__all__ = ["Policy", "load_policy", "save_policy"]
