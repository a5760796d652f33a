"""Everything that a training run depends on, and the files and flags that say it."""

import ast
import re
import tomllib
from contextlib import suppress
from typing import Any

from dicetown_env import InputError
from dicetown_env.checks import brief

_NUMBERS = re.compile(r"[\d\s,.()\[\]]+")
# 1,024 or 1 024, 1,500, 512,1,536, 0,01 and 500.000, but neither 256,256 nor 0,1,100.
_GROUPED = re.compile(r"\d[, ]0\d|(?<![\d,.])[1-9],\d{3}\b|\d\d,[1-4],\d{3}\b|^[1-9]\d+\.000$")


def refuse_grouped_digits(text: str) -> None:
    """Commas and spaces part the items of a list, so 1,024 would be read as 1 and 24."""
    if _NUMBERS.fullmatch(text) and _GROUPED.search(text):
        raise InputError(
            f"{brief(text)} can be read in two ways: write numbers as in 1024 and 0.01, "
            "and put a space after a comma that parts two"
        )


def parse_value(text: str) -> Any:
    """A value as TOML or Python writes it, or else the text itself, so words need no quotes."""
    refuse_grouped_digits(text)
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text.lower() if text.isalpha() else text}")["value"]
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    return text
