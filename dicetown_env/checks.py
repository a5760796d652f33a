"""Checks on what users pass in. Each error names the cause and what would be valid."""

import difflib
import operator
import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

MAX_SEED = 2**64 - 1


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return repr(x) if x.bit_length() < 100 else "a huge number"


brief = _Brief().repr


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or not low <= number <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {brief(value)}")
    return number


def valid_seed(value: Any, name: str = "seed") -> int:
    return whole_number(name, value, 0, MAX_SEED)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {brief(value)}")
    return bool(value)


def did_you_mean(value: Any, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(value[:100], choices, n=1) if isinstance(value, str) else []
    return f" (did you mean {close[0]!r}?)" if close else ""


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name} must be one of {', '.join(choices)}, "
            f"not {brief(value)}{did_you_mean(value, choices)}"
        )
    return str(value)


def known_keys(name: str, value: Any, keys: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(
            f"{name} must be a mapping with keys {', '.join(keys)}, not {brief(value)}"
        )
    for key in value:
        if key not in keys:
            raise ValueError(
                f"{name} has an unknown key {brief(key)}{did_you_mean(key, keys)}; "
                f"valid keys are {', '.join(keys)}"
            )
    return value


def short_list(name: str, value: Any, longest: int) -> list[Any]:
    if isinstance(value, np.ndarray) and value.ndim == 1 and len(value) <= longest:
        value = value.tolist()
    if not isinstance(value, list | tuple) or len(value) > longest:
        raise ValueError(f"{name} must be a list of at most {longest} items, not {brief(value)}")
    return list(value)
