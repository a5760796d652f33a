"""Which game each `reset` starts."""

import hashlib
import secrets
from typing import Any

from dicetown_env.checks import valid_seed

_BITS = 53  # Such a seed is exact in any JSON reader.


def derived_seed(seed: int, *labels: int | str) -> int:
    """A seed for each list of labels, unrelated to any other and the same on every platform."""
    text = " ".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> (64 - _BITS)


class SeedSequence:
    """Entropy is drawn at first use, so that clones of an unseeded environment differ."""

    def __init__(self) -> None:
        self._first: int | None = None
        self._games = 0

    def next(self, seed: Any = None) -> int:
        """`seed` itself, which starts a sequence; or with None, the next of the last sequence."""
        if seed is None and self._first is not None:
            self._games += 1
            return derived_seed(self._first, "game", self._games)
        self._first = secrets.randbits(_BITS) if seed is None else valid_seed(seed)
        self._games = 0
        return self._first
