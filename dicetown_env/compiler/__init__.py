"""How this project uses Numba: two decorators, typed records and a disk cache."""

from dicetown_env.compiler.decorators import COMPILING, compiled, kernel, wrapping
from dicetown_env.compiler.records import (
    Array,
    Int,
    Record,
    as_record,
    dtype_of,
    records,
    with_attributes,
)

__all__ = [
    "COMPILING",
    "Array",
    "Int",
    "Record",
    "as_record",
    "compiled",
    "dtype_of",
    "kernel",
    "records",
    "with_attributes",
    "wrapping",
]
