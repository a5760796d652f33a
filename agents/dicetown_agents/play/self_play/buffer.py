"""Named columns that grow by rows, and hand out the rows that are finished."""

from typing import Any

import numpy as np

from dicetown_agents.ragged import Ragged
from dicetown_env.compiler import Array


class Buffer:
    """Every `append` must give the same columns, in the same shapes."""

    def __init__(self) -> None:
        self.columns: dict[str, Any] = {}  # An array with room to spare, or a list of Ragged.
        self.length = self.room = 0

    def append(self, count: int, /, **rows: Any) -> None:
        """The rows are copied."""
        end = self.length + count
        for name, values in rows.items():
            if isinstance(values, Ragged):
                copied = Ragged(values.flat.copy(), values.counts.copy())
                self.columns.setdefault(name, []).append(copied)
                continue
            column = self.columns.get(name, values[:0])
            if len(column) < end:
                larger = np.empty((max(self.room, 2 * end), *column.shape[1:]), column.dtype)
                larger[: self.length] = column[: self.length]
                column = larger
            column[self.length : end] = values
            self.columns[name] = column
        self.length = end

    def take(self, finished: Array) -> tuple[dict[str, Any], dict[str, Any]]:
        """Remove and return the `finished` rows, and return a copy of the rest. Both keep order."""
        done, rest = np.flatnonzero(finished), np.flatnonzero(~finished)
        in_place = rest[0] if len(rest) else len(done)  # Most rows come before any of the rest.
        taken, kept = {}, {}
        for name, column in self.columns.items():
            if isinstance(column, list):
                whole = Ragged.joined(column)
                taken[name], kept[name] = whole[done], whole[rest]
            else:
                kept[name], taken[name] = column[rest], column[: len(done)]
                column[in_place : len(done)] = column[done[in_place:]]
        self.columns, self.length = {}, 0
        self.append(len(rest), **kept)
        return taken, kept
