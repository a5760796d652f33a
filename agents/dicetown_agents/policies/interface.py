"""The model interface: what a PyTorch model may ask for, and what it must give back.

`forward` asks for inputs by naming them as parameters. A batch has n decisions, which have m legal
actions between them. It returns `logits`, `(logits, values)` or `(logits, values, memory)`.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from dicetown_agents.policies.features import LegalActions, action_stakes, describe, legal_actions
from dicetown_agents.policies.scoring import CRITICS
from dicetown_agents.protocol import Masks, Observations
from dicetown_env import ACTION_NAMES, EVENT_SIZE, Batch, InputError
from dicetown_env.checks import brief, did_you_mean, whole_number
from dicetown_env.compiler import Array
from dicetown_env.device import device_of
from dicetown_env.events import valid_history

Model = Callable[..., Any]

# Inputs with a row for each decision, and with one for each legal action.
BY_DECISION = ("observations", "masks", "table_features", "history", "memory", "states")
BY_ACTION = ("action_features", "action_stakes", "action_kinds", "legal_actions", "legal_rows")
# A model with Q-values may take these to do less in an update. At other times it gets neither.
IN_UPDATES = ("chosen", "old_q_values")
INPUTS = (*BY_DECISION, *BY_ACTION, *IN_UPDATES)

_FEATURES = ("table_features", "action_features", "action_kinds")
_ACTIONS = len(ACTION_NAMES)
_UNTIL_DEALINGS = 80  # Decisions, after which a game has some history.


class Outputs(NamedTuple):
    logits: Tensor  # (m,)
    values: Tensor | None  # (n,); or Q-values: (m, 2), or (n, 2) for the `chosen` actions.
    memory: Tensor | None  # (n, memory_size)


class ModelInterface:
    """Calls a module or function with the inputs that it asks for, and checks its outputs."""

    def __init__(self, model: Model) -> None:
        self.model, self.plain = model, _unwrapped(model)
        model = self.plain
        self.name: str = getattr(model, "__name__", type(model).__name__)
        self.modules = _modules_of(model)
        self._first_by_place, required = _parameters_of(model)
        for name in (name for name in required if required[name]):
            if name not in BY_DECISION + BY_ACTION:
                recurrent = name in ("state", "hidden", "h", "hx", "lstm_state", "rnn_state")
                hint = did_you_mean("memory" if recurrent else name, INPUTS)
                raise InputError(
                    f"{self.name} asks for {name!r}{hint}, but the inputs "
                    f"that a model may require are {', '.join(BY_DECISION + BY_ACTION)}"
                )
            if name == "memory" and not hasattr(model, "memory_size"):
                raise InputError(f"{self.name} takes `memory`: give it an attribute `memory_size`")
        size = getattr(model, "memory_size", None) if "memory" in required else None
        self.memory_size = 0 if size is None else whole_number("memory_size", size, 1, 2**20)
        length = getattr(model, "history_length", 0) if "history" in required else 0
        self.history_length = valid_history(length, "history_length")
        if required.get("history") and not length:
            raise InputError(f"{self.name} takes `history`: give it an attribute `history_length`")
        sizes = {"memory": self.memory_size, "history": self.history_length}
        self.inputs = [name for name in required if name in INPUTS and sizes.get(name, True)]
        self.requires_states = required.get("states", False)

    def arrays(
        self, observations: Observations, masks: Masks, history: ArrayLike | None = None
    ) -> tuple[dict[str, Array], LegalActions]:
        """The inputs that follow from what a seat sees. Features are made only if it takes any."""
        arrays: dict[str, Array] = {"observations": observations, "masks": masks}
        if any(name in self.inputs for name in _FEATURES):
            *features, legal = describe(observations, masks)
            arrays |= zip(_FEATURES, features, strict=True)
        else:
            legal = legal_actions(observations, masks)
        if "action_stakes" in self.inputs:
            arrays["action_stakes"] = action_stakes(observations, legal)
        if self.history_length:
            arrays["history"] = self._checked_history(history, len(masks))
        arrays = {name: array for name, array in arrays.items() if name in self.inputs}
        if "masks" in arrays:
            arrays["masks"] = masks != 0
        return arrays | {"legal_actions": legal.actions, "legal_rows": legal.rows}, legal

    def _checked_history(self, history: Any, rows: int) -> Array:
        shape, given = (rows, self.history_length, EVENT_SIZE), np.shape(history)
        if len(given) != 3 or (given[0], min(given[1], shape[1]), given[2]) != shape:
            raise InputError(
                f"{self.name} needs `history` of shape {shape}, or the turns of a game"
            )
        whole = device_of(history).put(history, np.int64)  # As embeddings take it.
        return whole[:, -self.history_length :]

    def forward(self, inputs: Mapping[str, Tensor]) -> Any:
        given = {name: inputs[name] for name in self.inputs if name in inputs}
        first = [given.pop("observations")] if self._first_by_place else []
        return self.model(*first, **given)

    def __call__(self, inputs: Mapping[str, Tensor], rows: int) -> Outputs:
        returned = self.forward(inputs)
        parts: list[Any] = list(returned) if isinstance(returned, tuple | list) else [returned]
        if not parts or len(parts) > 2 + bool(self.memory_size):
            raise InputError(
                f"{self.name} must return logits, (logits, values), or if it takes `memory` and "
                f"has a `memory_size`, (logits, values, memory); not {len(parts)} things"
            )
        logits, values, memory = (parts + 2 * [None])[:3]
        actions = len(inputs["legal_rows"])
        if _shape(logits) == (rows, _ACTIONS):
            places = inputs["legal_rows"] * _ACTIONS + inputs["legal_actions"]
            logits = logits.flatten().index_select(0, places)
        elif _is_column(logits, actions) and {*self.inputs} & {*BY_ACTION}:
            logits = logits.flatten()
        else:
            raise self._wrong(f"logits of shape (n, {_ACTIONS})", logits, rows)
        valued = rows if "chosen" in inputs and "chosen" in self.inputs else actions
        if _is_column(values, rows):
            values = values.flatten()
        elif values is not None and _shape(values) != (valued, CRITICS):
            raise self._wrong("values of shape (n,)", values, rows)
        if self.memory_size and _shape(memory) != (rows, self.memory_size):
            raise self._wrong(f"memory of shape (n, {self.memory_size})", memory, rows)
        return Outputs(logits.float(), *(t if t is None else t.float() for t in (values, memory)))

    def _wrong(self, wanted: str, given: Any, rows: int) -> InputError:
        found = _shape(given) if isinstance(given, Tensor) else brief(given)
        return InputError(f"{self.name} must give {wanted}, not {found}, where n is {rows}")

    def example(self, rows: int, seed: int = 0) -> dict[str, Array]:
        """Every input that it takes outside updates, for an early decision of some games."""
        batch = Batch(size=rows, seed=seed, history=self.history_length)
        for _ in range(_UNTIL_DEALINGS if self.history_length else 0):
            batch.step(batch.legal.max(axis=1))
        arrays, _ = self.arrays(batch.observations.copy(), batch.masks.copy(), batch.history)
        if self.memory_size:
            arrays["memory"] = np.zeros((rows, self.memory_size), np.float32)
        return arrays | ({"states": batch.states()} if "states" in self.inputs else {})

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """No gradients, no dropout and no change to running statistics, for the while."""
        training = [each for root in self.modules for each in root.modules() if each.training]
        try:
            for module in training:
                module.training = False
            with torch.no_grad():
                yield
        finally:
            for module in training:
                module.training = True


def tensors(arrays: Mapping[str, Array], device: str | torch.device) -> dict[str, Tensor]:
    return {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}


def _shape(output: Any) -> tuple[int, ...] | None:
    return tuple(output.shape) if isinstance(output, Tensor) else None


def _is_column(output: Any, length: int) -> bool:
    """`squeeze()` leaves one row's with no dimensions."""
    return _shape(output) in ((length,), (length, 1)) or (length == 1 and _shape(output) == ())


