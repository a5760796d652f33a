"""Vector instructions that Numba does not emit by itself, each beside its plain meaning."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np import arrayobj

from dicetown_env.compiler.decorators import COMPILING
from dicetown_env.compiler.records import Array

CACHE_LINE = 64
_LANES = 16


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector store straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    space = np.zeros(size + CACHE_LINE, np.uint8)
    start = -space.ctypes.data % CACHE_LINE
    return space[start : start + size].view(dtype).reshape(shape)


def scratch(size: int, dtype: Any) -> Array:
    """A constant number of zeros on a kernel's stack, where they last until it returns."""
    return np.zeros(size, dtype)


@intrinsic(prefer_literal=True)
def _scratch(typing: Any, size: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element, count = context.get_data_type(dtype.instance_type), size.literal_value
        width = context.get_abi_sizeof(element)
        with builder.goto_entry_block():
            space = builder.alloca(element, count)
        space.align = CACHE_LINE
        cgutils.memset(builder, space, cgutils.intp_t(count * width), 0)
        array = context.make_array(signature.return_type)(context, builder)
        shape, strides = [cgutils.intp_t(count)], [cgutils.intp_t(width)]
        arrayobj.populate_array(array, space, shape, strides, width, meminfo=None)
        return array._getvalue()

    if isinstance(size, types.IntegerLiteral):
        return dtype.instance_type[::1](size, dtype), generate
    return None


def address(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def _vector_at(builder: Any, start: Any, index: int, vector: Any) -> Any:
    return builder.bitcast(builder.gep(start, [cgutils.int32_t(index)]), vector.as_pointer())


def copy_counts(source: Array, target: Array, count: int) -> None:
    """Copy a constant count of integers to an array whose elements are at least as wide."""
    target[:count] = source[:count]


@intrinsic(prefer_literal=True)
def _copy_counts(typing: Any, source: Any, target: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        narrow = ir.VectorType(context.get_data_type(source.dtype), count.literal_value)
        wide = ir.VectorType(context.get_data_type(target.dtype), count.literal_value)
        origin = _vector_at(builder, address(context, builder, source, arguments[0]), 0, narrow)
        goal = _vector_at(builder, address(context, builder, target, arguments[1]), 0, wide)
        builder.store(builder.sext(builder.load(origin, align=1), wide), goal, align=1)

    if isinstance(count, types.IntegerLiteral) and source.layout == target.layout == "C":
        return types.none(source, target, count), generate
    return None


def weigh_counts(counts: Array, weights: Array) -> int:
    """The sum of the first 16 counts, each times its weight. Both arrays are contiguous int8s."""
    return int(counts[:_LANES].astype(int) @ weights[:_LANES])


@intrinsic
def _weigh_counts(typing: Any, counts: Any, weights: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), _LANES) for bits in (8, 16))
        factors = []
        for kind, array in zip(signature.args, arguments, strict=True):
            start = _vector_at(builder, address(context, builder, kind, array), 0, narrow)
            factors.append(builder.sext(builder.load(start, align=1), wide))
        name, shape = f"llvm.vector.reduce.add.v{_LANES}i16", ir.FunctionType(wide.element, [wide])
        total = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(total, [builder.mul(*factors)])

    return types.int16(counts, weights), generate


def prefetch(array: Array, index: int, size: int) -> None:
    """Start loading the first `size` bytes, a constant, of `array[index]` into the CPU's cache."""


@intrinsic(prefer_literal=True)
def _prefetch(typing: Any, array: Any, index: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        start = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        int32 = cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for line in range(0, size.literal_value, CACHE_LINE):
            builder.call(hint, [builder.gep(start, [int32(line)]), int32(0), int32(3), int32(1)])

    if isinstance(size, types.IntegerLiteral):
        return types.none(array, types.intp, size), generate
    return None


def scaler(units: Array, roots: Array) -> Callable[[Array, Array], None]:
    """A function that moves int16s into float32s: times `units`, and rooted where `roots`."""

    def scale(numbers: Array, out: Array) -> None:
        scaled = numbers * units
        out[: len(units)] = np.where(roots, np.sqrt(scaled), scaled)
        numbers[:] = 0

    def scale_lanes(builder: Any, numbers: Any, out: Any, lanes: range) -> None:
        shorts, floats, flags = (
            ir.VectorType(kind, len(lanes))
            for kind in (ir.IntType(16), ir.FloatType(), ir.IntType(1))
        )
        origin = _vector_at(builder, numbers, lanes.start, shorts)
        values = builder.sitofp(builder.load(origin, align=1), floats)
        values = builder.fmul(values, floats(units[lanes].tolist()))
        if roots[lanes].any():
            name, shape = f"llvm.sqrt.v{len(lanes)}f32", ir.FunctionType(floats, [floats])
            rooted = builder.call(
                cgutils.get_or_insert_function(builder.module, shape, name), [values]
            )
            values = builder.select(flags(roots[lanes].astype(int).tolist()), rooted, values)
        builder.store(values, _vector_at(builder, out, lanes.start, floats), align=1)
        builder.store(shorts(None), origin, align=1)

    @intrinsic
    def compiled_scale(typing: Any, numbers: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            origin = address(context, builder, numbers, arguments[0])
            goal = address(context, builder, out, arguments[1])
            for start in range(0, len(units), _LANES):
                scale_lanes(builder, origin, goal, range(start, min(start + _LANES, len(units))))

        fits = (numbers, out) == (types.int16[::1], types.float32[::1])
        return (types.none(numbers, out), generate) if fits else None

    return compiled_scale if COMPILING else scale


if COMPILING:
    copy_counts, weigh_counts = _copy_counts, _weigh_counts
    prefetch, scratch = _prefetch, _scratch
