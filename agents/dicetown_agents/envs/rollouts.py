"""A learner's decisions and what followed them: advantages, sequences and results."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_agents.protocol import Actions, Masks, Observations
from dicetown_env import InputError
from dicetown_env.checks import whole_number
from dicetown_env.compiler import Array
from dicetown_env.device import Array1, Array2, device_of, row_kernel, to_host

NO_ROW = -1


class Ragged:
    """An array with any number of entries for each decision, such as one for each legal action.

    Indexing picks decisions, and copies no entries until `flat` is read.

    Args:
        values: Each decision's entries in turn. Given a tensor, it keeps tensors.
        counts: How many entries each decision has.
    """

    def __init__(self, values: ArrayLike, counts: ArrayLike) -> None:
        self._device = device = device_of(values)
        self._values, self.counts = device.put(values), device.put(counts, np.int64)
        self._picked: Array | None = None  # Where each starts in the values, once indexed.
        if self.counts.ndim != 1 or self.counts.sum() != len(self._values):
            raise InputError(
                f"counts must be a list that adds up to the {len(self._values)} values"
            )

    @cached_property
    def starts(self) -> Array:
        """Where each decision's entries start in `flat`."""
        return self.counts.cumsum(0) - self.counts

    @cached_property
    def rows(self) -> Array:
        """The decision of each entry of `flat`."""
        return self._device.repeat(self._device.arange(len(self)), self.counts)

    @cached_property
    def flat(self) -> Array:
        """Every entry, decision by decision."""
        if self._picked is None:
            return self._values
        places = self._device.arange(len(self.rows)) + (self._picked - self.starts)[self.rows]
        return self._device.take(self._values, places)

    def __getitem__(self, rows: Any) -> "Ragged":
        picked = Ragged.__new__(Ragged)
        picked._device, picked._values = self._device, self._values
        picked.counts = self.counts[rows]
        picked._picked = (self.starts if self._picked is None else self._picked)[rows]
        return picked

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return f"<Ragged: {int(self.counts.sum())} entries for {len(self)} decisions>"


class Episodes(NamedTuple):
    """A row for each of the learner's seats whose game ended."""

    ids: NDArray[np.int64]
    seeds: NDArray[np.uint64]  # Of the games. In a tensor, they are int64.
    lengths: NDArray[np.int64]  # In the seat's own decisions.
    returns: NDArray[np.float32]
    won: NDArray[np.bool_]
    met: dict[str, NDArray[np.bool_]]  # By opponent: whether it had another seat at the table.


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """A row for each. Those of many seats are interleaved, and each seat's are in order."""

    observations: Observations
    masks: Masks
    actions: Actions
    ids: NDArray[np.int64]
    first: NDArray[np.bool_]
    states: NDArray[np.float32] | None
    extras: dict[str, Any]  # What `decide` returned with the actions.
    history: NDArray[np.int8] | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        extras = f", with {', '.join(self.extras)}" if self.extras else ""
        return f"<{type(self).__name__} of {len(self):,} rows{extras}>"


