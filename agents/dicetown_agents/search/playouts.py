"""Playing out the options of many decisions at once, in worlds that their seats may be in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from dicetown_agents.bots.scripted import Scripted
from dicetown_agents.protocol import Masks, Observations, Player, Turns
from dicetown_agents.runner import Runner
from dicetown_agents.search.beliefs import Beliefs
from dicetown_agents.search.critic import Critic, champion
from dicetown_env import Batch, Game, InputError, Rules
from dicetown_env.actions import illegal_action
from dicetown_env.checks import valid_seed, whole_number
from dicetown_env.compiler import Array, compiled, kernel, records
from dicetown_env.core.actions import WAIT, is_legal
from dicetown_env.core.agenda import Decision
from dicetown_env.core.luck import derive
from dicetown_env.core.state import MAX_PLAYERS, NOBODY, TABLE, Table, table_in

Option = int | tuple[int, ...]  # An action, or the actions of a whole bid.

_SLOTS = 1024  # About so many playouts run at a time.
_ANY_TABLE = Rules(players=MAX_PLAYERS)
_FOR_EVER = 1000  # Rounds.
_expert = cache(Scripted)
# What a playout waits for. Those from _CRITIC on have stopped.
_STEP, _RIVAL, _POLICY, _CRITIC, _OVER = range(5)


@dataclass(frozen=True)
class Question:
    """What would come of each of `options` for the deciding `seat`, judged on what it knows.

    The `key` and a world's number fix its cards, dice and agents' luck, which all options share.
    Playouts stop after `rounds`, this one included, or with None at the end of the game.
    """

    game: Game  # It is copied.
    seat: int
    options: Sequence[Option]
    key: int
    worlds: range = range(32)
    rounds: int | None = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "game", self.game.copy())
        valid_seed(self.key, "key")
        if self.rounds is not None:
            whole_number("rounds", self.rounds, 1, _FOR_EVER)
        if not len(self.options) or not self.worlds:
            raise InputError("a question needs at least one option and one world")
        legal = self.game.legal_actions(self.seat)
        if legal == [WAIT]:
            raise InputError(
                f"seat {self.seat} is not deciding; ask about one of {self.game.actors}"
            )
        for action, *_ in map(_actions, self.options):
            if action not in legal:
                raise illegal_action(action, f"seat {self.seat}", legal)


def _actions(option: Option) -> tuple[int, ...]:
    return option if isinstance(option, tuple) else (option,)


class Outcomes(NamedTuple):
    """Each has a row for each option, and a column for each world."""

    wins: Array  # The chance of winning: 0 or 1 if the game ended.
    margins: Array  # The seat's final points, less the mean of its rivals'.


class Playouts:
    """In a playout, `policy` makes the seat's later moves and `rivals` all others.

    By default they are the champion and `expert`. `rivals` may also list an agent for each other
    seat, clockwise. All are asked about many worlds at once, so they must decide from their inputs
    and `turns.keys` alone.
    """

    def __init__(
        self,
        policy: Any = None,
        rivals: Any = None,
        critic: Critic | None = None,
        beliefs: Beliefs | None = None,
    ) -> None:
        rivals = rivals if isinstance(rivals, list) else [rivals or _expert()] * (MAX_PLAYERS - 1)
        self._players = [Player.of(each) for each in (policy or champion(), *rivals)]
        # By place from the deciding seat. An agent in several places is asked about them together.
        self._numbers = np.array([0, *(1 + rivals.index(rival) for rival in rivals)])
        self.critic, self._beliefs = critic or Critic(), beliefs or Beliefs()

    def run(self, questions: Sequence[Question]) -> list[Outcomes]:
        """A question's outcomes do not depend on which others are asked with it."""
        return [outcomes for outcomes, _ in self.run_and_count(questions)]

    def run_and_count(self, questions: Sequence[Question]) -> list[tuple[Outcomes, float]]:
        """With each question's outcomes, how many moves the agents made in its mean playout."""
        if not questions:
            return []
        counts = [len(question.worlds) for question in questions]
        sources = np.repeat(np.arange(len(questions)), counts)
        worlds = np.stack([sources, np.concatenate([question.worlds for question in questions])])
        asked = _Asked(questions)
        asked.tables["keeps_history"] = any(player.history_length for player in self._players)
        ends = np.cumsum(asked.option_counts[sources])
        cuts = np.flatnonzero(np.diff(ends // _SLOTS)) + 1
        parts = [self._play(asked, *part) for part in np.hsplit(worlds, cuts)]
        results = np.split(np.hstack(parts), ends[np.cumsum(counts)[:-1] - 1], axis=1)
        return [
            (Outcomes(*result[:2].reshape(2, count, -1).swapaxes(1, 2)), result[2].mean())
            for result, count in zip(results, counts, strict=True)
        ]

    def _play(self, asked: "_Asked", sources: Array, numbers: Array) -> Array:
        """Wins, margins and moves made, for each option of each of these worlds."""
        dealt = self._beliefs.deal(asked.tables, asked.seats, asked.keys, sources, numbers)
        worlds, choices = np.nonzero(asked.options[sources, :, 0])
        sources, size = sources[worlds], len(worlds)
        seats, options = asked.seats[sources], asked.options[sources, choices]

        runner = _Imagined(dealt, worlds, self._players)
        batch, players = runner.batch, runner.batch.tables["rules"]["players"]
        taken, waiting, actions, moves = np.zeros((4, size), np.int64)
        stops = asked.last_rounds[sources]
        while True:
            _route(batch.table_bytes, seats, stops, options, taken, waiting, actions, runner.keys)
            if waiting.min() >= _CRITIC:
                unfinished = np.flatnonzero(waiting == _CRITIC)
                return np.vstack([self._judge(batch, seats, unfinished), moves])
            if len(scripted := np.flatnonzero(actions)):
                runner.choose(scripted, actions[scripted], "an option")
            # The policy is asked once most playouts wait for it, and so in few and large calls.
            counts = np.bincount(waiting, minlength=_CRITIC)
            last = _POLICY if counts[_POLICY] > counts[:_POLICY].sum() else _RIVAL
            slots = np.flatnonzero((waiting >= _RIVAL) & (waiting <= last))
            numbers = self._numbers[(batch.actors[slots] - seats[slots]) % players[slots]]
            for number in set(numbers.tolist()):
                runner.ask(number, slots[numbers == number])
            waiting[slots] = _STEP
            moves[slots] += 1
            runner.step()

    def _judge(self, batch: Batch, seats: Array, unfinished: Array) -> Array:
        scores, rivals = batch.final_scores, batch.tables["rules"]["players"] - 1
        own = scores[np.arange(batch.size), seats]
        results = np.array([batch.winners == seats, own - (scores.sum(axis=1) - own) / rivals])
        if len(unfinished):
            seen = batch.observations.take(unfinished, 0), batch.masks.take(unfinished, 0)
            results[:, unfinished] = self.critic.values(*seen)
        return results


class _Asked:
    """Questions as arrays, with a row each."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.tables = records(
            np.concatenate([q.game.table.view(np.uint8) for q in questions]), TABLE
        )
        self.seats = np.array([q.seat for q in questions], np.int64)
        self.keys = np.array([q.key for q in questions], np.uint64)
        self.last_rounds = self.tables["round"] + [(q.rounds or _FOR_EVER) - 1 for q in questions]
        self.option_counts = np.array([len(q.options) for q in questions])
        longest = max(len(_actions(option)) for q in questions for option in q.options)
        self.options = np.full((len(questions), self.option_counts.max(), longest + 1), WAIT)
        for rows, question in zip(self.options, questions, strict=True):
            for row, actions in zip(rows, map(_actions, question.options), strict=False):
                row[: len(actions)] = actions


class _Imagined(Runner):
    """Runs copies of some `worlds` of those `dealt`. They have no record, and `keys` are given."""

    def __init__(self, dealt: Array, worlds: Array, players: Sequence[Player]) -> None:
        def load(tables: Array, _: Array) -> None:
            tables[:] = dealt[:, None].view(np.uint8)[worlds, : tables.shape[1]]

        history = max(player.history_length for player in players)
        super().__init__(Batch(_ANY_TABLE, len(worlds), restart=False, history=history), seed=0)
        self.batch.step_by(load, np.ones(len(worlds), bool))
        self.keys = np.zeros(len(worlds), np.uint64)
        for number, player in enumerate(players):
            self.enter(number, player, in_place=False)

    def decisions(self, slots: Array) -> tuple[Observations, Masks, Turns]:
        observations, masks, turns = super().decisions(slots)
        turns = Turns(self.keys[slots], turns.ids, turns.first, _no_worlds, history=turns.history)
        return observations, masks, turns


def _no_worlds(row: int, seed: int) -> NoReturn:
    raise InputError("an agent in a playout cannot sample worlds of its own")


@compiled
def _situation(game: Table) -> int:
    """Options add and skip decisions, so luck goes by what is decided, and not by a count."""
    bid, question = game.players[game.actor].bid, game.question
    pieces = bid.dollars + bid.nuggets + bid.card_count
    return int(
        ((pieces * 64 + question.card + 1) * 32 + question.decision) * 16 + game.location + 1
    )


@kernel(nogil=True, allocates=False)
def _route(
    games: Array,
    seats: Array,
    last_rounds: Array,
    options: Array,
    taken: Array,
    waiting: Array,
    actions: Array,
    keys: Array,
) -> None:
    """`taken` counts the actions played from a playout's row of `options`, which ends in `wait`."""
    for slot in range(len(games)):
        actions[slot] = WAIT
        if waiting[slot] != _STEP:
            continue
        game, seat = table_in(games, slot), seats[slot]
        if game.actor == NOBODY:
            waiting[slot] = _OVER
            continue
        own, action = game.actor == seat, options[slot, taken[slot]]
        bidding = game.question.decision == Decision.BID and is_legal(game.players[seat], action)
        if own and (bidding or not taken[slot]):
            actions[slot] = action
            taken[slot] += 1
            continue
        if taken[slot]:  # The game closes a bid by itself once there is nothing left to offer.
            taken[slot] = options.shape[1] - 1
        beyond = game.round > last_rounds[slot]
        if beyond and own:
            waiting[slot] = _CRITIC
        elif beyond and game.question.decision == Decision.KEEP and game.players[seat].legal_count:
            actions[slot] = game.players[game.actor].legal[0]  # The critic will not see it.
        else:
            waiting[slot] = _POLICY if own else _RIVAL
            keys[slot] = derive(game.luck[game.actor], _situation(game))
