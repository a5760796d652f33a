"""NumPy record types declared as annotated classes, so that the type checker knows their fields."""

from functools import cache
from typing import Annotated, Any, get_type_hints

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from dicetown_env.compiler.decorators import COMPILING

Array = NDArray[Any]
Int = Annotated[int, np.int16]


class Record:
    """Never instantiated. A field is another Record, or `Annotated[type, element, *shape]`."""


@cache
def dtype_of(declaration: Any) -> np.dtype[Any]:
    """The dtype of a Record class, or of one field's annotation."""
    if hasattr(declaration, "__metadata__"):
        element, *shape = declaration.__metadata__
        return np.dtype((dtype_of(element), tuple(shape))) if shape else dtype_of(element)
    if issubclass(declaration, Record):
        hints = get_type_hints(declaration, include_extras=True)
        return np.dtype([(name, dtype_of(hint)) for name, hint in hints.items()], align=True)
    return np.dtype(declaration)


def float_span(dtype: Any, name: str) -> slice:
    """Where a field lies in a record of float32, seen as a flat array."""
    field, offset = dtype.fields[name]
    return slice(offset // 4, (offset + field.itemsize) // 4)


class _Named(np.void):  # type: ignore[misc]  # np.record subclasses it in the same way.
    """Fields as attributes, as in compiled code. `np.record` would hide one called `round`."""

    def __getattribute__(self, name: str) -> Any:
        fields = object.__getattribute__(self, "dtype").fields
        return self[name] if name in fields else object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


@cache
def with_attributes(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same layout, but Python can reach the fields as attributes, at every depth."""
    if dtype.subdtype:
        return np.dtype((with_attributes(dtype.base), dtype.shape))
    if dtype.names is None or dtype.fields is None:
        return dtype
    layout = {
        "names": dtype.names,
        "formats": [with_attributes(dtype[name]) for name in dtype.names],
        "offsets": [dtype.fields[name][1] for name in dtype.names],
        "itemsize": dtype.itemsize,
    }
    return np.dtype((_Named, layout))


def records(array: Array, dtype: np.dtype[Any]) -> Array:
    """View `array` as kernels need it, compiled or not.

    Numba recognises an array of the very same dtype object ten times faster than one of an equal
    dtype, such as an unpickled one.
    """
    return array.view(dtype if COMPILING else with_attributes(dtype))


def as_record(numbers: Array, dtype: np.dtype[Any]) -> Any:
    """In a kernel, view a flat array as the one record of `dtype` that fills it.

    The record does not keep the array alive, so that must be `scratch` or an argument.
    """
    return records(numbers, dtype)[0]


@intrinsic
def _as_record(typing: Any, numbers: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(numbers)(context, builder, arguments[0]).data
        return builder.bitcast(start, context.get_value_type(dtype.dtype))

    return (dtype.dtype(numbers, dtype), generate) if numbers.layout == "C" else None


if COMPILING:
    as_record = _as_record
