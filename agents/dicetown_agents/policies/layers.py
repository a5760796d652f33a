"""Linear layers with ReLUs: reading them from a policy's weights, and running them.

The products are a kernel, not NumPy's, because BLAS rounds differently at each batch size, and its
threads spin against anything else that is running: on busy cores it was ten times as slow.
"""

from collections.abc import Mapping

import numpy as np

from dicetown_env.compiler import Array, kernel

Weights = Mapping[str, Array]
Layer = tuple[Array, Array]  # Weights with a row for each input, and biases.


def read_layers(weights: Weights, name: str, inputs: int, outputs: int) -> list[Layer]:
    """The linear layers `name.0`, `name.1` and so on, checked to fit one another."""
    layers: list[Layer] = []
    while (prefix := f"{name}.{len(layers)}") and (not layers or f"{prefix}.weight" in weights):
        weight, bias = (weights.get(f"{prefix}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if weight.shape[1:] != (inputs,) or bias.shape != weight.shape[:1]:
            raise ValueError(f"layer {prefix} is missing, or does not take {inputs} inputs")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError(f"layer {prefix} holds values that are not finite")
        layers.append((np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32)))
        inputs = len(bias)
    if outputs != inputs:
        raise ValueError(f"{name} has {inputs} outputs instead of {outputs}")
    return layers


@kernel(nogil=True)
def _add_products(values: Array, weight: Array, totals: Array) -> None:
    """Most inputs are 0, and are skipped. The others go four at a time, for fewer stores."""
    lit = np.empty(len(weight), np.int64)
    for row in range(len(values)):
        given, total, count = values[row], totals[row], 0
        for place in range(len(weight)):
            lit[count] = place
            count += given[place] != 0
        for first in range(0, count - 3, 4):
            a, b, c, d = lit[first], lit[first + 1], lit[first + 2], lit[first + 3]
            at_a, at_b, at_c, at_d = given[a], given[b], given[c], given[d]
            for output in range(len(total)):
                total[output] += (at_a * weight[a, output] + at_b * weight[b, output]) + (
                    at_c * weight[c, output] + at_d * weight[d, output]
                )
        for place in lit[count - count % 4 : count]:
            value = given[place]
            for output in range(len(total)):
                total[output] += value * weight[place, output]


def product(values: Array, weight: Array) -> Array:
    """`values[:, : len(weight)] @ weight`, on one thread."""
    totals = np.zeros((len(values), weight.shape[1]), np.float32)
    _add_products(values, weight, totals)
    return totals


def run_layers(layers: list[Layer], values: Array) -> Array:
    """With a ReLU between layers, and none after the last."""
    for index, (weight, bias) in enumerate(layers):
        values = product(np.maximum(values, 0) if index else values, weight)
        values += bias
    return values