@dataclass(frozen=True, eq=False, repr=False)
class Rollout(Decisions):
    """Decisions whose rewards are whole: the seat has decided again, or its game has ended.

    From a `SelfPlay` with a `device`, its arrays and its methods' results are tensors there.

    Attributes:
        rewards: All that the seat earned until its next decision, or the end.
        terminated: The game ended.
        won: The game ended, and this seat or its team won it.
        next_rows: The seat's next decision, counting on into `pending`; or -1 if terminated.
        pending: Decisions that are handed out later, and lend their values to the rows before.
        episodes: The learner's seats whose games ended.
    """

    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    won: NDArray[np.bool_]
    next_rows: NDArray[np.int64]
    pending: Decisions
    episodes: Episodes

    @cached_property
    def next_observations(self) -> Observations:
        """What each row's seat sees at its next decision; zeros where `terminated`."""
        return self.next_values(self.observations, self.pending.observations)

    @cached_property
    def next_masks(self) -> Masks:
        """What each row's seat may do at its next decision; zeros where `terminated`."""
        return self.next_values(self.masks, self.pending.masks)

    @cached_property
    def next_history(self) -> NDArray[np.int8] | None:
        """The history of each row's next decision, if any is kept; zeros where `terminated`."""
        now, later = self.history, self.pending.history
        return None if now is None or later is None else self.next_values(now, later)

    def next_values(self, values: ArrayLike, pending_values: ArrayLike) -> Array:
        """For each row, what these arrays hold for the seat's next decision; zeros at an end."""
        device = device_of(self.next_rows)
        values, pending = device.put(values), device.put(pending_values)
        if (len(values), len(pending)) != (len(self), len(self.pending)):
            raise InputError(
                f"give values for the rollout's {len(self)} rows and the {len(self.pending)} "
                f"pending ones, not for {len(values)} and {len(pending)}"
            )
        at_an_end = device.zeros((1, *values.shape[1:]), values.dtype)
        return device.xp.concatenate([values, pending, at_an_end])[self.next_rows]

    def discounted_sums(self, terms: ArrayLike, factor: ArrayLike) -> NDArray[np.float32]:
        """Each row's term, plus `factor` times the sum of the seat's next row in this rollout.

        Terms may have columns, with a factor for each.
        """
        device, rows = device_of(self.next_rows), len(self)
        sums, shape = device.copy(device.put(terms, np.float32)), tuple(np.shape(terms))
        if shape[:1] != (rows,):
            raise InputError(f"terms must have {rows} rows, not the shape {shape}")
        factors = device.put(np.broadcast_to(to_host(factor), shape[1:]).ravel(), np.float32)
        last = (self.next_rows < 0) | (self.next_rows >= rows)
        earlier = device.full(rows, NO_ROW)
        earlier[self.next_rows[~last]] = device.indices(~last)
        _sum_backwards(device.indices(last), earlier, factors, sums.reshape(rows, len(factors)))
        return sums

    def advantages(
        self,
        discount: float = 1.0,
        gae_lambda: float = 0.95,
        values: str | ArrayLike = "values",
        pending_values: ArrayLike = (),
    ) -> NDArray[np.float32]:
        """GAE along each seat's own decisions. Add the values to get a critic's targets.

        Args:
            discount: For each of the seat's decisions.
            gae_lambda: From 0, which trusts the values, to 1, which trusts the rewards.
            values: The name of one of the extras, or an array with a value for each row.
            pending_values: With an array, the values of the pending rows.
        """
        if not (0 <= discount <= 1 and 0 <= gae_lambda <= 1):
            raise InputError(f"discount and gae_lambda are 0 to 1, not {discount} and {gae_lambda}")
        if isinstance(values, str):
            if values not in self.extras:
                raise InputError(
                    f"the rollout has no extra {values!r}: return it from decide, or give arrays "
                    "as values and pending_values"
                )
            values, pending_values = self.extras[values], self.pending.extras[values]
        device = device_of(self.next_rows)
        now, later = device.put(values).ravel(), device.put(pending_values).ravel()
        td_residuals = self.rewards + discount * self.next_values(now, later) - now
        return self.discounted_sums(td_residuals, discount * gae_lambda)

    def sequences(self, length: int) -> NDArray[np.int64]:
        """Every row once, in runs of one seat's consecutive decisions, padded with -1 to `length`.

        No run crosses a game's end, so a recurrent network needs only its state at the first row.
        """
        length, device = whole_number("length", length, 1, 2**16), device_of(self.ids)
        order = device.xp.argsort(self.ids, stable=True)
        ids = self.ids[order]
        places = (device.arange(len(ids)) - device.xp.searchsorted(ids, ids)) % length
        runs = device.full((int((places == 0).sum()), length), NO_ROW)
        runs[(places == 0).cumsum(0) - 1, places] = order
        return runs

    def win_rates(self) -> dict[str, float]:
        """By opponent: how often a seat of the learner's won, in games that ended with it there."""
        won, met = self.episodes.won, self.episodes.met
        return {name: int(won[games].sum()) / int(games.sum()) for name, games in met.items()}


@row_kernel
def _sum_backwards(
    first: int,
    end: int,
    last_rows: Array1[np.int64],
    earlier: Array1[np.int64],
    factors: Array1[np.float32],
    sums: Array2[np.float32],
) -> None:
    """From each seat's last row, through the row that comes `earlier` than each."""
    for seat in range(first, end):
        row = last_rows[seat]
        while earlier[row] != NO_ROW:
            for column in range(len(factors)):
                sums[earlier[row], column] += factors[column] * sums[row, column]
            row = earlier[row]
