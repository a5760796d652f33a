"""For Ray RLlib: the turn-based form, and one masked policy that every seat shares."""

from itertools import pairwise
from typing import Any

from gymnasium.spaces import flatdim

from dicetown_env import ACTION_NAMES, HISTORY, Rules, dicetown_v0
from dicetown_env.errors import needs_extra

with needs_extra("rllib"):
    import torch
    from ray.rllib.algorithms import AlgorithmConfig
    from ray.rllib.core import Columns
    from ray.rllib.core.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from ray.rllib.env import PettingZooEnv

    from dicetown_agents.integrations.pytorch import masked

__all__ = ["POLICY", "DiceTownEnv", "MaskedModule", "self_play"]

POLICY = "shared"


class DiceTownEnv(PettingZooEnv):
    """The turn-based form as an RLlib environment. `config` holds the keywords of `raw_env`."""

    def __init__(self, config: dict[str, Any] | None = None) -> None:
        super().__init__(dicetown_v0.raw_env(mask="observation", **config or {}))
        self.agents = list(self.env.possible_agents)  # RLlib's own list comes from a set.
        self.possible_agents = list(self.agents)


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """An `actor` and a `critic`, each with the hidden widths in `model_config["layers"]`.

    Both read the observation, and the history if the environment gives one.
    """

    def setup(self) -> None:
        self.actor, self.critic = self._network(len(ACTION_NAMES)), self._network(1)

    def _network(self, outputs: int) -> torch.nn.Module:
        inputs = flatdim(self.observation_space) - len(ACTION_NAMES)  # All but the mask.
        widths = [inputs, *self.model_config["layers"], outputs]
        layers: list[torch.nn.Module] = []
        for pair in pairwise(widths):
            layers += [torch.nn.Linear(*pair), torch.nn.ReLU()]
        return torch.nn.Sequential(*layers[:-1])

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        logits = masked(self.actor(_inputs(seen)), seen["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.critic(_inputs(batch[Columns.OBS])).squeeze(-1)


def _inputs(seen: dict[str, torch.Tensor]) -> torch.Tensor:
    if "history" not in seen:
        return seen["observation"]
    history = seen["history"] / seen["observation"].new_tensor(HISTORY.highs)
    return torch.cat([seen["observation"], history.flatten(-2)], -1)


def self_play(
    config: AlgorithmConfig,
    rules: Rules | None = None,
    *,
    layers: tuple[int, ...] = (128, 128),
    **options: Any,
) -> AlgorithmConfig:
    """Set up `config` so that one `MaskedModule` plays and learns from every seat, and return it.

    Args:
        config: A `PPOConfig`.
        rules: The game's options.
        layers: The hidden widths of the actor, and of the critic.
        **options: Keywords of `raw_env`, such as `reward`.
    """
    env_config = {"rules": rules, **options}
    DiceTownEnv(env_config)  # A mistake should fail here, and not inside every runner.
    module = RLModuleSpec(MaskedModule, model_config={"layers": list(layers)})
    return (
        # RLlib's check of an environment sends an action without looking at the mask.
        config.environment(DiceTownEnv, env_config=env_config, disable_env_checking=True)
        .multi_agent(policies={POLICY}, policy_mapping_fn=_shared_policy)
        .rl_module(rl_module_spec=module)
    )


def _shared_policy(*_: Any, **__: Any) -> str:
    return POLICY
