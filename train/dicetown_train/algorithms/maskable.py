"""sb3-contrib's MaskablePPO, unchanged, as a trainer."""

from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from dicetown_agents.integrations.sb3 import DiceTownVecEnv
from dicetown_train.algorithms.league import League
from dicetown_train.algorithms.learner import Learner, resolve_device
from dicetown_train.recipes.recipe import Recipe, scheduled

_FIGURES = {
    "value_loss": "train/value_loss",
    "entropy": "train/entropy_loss",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
}


class MaskableLearner(Learner):
    network = "plain"

    def __init__(self, recipe: Recipe, league: League, seed: int) -> None:
        self._ppo = ppo = recipe.ppo
        self._learning_rate = ppo.learning_rate
        env = DiceTownVecEnv(
            ppo.games, league, rules=recipe.main_rules(), reward=recipe.reward, on_illegal="raise"
        )
        self._model = MaskablePPO(
            "MlpPolicy",
            env,
            learning_rate=lambda _: self._learning_rate,
            n_steps=ppo.rollout // ppo.games,
            batch_size=ppo.minibatch,
            n_epochs=ppo.epochs,
            gamma=ppo.discount,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            vf_coef=ppo.value_weight,
            max_grad_norm=ppo.max_grad_norm,
            policy_kwargs={"net_arch": ppo.layers, "activation_fn": torch.nn.ReLU},
            seed=seed % 2**32,
            device=resolve_device(recipe.device),
        )
        self._model.set_logger(Logger(None, []))  # The run folder has the logs.
        policy: Any = self._model.policy
        networks = {
            "actor": [*policy.mlp_extractor.policy_net[::2], policy.action_net],
            "critic": [*policy.mlp_extractor.value_net[::2], policy.value_net],
        }
        self.parameters = {
            f"{name}.{index}.{part}": parameter
            for name, layers in networks.items()
            for index, layer in enumerate(layers)
            for part, parameter in layer.named_parameters()
        }
        self.optimizers = [policy.optimizer]

    def improve(self, progress: float) -> tuple[int, dict[str, float]]:
        model, ppo = self._model, self._ppo
        self._learning_rate = scheduled(ppo.learning_rate, ppo.final_learning_rate, progress)
        model.ent_coef = scheduled(ppo.entropy, ppo.final_entropy, progress)
        steps = model.n_steps * model.n_envs
        model.learn(steps, reset_num_timesteps=False)
        logged = model.logger.name_to_value
        return steps, {name: abs(float(logged[key])) for name, key in _FIGURES.items()}
