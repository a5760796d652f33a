"""What every agent offers, be it a bot, a trained policy or a user's own."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_env import ACTION_NAMES, OBSERVATION, Game
from dicetown_env.core.state import MAX_LEGAL

Observations = NDArray[np.float32]
Masks = NDArray[np.int8]
Actions = NDArray[np.int64]


@dataclass(frozen=True)
class Turns:
    """Whose decision each row is. An `act` with a third parameter, `turns`, is given one."""

    keys: NDArray[np.uint64]  # Random bits, fixed by the run's seed, game, seat and decision.
    ids: NDArray[np.int64]  # Constant for one seat in one game.
    first: NDArray[np.bool_]  # It is that seat's first decision.
    sample_world: Callable[[int, int], Game]  # From a row and a seed.

    def rows(self, chosen: NDArray[np.int64]) -> "Turns":
        """The turns of some rows, for an agent that passes those on to another."""
        return Turns(
            self.keys[chosen],
            self.ids[chosen],
            self.first[chosen],
            lambda row, seed: self.sample_world(int(chosen[row]), seed),
        )


class Agent(Protocol):
    """May also offer `probabilities(observations, masks)` and `values(observations)`."""

    def act(self, observations: Observations, masks: Masks) -> Actions:
        """One legal action index for each row."""
        ...


class AgentWithTurns(Protocol):
    def act(self, observations: Observations, masks: Masks, turns: Turns) -> Actions: ...


def takes_turns(agent: Any) -> bool:
    try:
        return "turns" in inspect.signature(agent.act).parameters
    except ValueError:  # An extension type may have no signature.
        return False


def checked_batch(observations: ArrayLike, masks: ArrayLike) -> tuple[Observations, Masks]:
    """Arrays that are safe to hand to compiled code, copied only if they must be."""
    rows = np.require(observations, np.float32, ["C", "A", "W"])
    allowed = np.require(masks, np.int8, ["C", "A", "W"])
    if rows.shape[1:] != (OBSERVATION.size,) or allowed.shape != (len(rows), len(ACTION_NAMES)):
        raise ValueError(
            f"act takes observations of shape (n, {OBSERVATION.size}) and masks of shape "
            f"(n, {len(ACTION_NAMES)}), not {rows.shape} and {allowed.shape}; "
            "for one decision, pass observation[None] and mask[None]"
        )
    return rows, allowed


class Luck:
    """An agent's randomness: the keys of its turns if it is given them, else its own stream."""

    def __init__(self, seed: int) -> None:
        self._stream = np.random.PCG64(seed)

    def keys(self, rows: int, turns: Turns | None) -> NDArray[np.uint64]:
        if turns is None:
            return self._stream.random_raw(rows)
        keys = np.require(turns.keys, np.uint64, ["C", "A", "W"])
        if keys.shape != (rows,):
            raise ValueError(f"turns.keys must have shape ({rows},), not {keys.shape}")
        return keys


def not_a_decision(row: int) -> ValueError:
    return ValueError(
        f"row {row} is not a Dice Town decision: a mask allows 1 to {MAX_LEGAL} actions, "
        "and an observation comes from the game unchanged"
    )