def _parameters_of(model: Model) -> tuple[bool, dict[str, bool]]:
    """Whether the first takes the observations, and by name, whether each is required."""
    try:
        forward = model.forward if isinstance(model, nn.Module) else model
        parameters = list(inspect.signature(forward).parameters.values())
    except ValueError:  # Compiled code may have no signature.
        return True, {"observations": True}
    # A network's one input goes by many names, `states` and `features` among them.
    by_place = (
        bool(parameters)
        and parameters[0].kind != inspect.Parameter.KEYWORD_ONLY
        and parameters[0].name not in _FEATURES + BY_ACTION
        and not (parameters[0].name == "history" and hasattr(model, "history_length"))
        and all(each.name != "observations" for each in parameters[1:])
    )
    named = {
        each.name: each.default is each.empty
        for each in parameters[by_place:]
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    return by_place, {"observations": True} | named if by_place else named


def _unwrapped(model: Model) -> Model:
    """Without what `torch.compile` and data parallelism put around it."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrapped(model.module)
    inner = getattr(model, "_orig_mod", None)
    return model if inner is None else _unwrapped(inner)


def _modules_of(model: Model) -> list[nn.Module]:
    """The model itself, or the modules that a function, a method or a callable object refers to."""
    if isinstance(model, nn.Module):
        return [model]
    code = inspect.unwrap(model if inspect.isroutine(model) else type(model).__call__)
    found = [model, getattr(code, "__self__", None)]
    if isinstance(model, partial):
        found += [*_modules_of(model.func), *model.args, *model.keywords.values()]
    elif inspect.isfunction(code := getattr(code, "__func__", code)):
        variables = inspect.getclosurevars(code)
        found += [*variables.nonlocals.values(), *variables.globals.values()]
        names = code.__code__.co_names
        found += [getattr(each, "__dict__", {}).get(name) for each in found for name in names]
    return [*dict.fromkeys(each for each in found if isinstance(each, nn.Module))]
