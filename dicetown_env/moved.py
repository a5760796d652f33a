"""Serving a module under an import path that an earlier release gave it."""

import importlib
import sys
from collections.abc import Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Aliases(MetaPathFinder, Loader):
    def __init__(self, homes: Mapping[str, str]) -> None:
        self._homes = homes

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._homes else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns what it finds in sys.modules, so both paths give the same object.
        sys.modules[module.__name__] = importlib.import_module(self._homes[module.__name__])


def keep_importable(package: str, moved: Mapping[str, str]) -> None:
    """`moved` goes from old paths to present ones, both within `package`. Nothing is imported."""
    homes = {f"{package}.{old}": f"{package}.{new}" for old, new in moved.items()}
    sys.meta_path.insert(0, _Aliases(homes))
