"""Many games, stepped by one compiled call."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_env.actions import illegal_action
from dicetown_env.checks import brief, flag, valid_seed, whole_number
from dicetown_env.compiler import COMPILING, Array, records
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.scoring import SOURCES
from dicetown_env.core.state import EVENT_SIZE, MAX_LEGAL, MAX_PLAYERS, NOBODY, SHORT_TABLE, TABLE
from dicetown_env.device import HOST, Device, check_once, device_of, find_device, kind_of, to_host
from dicetown_env.encoding.rewards import COUNTS_GAINS
from dicetown_env.encoding.sight import OBSERVATION
from dicetown_env.encoding.truth import STATE
from dicetown_env.errors import InputError
from dicetown_env.events import valid_history
from dicetown_env.game import Game
from dicetown_env.kernels import batch as kernels
from dicetown_env.kernels import game as game_kernels
from dicetown_env.kernels.batch import SLOT
from dicetown_env.kernels.worker_pool import WorkerPool
from dicetown_env.rewards import TERMS, Reward, final_rewards, valid_reward, weights_of
from dicetown_env.rules import BRIBERY_MODES, EDITIONS, Rules, brief_rules, valid_rules
from dicetown_env.tables import laid_table

MAX_SIZE = 2**20
MAX_THREADS = 256
_SAMPLE_STEPS = 200


class Batch:
    """Games in slots. Each step takes one decision in every game: that of its `actor`.

    The next step overwrites the arrays that are its attributes, so copy what you keep.

    Args:
        rules: The rules of all games, or a list with those of each slot.
        size: How many games, if they share their rules.
        seed: A game's seed follows from this, its slot, and how many games the slot has played.
        threads: How many of the CPU's threads share a step. It never changes a result.
        reward: The name of a reward, weighted terms, or a function of `(scores, winners)` that
            pays the games that have ended. It gets NumPy's arrays, on any device.
        restart: Whether a new game begins where one ends. If not, a finished game takes `wait`.
        device: `"cuda"` or `"cpu"`, to keep the games there and get PyTorch's tensors in place
            of NumPy's arrays. The games are the same on every device.
        history: How many of the last dealings between players to give in `history`.

    Attributes:
        actors: The seat that decides in each game, or -1 if it is over.
        observations: What each game's actor knows, laid out as `OBSERVATION`.
        masks: For each game and action, 1 if the actor may take it.
        legal: The legal actions of each game, rising, and padded to 32 with -1.
        legal_counts: How many legal actions each game has.
        history: The last dealings that each actor saw, laid out as `HISTORY`, the newest last.
        final_scores: Every seat's points in the last game that ended in each slot.
        winners: Who won that game, or -1.
        tables: Each game's own record, to read its fields.
        table_bytes: The same as rows of bytes, for compiled code.
    """

    def __init__(
        self,
        rules: Rules | Sequence[Rules] | None = None,
        size: int | None = None,
        seed: int = 0,
        threads: int = 1,
        reward: Reward = "win",
        restart: bool = True,
        device: Any = None,
        history: int = 0,
    ) -> None:
        self.rules = _rules_by_slot(rules, size)
        self.size = size = len(self.rules)
        self._reward = valid_reward(reward)
        self._restart = flag("restart", restart)
        self._history_length = valid_history(history)
        self._workers = WorkerPool(whole_number("threads", threads, 1, MAX_THREADS), size)
        distinct: dict[Rules, int] = {}
        tables = [distinct.setdefault(rules, len(distinct)) for rules in self.rules]
        self.players = max(rules.players for rules in distinct)
        self._device = find_device(device)
        self._allocate(len(distinct))
        self._device.field(self._slots, SLOT, "table")[:] = self._device.put(tables, np.int64)
        laid = np.stack([laid_table(rules).view(np.uint8) for rules in distinct])
        records(laid, TABLE)["keeps_history"] = self._history_length > 0
        self._laid_tables[:] = self._device.put(laid[:, : SHORT_TABLE.itemsize], np.uint8)
        self.reseed(seed)

    def _allocate(self, distinct_rules: int) -> None:
        """The kernel's threads hold these arrays for as long as the batch lives."""
        size, players, device = self.size, self.players, self._device
        # Kernels release the GIL, and a second caller would meet games that are half moved.
        self._lock = threading.RLock()
        self._arrays: list[Array] = []

        def argument(shape: Any, dtype: Any) -> Array:
            """A view of the next argument of `kernels.step`, so that no user can reshape that."""
            self._arrays.append(device.zeros(shape, dtype, aligned=True))
            return self._arrays[-1][...]

        table = SHORT_TABLE if COMPILING and not self._history_length else TABLE
        self._games = argument((size, table.itemsize), np.uint8)
        self._laid_tables = argument((distinct_rules, SHORT_TABLE.itemsize), np.uint8)
        self._slots = argument(size, SLOT)
        self._actions = argument(size, np.int64)
        self._rewards = argument((size, players), np.float32)
        self._done = argument(size, bool)
        self.actors = argument(size, np.int64)
        self.observations = argument((size, OBSERVATION.size), np.float32)
        self.masks = argument((size, ACTIONS), np.int8)
        self._legal = argument((size, MAX_LEGAL), np.int16)
        self.legal_counts = argument(size, np.int64)
        self.final_scores = argument((size, players), np.int64)
        self.winners = argument(size, np.int64)
        self.history = argument((size, self._history_length, EVENT_SIZE), np.int8)
        self.winners[:] = NOBODY
        self.tables = self.table_bytes = self._games[...]
        if device is HOST:
            # Actions are checked against `_legal`, so users must not be able to change it.
            self.legal = np.broadcast_to(self._legal, self._legal.shape)
            self.tables = records(self._games, table)[:, 0]
        else:
            self.legal = device.zeros((size, MAX_LEGAL), np.int16)
        self._weights = weights_of(self._reward)
        arguments = (*self._arrays, device.put(self._weights, np.float64), self._restart)
        self._arguments = arguments if device.gpu else kernels.step.on_cpu(arguments)
        self._first_illegal = kernels.accept.bound(self._actions, self._legal)
        check_once(device, "the games", _sample_results)

    @property
    def reward(self) -> Reward:
        """The reward that it was made with."""
        return self._reward if callable(self._reward) else copy.copy(self._reward)

    @property
    def restart(self) -> bool:
        """Whether a new game begins where one ends."""
        return self._restart

    @property
    def device(self) -> Any:
        """The `torch.device` of the games, or None if they are in NumPy's arrays."""
        return self._device.name

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """The seed of the game now in each slot."""
        seeds = self._device.copy(self._device.field(self._slots, SLOT, "seed"))
        return seeds.view(self._device.xp.uint64)

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Take one decision in every game.

        Args:
            actions: An action's index for each slot. `wait` leaves a game as it is. An illegal
                one raises `IllegalAction` before any game moves.

        Returns:
            Every seat's reward, of shape `(size, players)`, and which games ended.
        """
        given = self.one_per_slot("actions", actions, "iu")
        with self._lock:
            self._actions[:] = given if self._device is HOST else self._device.put(given, np.int64)
            slot = self._first_illegal()
            if slot >= 0:
                game = self.game(slot)
                who = "a finished game" if game.is_over else f"seat {game.actor}"
                raise illegal_action(
                    given[slot].item(), f"{who} in slot {slot}", game.legal_actions()
                )
            self._run()
            return self._results()

    def reset(self, seeds: ArrayLike, where: ArrayLike | None = None) -> None:
        """Start new games, each that of `Game(rules, seed)`.

        Args:
            seeds: One for each slot.
            where: A boolean for each slot, to start only some.
        """
        if isinstance(seeds, list | tuple | range):  # NumPy would make floats of large and small.
            seeds = np.array([valid_seed(seed, "each of seeds") for seed in seeds], np.uint64)
        given, chosen = self.one_per_slot("seeds", seeds, "iu"), self._chosen(where)
        bits = self._device.put(given, np.int64)[chosen]
        if kind_of(given) == "i" and len(bits):
            valid_seed(bits.min().item(), "each of seeds")
        with self._lock:
            self._device.field(self._slots, SLOT, "seed")[chosen] = bits
            self._run_where(chosen, kernels.START)

    def load(self, games: Game | Sequence[Game | None], where: ArrayLike | None = None) -> None:
        """Put copies of unfinished games in the slots, such as positions or sampled worlds.

        Args:
            games: One for each slot, one for each chosen slot, or one for all. A game needs its
                slot's number of players. Its other rules last until it ends.
            where: A boolean for each slot, to choose only some.
        """
        device, chosen = self._device, self._chosen(where)
        loaded = self._loadable(games, np.flatnonzero(to_host(chosen)).tolist())
        tables = np.empty((len(loaded), self._games.shape[1]), np.uint8)
        paid = np.zeros((len(loaded), MAX_PLAYERS))
        for game, table, row in zip(loaded, tables, paid, strict=True):
            table[:] = game._table.view(np.uint8)[: len(table)]
            if self._weights[COUNTS_GAINS]:
                # Where play first pauses can be a secret, so a new game counts from its start.
                start = game._table if game._moves else game._origin
                game_kernels.open_accounts(start, self._weights, row)
        with self._lock:
            self._games[chosen] = device.put(tables, np.uint8)
            device.field(self._slots, SLOT, "paid")[chosen] = device.put(paid, np.float64)
            seeds = device.field(self.tables, TABLE, "seed")[chosen]
            device.field(self._slots, SLOT, "seed")[chosen] = seeds
            self._run_where(chosen, kernels.LOADED)

    def _loadable(self, games: Any, slots: list[int]) -> list[Game]:
        if isinstance(games, Game):
            games = [games] * len(slots)
        listed = isinstance(games, Sequence | np.ndarray)
        if not listed or len(games) not in (self.size, len(slots)):
            raise InputError(
                f"games must be a Game, or a list with one for each slot ({self.size}) or for "
                f"each slot chosen by `where` ({len(slots)}), not {brief(games)}"
            )
        loaded = [games[slot] for slot in slots] if len(games) == self.size else list(games)
        for slot, game in zip(slots, loaded, strict=True):
            if not isinstance(game, Game):
                raise InputError(f"slot {slot} needs a Game, not {brief(game)}")
            if game.rules.players != self.rules[slot].players:
                raise InputError(
                    f"slot {slot} is for {self.rules[slot].players} players, and the game for it "
                    f"has {game.rules.players}: make the Batch with the games' rules"
                )
            if game.is_over:
                raise InputError(f"the game for slot {slot} is over, and leaves no decision")
            if self._history_length and not game.table["keeps_history"][0]:
                raise InputError(f"the game for slot {slot} comes from a Batch with no history")
        return loaded

    def _chosen(self, where: ArrayLike | None) -> Array:
        if where is None:
            return ~self._device.zeros(self.size, bool)
        return self._device.put(self.one_per_slot("where", where, "b"), bool)

    def _bytes(self, array: Array) -> Array:
        return array.view(self._device.xp.uint8).reshape(len(array), -1)

    def reseed(self, seed: int) -> None:
        """Start over, as a new Batch with `seed` would."""
        with self._lock:
            kernels.seed_slots(self._slots, np.uint64(valid_seed(seed)))
            self._actions[:] = kernels.START
            self._run()

    def observe(self, seats: ArrayLike) -> NDArray[np.float32]:
        """A fresh observation of each game, for any of its seats.

        Args:
            seats: A seat for each slot, or one for all.
        """
        if not isinstance(seats, list | tuple) and np.ndim(seats) == 0:
            seats = np.full(self.size, to_host(seats))
        given = self.one_per_slot("seats", seats, "iu")
        observations = self._device.empty((self.size, OBSERVATION.size), np.float32)
        with self._lock:
            slot = kernels.observe(self._games, self._device.put(given, np.int64), observations)
        if slot >= 0:
            whole_number(f"seats[{slot}]", given[slot].item(), 0, self.game(slot).rules.players - 1)
        return observations

    def states(self) -> NDArray[np.float32]:
        """`Game.state()` for each game."""
        states = self._device.empty((self.size, STATE.size), np.float32)
        with self._lock:
            kernels.states(self._games, states)
        return states

    def _table(self, slot: int) -> Array:
        stored = to_host(self._games[whole_number("slot", slot, 0, self.size - 1)])
        table = np.zeros(TABLE.itemsize, np.uint8)
        table[: len(stored)] = stored
        return records(table, TABLE)

    def game(self, slot: int) -> Game:
        """A copy of the game in `slot`. It has the same future, but no record and no events."""
        with self._lock:
            return Game.from_table(self._table(slot))

    def last_look(self, slot: int, seat: int) -> tuple[NDArray[np.float32], list[int]]:
        """A seat's observation and everyone's place, on the host, for less than `game` costs."""
        observation = np.empty(OBSERVATION.size, np.float32)
        points, ranks = np.empty((MAX_PLAYERS, len(SOURCES)), int), np.zeros(MAX_PLAYERS, int)
        with self._lock:
            table = self._table(slot)
            seat = whole_number("seat", seat, 0, self.rules[slot].players - 1)
            game_kernels.observe(table, seat, observation)
            game_kernels.results(table, points, ranks)
        return observation, ranks.tolist()

    def step_by(
        self, kernel: Callable[..., None], where: Array, *arguments: Any
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Step with `kernel(games, where, *arguments)`, which plays any number of decisions."""
        with self._lock:
            kernel(self._games, where, *arguments)
            self._run_where(where, kernels.MOVED)
            return self._results()

    def _results(self) -> tuple[Array, Array]:
        device = self._device
        rewards, done = device.copy(self._rewards), device.copy(self._done)
        if callable(self._reward) and done.any():
            scores, winners = to_host(self.final_scores[done]), to_host(self.winners[done])
            seated = np.array([self.rules[slot].players for slot in np.flatnonzero(to_host(done))])
            paid = np.zeros(scores.shape)
            for players in np.unique(seated):
                rows = seated == players
                paid[rows, :players] = final_rewards(
                    self._reward, scores[rows, :players], winners[rows]
                )
            rewards[done] = device.put(paid, np.float32)
        return rewards, done

    def _run_where(self, where: Array, order: int) -> None:
        self._actions[:] = self._device.xp.where(where, order, WAIT)
        self._run()

    def _run(self) -> None:
        if self._device.gpu:
            kernels.step(*self._arguments)
        else:
            self._workers.run(kernels.step_in_shifts, self._arguments)
        if self._device is not HOST:
            self._show_tensors()

    def _show_tensors(self) -> None:
        self.legal[:] = self._legal
        # Or a backward pass would use the new observations in place of the old, and not fail.
        self._device.xp.autograd.graph.increment_version(self._arrays)

    def one_per_slot(self, name: str, values: Any, kinds: str) -> Array:
        """`values` as an array of one of NumPy's `kinds`, or an error that names `name`.

        A tensor on the games' device stays a tensor.
        """
        array = values
        if type(values) is not np.ndarray and (
            self._device is HOST or device_of(values) is not self._device
        ):
            try:
                array = np.asarray(to_host(values))
            except (ValueError, TypeError):
                array = np.asarray(None)
        if array.shape != (self.size,) or kind_of(array) not in kinds:
            raise InputError(
                f"{name} must be {self.size} {'booleans' if kinds == 'b' else 'integers'}, "
                f"one for each slot, not {array.dtype} of shape {tuple(array.shape)}"
            )
        return array

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        kinds = len(self._laid_tables)
        rules = brief_rules(self.rules[0]) if kinds == 1 else f"{kinds} sets of rules"
        where = "" if self.device is None else f" on {self.device}"
        return (
            f"<Batch of {self.size}{where}: {rules}, reward={self._reward!r}, "
            f"restart={self._restart}; {int((self.actors != NOBODY).sum())} in play>"
        )

    def __getstate__(self) -> dict[str, Any]:
        kept = ["rules", "size", "players", "_reward", "_restart", "_history_length"]
        kept += ["_workers", "_device"]
        contents = [to_host(self._bytes(array)) for array in self._arrays]
        return {name: getattr(self, name) for name in kept} | {"contents": contents}

    def __setstate__(self, state: dict[str, Any]) -> None:
        contents = state.pop("contents")
        self.__dict__.update(state, _workers=copy.copy(state["_workers"]))
        self._allocate(len(set(self.rules)))
        for array, content in zip(self._arrays, contents, strict=True):
            self._bytes(array)[:] = self._device.put(content, np.uint8)
        if self._device is not HOST:
            self._show_tensors()


