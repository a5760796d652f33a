"""How this project uses Numba: a few decorators, typed records and a disk cache."""

from dicetown_env.compiler.decorators import COMPILING, compiled, inlined, kernel, summing, wrapping
from dicetown_env.compiler.records import (
    Array,
    Int,
    Record,
    as_record,
    dtype_of,
    float_span,
    records,
    with_attributes,
)
from dicetown_env.compiler.vectors import aligned_zeros, copy_counts, prefetch, scaler, scratch

__all__ = [
    "COMPILING",
    "Array",
    "Int",
    "Record",
    "aligned_zeros",
    "as_record",
    "compiled",
    "copy_counts",
    "dtype_of",
    "float_span",
    "inlined",
    "kernel",
    "prefetch",
    "records",
    "scaler",
    "scratch",
    "summing",
    "with_attributes",
    "wrapping",
]
