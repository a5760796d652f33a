"""Everything that a training run depends on, and the files and flags that say it."""

import ast
import re
import tomllib
from contextlib import suppress
from typing import Any

from dicetown_env import InputError

_NUMBERS = re.compile(r"[\d\s,()\[\]]+")
_THOUSANDS = re.compile(r"\d+,0\d\d\b|(?<![\d,])[1-9],\d{3}\b")  # Unlike 256,256 and 0,1,100.


def refuse_thousands(text: str) -> None:
    """Commas part the items of a list, so 1,024 would be read as 1 and 24."""
    if _NUMBERS.fullmatch(text) and (found := _THOUSANDS.search(text)):
        raise InputError(
            f"is {found[0]} one number or two? Leave out the comma, or put a space after it"
        )


def parse_value(text: str) -> Any:
    """A value as TOML or Python writes it, or else the text itself, so words need no quotes."""
    refuse_thousands(text)
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text.lower() if text.isalpha() else text}")["value"]
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    return text
