"""Named columns that grow by rows, and hand out the rows that are finished."""

from math import prod
from typing import Any

import numpy as np

from dicetown_agents.ragged import Ragged
from dicetown_env.compiler import Array, kernel


class Buffer:
    """Every `append` must give the same columns, in the same shapes."""

    def __init__(self) -> None:
        self.columns: dict[str, Any] = {}  # An array with room to spare, or a list of Ragged.
        self.length = self.room = 0

    def append(self, count: int, picked: Array | None = None, /, **rows: Any) -> None:
        """Copy `count` rows of each column. One that has more gives those that are `picked`."""
        end = self.length + count
        for name, values in rows.items():
            if isinstance(values, Ragged):
                copied = Ragged(values.flat.copy(), values.counts.copy())
                self.columns.setdefault(name, []).append(copied)
                continue
            column = self.columns.get(name, values[:0].copy())
            if len(column) < end:
                larger = np.empty((max(self.room, 2 * end), *column.shape[1:]), column.dtype)
                larger[: self.length] = column[: self.length]
                column = larger
            if picked is None or len(values) == count:
                column[self.length : end] = values
            else:  # In any other mode, NumPy would copy them twice.
                values.take(picked, 0, column[self.length : end], "clip")
            self.columns[name] = column
        self.length = end

    def take(self, finished: Array) -> tuple[dict[str, Any], dict[str, Any]]:
        """Remove and return the `finished` rows, and return a copy of the rest. Both keep order."""
        done, rest = np.flatnonzero(finished), np.flatnonzero(~finished)
        taken, kept = {}, {}
        for name, column in self.columns.items():
            if isinstance(column, list):
                whole = Ragged.joined(column)
                taken[name], kept[name] = whole[done], whole[rest]
            else:
                kept[name], taken[name] = column[rest], column[: len(done)]
                _close_gaps(
                    column.reshape(len(column), prod(column.shape[1:])).view(np.uint8), done
                )
        self.columns, self.length = {}, 0
        self.append(len(rest), **kept)
        return taken, kept


@kernel(nogil=True)
def _close_gaps(rows: Array, wanted: Array) -> None:
    for place, row in enumerate(wanted):
        target, source = rows[place], rows[row]
        for index in range(len(target) if place != row else 0):
            target[index] = source[index]
