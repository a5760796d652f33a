"""Asking each seat's agent, stepping the games, and crediting rewards to seats."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dicetown_agents.bots.baselines import Greedy, Random, play_greedily
from dicetown_agents.protocol import Masks, Observations, Player, Turns
from dicetown_agents.runner import kernels
from dicetown_agents.runner.kernels import OVER
from dicetown_env import Batch, Game, InputError
from dicetown_env.actions import illegal_action
from dicetown_env.batch import sample_rules
from dicetown_env.compiler import Array
from dicetown_env.core.actions import WAIT
from dicetown_env.core.scoring import SOURCES
from dicetown_env.core.state import MAX_PLAYERS, NOBODY
from dicetown_env.device import HOST, Device, check_once, device_of, to_host
from dicetown_env.events import valid_history

_FIRST_ROOM = 512  # Moves a game. It doubles when one runs longer.


class TurnCounter:
    """Counts each seat's decisions in numbered games, and makes `Turns` from the counts.

    Keys depend on nothing but the seed, the game's number, the seat and its count, so results do
    not depend on how games are spread over slots or processes.
    """

    def __init__(self, slots: int, seed: int, device: Device = HOST) -> None:
        self._seed, self._device = np.uint64(seed), device
        self._numbers = device.zeros((slots, 2), np.int64)
        self._numbers[:] = device.arange(slots)[:, None]
        self._counts = device.zeros((slots, MAX_PLAYERS), np.int64)

    def start(self, slots: Any, numbers: Any, key_numbers: Any = None) -> None:
        """Number new games. Agents can read `numbers` from their ids, but not `key_numbers`."""
        for column, given in enumerate((numbers, numbers if key_numbers is None else key_numbers)):
            self._numbers[slots, column] = self._device.put(given, np.int64)
        self._counts[slots] = 0

    def end(self, slots: Any) -> tuple[Array, Array]:
        """By slot and seat: the ids, and which have had a decision since they last ended."""
        asked = self._counts[slots] > 0
        self._counts[slots] = 0
        return self._numbers[slots, :1] * MAX_PLAYERS + self._device.arange(MAX_PLAYERS), asked

    def next(self, slots: Array, actors: Array, find: Callable[[int], tuple[Game, int]]) -> Turns:
        """Count a decision for the actor of each of these slots. `find` gives a row's game."""
        device, rows = self._device, len(slots)
        keys, ids = device.empty(rows, np.uint64), device.empty(rows, np.int64)
        first = device.empty(rows, bool)
        kernels.count_turns(
            slots, actors, self._seed, self._numbers, self._counts, keys, ids, first
        )

        def sample_world(row: int, seed: int) -> Game:
            return Game.sample_world(*find(row), seed)

        def events(row: int, since: int = 0) -> list[dict[str, Any]]:
            return Game.events(*find(row), since)

        def say(row: int, text: str) -> None:
            game, seat = find(row)
            game.say(text, seat)

        def view(row: int) -> dict[str, Any]:
            return Game.view(*find(row))

        return Turns(keys, ids, first, sample_world, view, events, say)

    def in_game(self, game: Game, seat: int) -> tuple[Array, Array, Turns]:
        """Count a decision of the game in slot 0, and give the arguments of `act` for it."""
        turns = self.next(np.array([0]), np.array([seat]), lambda _: (game, seat))
        turns.history = lambda length: game.history(seat, length)[None]
        return game.observe(seat)[None], game.action_mask(seat)[None], turns


