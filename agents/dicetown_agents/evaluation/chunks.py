"""The unit of work: some numbered games in, plain results out, the same in any process."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicetown_agents.evaluation.entrants import Entrant
from dicetown_agents.evaluation.games import Results, replay
from dicetown_agents.protocol import Actions, Turns
from dicetown_agents.runner.seating import Seated, TurnCounter
from dicetown_env import ACTION_NAMES, Batch, Game, Rules
from dicetown_env.actions import illegal_action
from dicetown_env.compiler import Array
from dicetown_env.core.actions import WAIT
from dicetown_env.core.state import NOBODY


class AgentError(ValueError):
    """An agent raised or moved illegally. `Game.from_record(error.record)` is at that decision."""

    def __init__(self, message: str, agent: str, seat: int, record: dict[str, Any]) -> None:
        super().__init__(message, agent, seat, record)
        self.agent, self.seat, self.record = agent, seat, record

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True, eq=False)
class Chunk:
    entrants: tuple[Entrant, ...]
    rules: Rules
    seed: int  # The run's, from which the agents' luck comes.
    first: int  # The number of its first game.
    seeds: NDArray[np.uint64]
    seating: NDArray[np.int16]


class Outcome(NamedTuple):
    results: Results
    searched: bool  # An agent sampled worlds, so these games are slow.


def play(chunk: Chunk) -> Outcome:
    return _Tables(chunk).play()


class _Tables:
    """A chunk's games, played side by side so that each agent is asked about many at once."""

    def __init__(self, chunk: Chunk) -> None:
        self._chunk, size = chunk, len(chunk.seeds)
        self._batch = Batch(chunk.rules, size, restart=False)
        self._batch.reset(chunk.seeds)
        self._counter = TurnCounter(size, chunk.seed)
        self._counter.start(slice(None), chunk.first + np.arange(size))
        self._agents = {
            index: Seated(chunk.entrants[index].agent(self._agent_seed(index)))
            for index in np.unique(chunk.seating).tolist()
        }
        self._steps: list[Array] = []
        self._searched = False

    def _agent_seed(self, index: int) -> int:
        """For agents that draw their own luck: 32 bits, which any library accepts."""
        sequence = np.random.SeedSequence(self._chunk.seed, spawn_key=[self._chunk.first, index])
        return int(sequence.generate_state(1)[0])

    def play(self) -> Outcome:
        batch = self._batch
        while len(playing := np.flatnonzero(batch.actors != NOBODY)):
            deciding = self._chunk.seating[playing, batch.actors[playing]]
            actions = np.full(batch.size, WAIT, np.int16)
            for index in self._agents:
                if len(slots := playing[deciding == index]):
                    actions[slots] = self._ask(index, slots)
            batch.step(actions)
            self._steps.append(actions)
        return Outcome(self._results(), self._searched)

    def _ask(self, index: int, slots: NDArray[np.int64]) -> Actions:
        turns = self._turns(slots)
        try:
            actions = self._act(index, slots, turns)
        except (Exception, SystemExit) as error:
            slot = self._culprit(index, slots, turns)
            raise self._failure(index, slot, f"{type(error).__name__}: {error}") from error
        known = (actions >= 0) & (actions < len(ACTION_NAMES))
        legal = known & (self._batch.masks[slots, np.where(known, actions, WAIT)] != 0)
        if not legal.all():
            row = legal.argmin()
            allowed = np.flatnonzero(self._batch.masks[slots[row]])
            fault = illegal_action(actions[row].item(), "it", allowed)
            raise self._failure(index, slots[row], str(fault))
        return actions

    def _turns(self, slots: NDArray[np.int64]) -> Turns:
        turns = self._counter.in_batch(self._batch, slots)

        def sample_world(row: int, seed: int) -> Game:
            self._searched = True
            return turns.sample_world(row, seed)

        return Turns(turns.keys, turns.ids, turns.first, sample_world)

    def _act(self, index: int, slots: NDArray[np.int64], turns: Turns) -> Actions:
        batch = self._batch
        return self._agents[index].act(batch.observations[slots], batch.masks[slots], turns)

    def _culprit(self, index: int, slots: NDArray[np.int64], turns: Turns) -> int:
        """The first game on which the agent also fails when asked about it alone, if any."""
        for row in np.arange(len(slots))[:, None]:
            try:
                self._act(index, slots[row], turns.rows(row))
            except (Exception, SystemExit):
                return slots[row].item()
        return slots[0].item()

    def _failure(self, index: int, slot: int, cause: str) -> AgentError:
        chunk, seat = self._chunk, int(self._batch.actors[slot])
        game = replay(chunk.rules, chunk.seeds[slot], np.array([s[slot] for s in self._steps]))
        name = chunk.entrants[index].name
        message = f"{name} failed in seat {seat} of game {chunk.first + slot}: {cause}"
        return AgentError(message, name, seat, game.record())

    def _results(self) -> Results:
        games = [self._batch.game(slot) for slot in range(self._batch.size)]
        points = [[list(seat.values()) for seat in game.score_breakdown()] for game in games]
        actions = np.array(self._steps, np.int16).reshape(-1, len(games)).T
        taken = actions != WAIT
        return Results(
            np.array(points, np.int16),
            np.array([game.ranks() for game in games], np.int8),
            taken.sum(axis=1),
            actions[taken],
        )
