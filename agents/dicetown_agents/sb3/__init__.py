"""For Stable-Baselines3 and sb3-contrib: a fast `VecEnv`, and their models as agents."""

from dicetown_env.extras import needs_extra

with needs_extra("train"):
    from dicetown_agents.sb3.models import ModelAgent, load_model
    from dicetown_agents.sb3.vec_env import DiceTownVecEnv

__all__ = ["DiceTownVecEnv", "ModelAgent", "load_model"]
