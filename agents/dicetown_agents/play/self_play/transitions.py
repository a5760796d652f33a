"""Following each of the learner's decisions to its seat's next, or to the game's end."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from dicetown_agents.play.self_play.buffer import Buffer
from dicetown_agents.play.self_play.rollouts import NO_ROW, Decisions, Episodes, Rollout
from dicetown_agents.ragged import Ragged
from dicetown_agents.runner import Runner
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_PLAYERS

EMPTY_SEAT = -2
_EPISODE = np.dtype(
    [
        *(("ids", "i8"), ("seeds", "u8"), ("lengths", "i8"), ("returns", "f4"), ("won", "?")),
        ("rivals", "i8", MAX_PLAYERS),
    ]
)


class Transitions:
    """`finished` counts the rows whose rewards are whole."""

    def __init__(self, runner: Runner, states: bool) -> None:
        self._runner, self._states, self.finished = runner, states, 0
        self._rows, self._extras = Buffer(), Buffer()
        self._extra_shapes: dict[str, Any] = {}
        self._ended: list[Array] = []
        # By slot and seat: the row of the learner's last decision, and the game so far.
        self._last_rows = np.full(runner.earned.shape, NO_ROW)
        self._episodes = np.zeros(runner.earned.shape, _EPISODE)

    def make_room(self, steps: int) -> None:
        self._rows.room = self._extras.room = steps + self._last_rows.size + len(self._last_rows)

    def check_extras(self, extras: Mapping[str, Any]) -> None:
        arrays = {name: v.flat if isinstance(v, Ragged) else v for name, v in extras.items()}
        shapes = {name: (array.dtype.kind, array.shape[1:]) for name, array in arrays.items()}
        if not self._extras.length:
            self._extra_shapes, self._extras.columns = shapes, {}
        elif shapes != self._extra_shapes:
            raise ValueError(
                f"the extras were {self._extra_shapes}, and now are {shapes}: decisions carry over "
                "between rollouts, so keep their extras alike, or make a new SelfPlay"
            )

    def first(self, slots: Array) -> Array:
        """Whether the decision now open in each of these slots is the learner's first there."""
        return self._last_rows[slots, self._runner.batch.actors[slots]] == NO_ROW

    def add(self, slots: Array, ids: Array, actions: Array, extras: Mapping[str, Any]) -> None:
        """The decisions now open in these slots. They finish their seats' last ones."""
        batch, count = self._runner.batch, len(slots)
        seats, numbers = batch.actors[slots], self._rows.length + np.arange(count)
        again = ~self.first(slots)
        self._rows.append(
            count,
            slots,
            # From the batch, as the learner may have changed its own copies.
            observations=batch.observations,
            masks=batch.masks,
            **({"states": batch.states()} if self._states else {}),
            actions=actions.astype(np.int64),
            ids=ids,
            first=~again,
            rewards=np.zeros(count, np.float32),
            terminated=np.zeros(count, bool),
            won=np.zeros(count, bool),
            next_rows=np.full(count, NO_ROW),
        )
        self._extras.append(count, **extras)
        self._rows.columns["next_rows"][self._credit(slots[again], seats[again])] = numbers[again]
        self._last_rows[slots, seats] = numbers

    def _credit(self, slots: Array, seats: Array) -> Array:
        """Give what these seats have earned to their last decisions, and return those rows."""
        rows, earned = self._last_rows[slots, seats], self._runner.earned[slots, seats]
        self._rows.columns["rewards"][rows], self._runner.earned[slots, seats] = earned, 0
        self._episodes["returns"][slots, seats] += earned
        self._episodes["lengths"][slots, seats] += 1
        self.finished += len(rows)
        return rows

    def end_games(self, ended: Array) -> Array:
        """Return the ids of the learner's seats in the games of these slots."""
        places, seats = (self._last_rows[ended] != NO_ROW).nonzero()
        if not len(slots := ended[places]):
            return slots
        runner, columns, rows = self._runner, self._rows.columns, self._credit(slots, seats)
        episodes = self._episodes[slots, seats]
        episodes["won"] = columns["won"][rows] = runner.batch.winners[slots] == seats
        columns["terminated"][rows] = True
        episodes["ids"], episodes["seeds"] = columns["ids"][rows], runner.batch.seeds[slots]
        episodes["rivals"] = runner.seating[slots]
        episodes["rivals"][np.arange(len(slots)), seats] = EMPTY_SEAT
        self._ended.append(episodes)
        self._last_rows[ended], self._episodes[ended] = NO_ROW, 0
        return columns["ids"][rows]

    def hand_out(self, names: Mapping[int, str]) -> Rollout:
        """The finished rows. `names` are those of the runner's players."""
        if not self._rows.columns:  # Stopped before any decision.
            nothing = np.zeros(0, np.int64)
            self.add(nothing, nothing, nothing, {})
        finished = np.ones(self._rows.length, bool)
        finished[self._last_rows[self._last_rows != NO_ROW]] = False
        # Each row's place once the finished ones come first. The last entry keeps NO_ROW as it is.
        places = np.append(np.argsort(np.argsort(~finished, kind="stable")), NO_ROW)
        rows, rest = self._rows.take(finished)
        extras, rest["extras"] = self._extras.take(finished)
        rows["next_rows"], rows["states"] = places[rows["next_rows"]], rows.get("states")
        self._last_rows = np.maximum(places[self._last_rows] - self.finished, NO_ROW)
        self.finished = 0
        pending: dict[str, Any] = {field.name: rest.get(field.name) for field in fields(Decisions)}
        episodes = self._take_episodes(names)
        return Rollout(**rows, extras=extras, pending=Decisions(**pending), episodes=episodes)

    def _take_episodes(self, names: Mapping[int, str]) -> Episodes:
        ended, self._ended = np.concatenate([np.zeros(0, _EPISODE), *self._ended]), []
        met: dict[str, Array] = {}
        for number, name in names.items():
            if (there := (ended["rivals"] == number).any(axis=1)).any():
                met[name] = there | met.get(name, False)
        return Episodes(**{name: ended[name].copy() for name in Episodes._fields[:-1]}, met=met)
