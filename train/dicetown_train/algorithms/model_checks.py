"""Finding what would keep a model from learning rightly or from being saved, before any work."""

import copy

import torch
from torch import Tensor, nn

from dicetown_agents.policies.exported import export
from dicetown_agents.policies.interface import BY_ACTION, ModelInterface, tensors
from dicetown_env import InputError
from dicetown_train.algorithms.ppo import as_in_play
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.recipes.values import model_name

_ROWS = 5


def check_model(model: nn.Module, recipe: Recipe) -> None:
    name = model_name(recipe.model)
    try:
        interface = ModelInterface(model)
        inputs = tensors(interface.example(_ROWS), "cpu")
        with interface.evaluating():  # This also gives lazy modules their shapes.
            logits, values, _ = interface(inputs, _ROWS)
        if values is None:
            raise InputError("forward must return (logits, values), as PPO needs a critic")
        if logits.isnan().any() or not values.isfinite().all():
            raise InputError("its first logits or values are not finite")
        _check_gradients(copy.deepcopy(model), inputs)
        _check_dependence(copy.deepcopy(model), inputs)
        export(interface, {})
    except Exception as error:
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"the model {name} cannot be trained: {cause}") from error


def _check_gradients(model: nn.Module, inputs: dict[str, Tensor]) -> None:
    logits, values, _ = ModelInterface(as_in_play(model))(inputs, _ROWS)
    if values is None or not (logits.requires_grad and values.requires_grad):
        raise InputError("no gradient reaches its parameters from its logits, or from its values")
    (logits.sum() + values.sum()).backward()


def _check_dependence(model: nn.Module, inputs: dict[str, Tensor]) -> None:
    """What a seat does may follow neither from secrets nor from the other rows of its batch."""
    interface = ModelInterface(model)
    middle = _ROWS // 2

    def play(changed: dict[str, Tensor]) -> Tensor:
        logits, _, memory = interface(inputs | changed, _ROWS)
        own = logits[inputs["legal_rows"] == middle]
        return own if memory is None else torch.cat([own, memory[middle]])

    def changes_play(changed: dict[str, Tensor]) -> bool:
        return not play({}).allclose(play(changed), rtol=1e-3, atol=1e-5, equal_nan=True)

    def noise_beside(name: str) -> Tensor:
        rows = inputs["legal_rows"] if name in BY_ACTION else torch.arange(_ROWS)
        return torch.where((rows == middle)[:, None], inputs[name], torch.rand_like(inputs[name]))

    with interface.evaluating():
        for parameter in model.parameters():  # A weight that starts at 0 would hide a dependence.
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
        if changes_play({}):
            raise InputError(
                "its logits are random even in evaluation mode, so PPO's ratios would be wrong. "
                "A functional dropout needs training=self.training"
            )
        if "states" in inputs and changes_play({"states": torch.rand_like(inputs["states"])}):
            raise InputError(
                "its logits or memory depend on `states`, which hold secrets: only its values may"
            )
        if changes_play({n: noise_beside(n) for n in inputs if inputs[n].is_floating_point()}):
            raise InputError(
                "one row's logits depend on other rows, which are separate decisions of other "
                "games. To remember a seat's earlier decisions, take `memory`"
            )
