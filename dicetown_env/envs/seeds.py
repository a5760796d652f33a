"""Which game each `reset` starts."""

import hashlib
import os
import secrets
import warnings
from typing import Any, Self

from dicetown_env.checks import valid_seed

_BITS = 53  # Such a seed is exact in any JSON reader.
_COPIED = (
    "this environment was copied after a reset, and such copies all play the same games: "
    "give each its own seed with reset(seed=...), or copy before the first reset"
)


def derived_seed(seed: int, *labels: int | str) -> int:
    """A seed for each list of labels, unrelated to any other and the same on every platform."""
    text = " ".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> (64 - _BITS)


class SeedSequence:
    """Entropy is drawn at first use, so that clones of an unseeded environment differ.

    A deep, pickled or forked copy of one in use goes on exactly as the original does, and warns
    when it first does so. `copy.copy` is for an environment's own use, and is silent.
    """

    def __init__(self) -> None:
        self._first: int | None = None
        self._games = 0
        self._process: int | None = None  # Where this very object was last used.

    def next(self, seed: Any = None) -> int:
        """`seed` itself, which starts a sequence; or with None, the next of the last sequence."""
        if seed is None and self._first is not None:
            if self._process != os.getpid():
                warnings.warn(_COPIED, stacklevel=2)
            self._games += 1
            drawn = derived_seed(self._first, "game", self._games)
        else:
            drawn = self._first = secrets.randbits(_BITS) if seed is None else valid_seed(seed)
            self._games = 0
        self._process = os.getpid()
        return drawn

    def __copy__(self) -> Self:
        twin = type(self)()
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_process": None}
