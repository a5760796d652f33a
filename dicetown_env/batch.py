"""Many games, stepped by one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_env.actions import illegal_action
from dicetown_env.checks import brief, flag, one_of, valid_seed, whole_number
from dicetown_env.compiler import Array, records
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.state import MAX_LEGAL, NOBODY, TABLE
from dicetown_env.encoding.rewards import REWARDS
from dicetown_env.encoding.sight import OBSERVATION
from dicetown_env.encoding.truth import STATE
from dicetown_env.game import Game
from dicetown_env.kernels import batch as kernels
from dicetown_env.rules import Rules, valid_rules
from dicetown_env.tables import copy_of, laid_table
from dicetown_env.threads import Crew

MAX_SIZE = 2**20
MAX_THREADS = 256


class Batch:
    """Games in slots. Each step takes one decision in every game: that of its `actor`.

    `actors`, `observations`, `masks`, `legal` and `legal_counts` describe those decisions, and the
    next step overwrites them. Where a step reports `done`, `final_scores` and `winners` describe
    the game that ended.
    """

    def __init__(
        self,
        rules: Rules | Sequence[Rules] | None = None,
        size: int | None = None,
        seed: int = 0,
        threads: int = 1,
        reward: str = "win",
        restart: bool = True,
    ) -> None:
        self.rules = _rules_by_slot(rules, size)
        self.size = size = len(self.rules)
        self.reward = one_of("reward", reward, REWARDS)
        self.restart = flag("restart", restart)
        self._crew = Crew(min(whole_number("threads", threads, 1, MAX_THREADS), size))

        distinct: dict[Rules, int] = {}
        self._table_of = np.array([distinct.setdefault(r, len(distinct)) for r in self.rules])
        laid = [laid_table(r).view(np.uint8) for r in distinct]
        self._laid_tables = records(np.concatenate(laid), TABLE)
        self._games = records(np.zeros(size * TABLE.itemsize, np.uint8), TABLE)
        self.players = max(r.players for r in distinct)

        self._seeds = np.zeros(size, np.uint64)
        self._games_played = np.zeros(size, np.int64)
        self._paid = np.zeros((size, self.players))
        self._outputs = (
            np.zeros(size, np.int64),
            np.zeros((size, OBSERVATION.size), np.float32),
            np.zeros((size, ACTIONS), np.int8),
            np.zeros((size, MAX_LEGAL), np.int16),
            np.zeros(size, np.int64),
            np.zeros((size, self.players), np.int64),
            np.full(size, NOBODY),
        )
        self.reseed(seed)

    # These are properties so that nobody can hand the kernel an array of another shape.

    @property
    def actors(self) -> NDArray[np.int64]:
        """The seat that decides in each game, or -1 if it is over."""
        return self._outputs[0]

    @property
    def observations(self) -> NDArray[np.float32]:
        return self._outputs[1]

    @property
    def masks(self) -> NDArray[np.int8]:
        return self._outputs[2]

    @property
    def legal(self) -> NDArray[np.int16]:
        """The legal actions of each game, rising, and padded to 32 with -1."""
        return self._outputs[3]

    @property
    def legal_counts(self) -> NDArray[np.int64]:
        return self._outputs[4]

    @property
    def final_scores(self) -> NDArray[np.int64]:
        return self._outputs[5]

    @property
    def winners(self) -> NDArray[np.int64]:
        return self._outputs[6]

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """The seed of the game now in each slot."""
        return self._seeds.copy()

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return every seat's reward, and which games ended. `wait` leaves a game as it is.

        An illegal action raises before any game moves.
        """
        given = self._one_per_slot("actions", actions, "iu")
        indices = given.astype(np.int64)  # A copy, which no other thread can change once checked.
        slot = kernels.first_illegal(self._games, indices)
        if slot >= 0:
            game = self.game(slot)
            who = "a finished game" if game.is_over else f"seat {game.actor}"
            raise illegal_action(given[slot].item(), f"{who} in slot {slot}", game.legal_actions())
        return self._run(indices)

    def reset(self, seeds: ArrayLike, where: ArrayLike | None = None) -> None:
        """Start `Game(rules, seeds[i])` in each slot i, or in those where `where` is true."""
        if isinstance(seeds, list | tuple | range):  # NumPy would make floats of large and small.
            seeds = np.array([valid_seed(seed, "each of seeds") for seed in seeds], np.uint64)
        seeds = self._one_per_slot("seeds", seeds, "iu")
        chosen = (
            np.ones(self.size, bool) if where is None else self._one_per_slot("where", where, "b")
        )
        valid_seed(seeds[chosen].min(initial=0).item(), "each of seeds")
        self._seeds[chosen] = seeds[chosen]
        self._run(np.where(chosen, kernels.START, WAIT))

    def reseed(self, seed: int) -> None:
        """Start over, as a new Batch with this seed would."""
        self._seed = np.uint64(valid_seed(seed))
        self._games_played[:] = 0
        kernels.first_seeds(self._seed, self._seeds)
        self._run(np.full(self.size, kernels.START))

    def observe(self, seats: ArrayLike) -> NDArray[np.float32]:
        """A fresh observation for one seat of each game: `seats[i]`, or the same seat in all."""
        if np.ndim(seats) == 0:
            seats = np.full(self.size, seats)
        seats = self._one_per_slot("seats", seats, "iu")
        players = self._games["rules"]["players"]
        for slot in np.flatnonzero((seats < 0) | (seats >= players))[:1]:
            whole_number(f"seats[{slot}]", seats[slot].item(), 0, players[slot] - 1)
        observations = np.empty((self.size, OBSERVATION.size), np.float32)
        kernels.observe(self._games, seats.astype(np.int64), observations)
        return observations

    def states(self) -> NDArray[np.float32]:
        """`Game.state()` for each game."""
        states = np.empty((self.size, STATE.size), np.float32)
        kernels.states(self._games, states)
        return states

    def game(self, slot: int) -> Game:
        """A copy of one game. It has the same future, but no record and no earlier events."""
        slot = whole_number("slot", slot, 0, self.size - 1)
        return Game._from_table(copy_of(self._games[slot : slot + 1]), self.rules[slot])

    def _run(self, actions: Array) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        size = len(self._games)
        rewards, done = np.zeros(self._paid.shape, np.float32), np.zeros(size, bool)
        self._crew.run(
            kernels.step,
            size,
            actions,
            rewards,
            done,
            REWARDS.index(self.reward),
            self.restart,
            self._seed,
            self._games,
            self._laid_tables,
            self._table_of,
            self._seeds,
            self._games_played,
            self._paid,
            *self._outputs,
        )
        return rewards, done

    def _one_per_slot(self, name: str, values: Any, kinds: str) -> Array:
        try:
            array = np.asarray(values)
        except (ValueError, TypeError):
            array = np.asarray(None)
        if array.shape != self._games.shape or array.dtype.kind not in kinds:
            raise ValueError(
                f"{name} must be {self.size} {'booleans' if kinds == 'b' else 'integers'}, "
                f"one for each slot, not {array.dtype} of shape {array.shape}"
            )
        return array

    def __len__(self) -> int:
        return self.size

    def __getstate__(self) -> dict[str, Any]:
        tables = ("_games", "_laid_tables")
        return self.__dict__ | {name: self.__dict__[name].tobytes() for name in tables}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for name in ("_games", "_laid_tables"):
            self.__dict__[name] = copy_of(np.frombuffer(state[name], np.uint8))


def _rules_by_slot(rules: Any, size: int | None) -> tuple[Rules, ...]:
    if rules is None or isinstance(rules, Rules):
        return (rules or Rules(),) * whole_number("size", 1 if size is None else size, 1, MAX_SIZE)
    if not isinstance(rules, list | tuple):
        raise ValueError(f"rules must be a Rules, or a list with one a slot, not {brief(rules)}")
    whole_number("the number of rules", len(rules), 1, MAX_SIZE)
    if size is not None and size != len(rules):
        raise ValueError(f"size is {brief(size)}, but there are rules for {len(rules)} slots")
    return tuple(map(valid_rules, rules))
