"""Which opponent sits where."""

import os
from typing import Any


def one_for_each_seat(opponents: Any, players: int) -> tuple[list[Any], list[int]]:
    """The distinct opponents, and which of them is in each other seat, clockwise."""
    specs = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
    if len(specs) not in (1, players - 1):
        each = f" or {players - 1}, one for each other seat" if players > 2 else ""
        raise ValueError(
            f"with {players} players, opponents must be one agent{each}, not {len(specs)}"
        )
    keys = [spec if isinstance(spec, str | os.PathLike) else id(spec) for spec in specs]
    distinct = dict(zip(keys, specs, strict=True))
    seats = [list(distinct).index(key) for key in keys] * ((players - 1) // len(keys))
    return list(distinct.values()), seats
