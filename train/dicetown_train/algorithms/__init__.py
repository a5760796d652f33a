"""Our PPO and Stable-Baselines3's, the league that they play in, and the learner that runs them."""

from dicetown_agents.envs.self_play import Episodes
from dicetown_env import InputError

Figures = dict[str, float]  # For the logs.
Update = tuple[int, Figures, list[Episodes]]  # Its steps, its figures, and each thread's episodes.


class Diverged(InputError):
    """The weights, the logits or the losses are no longer finite."""
