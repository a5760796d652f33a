"""Numbered games as plain arrays, and playing a chunk of them, the same in any process."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dicetown_agents.loading import agent_seed
from dicetown_agents.protocol import Player, Turns
from dicetown_agents.runner import Runner
from dicetown_agents.statistics import Estimate, rate
from dicetown_agents.text import NoMove
from dicetown_agents.text.question import Usage, totals
from dicetown_env import Batch, Game, InputError, Rules
from dicetown_env.actions import illegal_action
from dicetown_env.compiler import Array
from dicetown_env.core.scoring import SOURCES
from dicetown_env.device import to_host
from dicetown_env.envs.starts import seeded

AGENT = 0  # The index of the agent under test, among the entrants.
ARRAYS = ("points", "ranks", "lengths", "actions")  # Of Results.
_COWBOYS_SOURCES = ("brands", "rodeos", "herd")
_EVALUATION_STREAM = int.from_bytes(b"eval")


def game_seeds(seed: int, games: int, players: int) -> NDArray[np.uint64]:
    """Each seed serves `players` games running, one for each rotation of the seats.

    The stream is unrelated to the seeds that a Batch derives for training. Its 53 bits are exact
    in any JSON reader.
    """
    stream = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[_EVALUATION_STREAM]))
    return (stream.random_raw(games) >> np.uint64(11)).repeat(players)[:games]


def rotated(lineups: Array, games: int) -> NDArray[np.int16]:
    """Who sits in each seat of each game. `lineups` has a row for each seed, or one for all."""
    players = lineups.shape[1]
    deal, turn = np.divmod(np.arange(games)[:, None], players)
    return lineups[deal % len(lineups), (np.arange(players) - turn) % players].astype(np.int16)


@dataclass(frozen=True, eq=False)
class Results:
    points: NDArray[np.int16]  # By game, seat and source.
    ranks: NDArray[np.int8]  # By game and seat. Only the winner is 1.
    lengths: NDArray[np.int64]  # Decisions in each game.
    actions: NDArray[np.int16]  # Those of all the games, end to end.
    talk: dict[int, list[Any]] = field(default_factory=dict)  # By game, where there was any.
    usage: dict[int, Usage] = field(default_factory=dict)  # By entrant, for those that are metered.
    searched: bool = False  # An agent sampled worlds, so these games are slow.

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        starts = accumulate((len(part.ranks) for part in parts), initial=0)
        arrays: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in parts]) for n in ARRAYS}
        return cls(
            **arrays,
            talk={
                start + game: lines
                for part, start in zip(parts, starts, strict=False)
                for game, lines in part.talk.items()
            },
            usage=totals(item for part in parts for item in part.usage.items()),
        )


@dataclass(frozen=True, eq=False)
class Played:
    """Finished games. `seating[game, seat]` indexes `names`, as does each `agent` below."""

    names: tuple[str, ...]
    rules: Rules
    seeds: NDArray[np.uint64]
    seating: NDArray[np.int16]
    results: Results
    team: tuple[int, ...] = (0,)  # The places of the agent under test; none if there is none.

    def __len__(self) -> int:
        return len(self.seeds)

    def __repr__(self) -> str:
        return f"<{len(self)} games between {', '.join(self.names)}>"

    @cached_property
    def scores(self) -> NDArray[np.int64]:
        return self.results.points.sum(axis=2)

    @cached_property
    def winners(self) -> NDArray[np.int64]:
        return self.results.ranks.argmin(axis=1)

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.append(0, self.results.lengths.cumsum())

    def moves(self, number: int) -> NDArray[np.int16]:
        """The actions of all seats in one game, in order."""
        number = range(len(self))[number]
        return self.results.actions[self._starts[number] : self._starts[number + 1]]

    def seat(self, number: int) -> int | None:
        """That of the agent under test, which has each in turn."""
        return number % self.rules.players if self.team else None

    def game(self, number: int) -> Game:
        """One game replayed to its end, with its record and events."""
        number = range(len(self))[number]
        talk = self.results.talk.get(number, ())
        return Game(self.rules, self.seeds[number]).follow(self.moves(number).tolist(), talk)

    def named_game(self, number: int, focus: int | None) -> Game:
        """The same, saying who sat where, and which seat it is about."""
        game = self.game(number)
        game.name_seats([self.names[entrant] for entrant in self.seating[number]], focus)
        return game

    def lost_first(self, agent: int) -> list[int]:
        """Its games, the lost ones first: one of each seed before any seed's second, by seat."""
        numbers, players = np.flatnonzero((self.seating == agent).any(axis=1)), self.rules.players
        won = self.seating[numbers, self.winners[numbers]] == agent
        return numbers[np.lexsort(((numbers - numbers // players) % players, won))].tolist()

    def by_seed(self, agent: int, games: int | None = None) -> tuple[Array, Array]:
        """The agent's wins on each seed of the first `games`, and its chances: one a side."""
        seated = self.seating[:games] == agent
        deals = np.arange(len(seated)) // self.rules.players
        won = seated & (self.results.ranks[:games] == 1)
        sides = seated.any(axis=1) if self._is_team(agent) else seated.sum(axis=1)
        return np.bincount(deals, won.sum(axis=1)), np.bincount(deals, sides)

    def _is_team(self, agent: int) -> bool:
        return agent == AGENT and len(self.team) > 1

    def win_rate(self, agent: int) -> Estimate:
        return rate(*self.by_seed(agent))

    def places(self, agent: int) -> list[float]:
        """How often it came first, second and so on. A team has the place of its best seat."""
        ranks = self.results.ranks[self.seating == agent]
        if self._is_team(agent):
            ranks = ranks.reshape(len(self), -1).min(axis=1)
        return (np.bincount(ranks - 1, minlength=self.rules.players) / len(ranks)).tolist()

    def points(self, seats: NDArray[np.bool_]) -> dict[str, float]:
        """The mean points of some seats of some games, from each source that these rules have."""
        means = self.results.points[seats].mean(axis=0).tolist()
        return {
            source: mean
            for source, mean in zip(SOURCES, means, strict=True)
            if self.rules.cowboys or source not in _COWBOYS_SOURCES
        }


class AgentError(InputError):
    """An agent raised or moved illegally.

    Attributes:
        agent: Its name.
        seat: Where it sat.
        record: The game so far. `Game.from_record(error.record)` is at that decision.
    """

    def __init__(self, message: str, agent: str, seat: int, record: dict[str, Any]) -> None:
        super().__init__(message, agent, seat, record)
        self.agent, self.seat, self.record = agent, seat, record

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True, eq=False)
class Chunk:
    entrants: tuple[Player, ...]
    rules: Rules
    seed: int  # The run's, from which the agents' luck comes.
    first: int  # The number of its first game.
    seeds: NDArray[np.uint64]
    seating: NDArray[np.int16]
    device: Any = None


def play(chunk: Chunk) -> Results:
    def luck(stage: str) -> AbstractContextManager[None]:
        """Agents that are made here may draw on the global generators. An object's are its own."""
        seed = agent_seed(chunk.seed, chunk.first, stage)
        return seeded(seed, chunk.device) if any(e.make for e in chunk.entrants) else nullcontext()

    with luck("making"):  # That may import PyTorch, whose generator can then be seeded too.
        runner = _ChunkRunner(chunk)
    try:
        with luck("playing"):
            runner.play()
    finally:
        runner.leave(slice(None))
    usage = totals(runner.spent)
    return Results(*runner.outcomes(), *runner.moves(), runner.talk(), usage, runner.searched)


class _ChunkRunner(Runner):
    """Plays a chunk's games side by side, and traces an agent's failure to its game."""

    def __init__(self, chunk: Chunk) -> None:
        slots = np.arange(len(chunk.seeds))
        batch = Batch(chunk.rules, len(slots), restart=False, device=chunk.device)
        super().__init__(batch, chunk.seed)
        self._chunk, self.searched = chunk, False
        self.spent: list[tuple[int, Usage]] = []
        for index in np.unique(chunk.seating).tolist():
            seed = agent_seed(chunk.seed, chunk.first, index)
            self.enter(index, chunk.entrants[index].remade(seed))
        self.start(slots, chunk.seeds, chunk.seating, chunk.first + slots)

    def ask(self, number: int, slots: Array) -> None:
        observations, masks, turns = self.decisions(slots)

        def sample_world(row: int, seed: int) -> Game:
            self.searched = True
            return turns.sample_world(row, seed)

        watched = replace(turns, sample_world=sample_world)
        player = self.players[number]
        before = player.usage if player.metered else None
        try:
            actions = player.act(observations, masks, watched)
        except NoMove as error:
            slot = int(slots[int(to_host(turns.ids == error.id).argmax())])
            raise self._failure(number, slot, str(error)) from error
        except (Exception, SystemExit) as error:
            slot = self._culprit(number, slots, turns)
            raise self._failure(number, slot, f"{type(error).__name__}: {error}") from error
        if before is not None:  # One object may be two entrants, or have played before.
            self.spent.append((number, player.usage - before))
        if (row := self.try_to_choose(slots, actions)) >= 0:
            legal = np.flatnonzero(to_host(self.batch.masks[slots[row]]))
            fault = illegal_action(actions[row].item(), "it", legal)
            raise self._failure(number, int(slots[row]), str(fault))

    def _culprit(self, number: int, slots: Array, turns: Turns) -> int:
        """The first game on which the agent also fails when asked about it alone, if any."""
        observations, masks = self.batch.observations[slots], self.batch.masks[slots]
        for row in self.device.arange(len(slots))[:, None]:
            try:
                self.players[number].act(observations[row], masks[row], turns.rows(row))
            except (Exception, SystemExit):
                return slots[row].item()
        return slots[0].item()

    def _failure(self, number: int, slot: int, cause: str) -> AgentError:
        chunk, game = self._chunk, self.game(slot)
        name, seat = chunk.entrants[number].name, int(self.batch.actors[slot])
        game.name_seats([chunk.entrants[each].name for each in chunk.seating[slot]], seat)
        message = f"{name} failed in seat {seat} of game {chunk.first + slot}: {cause}"
        return AgentError(message, name, seat, game.record())
