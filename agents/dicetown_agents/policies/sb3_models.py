"""A MaskablePPO, PPO or A2C model as an agent. It chooses among the legal actions alone."""

import io
import pickle
import re
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from dicetown_agents.policies.files import read_whole
from dicetown_agents.policies.scoring import NotFinite
from dicetown_agents.policies.torch_agent import TorchAgent
from dicetown_env import ACTION_NAMES, OBSERVATION, InputError
from dicetown_env.device import to_host

# Playing needs none of these. Their code may be gone, a seed would reseed the process's
# generators, and many envs would size a huge buffer.
_FOR_TRAINING: dict[str, Any] = {
    **dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"), 0.0),
    **dict.fromkeys(("clip_range_vf", "rollout_buffer_class", "seed", "env")),
    "rollout_buffer_kwargs": {},
    "n_envs": 1,
}


class _Model(nn.Module):
    """An SB3 policy behind the model interface."""

    __name__ = "sb3"

    def __init__(self, model: OnPolicyAlgorithm, normalizer: VecNormalize | None) -> None:
        super().__init__()
        seen: Any = model.observation_space
        self.history_length = 0
        if isinstance(seen, Dict) and {*seen} == {"observation", "history"}:
            seen, self.history_length = seen["observation"], seen["history"].shape[0]
        spaces = seen.shape, getattr(model.action_space, "n", None)
        if spaces != ((OBSERVATION.size,), len(ACTION_NAMES)):
            raise InputError("the model's spaces are not those of DiceTown-v0")
        if normalizer is None and _saw_scaled_observations(model):
            raise InputError(
                "it was trained on scaled observations. Save its VecNormalize beside it, as "
                'envs.save("vecnormalize.pkl"), or give ModelAgent(model, normalizer=envs)'
            )
        self._policy: Any = model.policy
        self._normalizer = normalizer

    def forward(self, observations: Tensor, history: Tensor | None = None) -> tuple[Tensor, Tensor]:
        seen = to_host(observations)
        if history is not None:
            seen = {"observation": seen, "history": to_host(history)}
        if self._normalizer is not None:
            seen = self._normalizer.normalize_obs(seen)
        seen = obs_as_tensor(seen, observations.device)
        try:
            logits = self._policy.get_distribution(seen).distribution.logits
        except ValueError:
            if all(weights.isfinite().all() for weights in self.parameters()):
                raise
            raise NotFinite from None  # PyTorch's own message lists every logit.
        return logits, self._policy.predict_values(seen)


def _saw_scaled_observations(model: OnPolicyAlgorithm) -> bool:
    """A model keeps the last that it saw, and ours lie from 0 to 1."""
    if model._last_obs is None:
        return model._last_original_obs is not None
    last = model._last_obs["observation"] if isinstance(model._last_obs, dict) else model._last_obs
    return bool(np.any((last < 0) | (last > 1)))


class _SavedModel(_Model):
    """It is pickled as its files' bytes, so every worker plays the model that was first read."""

    def __init__(self, model: OnPolicyAlgorithm, data: bytes, statistics: bytes | None) -> None:
        super().__init__(model, pickle.loads(statistics) if statistics else None)
        self._files = data, statistics

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, self._files


@lru_cache(maxsize=8)  # A worker is sent the same bytes with each chunk of games.
def _unpickled(data: bytes, statistics: bytes | None) -> _SavedModel:
    return _SavedModel(_unzipped(data), data, statistics)


class ModelAgent(TorchAgent):
    """A MaskablePPO, PPO or A2C model as an agent, which chooses among the legal actions alone.

    Args:
        model: It was trained on `DiceTown-v0`.
        seed: For its luck where it is given no `turns`.
        deterministic: Whether it plays its likeliest action, rather than a sampled one.
        normalizer: The `VecNormalize` that scaled its observations; by default, the model's own.
    """

    def __init__(
        self,
        model: OnPolicyAlgorithm,
        seed: int = 0,
        deterministic: bool = False,
        normalizer: VecNormalize | None = None,
    ) -> None:
        normalizer = normalizer or model.get_vec_normalize_env()
        super().__init__(_Model(model, normalizer), seed, deterministic)


def load_model(path: str | Path, seed: int = 0, deterministic: bool = False) -> TorchAgent:
    """A saved model as an agent. A `.zip` holds pickles, so trust it as you would a script.

    Args:
        path: As it was given to `model.save`. A `VecNormalize` that it needs is found beside it.
        seed: For its luck where it is given no `turns`.
        deterministic: Whether it plays its likeliest action, rather than a sampled one.
    """
    path = Path(path if Path(path).exists() else f"{path}.zip")
    data = read_whole(path)
    try:
        model = _unzipped(data)
    except Exception as error:
        raise InputError(
            f"{path} is not a MaskablePPO, PPO or A2C model of Dice Town: {error}"
        ) from error
    try:
        statistics = _statistics_beside(path) if _saw_scaled_observations(model) else None
        return TorchAgent(_SavedModel(model, data, statistics), seed, deterministic)
    except Exception as error:
        raise InputError(f"{path} cannot play: {error}") from error


def _statistics_beside(path: Path) -> bytes | None:
    """Where SB3's CheckpointCallback, its zoo or its guide saves a VecNormalize."""
    stem = path.stem
    checkpoint = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1", stem, count=1)
    names = [checkpoint, stem, f"{stem}/vecnormalize", "vecnormalize", "vec_normalize"]
    files = [path.parent / f"{name}.pkl" for name in names]
    return next((read_whole(file) for file in files if file.is_file()), None)


def _unzipped(data: bytes) -> OnPolicyAlgorithm:
    with torch.random.fork_rng(devices=[]):  # Making the network draws its first weights.
        return _algorithm(data).load(io.BytesIO(data), device="cpu", custom_objects=_FOR_TRAINING)


def _algorithm(data: bytes) -> type[OnPolicyAlgorithm]:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise InputError("it is no zip file")
    saved = load_from_zip_file(io.BytesIO(data), custom_objects=_FOR_TRAINING, device="cpu")[0]
    policy = (saved or {}).get("policy_class")
    if policy is None:
        raise InputError("it holds no policy")
    if issubclass(policy, MaskableActorCriticPolicy):
        return MaskablePPO
    if issubclass(policy, ActorCriticPolicy) and not issubclass(policy, RecurrentActorCriticPolicy):
        return PPO  # It reads A2C's files too.
    raise InputError(f"its policy is a {policy.__name__}")
