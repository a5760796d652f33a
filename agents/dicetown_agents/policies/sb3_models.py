"""A MaskablePPO, PPO or A2C model as an agent. It chooses among the legal actions alone."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from dicetown_agents.policies.decisions import legal_actions
from dicetown_agents.policies.networks import Network
from dicetown_agents.policies.policy import Policy
from dicetown_agents.protocol import Masks, Observations
from dicetown_env import ACTION_NAMES, OBSERVATION
from dicetown_env.compiler import Array


class _Model(Network):
    def __init__(self, model: OnPolicyAlgorithm, normalizer: VecNormalize | None) -> None:
        spaces = model.observation_space.shape, getattr(model.action_space, "n", None)
        if spaces != ((OBSERVATION.size,), len(ACTION_NAMES)):
            raise ValueError("the model's spaces are not those of DiceTown-v0")
        self._policy: Any = model.policy
        self._normalizer = normalizer

    def _tensor(self, observations: Any) -> torch.Tensor:
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        self._policy.set_training_mode(False)
        return torch.as_tensor(observations, device=self._policy.device)

    @torch.no_grad()
    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        legal = legal_actions(observations, masks)
        chances = self._policy.get_distribution(self._tensor(observations)).distribution
        return legal, np.take_along_axis(chances.logits.cpu().numpy(), legal, axis=1)

    @torch.no_grad()
    def values(self, observations: Observations) -> Array:
        return self._policy.predict_values(self._tensor(observations))[:, 0].cpu().numpy()


class ModelAgent(Policy):
    """If the model was trained under a `VecNormalize`, pass that as `normalizer`."""

    def __init__(
        self,
        model: OnPolicyAlgorithm,
        seed: int = 0,
        deterministic: bool = False,
        normalizer: VecNormalize | None = None,
    ) -> None:
        super().__init__(_Model(model, normalizer), seed, deterministic)


def load_model(path: Path, seed: int = 0, deterministic: bool = False) -> ModelAgent:
    """A `.zip` holds pickles, which run code as they load. Trust it as you would a script."""
    try:
        # Its seed would reseed the process's generators, and its envs would size a huge buffer.
        unused = {"seed": None, "n_envs": 1}
        model = _algorithm(path).load(path, device="cpu", custom_objects=unused)
        return ModelAgent(model, seed, deterministic)
    except Exception as error:
        raise ValueError(
            f"{path} is not a MaskablePPO, PPO or A2C model of Dice Town: {error}"
        ) from error


def _algorithm(path: Path) -> type[OnPolicyAlgorithm]:
    policy = (load_from_zip_file(path, device="cpu")[0] or {}).get("policy_class")
    if policy is None:
        raise ValueError("it holds no policy")
    if issubclass(policy, MaskableActorCriticPolicy):
        return MaskablePPO
    if issubclass(policy, ActorCriticPolicy) and not issubclass(policy, RecurrentActorCriticPolicy):
        return PPO  # It reads A2C's files too.
    raise ValueError(f"its policy is a {policy.__name__}")
