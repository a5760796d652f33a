"""Following each of the learner's decisions to its seat's next, or to the game's end."""

from collections.abc import Mapping
from dataclasses import fields
from math import prod
from typing import Annotated, Any

import numpy as np

from dicetown_agents.envs.pool import EMPTY_SEAT, Pool
from dicetown_agents.envs.rollouts import NO_ROW, Decisions, Episodes, Ragged, Rollout
from dicetown_agents.runner import Runner
from dicetown_env import InputError
from dicetown_env.compiler import Array, Record, dtype_of, kernel
from dicetown_env.device import HOST, Array1, Array2, Device, kind_of, row_kernel


class _Row(Record):
    """A rollout's columns of single numbers. One record a row is quicker to append."""

    actions: Annotated[int, np.int64]
    ids: Annotated[int, np.int64]
    next_rows: Annotated[int, np.int64]
    rewards: Annotated[float, np.float32]
    first: Annotated[bool, np.bool_]
    terminated: Annotated[bool, np.bool_]
    won: Annotated[bool, np.bool_]


_ROW = dtype_of(_Row)


@row_kernel
def _follow(
    first: int,
    end: int,
    slots: Array1[np.int64],
    seats: Array1[np.int64],
    new_row: int,
    rows: Array1[_Row],
    last_rows: Array2[np.int64],
    earned: Array2[np.float32],
    returns: Array2[np.float32],
    lengths: Array2[np.int64],
) -> None:
    """Give what these seats have earned to their last decisions.

    Their next decisions are the rows from `new_row` on; with NO_ROW, they have no more.
    """
    for index in range(first, end):
        slot, seat = slots[index], seats[index]
        following = NO_ROW if new_row == NO_ROW else new_row + index
        if last_rows[slot, seat] != NO_ROW:
            row = rows[last_rows[slot, seat]]
            row["rewards"], row["next_rows"] = earned[slot, seat], following
            returns[slot, seat] += earned[slot, seat]
            lengths[slot, seat] += 1
        earned[slot, seat] = 0  # What came before a first decision was a partner's.
        last_rows[slot, seat] = following


class Transitions:
    """Keeps its rows on the runner's device. `finished` counts those whose rewards are whole."""

    def __init__(self, runner: Runner, pool: Pool, states: bool) -> None:
        self._runner, self._pool, self._states, self.finished = runner, pool, states, 0
        self._device, by_seat = runner.device, runner.earned.shape
        self._nothing = self._device.zeros(by_seat, np.float32)
        self._rows, self._extras = Buffer(self._device), Buffer(self._device)
        self._extra_shapes: dict[str, Any] = {}
        self._ended: list[tuple[Array, ...]] = []
        # The row of the learner's last decision in each seat, and that seat's game so far.
        self._last_rows = self._device.full(by_seat, NO_ROW)
        self._returns = self._device.zeros(by_seat, np.float32)
        self._lengths = self._device.zeros(by_seat, np.int64)
        none = runner.slots[:0]
        self.add(none, none, none, {})  # So that even an empty rollout has its columns.

    def make_room(self, steps: int) -> None:
        games, players = self._last_rows.shape
        self._rows.room = self._extras.room = steps + games * (players + 1)

    def _check_extras(self, extras: Mapping[str, Any]) -> None:
        arrays = {name: v.flat if isinstance(v, Ragged) else v for name, v in extras.items()}
        shapes = {name: (kind_of(array), tuple(array.shape[1:])) for name, array in arrays.items()}
        if not self._extras.length:
            self._extra_shapes, self._extras.columns = shapes, {}
        elif shapes != self._extra_shapes:
            raise InputError(
                f"the extras were {self._extra_shapes}, and now are {shapes}: decisions carry over "
                "between rollouts, so keep their extras alike, or collect again to drop those"
            )

    def add(self, slots: Array, ids: Array, actions: Array, extras: Mapping[str, Any]) -> None:
        """The decisions now open in these slots. They finish their seats' last ones."""
        self._check_extras(extras)
        batch, count, start = self._runner.batch, len(slots), self._rows.length
        seats, rows = batch.actors[slots], self._device.zeros(count, _ROW)
        first = self._last_rows[slots, seats] == NO_ROW
        for name, values in (("actions", actions), ("ids", ids), ("first", first)):
            self._device.field(rows, _ROW, name)[:] = values
        # From the batch, as the learner may have changed its own copies.
        seen = {"observations": batch.observations, "masks": batch.masks}
        if self._states:
            seen["states"] = batch.states()
        if length := self._runner.history_length:
            seen["history"] = batch.history[:, -length:]
        self._rows.append(count, slots, numbers=rows, **seen)
        self._extras.append(count, **extras)
        self._follow(slots, seats, start)
        self.finished += count - int(self._device.xp.count_nonzero(first))

    def _follow(self, slots: Array, seats: Array, new_row: int) -> None:
        held_back = self._pool.shares and new_row != NO_ROW
        earned = self._nothing if held_back else self._runner.earned
        by_seat = self._last_rows, earned, self._returns, self._lengths
        _follow(slots, seats, new_row, self._rows.columns["numbers"], *by_seat)

    def end_games(self, ended: Array) -> None:
        """Finish the last decisions of the learner's seats in these slots."""
        device, runner, sides = self._device, self._runner, self._pool.sides
        places, seats = map(device.put, device.xp.where(self._last_rows[ended] != NO_ROW))
        slots = ended[places]
        last, allied = self._last_rows[slots, seats], sides[slots] == sides[slots, seats, None]
        if self._pool.shares:
            self._pool.share_out(ended)
        self._follow(slots, seats, NO_ROW)
        self.finished += len(slots)
        won = allied[device.arange(len(slots)), runner.batch.winners[slots]]
        rows = self._fields(self._rows.columns["numbers"])
        rows["won"][last], rows["terminated"][last] = won, True
        seeds = device.put(runner.batch.seeds, np.uint64)[slots]
        totals = self._lengths[slots, seats], self._returns[slots, seats]
        rivals = device.xp.where(allied, EMPTY_SEAT, runner.seating[slots])
        self._ended.append((rows["ids"][last], seeds, *totals, won, rivals))
        self._lengths[ended] = self._returns[ended] = 0

    def hand_out(self) -> Rollout:
        """The finished rows. Call `end_games` first."""
        device, length = self._device, self._rows.length
        finished = ~device.zeros(length, bool)
        finished[self._last_rows[self._last_rows != NO_ROW]] = False
        # Each row's place once the finished ones come first. The last entry keeps NO_ROW as it is.
        places = device.full(length + 1, NO_ROW)
        order = device.xp.concatenate([device.indices(finished), device.indices(~finished)])
        places[order] = device.arange(length)
        rows, rest = map(self._unpacked, self._rows.take(finished))
        extras, rest["extras"] = self._extras.take(finished)
        rows["next_rows"], rows["states"] = places[rows["next_rows"]], rows.get("states")
        self._last_rows[:] = (places[self._last_rows] - self.finished).clip(NO_ROW)
        self.finished = 0
        pending: dict[str, Any] = {field.name: rest.get(field.name) for field in fields(Decisions)}
        episodes = self._take_episodes()
        return Rollout(**rows, extras=extras, pending=Decisions(**pending), episodes=episodes)

    def _take_episodes(self) -> Episodes:
        *columns, rivals = map(self._device.xp.concatenate, zip(*self._ended, strict=True))
        self._ended, met = [], dict[str, Array]()
        for number, name in self._pool.names.items():
            if (there := (rivals == number).any(1)).any():
                met[name] = there | met.get(name, False)
        return Episodes._make([*columns, met])

    def _fields(self, rows: Array) -> dict[str, Array]:
        return {name: self._device.field(rows, _ROW, name) for name in _ROW.names or ()}

    def _unpacked(self, columns: dict[str, Any]) -> dict[str, Any]:
        numbers = self._fields(columns.pop("numbers"))
        return columns | {name: self._device.copy(values) for name, values in numbers.items()}


