"""One game, driven from Python."""

import copy
import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dicetown_env.actions import IllegalAction, action_index, illegal_action
from dicetown_env.checks import brief, printable, short_list, tidy_keys, valid_seed, whole_number
from dicetown_env.compiler import Array, dtype_of, records
from dicetown_env.core.actions import ACTION_NAMES, ACTIONS, WAIT
from dicetown_env.core.scoring import SOURCES
from dicetown_env.core.state import EVENT_SIZE, MAX_PLAYERS, NOBODY, TABLE, Player
from dicetown_env.encoding.observation import OBSERVATION_SIZE
from dicetown_env.encoding.truth import STATE
from dicetown_env.errors import InputError
from dicetown_env.events import TALKING, Chronicle, Talk, talk_by_action, valid_history, valid_line
from dicetown_env.kernels import batch as batch_kernels
from dicetown_env.kernels import game as kernels
from dicetown_env.positions import position_of, rules_of, table_from, valid_keys, view_of
from dicetown_env.rules import Rules, valid_rules
from dicetown_env.tables import copy_of, laid_table, rules_in

RECORD_FORMAT = 1
# Only for a record with table talk, or with names, so that older versions read all others.
TALK_FORMAT, NAMES_FORMAT = 2, 3
MAX_DECISIONS = 350_000  # No game under any options is longer.
# Else a world sampled with the game's own seed would roll the game's true future dice.
_WORLD_SALT = 0xD1CE_7074_5EED_5A17
_REQUIRED_KEYS = ("format", "rules", "seed", "actions")
_RECORD_KEYS = (*_REQUIRED_KEYS, "position", "talk", "names", "focus")


def _word(dtype: np.dtype[Any], field: str) -> int:
    """Where a field is, counted in int16s. A memoryview reads one faster than NumPy does."""
    assert dtype.fields is not None
    return int(dtype.fields[field][1]) // 2