class Runner:
    """Plays the games of a Batch that does not restart. Its arrays are on the batch's device.

    `seating[slot, seat]` is a number from 0 up. If `players` has it, that agent plays the seat.
    Any other seat is the caller's, who takes its `decisions` and then calls `choose`.
    """

    def __init__(self, batch: Batch, seed: int) -> None:
        self.batch, size = batch, batch.size
        self.device = device = device_of(batch.actors)
        self.slots = device.arange(size)
        self.history_length = batch.history.shape[1]  # What the caller asked the batch for.
        self.players: dict[int, Player] = {}
        self.seating = device.zeros((size, MAX_PLAYERS), np.int64)
        self.deciders = device.full(size, OVER)  # The number of each game's actor.
        self.earned = device.zeros((size, batch.players), np.float32)  # Until the caller clears it.
        self._counter = TurnCounter(size, seed, device)
        self._chosen = device.full(size, WAIT)
        self._moves = device.zeros((size, _FIRST_ROOM), np.int16)
        self._lengths = device.zeros(size, np.int64)
        self._replayed: dict[int, tuple[Game, int]] = {}  # With how many moves it has had.
        self._greedy: set[int] = set()
        self._in_place = device.zeros((size, MAX_PLAYERS), bool)
        self._steps = 0

    def enter(self, number: int, agent: Any, in_place: bool = True) -> None:
        """If `in_place`, `greedy` moves with no observation written and is never asked."""
        player = self.players[number] = Player.of(agent)
        self.keep_history(player.history_length)
        if in_place and type(player.agent) is Greedy:
            self._greedy.add(number)

    def keep_history(self, length: int) -> None:
        """Replace a batch that keeps less, unless play has begun: then games are replayed."""
        batch = self.batch
        if length > batch.history.shape[1] and not self._steps:
            self.batch = Batch(
                batch.rules, reward=batch.reward, restart=False, device=batch.device, history=length
            )

    def start(self, slots: Array, games: Array | list[Game], seating: Any, *numbers: Any) -> None:
        """Start the games of some seeds, or copies of games. `numbers` are for the TurnCounter.

        These arguments are on the host, wherever the games are.
        """
        batch, device, where = self.batch, self.device, np.zeros(self.batch.size, bool)
        self.leave(device.put(slots))
        where[slots] = True
        for slot in self._replayed.keys() & slots.tolist():
            del self._replayed[slot]
        if isinstance(games, list):
            batch.load(games, where)
            self._replayed |= {int(s): (g.copy(), 0) for s, g in zip(slots, games, strict=True)}
        else:
            seeds = np.zeros(batch.size, np.uint64)
            seeds[slots] = games
            batch.reset(seeds, where)
        slots, seating = device.put(slots), device.put(seating, np.int64)
        self.seating[slots, : seating.shape[-1]] = seating
        if self._greedy:
            greedy = device.put([*self._greedy])
            self._in_place[slots] = (self.seating[slots, :, None] == greedy).any(2)
        self._counter.start(slots, *numbers)
        self.earned[slots] = self._lengths[slots] = 0
        actors = batch.actors[slots]
        self.deciders[slots] = device.xp.where(actors == NOBODY, OVER, self.seating[slots, actors])
        self._steps += 1

    def leave(self, slots: Any) -> None:
        """Stop playing these games, over or not, and let their agents forget them."""
        self.deciders[slots], self._chosen[slots], self._in_place[slots] = OVER, WAIT, False
        if forgetful := [item for item in self.players.items() if item[1].forgets]:
            ids, asked = self._counter.end(slots)
            for number, player in forgetful:
                player.forget(ids[asked & (self.seating[slots] == number)])

    def decisions(self, slots: Array) -> tuple[Observations, Masks, Turns]:
        """The arguments of `act`. They are copies, so an agent cannot reach other games' rows."""
        return self.counted_by(self._counter, slots)

    def counted_by(self, counter: TurnCounter, slots: Array) -> tuple[Observations, Masks, Turns]:
        """`decisions`, for a caller that shares its seats with one of the `players`."""
        batch, device, step, actors = self.batch, self.device, self._steps, self.batch.actors

        def check_time() -> None:
            if self._steps != step:  # It would show a later moment, perhaps another seat's pause.
                raise InputError("these turns are over: ask about them before the games move on")

        def find(row: int) -> tuple[Game, int]:
            check_time()
            return self.game(int(slots[row])), int(actors[slots[row]])

        def history(length: int) -> Array:
            check_time()
            length = valid_history(length, "length") or self.history_length
            if (start := batch.history.shape[1] - length) >= 0:
                return batch.history[slots, start:]
            return device.put([Game.history(*find(row), length) for row in range(len(slots))])

        turns = counter.next(slots, actors, find)
        turns.history = history
        return device.take(batch.observations, slots), device.take(batch.masks, slots), turns

    def try_to_choose(self, slots: Array, actions: Array) -> int:
        """Note actions for the next step and return -1, or return the first illegal row."""
        actions = self.device.put(actions, np.int64)
        if (row := kernels.choose(slots, actions, self.batch.masks, self._chosen)) >= 0:
            self._chosen[slots] = WAIT
        return row

    def choose(self, slots: Array, actions: Array, who: str) -> None:
        if (row := self.try_to_choose(slots, actions)) >= 0:
            seat, mask = int(self.batch.actors[slots[row]]), to_host(self.batch.masks[slots[row]])
            raise illegal_action(actions[row].item(), f"{who} in seat {seat}", np.flatnonzero(mask))

    def ask(self, number: int, slots: Array) -> None:
        player = self.players[number]
        self.choose(slots, player.act(*self.decisions(slots)), player.name)

    def ask_players(self, but: Array | None = None) -> bool:
        """Ask each agent about all of its games at once. False if none has a decision."""
        device = self.device
        deciders = self.deciders if but is None else device.xp.where(but, OVER, self.deciders)
        present = device.distinct(deciders)
        due = self.players.keys() & present
        # Those that are metered go last, so that their calls for many games go at once.
        due = {number for number in due if not self.players[number].metered} or due
        for number in sorted(due - self._greedy):
            self.ask(number, device.indices(deciders == number) if len(present) > 1 else self.slots)
        return bool(due)

    def step(self) -> None:
        """Take the actions that were chosen. Other games wait."""
        check_once(self.device, "the games between agents", _sample_results)
        if self._greedy:
            logs = self._in_place, self._moves, self._lengths
            moved = self.device.zeros(self.batch.size, bool)
            rewards, done = self.batch.step_by(play_greedily, moved, self._chosen, *logs)
        else:
            rewards, done = self.batch.step(self._chosen)
        self._steps += 1
        notable = kernels.follow_step(
            *(self._chosen, rewards, self.batch.actors, self.seating),
            *(self._moves, self._lengths, self.earned, self.deciders),
        )
        if notable >= 0:
            if self._lengths.max() == self._moves.shape[1]:
                self._moves = self.device.xp.hstack([self._moves, self._moves])
            self.leave(self.device.indices(done))

    def play(self) -> None:
        """Until every game is over, or waits for the caller."""
        while self.ask_players():
            self.step()

    def moves(self) -> tuple[Array, Array]:
        """On the host: how many actions each game has had, and all of them end to end."""
        made = self.device.arange(self._moves.shape[1]) < self._lengths[:, None]
        return to_host(self._lengths), to_host(self._moves[made])

    def outcomes(self) -> tuple[Array, Array]:
        """On the host, by finished game and seat: the points from each source, and the place."""
        points = self.device.zeros((*self.earned.shape, len(SOURCES)), np.int16)
        ranks = self.device.zeros(self.earned.shape, np.int8)
        kernels.count_points(self.batch.table_bytes, points, ranks)
        return to_host(points), to_host(ranks)

    def talk(self) -> dict[int, list[Any]]:
        """`Game.talk` by slot, where there was any."""
        return {slot: game.talk for slot, (game, _) in self._replayed.items() if game.talk}

    def game(self, slot: int) -> Game:
        """A slot's game with its record and events. It is replayed only as it is asked for."""
        batch, length = self.batch, int(self._lengths[slot])
        if slot not in self._replayed:
            self._replayed[slot] = Game(batch.rules[slot], batch.seeds[slot].item()), 0
        game, had = self._replayed[slot]
        self._replayed[slot] = game.follow(self._moves[slot, had:length].tolist()), length
        return game


def _sample_results(device: Device) -> Iterator[Array]:
    """`play_greedily` and `count_points` each hold a build of the rules that a Batch never runs."""
    runner = Runner(Batch(sample_rules(), reward="dense", restart=False, device=device.name), 0)
    runner.enter(0, Greedy())
    runner.enter(1, Random())
    slots = np.arange(runner.batch.size)
    runner.start(slots, slots, np.arange(MAX_PLAYERS) % 2, slots)
    runner.play()
    yield from (runner.batch.table_bytes, runner.earned, *runner.moves(), *runner.outcomes())
