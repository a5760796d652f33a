"""A MaskablePPO model as an agent."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from dicetown_agents.policies.features import describe
from dicetown_agents.policies.networks import Network
from dicetown_agents.policies.policy import Policy
from dicetown_agents.protocol import Masks, Observations
from dicetown_env import ACTION_NAMES, OBSERVATION
from dicetown_env.compiler import Array


class _Model(Network):
    def __init__(self, model: MaskablePPO, normalizer: VecNormalize | None) -> None:
        spaces = model.observation_space.shape, getattr(model.action_space, "n", None)
        if spaces != ((OBSERVATION.size,), len(ACTION_NAMES)):
            raise ValueError("the model's spaces are not those of DiceTown-v0")
        self._policy, self._normalizer = model.policy, normalizer

    def _tensor(self, observations: Any) -> torch.Tensor:
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        self._policy.set_training_mode(False)
        return torch.as_tensor(observations, device=self._policy.device)

    @torch.no_grad()
    def scores(self, observations: Observations, masks: Masks) -> tuple[Array, Array]:
        legal = describe(observations, masks).legal
        chances: Any = self._policy.get_distribution(self._tensor(observations)).distribution
        return legal, np.take_along_axis(chances.logits.cpu().numpy(), legal, axis=1)

    @torch.no_grad()
    def values(self, observations: Observations) -> Array:
        return self._policy.predict_values(self._tensor(observations))[:, 0].cpu().numpy()


class ModelAgent(Policy):
    """If the model was trained under a `VecNormalize`, pass that as `normalizer`."""

    def __init__(
        self,
        model: MaskablePPO,
        seed: int = 0,
        deterministic: bool = False,
        normalizer: VecNormalize | None = None,
    ) -> None:
        super().__init__(_Model(model, normalizer), seed, deterministic)


def load_model(path: Path, seed: int = 0, deterministic: bool = False) -> ModelAgent:
    """A `.zip` holds pickles, which run code as they load. Trust it as you would a script."""
    try:
        # Loading a model with its seed would reseed the process's global generators.
        model = MaskablePPO.load(path, device="cpu", custom_objects={"seed": None})
        return ModelAgent(model, seed, deterministic)
    except Exception as error:
        raise ValueError(f"{path} is not a MaskablePPO model of Dice Town: {error}") from error