def _rules_by_slot(rules: Any, size: int | None) -> tuple[Rules, ...]:
    if rules is None or isinstance(rules, Rules):
        return (rules or Rules(),) * whole_number("size", 1 if size is None else size, 1, MAX_SIZE)
    if not isinstance(rules, list | tuple):
        raise InputError(f"rules must be a Rules, or a list with one a slot, not {brief(rules)}")
    whole_number("the number of rules", len(rules), 1, MAX_SIZE)
    if size is not None and size != len(rules):
        raise InputError(f"size is {brief(size)}, but there are rules for {len(rules)} slots")
    return tuple(map(valid_rules, rules))


def sample_rules() -> list[Rules]:
    """Short games under every option. Devices are checked on these."""
    options = product(range(2, MAX_PLAYERS + 1), EDITIONS, BRIBERY_MODES, range(3))
    return [
        Rules(players=players, edition=edition, bribery=bribery, nuggets=8).replace(
            cowboys=extras > 0, second_actions=extras > 1, straights=extras > 1
        )
        for players, edition, bribery, extras in options
    ]


def _sample_games(device: Device) -> Iterator[Batch]:
    """At each step of random play."""
    batch = Batch(sample_rules(), reward=dict.fromkeys(TERMS, 1), device=device.name, history=8)
    rng = np.random.default_rng(0)
    for _ in range(_SAMPLE_STEPS):
        yield batch  # First, so that a wrong start is found before it is played on.
        picks = rng.integers(to_host(batch.legal_counts))
        batch.step(to_host(batch.legal)[np.arange(batch.size), picks])


def sample_decisions(device: Device) -> tuple[Array, Array]:
    """Observations and masks from all stages of those games, on which to check agents' kernels."""
    steps = islice(_sample_games(HOST), 0, None, 5)
    seen = [(batch.observations.copy(), batch.masks.copy()) for batch in steps]
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    return device.put(observations, np.float32), device.put(masks, np.int8)


def _sample_results(device: Device) -> Iterator[Array]:
    for batch in _sample_games(device):
        yield from (batch._bytes(array) for array in batch._arrays)
    yield from (batch.states(), batch.observe(1))
