"""Linear layers with ReLUs, for inputs that are mostly 0, on one thread.

Their products are a kernel, not NumPy's, because BLAS rounds differently at each batch size, and
its threads spin against anything else that is running: on busy cores it was ten times as slow.
Policies' play depends on the order of these sums. For tensors, the products are PyTorch's.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dicetown_env import InputError
from dicetown_env.compiler import COMPILING, Array, aligned_zeros, kernel, scratch
from dicetown_env.compiler.vectors import address
from dicetown_env.device import HOST, device_of

TILE = 32  # Outputs that are summed together, in vector registers.
_ROWS = 64  # Rows that use a tile of weights while it is in the nearest cache.
Weights = Mapping[str, Array]


class Matrix:
    """Weights with a row for each input, laid out in tiles, and a bias for each output."""

    def __init__(self, weight: Array, bias: Array | None = None) -> None:
        inputs, self.outputs = weight.shape
        self._tiles = aligned_zeros((-(-self.outputs // TILE), inputs, TILE), np.float32)
        for tile, first in zip(self._tiles, range(0, self.outputs, TILE), strict=True):
            tile[:, : self.outputs - first] = weight[:, first : first + TILE]
        self._bias = np.zeros(len(self._tiles) * TILE, np.float32)
        self._bias[: self.outputs] = 0 if bias is None else bias

    def apply(self, values: Array, relu: bool = False) -> Array:
        """`values[:, :inputs] @ weight + bias`, and then columns of 0 to fill the last tile.

        With `relu`, values below 0 count as 0.
        """
        device = device_of(values)
        totals = device.empty((len(values), len(self._bias)), np.float32)
        if device is not HOST:
            weight = device.constant(self._tiles).swapaxes(0, 1).reshape(-1, len(self._bias))
            values = values[:, : len(weight)].clip(0) if relu else values[:, : len(weight)]
            # With `out`, it stays in float32 even under the caller's autocast.
            return device.xp.addmm(device.constant(self._bias), values, weight, out=totals)
        room = _ROWS, self._tiles.shape[1]
        places, factors = np.empty(room, np.int32), np.empty(room, np.float32)
        _multiply(values, relu, self._tiles, self._bias, places, factors, totals)
        return totals


def _weigh(tile: Array, places: Array, factors: Array, bias: Array, out: Array) -> None:
    """Sum those rows of a tile, each times its factor: four at a time, and then the rest."""
    terms, total = tile[places] * factors[: len(places), None], np.zeros(TILE, np.float32)
    fours = len(places) - len(places) % 4
    for a, b, c, d in terms[:fours].reshape(-1, 4, TILE):
        total += (a + b) + (c + d)
    for term in terms[fours:]:
        total += term
    out[:TILE] = total + bias[:TILE]


@intrinsic
def _weigh_in_registers(
    typing: Any, tile: Any, places: Any, factors: Any, bias: Any, out: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, number = ir.VectorType(ir.FloatType(), TILE), cgutils.intp_t
        rows, place, factor, biases, target = (
            address(context, builder, *each) for each in zip(signature.args, arguments, strict=True)
        )
        rows, biases, target = (
            builder.bitcast(each, vector.as_pointer()) for each in (rows, biases, target)
        )
        count = context.make_array(places)(context, builder, arguments[1]).nitems
        total = cgutils.alloca_once_value(builder, vector(None))

        def term(first: Any, offset: int = 0) -> Any:
            index = builder.add(first, number(offset))
            row = builder.gep(rows, [builder.load(builder.gep(place, [index]))])
            lone = builder.load(builder.gep(factor, [index]))
            lone = builder.insert_element(vector(None), lone, cgutils.int32_t(0))
            spread = builder.shuffle_vector(lone, lone, ir.VectorType(cgutils.int32_t, TILE)(None))
            return builder.fmul(spread, builder.load(row, align=4))

        add, fours = builder.fadd, builder.and_(count, number(-4))
        with cgutils.for_range_slice(builder, number(0), fours, number(4)) as (first, _):
            a, b, c, d = (term(first, offset) for offset in range(4))
            builder.store(add(builder.load(total), add(add(a, b), add(c, d))), total)
        with cgutils.for_range_slice(builder, fours, count, number(1)) as (first, _):
            builder.store(add(builder.load(total), term(first)), total)
        builder.store(add(builder.load(total), builder.load(biases, align=4)), target, align=4)

    return types.none(tile, places, factors, bias, out), generate


if COMPILING:
    _weigh = _weigh_in_registers


@kernel(nogil=True, allocates=False)
def _multiply(
    values: Array,
    relu: bool,
    tiles: Array,
    bias: Array,
    places: Array,
    factors: Array,
    totals: Array,
) -> None:
    """`places` and `factors` are room to list each row's inputs that are not 0."""
    counts = scratch(_ROWS, np.int64)
    for first in range(0, len(values), _ROWS):
        rows = min(_ROWS, len(values) - first)
        for row in range(rows):
            given, count = values[first + row], np.uint64(0)
            for place in range(np.uint64(tiles.shape[1])):
                value = given[place]
                places[row, count], factors[row, count] = place, value
                count += np.uint64(not value <= 0 if relu else value != 0)  # NaN must carry on.
            counts[row] = count
        for tile in range(len(tiles)):
            start = tile * TILE
            for row in range(rows):
                lit, out = places[row, : counts[row]], totals[first + row, start:]
                _weigh(tiles[tile], lit, factors[row], bias[start:], out)


def read_layers(weights: Weights, name: str, inputs: int, outputs: int) -> list[Matrix]:
    """The linear layers `name.0`, `name.1` and so on, checked to fit one another."""
    layers: list[Matrix] = []
    while not layers or f"{name}.{len(layers)}.weight" in weights:
        prefix = f"{name}.{len(layers)}"
        weight, bias = (weights.get(f"{prefix}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if weight.shape[1:] != (inputs,) or bias.shape != weight.shape[:1]:
            raise InputError(f"layer {prefix} is missing, or does not take {inputs} inputs")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise InputError(f"layer {prefix} holds values that are not finite")
        layers.append(Matrix(weight.T, bias))
        inputs = len(bias)
    if outputs != inputs:
        raise InputError(f"{name} has {inputs} outputs instead of {outputs}")
    return layers


def read_matrix(weights: Weights, name: str, rows: int, columns: int) -> Array:
    matrix = weights.get(name, np.empty(0))
    if matrix.shape != (rows, columns) or not np.isfinite(matrix).all():
        raise InputError(f"{name} must be {rows} by {columns} finite numbers")
    return matrix.astype(np.float32, "C")


def run_layers(layers: Sequence[Matrix], values: Array) -> Array:
    """With a ReLU between layers, and none after the last. Columns of 0 may follow the outputs."""
    for index, layer in enumerate(layers):
        values = layer.apply(values, relu=index > 0)
    return values