class Buffer:
    """Every `append` must give the same columns, in the same shapes."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.columns: dict[str, Any] = {}  # An array with room to spare, or a _RaggedColumn.
        self.length = self.room = 0

    def append(self, count: int, picked: Array | None = None, /, **rows: Any) -> None:
        """Copy `count` rows of each column. One that has more gives those that are `picked`."""
        device, end = self._device, self.length + count
        for name, values in rows.items():
            if isinstance(values, Ragged):
                self.columns.setdefault(name, _RaggedColumn(device)).append(values, self.room)
                continue
            column = self.columns[name] if name in self.columns else device.copy(values[:0])
            if len(column) < end:
                larger = device.empty((max(self.room, 2 * end), *column.shape[1:]), column.dtype)
                larger[: self.length] = column[: self.length]
                column = larger
            if picked is None or len(values) == count:
                column[self.length : end] = values
            else:
                device.take(values, picked, column[self.length : end])
            self.columns[name] = column
        self.length = end

    def take(self, finished: Array) -> tuple[dict[str, Any], dict[str, Any]]:
        """Remove and return the `finished` rows, and return a copy of the rest. Both keep order."""
        done, rest = self._device.indices(finished), self._device.indices(~finished)
        taken, kept = {}, {}
        for name, column in self.columns.items():
            if isinstance(column, _RaggedColumn):
                taken[name], kept[name] = column.split(finished)
            elif self._device is not HOST:
                taken[name], kept[name] = column[done], column[rest]
            else:  # Moving rows in place spares the host fresh memory, which is slow to touch.
                kept[name], taken[name] = column[rest], column[: len(done)]
                _close_gaps(
                    column.reshape(len(column), prod(column.shape[1:])).view(np.uint8), done
                )
        self.columns, self.length = {}, 0
        self.append(len(rest), **kept)
        return taken, kept


class _RaggedColumn:
    def __init__(self, device: Device) -> None:
        self._device, self._entries, self._counts = device, Buffer(device), list[Array]()

    def append(self, values: Ragged, rows_to_come: int) -> None:
        self._entries.room = 2 * rows_to_come * len(values.flat) // max(len(values), 1)
        self._entries.append(len(values.flat), flat=values.flat)
        self._counts.append(self._device.copy(values.counts))

    def split(self, finished: Array) -> tuple[Ragged, Ragged]:
        counts, self._entries.room = self._device.xp.concatenate(self._counts), 0
        taken, kept = self._entries.take(self._device.repeat(finished, counts))
        return Ragged(taken["flat"], counts[finished]), Ragged(kept["flat"], counts[~finished])


@kernel(nogil=True)
def _close_gaps(rows: Array, wanted: Array) -> None:
    for place, row in enumerate(wanted):
        target, source = rows[place], rows[row]
        for index in range(len(target) if place != row else 0):
            target[index] = source[index]
