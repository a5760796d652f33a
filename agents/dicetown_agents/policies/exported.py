"""A PyTorch model as a `.pt2` file, which runs without the model's source."""

import io
import json
import warnings
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.export.passes import move_to_device_pass

from dicetown_agents.policies import files
from dicetown_agents.policies.interface import (
    BY_ACTION,
    BY_DECISION,
    ModelInterface,
    tensors,
)
from dicetown_env import OBSERVATION, STATE, InputError
from dicetown_env.compiler import Array

EXPORT_FORMAT = 2
_KIND, _METADATA = "Dice Town exported policy", "dicetown.json"
CPU = torch.device("cpu")


class _InPlay(nn.Module):
    """The model as a seat uses it: with no `states`, and so no values if they need those."""

    def __init__(self, interface: ModelInterface) -> None:
        super().__init__()
        self.model = nn.ModuleList(interface.modules)
        self._interface = interface
        seen = {*BY_DECISION, *BY_ACTION} - {"states"}
        self.inputs = [name for name in interface.inputs if name in seen]

    def forward(self, *given: Tensor) -> Any:
        interface, inputs = self._interface, dict(zip(self.inputs, given, strict=True))
        if "states" not in interface.inputs:
            return interface.forward(inputs)
        if interface.requires_states:
            rows = next(inputs[name] for name in inputs if name in BY_DECISION).shape[0]
            inputs["states"] = torch.zeros(rows, STATE.size)
        returned = interface.forward(inputs)
        return returned if isinstance(returned, Tensor) else (returned[0], None, *returned[2:])


def _traced(model: nn.Module, inputs: tuple[Tensor, ...]) -> torch.export.ExportedProgram:
    shapes = (tuple({0: torch.export.Dim.DYNAMIC} for _ in inputs),)
    try:
        return torch.export.export(model, inputs, dynamic_shapes=shapes)
    except Exception as error:
        try:  # Strict tracing takes fewer modules, but it alone can follow len(x).
            return torch.export.export(model, inputs, dynamic_shapes=shapes, strict=True)
        except Exception:
            raise error from None


def export(interface: ModelInterface, described: Mapping[str, Any]) -> bytes:
    """The contents of a `.pt2`, for a model on the CPU. It is checked to play as the model does."""
    interface = ModelInterface(interface.plain)
    model = _InPlay(interface)

    def example(rows: int) -> tuple[Tensor, ...]:
        inputs = tensors(interface.example(rows, seed=rows), "cpu")
        if "memory" in inputs:
            inputs["memory"] += torch.linspace(-0.5, 0.5, interface.memory_size)
        return tuple(inputs[name] for name in model.inputs)

    with (
        interface.evaluating(),
        warnings.catch_warnings(),
        torch.compiler.set_stance("force_eager"),
    ):
        warnings.filterwarnings("ignore", ".*_flat_weights")  # Harmless, from nn.LSTM and nn.GRU.
        interface(tensors(interface.example(3), "cpu"), 3)  # Wrong shapes have a better message.
        try:
            program = _traced(model, example(3))
            exported = program.module()
            for inputs in (example(1), example(7)):
                torch.testing.assert_close(exported(*inputs), model(*inputs), rtol=1e-3, atol=1e-3)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"torch.export cannot save {interface.name} for batches of any size. Its forward "
                "must use tensors throughout, with no NumPy and no `if` on their values. "
                f"{type(error).__name__}: {cause}"
            ) from error
    program.example_inputs = None
    for node in program.graph.nodes:  # They hold the author's paths and lines of source.
        node.meta.pop("stack_trace", None)
    metadata = {
        "kind": _KIND,
        "format": EXPORT_FORMAT,
        "layout": OBSERVATION.version,
        "model": interface.name,
        "inputs": model.inputs,
        "memory_size": interface.memory_size,
        "history_length": interface.history_length,
        **described,
    }
    file = io.BytesIO()
    torch.export.save(program, file, extra_files={_METADATA: json.dumps(metadata, default=str)})
    return file.getvalue()


def read_metadata(path: Path, data: bytes) -> dict[str, Any]:
    """It runs no code."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if name.endswith(f"/extra/{_METADATA}")]
            described = json.loads(archive.read(names[0])) if names else None
            if damaged := archive.testzip():
                raise InputError(f"{damaged} fails its checksum")
    except (zipfile.BadZipFile, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a .pt2 file, or is damaged: {error}") from None
    if not isinstance(described, dict) or described.get("kind") != _KIND:
        raise InputError(f"{path} is not a Dice Town policy: save one with TorchAgent(model).save")
    files.check_versions(path, described, EXPORT_FORMAT)
    return described


def read_weights(path: Path) -> dict[str, Array]:
    """By their names in the `state_dict` of the model that was saved, were it not compiled."""
    data = files.read_whole(path)
    read_metadata(path, data)
    state = torch.export.load(io.BytesIO(data)).state_dict
    return {
        name.removeprefix("model.0.").replace("_orig_mod.", ""): each.detach().numpy()
        for name, each in state.items()
    }


class ExportedModel:
    """A `.pt2` behind the model interface. It is pickled as its bytes, and so is read once."""

    def __init__(self, data: bytes, described: Mapping[str, Any]) -> None:
        self._data, self._described, self._modules = data, described, {CPU: _loaded(data, CPU)}
        self.__name__, self.memory_size = described["model"], described["memory_size"]
        self.history_length = described.get("history_length", 0)
        self.__signature__ = Signature(
            [Parameter(name, Parameter.KEYWORD_ONLY) for name in described["inputs"]]
        )

    def __call__(self, **inputs: Tensor) -> Any:
        given = [inputs[name] for name in self._described["inputs"]]
        if (device := given[0].device) not in self._modules:
            self._modules[device] = _loaded(self._data, device)
        return self._modules[device](*given)

    def __reduce__(self) -> tuple[Any, ...]:
        return ExportedModel, (self._data, self._described)


@lru_cache(maxsize=8)  # A worker is sent the same bytes with each chunk of games.
def _loaded(data: bytes, device: torch.device) -> nn.Module:
    return move_to_device_pass(torch.export.load(io.BytesIO(data)), device).module()
