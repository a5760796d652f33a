"""Linear layers with ReLUs: reading them from a policy's weights, and running them."""

from collections.abc import Mapping, Sequence

import numpy as np

from dicetown_agents.policies.products import Matrix
from dicetown_env.compiler import Array

Weights = Mapping[str, Array]


def read_layers(weights: Weights, name: str, inputs: int, outputs: int) -> list[Matrix]:
    """The linear layers `name.0`, `name.1` and so on, checked to fit one another."""
    layers: list[Matrix] = []
    while (prefix := f"{name}.{len(layers)}") and (not layers or f"{prefix}.weight" in weights):
        weight, bias = (weights.get(f"{prefix}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if weight.shape[1:] != (inputs,) or bias.shape != weight.shape[:1]:
            raise ValueError(f"layer {prefix} is missing, or does not take {inputs} inputs")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError(f"layer {prefix} holds values that are not finite")
        layers.append(Matrix(weight.T, bias))
        inputs = len(bias)
    if outputs != inputs:
        raise ValueError(f"{name} has {inputs} outputs instead of {outputs}")
    return layers


def read_matrix(weights: Weights, name: str, rows: int, columns: int) -> Array:
    matrix = weights.get(name, np.empty(0))
    if matrix.shape != (rows, columns) or not np.isfinite(matrix).all():
        raise ValueError(f"{name} must be {rows} by {columns} finite numbers")
    return matrix.astype(np.float32, "C")


def run_layers(layers: Sequence[Matrix], values: Array) -> Array:
    """With a ReLU between layers, and none after the last. Columns of 0 may follow the outputs."""
    for index, layer in enumerate(layers):
        values = layer.apply(values, relu=index > 0)
    return values
