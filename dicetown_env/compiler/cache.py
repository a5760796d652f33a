"""The disk cache for kernels.

Numba's own notices an edit only in the kernel's file, so it would run stale rules. This one is
keyed by the content of every source that a kernel can reach: the shared folders below, and the
folder that holds the kernel. Compiled code must import from nowhere else.
"""

import contextlib
import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching

_PACKAGE = Path(__file__).parent.parent
_SHARED = tuple(_PACKAGE / name for name in ("compiler", "core", "encoding"))


def cache_folder() -> Path:
    """DICETOWN_CACHE if it is set, else the user's cache folder."""
    return Path(os.environ.get("DICETOWN_CACHE") or platformdirs.user_cache_dir("dicetown"))


@cache
def _fingerprint(folder: Path) -> str:
    tools = (numba.__version__, np.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
    digest = hashlib.sha256(repr(tools).encode())
    for root in (*_SHARED, folder):
        for source in sorted(root.rglob("*.py")):
            digest.update(source.relative_to(root).as_posix().encode() + source.read_bytes())
    return digest.hexdigest()[:20]


@cache
def _announce(folder: Path) -> None:
    name = f"{folder.parent.name}.{folder.name}"
    print(f"Dice Town: compiling {name}; later runs load it from the cache.", file=sys.stderr)


class _Locator(caching._CacheLocator):
    def __init__(self, source: Path) -> None:
        self._py_file = str(source)
        self._stamp = _fingerprint(source.parent)

    def get_cache_path(self) -> str:
        return str(cache_folder() / self._stamp)

    def get_source_stamp(self) -> str:
        return self._stamp

    def get_disambiguator(self) -> str:
        return "kernel"


class _Storage(caching.CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        # The base class would look for a writable folder, and fail the import if it found none.
        self._lineno = function.__code__.co_firstlineno
        self._locator = _Locator(Path(inspect.getfile(function)))
        self._filename_base = self.get_filename_base(
            f"{function.__module__}.{function.__name__}", getattr(sys, "abiflags", "")
        )


class _Files(caching.IndexDataCacheFile):
    """A file for each signature and CPU. Numba's shared index can be mixed up by racing writers."""

    def _file_for(self, key: Any) -> str:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return f"{self._index_name.removesuffix('.nbi')}.{digest}.nbc"

    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._file_for(key), data)

    def load(self, key: Any) -> Any:
        return self._load_data(self._file_for(key))


class KernelCache(caching.FunctionCache):
    """A cache that is read-only, full or damaged costs a compile, never a failure."""

    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except (OSError, EOFError, pickle.UnpicklingError):
            found = None
        if found is None:
            _announce(Path(inspect.getfile(self._py_func)).parent)
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)