_PLAYER = dtype_of(Player)
_SHERIFF, _WINNER, _ACTOR = (_word(TABLE, field) for field in ("sheriff", "winner", "actor"))
_KEEPS_HISTORY = _word(TABLE, "keeps_history")
_SEATS = [_word(TABLE, "players") + seat * _PLAYER.itemsize // 2 for seat in range(MAX_PLAYERS)]
_LEGAL_COUNT = [start + _word(_PLAYER, "legal_count") for start in _SEATS]
_LEGAL = [start + _word(_PLAYER, "legal") for start in _SEATS]


class Game:
    """A game of Dice Town. The rules and the seed fix all its luck.

    >>> game = Game(Rules(players=3), seed=7)
    >>> while not game.is_over:
    ...     game.step(game.legal_actions()[0])

    Seats count clockwise from 0. Where `seat` may be left out of a move, it is the `actor`.

    Args:
        rules: The options; by default `Rules()`.
        seed: From 0 to 2**64 - 1. Without one, it is drawn.

    Attributes:
        seed: None in a sampled world or a copy from a Batch, which have no record.
        names: Who plays each seat, if `name_seats` has said.
        focus: The seat of the agent under test or the person, likewise.
    """

    rules: Rules
    seed: int | None
    names: tuple[str, ...] | None = None
    focus: int | None = None
    _past: tuple[dict[str, Any], ...] | None = ()  # The events before its origin, if known.

    def __init__(self, rules: Rules | None = None, seed: int | None = None) -> None:
        rules = Rules() if rules is None else valid_rules(rules)
        seed = secrets.randbits(53) if seed is None else valid_seed(seed)  # Exact in any JSON.
        table = copy_of(laid_table(rules))
        kernels.deal(table, np.uint64(seed), 0)
        self._start(table, rules, seed)

    def _start(self, origin: Array, rules: Rules, seed: int | None, position: Any = None) -> None:
        self.rules, self.seed = rules, seed
        self._origin, self._position = origin, position
        self._moves: list[tuple[int, int]] = []
        self._talk: Talk = {}
        self._attach(copy_of(origin))
        kernels.play(self._table, NOBODY, WAIT)

    def _attach(self, table: Array) -> None:
        self._table = table
        self._words = table.view(np.int16).data
        self._chronicle: Chronicle | None = None

    @classmethod
    def _from_table(
        cls, table: Array, rules: Rules, seed: int | None = None, position: Any = None
    ) -> Self:
        game = cls.__new__(cls)
        game._start(table, rules, seed, position)
        return game

    @classmethod
    def from_table(cls, table: Array) -> Self:
        """A game that plays on from a copy of `table`. It has no record and no events."""
        if getattr(table, "shape", None) != (1,) or table.itemsize != TABLE.itemsize:
            raise InputError("table must be one game's, as `Game.table` gives it")
        origin = copy_of(table)
        origin["logging"] = False  # Or it would stop at each piece of news.
        game = cls._from_table(origin, rules_in(table))
        game._past = None
        return game

    # Whose turn it is

    @property
    def actor(self) -> int | None:
        """The first of `actors`, or None at the end."""
        actor = self._words[_ACTOR]
        return None if actor == NOBODY else actor

    @property
    def actors(self) -> list[int]:
        """Every seat that may decide now, clockwise from the Sheriff."""
        words, players = self._words, self.rules.players
        sheriff = words[_SHERIFF]
        in_order = (*range(sheriff, players), *range(sheriff))
        return [seat for seat in in_order if words[_LEGAL_COUNT[seat]]]

    @property
    def is_over(self) -> bool:
        """Whether the game has been won."""
        return self._words[_WINNER] != NOBODY

    @property
    def winner(self) -> int | None:
        """The seat that won, or None until the end."""
        return self._words[_WINNER] if self.is_over else None

    def _seat(self, seat: Any) -> int:
        if type(seat) is int and 0 <= seat < self.rules.players:
            return seat
        return whole_number("seat", seat, 0, self.rules.players - 1)

    def _seat_or_actor(self, seat: int | None) -> int:
        if seat is not None:
            return self._seat(seat)
        actor = self._words[_ACTOR]
        return 0 if actor == NOBODY else actor  # At the end every seat is as idle as any other.

    # Playing

    def legal_actions(self, seat: int | None = None) -> list[int]:
        """Rising indices into ACTION_NAMES. A seat outside `actors` has only `wait`."""
        seat = self._seat_or_actor(seat)
        words, start = self._words, _LEGAL[seat]
        return words[start : start + words[_LEGAL_COUNT[seat]]].tolist() or [WAIT]

    def action_mask(self, seat: int | None = None) -> NDArray[np.int8]:
        """A 1 for each of a seat's `legal_actions`, and a 0 for the rest of ACTION_NAMES."""
        mask = np.empty(ACTIONS, np.int8)
        kernels.mask(self._table, self._seat_or_actor(seat), mask)
        return mask

    def step(self, action: int | str | np.integer[Any], seat: int | None = None) -> None:
        """Take an action, and play on to the next decision.

        Args:
            action: An index into ACTION_NAMES, or a name such as "keep 9 K K".
            seat: Which of `actors` takes it.

        Raises:
            IllegalAction: It is not legal. The game is as it was.
        """
        seat = self._seat_or_actor(seat)
        index = action if type(action) is int and 0 <= action < ACTIONS else action_index(action)
        if kernels.play(self._table, seat, index) != kernels.ILLEGAL:
            self._moves.append((seat, index))
        elif index != WAIT or self._words[_LEGAL_COUNT[seat]]:
            who = "anyone, as the game is over" if self.is_over else f"seat {seat}"
            raise illegal_action(action, who, self.legal_actions(seat))

    def say(self, text: str, seat: int | None = None) -> None:
        """Add a line to the bid or the Sheriff's choice that `seat` is making now.

        It becomes an event once that is made, and with sealed bids, once all are.
        """
        seat = self._seat_or_actor(seat)
        decision = self.view(seat)["decision"]
        if decision is None or decision["type"] not in TALKING:
            raise InputError(f"seat {seat} may talk only while it bids or settles a tie")
        self._talk[len(self._moves), seat] = valid_line(text)

    # What seats know

    def observe(self, seat: int) -> NDArray[np.float32]:
        """What `seat` knows now, laid out as OBSERVATION."""
        observation = np.empty(OBSERVATION_SIZE, np.float32)
        kernels.observe(self._table, self._seat(seat), observation)
        return observation

    def history(self, seat: int, length: int = 32) -> NDArray[np.int8]:
        """The last `length` dealings between players that `seat` saw, laid out as HISTORY."""
        if not self._words[_KEEPS_HISTORY]:
            raise InputError("this game comes from a Batch that kept no history: set its `history`")
        history = np.empty((valid_history(length, "length"), EVENT_SIZE), np.int8)
        kernels.history(self._table, self._seat(seat), history)
        return history

    def view(self, seat: int | None) -> dict[str, Any]:
        """What `seat` knows now, as plain data. With None, all but the order of the decks."""
        return view_of(self._table, self.rules, None if seat is None else self._seat(seat))

    def events(self, seat: int | None = None, since: int = 0) -> list[dict[str, Any]]:
        """What has happened, oldest first, as dicts with a `type`.

        Args:
            seat: Give only what this seat saw. With None, everything.
            since: How many of those events to skip.
        """
        seat = None if seat is None else self._seat(seat)
        since = whole_number("since", since, 0, 2**63 - 1)
        return [
            {key: value.copy() if type(value) is list else value for key, value in event.items()}
            for event in self._events(seat)[since:]
        ]

    def _events(self, seat: int | None) -> list[dict[str, Any]]:
        if self._past is None:
            raise InputError("a game copied out of a Batch has no record, and so no events")
        if self._chronicle is None:
            self._chronicle = Chronicle(self._origin, self._past)
        return self._chronicle.events(self._moves, self._talk, seat)

    # The whole truth

    def state(self) -> NDArray[np.float32]:
        """Everything but future luck, laid out as STATE, for a centralised critic."""
        out = np.empty((1, STATE.size), np.float32)
        batch_kernels.states(self._table.view(np.uint8)[None], out)
        return out.reshape(-1)

    @property
    def table(self) -> Array:
        """The compiled rules' state, as an array of one, for compiled code to read."""
        return self._table

    @property
    def talk(self) -> list[list[Any]]:
        """Each line said, heard yet or not, as [index of the next action, seat, text]."""
        return [[*when, text] for when, text in self._talk.items()]

    def _results(self) -> tuple[Array, Array]:
        players = self.rules.players
        by_source, ranks = np.empty((players, len(SOURCES)), np.int64), np.empty(players, np.int64)
        kernels.results(self._table, by_source, ranks)
        return by_source, ranks

    def scores(self) -> list[int]:
        """Each seat's points now, hands included."""
        return list(self._results()[0].sum(axis=1).tolist())

    def score_breakdown(self) -> list[dict[str, int]]:
        """Each seat's points by where they come from, such as `nuggets` and `deeds`."""
        return [dict(zip(SOURCES, row, strict=True)) for row in self._results()[0].tolist()]

    def ranks(self) -> list[int] | None:
        """Each seat's place, or None until the end. Only the winner is 1; others may share one."""
        return list(self._results()[1].tolist()) if self.is_over else None

    # Copies

    def copy(self) -> Self:
        """An independent game with the same future."""
        twin = type(self).__new__(type(self))
        twin.__dict__.update(self.__dict__, _moves=self._moves.copy(), _talk=self._talk.copy())
        twin._attach(copy_of(self._table))
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        keys = ("rules", "seed", "names", "focus", "_position", "_past", "_moves", "_talk")
        kept = {key: getattr(self, key) for key in keys}
        return kept | {"_origin": self._origin.tobytes(), "_table": self._table.tobytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._origin = copy_of(records(np.frombuffer(state["_origin"], np.uint8), TABLE))
        self._attach(copy_of(records(np.frombuffer(state["_table"], np.uint8), TABLE)))

    def sample_world(self, seat: int, seed: int) -> Self:
        """A playable game that `seat` cannot tell from this one, for search.

        Its earlier events and histories hold what `seat` saw, and no more.

        Args:
            seat: One of `actors`.
            seed: With what the seat knows, this fixes the unseen cards and all later luck.
        """
        seat = self._seat(seat)
        if not self._words[_LEGAL_COUNT[seat]]:
            raise InputError(
                f"seat {seat} is not deciding; sample a world for one of {self.actors}"
            )
        table = copy_of(self._table)
        kernels.deal_world(table, seat, np.uint64(valid_seed(seed) ^ _WORLD_SALT))
        world = self._from_table(table, self.rules)
        world._past = None if self._past is None else tuple(self._events(seat))
        return world

    # Positions and records

    def position(self) -> dict[str, Any]:
        """The table as plain data. It does not say what is being decided: `record` saves a game."""
        return position_of(self._table, self.rules)

    @classmethod
    def from_position(cls, position: Mapping[str, Any], seed: int = 0) -> Self:
        """Start from a table that is laid out by hand.

        Args:
            position: Any of the keys that `position` gives. The rest are as at the start.
            seed: Fixes the cards that the position leaves unplaced, and all later luck.
        """
        position = valid_keys(position)
        rules, seed = rules_of(position), valid_seed(seed)
        table = table_from(position, rules, seed)
        return cls._from_table(table, rules, seed, _plain(position))

    def name_seats(self, names: Sequence[str], focus: int | None = None) -> None:
        """For the record: who plays each seat, and the seat of the agent under test or person."""
        players, names = self.rules.players, short_list("names", names, MAX_PLAYERS)
        if len(names) != players or not all(isinstance(name, str) for name in names):
            raise InputError(f"names must be {players} strings, one a seat, not {brief(names)}")
        self.focus = None if focus is None else whole_number("focus", focus, 0, players - 1)
        self.names = tuple(map(printable, names))

    def _check_recorded(self) -> None:
        if self.seed is None:
            raise InputError("a sampled world, or a game copied out of a Batch, has no record")

    def record(self) -> dict[str, Any]:
        """JSON-ready data from which `from_record` replays this game exactly."""
        self._check_recorded()
        record = {"format": RECORD_FORMAT, "rules": self.rules.to_dict(), "seed": self.seed}
        if self._position is not None:
            record["position"] = copy.deepcopy(self._position)
        record["actions"] = [[seat, ACTION_NAMES[action]] for seat, action in self._moves]
        if self._talk:
            record.update(format=TALK_FORMAT, talk=self.talk)
        if self.names:
            record.update(format=NAMES_FORMAT, names=list(self.names), focus=self.focus)
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The game that `record` described, played up to its last action."""
        record = _checked_record(record)
        rules, seed = Rules.from_dict(record["rules"]), valid_seed(record["seed"])
        if record.get("position") is None:
            game = cls(rules, seed)
        else:
            game = cls.from_position(record["position"], seed)
            if game.rules != rules:
                raise InputError("the record's rules differ from those of its position")
        if (record.get("names"), record.get("focus")) != (None, None):
            game.name_seats(record.get("names", ()), record.get("focus"))
        moves = short_list("actions", record["actions"], MAX_DECISIONS)
        for number, move in enumerate(moves):
            if not isinstance(move, list | tuple) or len(move) != 2 or not isinstance(move[1], str):
                raise InputError(
                    f"actions[{number}] must be [seat, action name], not {brief(move)}"
                )
        return game.follow(moves, record.get("talk", []))

    def follow(self, moves: Sequence[Any], talk: Sequence[Any] = ()) -> Self:
        """Play on through moves that were made elsewhere, and return this game.

        Args:
            moves: Each is the `actor`'s action, or a pair of a seat and its action.
            talk: The lines that go with them, as `Game.talk` lists them.
        """
        for _ in self._retrace(moves, talk):
            pass
        return self

    def replay(self) -> Iterator[tuple[Self, int, int]]:
        """Go through this game again from its start, and leave it as it is.

        Yields:
            For each move, a game that stands just before it, and its seat and action. It is one
            game, which moves on as the loop does: read it, and `copy` it to keep it.
        """
        self._check_recorded()
        game = self._from_table(self._origin, self.rules, self.seed, self._position)
        game.names, game.focus = self.names, self.focus
        for seat, action in game._retrace(self._moves, self.talk):
            yield game, seat, action

    def _retrace(self, moves: Sequence[Any], talk: Sequence[Any]) -> Iterator[Any]:
        """Yield each move, and then make it."""
        lines = talk_by_action(short_list("talk", talk, MAX_DECISIONS))
        for number, move in enumerate(short_list("moves", moves, MAX_DECISIONS), len(self._moves)):
            yield move
            self._repeat(lines.pop(number, []))
            paired = isinstance(move, list | tuple) and len(move) == 2
            seat, action = move if paired else (self.actor or 0, move)
            try:
                self.step(action, self._seat(seat))
            except InputError as error:
                raise IllegalAction(f"actions[{number}]: {error}") from None
        self._repeat(lines.pop(len(self._moves), []))

    def _repeat(self, lines: list[tuple[Any, Any]]) -> None:
        for text, seat in lines:
            try:
                self.say(text, self._seat(seat))
            except InputError as error:
                raise InputError(f"the talk before actions[{len(self._moves)}]: {error}") from None

    def __repr__(self) -> str:
        status = f"won by seat {self.winner}" if self.is_over else f"actors {self.actors}"
        return f"<Game of {self.rules.players} players, seed {self.seed}, {status}>"


def _plain(position: Mapping[str, Any]) -> Any:
    """A JSON-ready copy of a valid position, which may hold NumPy values and other mappings."""
    text = json.dumps(position, default=lambda v: dict(v) if isinstance(v, Mapping) else v.tolist())
    return json.loads(text)


def _checked_record(record: Any) -> Mapping[str, Any]:
    if isinstance(record, Mapping):  # First, as a later format may have other keys.
        _check_format(record.get("format", RECORD_FORMAT))
    record = tidy_keys("record", record, _RECORD_KEYS)
    if missing := [key for key in _REQUIRED_KEYS if key not in record]:
        raise InputError(f"the record lacks {', '.join(missing)}")
    _check_format(record["format"])
    return record


def _check_format(version: Any) -> None:
    if type(version) not in (int, float) or version not in range(RECORD_FORMAT, NAMES_FORMAT + 1):
        raise InputError(
            f"the record's format is {brief(version)}, and this version of Dice Town "
            f"reads formats {RECORD_FORMAT} to {NAMES_FORMAT}"
        )
