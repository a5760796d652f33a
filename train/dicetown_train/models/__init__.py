"""Making a recipe's model, ours or a user's."""

import copy
from typing import Any

from torch import nn

from dicetown_agents.loading import imported
from dicetown_env import ACTION_NAMES, OBSERVATION, InputError
from dicetown_train.models.attention import Attention
from dicetown_train.models.hands import Hands, HandsV1
from dicetown_train.models.plain import Lstm, Mlp
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.recipes.values import model_name

MODELS = {"hands": Hands, "hands-v1": HandsV1, "mlp": Mlp, "lstm": Lstm, "attention": Attention}


def build_model(recipe: Recipe) -> nn.Module:
    """On the CPU, with weights from PyTorch's global generator."""
    maker: Any = recipe.model
    options, name = copy.deepcopy(recipe.model_options), model_name(maker)
    if name in MODELS:
        maker, options = MODELS[name], {"layers": recipe.ppo.layers} | options
    elif isinstance(maker, str):
        maker = imported(maker)
    try:
        model = maker(OBSERVATION.size, len(ACTION_NAMES), **options)
    except Exception as error:
        raise InputError(
            f"cannot make the model {name}(observation_size, action_count, **model_options): "
            f"{type(error).__name__}: {error}"
        ) from error
    if not isinstance(model, nn.Module):
        raise InputError(f"the model {name} is a {type(model).__name__}, not a torch.nn.Module")
    return model.cpu()
