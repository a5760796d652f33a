"""An agent that plays by reading prompts and writing replies."""

import hashlib
import json
import logging
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from threading import Event, Lock, current_thread, main_thread
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_agents.protocol import Actions, Turns
from dicetown_agents.text.client import CONCURRENCY, HANG_UP, ChatModel, ServerError
from dicetown_agents.text.options import is_bidding, left_to_offer
from dicetown_agents.text.prompts import PROMPT_VERSION
from dicetown_agents.text.question import Move, Question, Reply, Usage
from dicetown_env import ACTION_INDEX, InputError
from dicetown_env.checks import brief, flag, one_of, whole_number
from dicetown_env.files import user_path

ON_BAD_REPLY = ("random", "stop")
MAX_CONCURRENCY = 512
GRACE_SECONDS = 10
FORMAT = 1
_LINE_START = f'{{"format": {FORMAT}, "key": "'.encode()
_LOCK = Lock()
_LOG = logging.getLogger(__name__)


class NoMove(InputError):
    """The reply function raised, or the user wants no random moves. `id` is as in `Turns.ids`."""

    def __init__(self, message: str, id: int = -1) -> None:
        super().__init__(message)
        self.id = id


class Transcript:
    """Every prompt and reply as a line of JSON, so that a stopped run resumes without paying twice.

    Args:
        path: The file to add to. A call that it already holds is answered from it.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = user_path(path)
        self.reused = self.added = 0
        self._replies: dict[str, Reply] = {}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:  # A path that cannot be written must cost no call.
            file.seek(0)
            for number, line in enumerate(file, 1):
                whole = line.isspace() or self._read(line, number)
                if line.endswith(b"\n"):
                    continue
                if whole:
                    file.write(b"\n")
                else:
                    file.truncate(file.tell() - len(line))

    def _read(self, line: bytes, number: int) -> bool:
        """False for what a kill or a full disk left of a line."""
        try:
            call = json.loads(line)
            if call["format"] != FORMAT:
                raise InputError(
                    f"its format is {call['format']!r}, and this version reads {FORMAT}"
                )
            self._replies[call["key"]] = Reply(**call["reply"])
        except (ValueError, KeyError, TypeError) as error:
            torn = isinstance(error, json.JSONDecodeError)
            if torn and _LINE_START.startswith(line[: len(_LINE_START)]):
                return False
            raise InputError(
                f"line {number} of {self.path} is not a transcript's: {error}"
            ) from None
        return True

    def reply(self, request: dict[str, Any], luck: int, ask: Callable[[], Reply]) -> Reply:
        """The saved reply, or else that of `ask`. `luck` tells apart equal prompts of two games."""
        key = hashlib.sha256(json.dumps([request, luck], sort_keys=True).encode()).hexdigest()
        with _LOCK:
            if key in self._replies:
                self.reused += 1
                return self._replies[key]
        reply = ask()
        call = {"format": FORMAT, "key": key, "prompt_version": PROMPT_VERSION, **request}
        with _LOCK, self.path.open("ab") as file:
            file.write(json.dumps(call | {"reply": reply._asdict()}).encode() + b"\n")
            self._replies[key] = reply
            self.added += 1
        return reply


class _Asked(NamedTuple):
    question: Question
    luck: int
    id: int


class _Bid(NamedTuple):
    """The rest of a bid. It holds only if the seat has seen no more, and has this much left."""

    events: int
    left: int
    actions: list[str]


class TextAgent:
    """An agent that puts each decision to a language model, and adds up the cost in `usage`.

    Args:
        reply: A function from chat messages to text or a `Reply`, such as a `ChatModel`.
        on_bad_reply: After two bad replies in a row, play a "random" move, or "stop".
        concurrency: The most calls at once: by default 8 for a `ChatModel`, and otherwise 1.
        constrained: Also give `reply` a JSON `schema` of the legal moves, and read its JSON.
        transcript: A file in which calls are saved, and from which they are reused.
        deterministic: Ask a `ChatModel` for temperature 0, unless it refuses any temperature.
    """

    metered = True
    held_out = None  # Nobody here knows whom a model has learned from.

    def __init__(
        self,
        reply: Callable[..., str | Reply],
        *,
        on_bad_reply: str = "random",
        concurrency: int | None = None,
        constrained: bool = False,
        transcript: str | os.PathLike[str] | Transcript | None = None,
        deterministic: bool = False,
    ) -> None:
        if not callable(reply):
            raise InputError(f"reply must be a function of the messages, not {brief(reply)}")
        if concurrency is None:
            concurrency = CONCURRENCY if isinstance(reply, ChatModel) else 1
        self._reply, self._constrained = reply, flag("constrained", constrained)
        self._as_given = reply
        if flag("deterministic", deterministic) and isinstance(reply, ChatModel):
            self._reply = replace(reply, settings={"temperature": 0, **reply.settings})
        self._stops = one_of("on_bad_reply", on_bad_reply, ON_BAD_REPLY) == "stop"
        self._concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        if isinstance(transcript, str | os.PathLike):
            transcript = Transcript(transcript)
        self.transcript, self.usage = transcript, Usage(setup=self._setup())
        self._bids: dict[int, _Bid] = {}
        self._slowest = 0.0  # The seconds of the slowest decision so far.

    def act(self, observations: ArrayLike, masks: ArrayLike, turns: Turns | None = None) -> Actions:
        """Choose an action for each row of `turns`. A whole bid takes one call."""
        if turns is None:
            raise InputError("a TextAgent reads the game from `turns`: pass them to act")
        actions = np.empty(len(turns.ids), np.int64)
        asked: dict[int, tuple[int, int]] = {}
        questions = []
        for row, seat_id in enumerate(turns.ids.tolist()):
            view, events, bid = turns.view(row), turns.events(row), self._bids.pop(seat_id, None)
            now = len(events), left_to_offer(view).total()
            if bid and is_bidding(view) and (bid.events, bid.left) == now:
                actions[row] = self._next_action(seat_id, *bid)
            else:
                asked[row], luck = now, int(turns.keys[row])
                question = Question(view, events, luck, self._constrained)
                questions.append(_Asked(question, luck, seat_id))
        for (row, (seen, left)), move in zip(asked.items(), self._moves(questions), strict=True):
            if move.said:
                turns.say(row, move.said)
            actions[row] = self._next_action(int(turns.ids[row]), seen, left, move.actions)
        return actions

    def forget(self, ids: NDArray[np.int64]) -> None:
        """Drop the unfinished bids of these seats, whose games have ended."""
        for seat_id in ids.tolist():
            self._bids.pop(seat_id, None)

    def _next_action(self, seat_id: int, events: int, left: int, actions: list[str]) -> int:
        if len(actions) > 1:
            self._bids[seat_id] = _Bid(events, left - 1, actions[1:])
        return ACTION_INDEX[actions[0]]

    def _setup(self) -> dict[str, Any]:
        reply = self._reply
        settings = {"settings": dict(reply.settings)} if isinstance(reply, ChatModel) else {}
        return {"prompt_version": PROMPT_VERSION, "constrained": self._constrained, **settings}

    def _moves(self, questions: Sequence[_Asked]) -> list[Any]:
        halted = Event()
        # Ctrl-C strikes the main thread, so a request that is paid for must be in another.
        shielded = isinstance(self._reply, ChatModel) and current_thread() is main_thread()
        try:
            if min(self._concurrency, len(questions)) <= 1 and not shielded:
                return [self._move(each, halted) for each in questions]
            return self._in_threads(questions, halted)
        finally:
            spent = sum((each.question.usage for each in questions), self.usage)
            self.usage = replace(spent, setup=self._setup())

    def _in_threads(self, questions: Sequence[_Asked], halted: Event) -> list[Any]:
        """After a failure or Ctrl-C no call starts, and those in flight, being paid for, end."""
        hang_up, calls = Future[None](), list[Future[Move | None]]()
        pool = ThreadPoolExecutor(self._concurrency, initializer=HANG_UP.set, initargs=(hang_up,))
        try:
            calls += (pool.submit(self._move, each, halted) for each in questions)
            while wait(calls, 0.1).not_done:  # A wait with no end can sleep through a signal.
                pass
        except KeyboardInterrupt:
            halted.set()
            if self.transcript is not None:  # Any later, and the server has probably stalled.
                grace = max(GRACE_SECONDS, 2 * self._slowest)
                _LOG.warning("Saving the replies in flight, for up to %d s; Ctrl-C quits", grace)
                wait(calls, grace)
            raise
        finally:
            hang_up.set_result(None)
            pool.shutdown(wait=False)
        return [call.result() for call in calls]

    def _move(self, asked: _Asked, halted: Event) -> Move | None:
        """None if another call has failed."""
        question, move, start = asked.question, None, time.monotonic()
        try:
            while move is None and not halted.is_set():
                move = question.answer(self._reply_to(question, asked.luck))
        except BaseException as error:
            halted.set()
            if not isinstance(error, Exception):
                raise
            kind = "" if isinstance(error, ServerError) else f"{type(error).__name__}: "
            raise NoMove(f"{kind}{error}", asked.id) from error
        if self._stops and question.usage.fallbacks:
            halted.set()
            raise NoMove(f"two bad replies in a row: {'; then '.join(question.faults)}", asked.id)
        self._slowest = max(self._slowest, time.monotonic() - start)
        return move

    def _reply_to(self, question: Question, luck: int) -> Reply:
        function = self._reply

        def new_reply() -> Reply:
            extra = {"schema": question.schema} if self._constrained else {}
            reply = function([dict(message) for message in question.messages], **extra)
            if not isinstance(reply, str | Reply | None):
                raise TypeError(f"a reply function must return text, not {brief(reply)}")
            return reply if isinstance(reply, Reply) else Reply(reply or "")

        name = getattr(function, "__qualname__", type(function).__qualname__)
        request = getattr(function, "identity", {"model": name}) | {"messages": question.messages}
        try:
            if self.transcript is None:
                return new_reply()
            return self.transcript.reply(request, luck, new_reply)
        except ServerError as error:
            refused = error.status in (400, 422) and "temperature" in str(error).lower()
            if not refused or function == self._as_given:
                raise
        with _LOCK:
            if self._reply is function:
                _LOG.warning("%s refuses temperature 0, so it plays at its own", request["model"])
            self._reply = self._as_given
        return self._reply_to(question, luck)
