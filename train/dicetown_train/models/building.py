"""Making a recipe's model, and finding what is wrong with it before any work."""

import copy
from typing import Any

import torch
from torch import nn

from dicetown_agents.loading import imported
from dicetown_agents.policies.exported import export
from dicetown_agents.policies.interface import ModelInterface, tensors
from dicetown_env import ACTION_NAMES, OBSERVATION
from dicetown_train.models.hands import Hands
from dicetown_train.models.plain import Lstm, Mlp
from dicetown_train.recipes.recipe import Recipe, model_name

MODELS = {"hands": Hands, "mlp": Mlp, "lstm": Lstm}
_ROWS = 5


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
        raise ValueError(
            f"cannot make the model {name}(observation_size, action_count, **model_options): "
            f"{type(error).__name__}: {error}"
        ) from error
    if not isinstance(model, nn.Module):
        raise ValueError(f"the model {name} is a {type(model).__name__}, not a torch.nn.Module")
    if name != "hands":
        _check(model.cpu(), name)
    return model


def _check(model: nn.Module, name: str) -> None:
    try:
        interface = ModelInterface(model)
        with interface.evaluating():  # This also gives lazy modules their shapes.
            logits, values, _ = interface(tensors(interface.example(_ROWS), "cpu"), _ROWS)
        if values is None:
            raise ValueError("forward must return (logits, values), as PPO needs a critic")
        if logits.isnan().any() or not values.isfinite().all():
            raise ValueError("its first logits or values are not finite")
        _check_gradients(copy.deepcopy(model))
        if "states" in interface.inputs:
            _check_secrecy(copy.deepcopy(model))
        export(interface, {})
    except Exception as error:
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise ValueError(f"the model {name} cannot be trained: {cause}") from error


def _check_gradients(model: nn.Module) -> None:
    interface = ModelInterface(model.train())
    logits, values, _ = interface(tensors(interface.example(_ROWS), "cpu"), _ROWS)
    if values is None or not (logits.requires_grad and values.requires_grad):
        raise ValueError("no gradient reaches its parameters from its logits, or from its values")
    (logits.sum() + values.sum()).backward()


def _check_secrecy(model: nn.Module) -> None:
    interface = ModelInterface(model)
    with interface.evaluating():
        for parameter in model.parameters():  # A weight that starts at 0 would hide a leak.
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
        inputs = tensors(interface.example(_ROWS), "cpu")
        first = interface(inputs, _ROWS)
        second = interface(inputs | {"states": torch.rand_like(inputs["states"])}, _ROWS)
    for ours, theirs in ((first.logits, second.logits), (first.memory, second.memory)):
        if ours is not None and theirs is not None and not ours.allclose(theirs, equal_nan=True):
            raise ValueError(
                "its logits or memory depend on `states`, which hold secrets: only its values may"
            )
