"""`loyal_sheriff`, which settles ties by how each rival last treated it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dicetown_agents.bots.scripted import Scripted
from dicetown_agents.bots.styles import STYLES
from dicetown_agents.protocol import Actions, Turns, checked_batch
from dicetown_env import InputError
from dicetown_env.batch import sample_decisions
from dicetown_env.compiler import Array, as_record, compiled, scratch
from dicetown_env.core.actions import ACTION_OF, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.news import DEALINGS, Column, Event
from dicetown_env.core.state import EVENT_SIZE, MAX_PLAYERS
from dicetown_env.device import Array2, Array3, Device, check_once, device_of, row_kernel
from dicetown_env.encoding.observation import OBSERVATION_SIZE, read_observation
from dicetown_env.encoding.sight import SIGHT, Sight

_TIE, _CHOOSE, _BRIBE, _STEAL = (
    DEALINGS.index(event) + 1 for event in (Event.TIE, Event.CHOOSE, Event.BRIBE, Event.STEAL)
)
_CHOICES = ACTION_OF[Verb.CHOOSE, :MAX_PLAYERS].copy()
_AMENDS = 2  # A bid of so many points makes a friend, even of an enemy.


@compiled
def _standing(sight: Sight, history: Array, seat: int) -> int:
    """1 if the last that a rival did to it was a favour, -1 if that left a grudge, else 0."""
    standing, in_tie = 0, False
    for index in range(len(history) if seat else 0):
        kind, to_me = history[index, Column.TYPE], history[index, Column.OTHER] == 1
        if history[index, Column.SEAT] == seat + 1:
            if kind == _CHOOSE and in_tie:
                standing = 1 if to_me else -1
            elif to_me and (kind == _BRIBE or kind == _STEAL):
                standing = 1 if kind == _BRIBE else -1
        if kind == _TIE or kind == _CHOOSE:  # The first choice after a tie settles it.
            in_tie = history[index, Column.SEATS] & 1 != 0
    bid = sight.bid_dollars[seat] / 2 + sight.bid_nuggets[seat] + sight.bid_card_points[seat]
    return 1 if bid >= _AMENDS else standing


@row_kernel
def _shortlist(
    first: int,
    end: int,
    observations: Array2[np.float32],
    histories: Array3[np.int8],
    masks: Array2[np.int8],
) -> None:
    """Leave in the mask of each tie only the seats that stand best."""
    numbers, standings = scratch(OBSERVATION_SIZE, np.int16), scratch(MAX_PLAYERS, np.int16)
    for row in range(first, end):
        sight, best = as_record(numbers, SIGHT), -1
        if read_observation(observations[row], numbers) and sight.decision[Decision.TIE]:
            for seat in range(MAX_PLAYERS):
                standings[seat] = _standing(sight, histories[row], seat)
                if masks[row, _CHOICES[seat]]:
                    best = max(best, standings[seat])
            for seat in range(MAX_PLAYERS):
                if standings[seat] < best:
                    masks[row, _CHOICES[seat]] = 0


def _sample_shortlists(device: Device) -> Iterator[Array]:
    observations, masks = sample_decisions(device)
    noise = np.random.default_rng(0).integers(len(DEALINGS), size=(len(masks), 32, EVENT_SIZE))
    _shortlist(observations, device.put(noise, np.int8), masks)
    yield masks


class LoyalSheriff(Scripted):
    """`corrupt_sheriff`, but it gives a tie to a friend before itself, and to an enemy last."""

    history_length = 32

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed, STYLES["corrupt_sheriff"], "loyal_sheriff")

    def act(
        self, observations: Any, masks: Any, turns: Turns | None = None, history: Any = None
    ) -> Actions:
        """As any bot's. With neither `history` nor `turns`, it remembers nothing."""
        if history is None and turns and turns.history:
            history = turns.history(self.history_length)
        if history is not None:
            device = device_of(observations)
            check_once(device, "the friends of loyal_sheriff", _sample_shortlists)
            observations, masks = checked_batch(observations, masks, device)
            history, masks = device.put(history, np.int8), device.copy(masks)
            if history.ndim != 3 or history.shape[::2] != (len(masks), EVENT_SIZE):
                raise InputError(f"history must have shape ({len(masks)}, length, {EVENT_SIZE})")
            _shortlist(observations, history, masks)
        return super().act(observations, masks, turns)
