"""What every agent offers, be it a bot, a trained policy or a user's own."""

import copy
import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NoReturn, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicetown_env import ACTION_NAMES, OBSERVATION, Game, InputError, Rules
from dicetown_env.actions import illegal_action
from dicetown_env.checks import as_floats, brief, printable
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS
from dicetown_env.device import HOST, Device, device_of, kind_of, to_host
from dicetown_env.events import valid_history

Observations = NDArray[np.float32]
Masks = NDArray[np.int8]
Actions = NDArray[np.int64]

_ASKED = ("act", "decide", "probabilities", "values")


def _untold(*_: Any, **__: Any) -> NoReturn:
    raise InputError("these turns were made by hand, with no game behind them")


@dataclass(slots=True)
class Turns:
    """Whose decision each row is, and what that seat knows. Ask before the games move on.

    Beside observations that are tensors, its arrays are tensors too, and the keys are int64.

    Attributes:
        keys: Random bits. An agent that draws its luck from them plays alike at any batch size.
        ids: The same for one seat throughout one game: the key to a memory.
        first: Whether it is that seat's first decision.
        sample_world: From a row and a seed, a game that the seat cannot tell from the real one.
        view: What `Game.view` gives a row's seat.
        events: From a row, and perhaps `since`, what `Game.events` gives its seat.
        say: Adds a line of table talk to a row's bid, or to its choice as Sheriff.
        history: From a length, the last dealings that each row's seat saw, as in `Batch.history`.
            A length of 0 stands for as many as the environment was asked for.
    """

    keys: NDArray[np.uint64]
    ids: NDArray[np.int64]
    first: NDArray[np.bool_]
    sample_world: Callable[[int, int], Game] = field(repr=False)
    view: Callable[[int], dict[str, Any]] = field(default=_untold, repr=False)
    events: Callable[..., list[dict[str, Any]]] = field(default=_untold, repr=False)
    say: Callable[[int, str], None] = field(default=lambda *_: None, repr=False)
    history: Callable[[int], NDArray[np.int8]] | None = field(default=None, repr=False)

    @property
    def seats(self) -> NDArray[np.int64]:
        """The seat of each row."""
        return self.ids % MAX_PLAYERS

    def rows(self, chosen: NDArray[np.int64]) -> "Turns":
        """The turns of some rows, for an agent that passes those on to another."""
        rows, history = device_of(self.ids).arange(len(self.ids))[chosen], self.history
        return Turns(
            self.keys[rows],
            self.ids[rows],
            self.first[rows],
            lambda row, seed: self.sample_world(int(rows[row]), seed),
            lambda row: self.view(int(rows[row])),
            lambda row, since=0: self.events(int(rows[row]), since),
            lambda row, text: self.say(int(rows[row]), text),
            history and (lambda length: history(length)[rows]),
        )

    def heard_only(self, played: ArrayLike) -> "Turns":
        """These turns, with no table talk from the rows whose answers will not be `played`."""
        heard = np.broadcast_to(played, len(self.ids))
        return replace(self, say=lambda row, text: self.say(row, text) if heard[row] else None)

    def on_host(self) -> "Turns":
        """These turns with NumPy's arrays."""
        keys, history = HOST.put(self.keys, np.uint64), self.history
        copied = history and (lambda length: to_host(history(length)))
        return replace(
            self, keys=keys, ids=to_host(self.ids), first=to_host(self.first), history=copied
        )


class _OneWayTurns(Turns):
    """For a user's agent: the keys that ours get can be worked back to the seed.

    Its own are digests of those, which take a call for each row, and so wait until they are read.
    """

    __slots__ = ("_digests",)
    _digests: Callable[[], NDArray[np.uint64]]

    @classmethod
    def of(cls, turns: Turns) -> Turns:
        def digests() -> NDArray[np.uint64]:
            each = HOST.put(turns.keys, np.uint64).view("V8").tolist()
            joined = b"".join([hashlib.blake2b(key, digest_size=8).digest() for key in each])
            return device_of(turns.keys).put(np.frombuffer(joined, "<u8"), np.uint64)

        made = cls(*[getattr(turns, each.name) for each in fields(Turns)])
        made._digests = digests
        del made.keys
        return made

    def __getattr__(self, name: str) -> Any:
        if name == "keys":
            self.keys = self._digests()
        return object.__getattribute__(self, name)


class Agent(Protocol):
    """Anything that chooses actions for a batch of decisions.

    It may also offer `probabilities(observations, masks)`, `values(observations)` and
    `forget(ids)`. Any of its methods that has a parameter `turns` is given the `Turns`, and
    one that has `history` is given the last `history_length` dealings that each row's seat saw.

    Where the games are on a device, it still gets NumPy's arrays, unless it has the attribute
    `takes_tensors = True`.
    """

    def act(self, observations: Observations, masks: Masks) -> Actions:
        """One legal action index for each row."""
        ...


class AgentWithTurns(Protocol):
    def act(self, observations: Observations, masks: Masks, turns: Turns) -> Actions: ...


class Player:
    """An agent with all that is known of it, asked in the way that it wants to be.

    Attributes:
        name: What results and errors call it.
        sha256: The hash of the file that it was read from, if any.
        rules: Those that it was trained under, if they are known.
        held_out: The held-out opponents that it is or has learned from; None if that is unknown.
        metered: Its answers cost money, so it is never asked for one that would be thrown away.
        takes_tensors: It plays on the games' device. Any other is asked through the host.
        history_length: How many dealings it asks for as `history`.
        live: It is the caller's own object, which may not survive being copied to a worker.
        deterministic: It was asked to play its likeliest actions.
        make: Makes it anew from a seed, if it was given as a class or a function, or by import.
    """

    def __init__(self, agent: Any) -> None:
        self.agent, self.name = agent, printable(type(agent).__name__)
        self.live, self.deterministic = True, False
        self.make: Callable[[int], Any] | None = None
        self._ours = type(agent).__module__.startswith(("dicetown_agents.", "dicetown_train."))
        self.sha256: str | None = getattr(agent, "sha256", None) if self._ours else None
        rules = getattr(agent, "rules", None)
        self.rules = rules if isinstance(rules, Rules) else None
        held_out = getattr(agent, "held_out", () if self._ours else None)
        self.held_out: tuple[str, ...] | None = held_out if isinstance(held_out, tuple) else None
        self.metered = getattr(agent, "metered", False) is True
        self.takes_tensors = getattr(agent, "takes_tensors", False) is True
        self.forgets, self.decides = hasattr(agent, "forget"), hasattr(agent, "decide")
        self._signatures: dict[str, dict[str, bool]] = {}
        methods = (each for each in _ASKED if hasattr(agent, each))
        wanted = self._ours or any(self.takes(method, "history") for method in methods)
        length = getattr(agent, "history_length", 0) if wanted else 0
        self.history_length = valid_history(length, f"{self.name}.history_length")

    @staticmethod
    def of(agent: Any) -> "Player":
        """The player of an agent, or the player itself."""
        return agent if isinstance(agent, Player) else Player(agent)

    def __repr__(self) -> str:
        return f"<Player {self.name}>"

    @property
    def usage(self) -> Any:
        """What its answers have cost, if it is metered."""
        return self.agent.usage if self.metered else None

    def called(self, name: str) -> "Player":
        """The same player under another name."""
        other = copy.copy(self)
        other.name = name
        return other

    def as_learner(self) -> "Player":
        """A user's learner takes tensors, unless it says that it does not."""
        other = copy.copy(self)
        other.takes_tensors |= not (self._ours or hasattr(self.agent, "takes_tensors"))
        return other

    def wrapped(self, wrap: Callable[[Any], Any], name: str) -> "Player":
        """The player of `wrap(agent)`, which comes from where this one does."""
        return self._with(wrap(self.agent), name, self.make and partial(_wrap, wrap, self.make))

    def portable(self) -> "Player":
        """A copy to send to a worker. An agent that `remade` makes there need not be pickled."""
        other = copy.copy(self)
        other.agent = None if self.make else self.agent
        return other

    def remade(self, seed: int) -> "Player":
        """With its agent made anew from a seed, if it has a way to `make` one."""
        return self._with(self.make(seed), self.name, self.make) if self.make else self

    def _with(self, agent: Any, name: str, make: Callable[[int], Any] | None) -> "Player":
        other = Player(agent)
        other.name, other.make, other.sha256 = name, make, self.sha256
        other.live, other.deterministic = self.live, self.deterministic
        other.held_out = self.held_out
        return other

    def _parameters(self, method: str) -> dict[str, bool]:
        """By name, whether each needs a value."""
        if method not in self._signatures:
            try:
                parameters = [*inspect.signature(getattr(self.agent, method)).parameters.values()]
            except (ValueError, TypeError):  # An extension type may have no signature.
                parameters = []
            self._signatures[method] = {
                each.name: each.default is each.empty
                for each in parameters
                if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            }
        return self._signatures[method]

    def takes(self, method: str, parameter: str) -> bool:
        """Whether one of the agent's methods names a parameter."""
        return parameter in self._parameters(method)

    def call(self, method: str, *arguments: Any, **offered: Any) -> Any:
        """Call one of the agent's methods. Of the `offered` keywords, it gets those it names."""
        named = self._parameters(method)
        wanted = {name: value for name, value in offered.items() if name in named}
        if "history" in named and "history" not in offered:
            turns = offered.get("turns")
            history = turns and turns.history and turns.history(self.history_length)
            if history is not None and history.shape[1]:
                wanted["history"] = history
            elif named["history"]:
                raise InputError(
                    f"{self.name}.{method} names `history`: give the agent an attribute such as "
                    "history_length = 32, and call it with the turns of a game"
                )
        if not self.takes_tensors and device_of(arguments[0]) is not HOST:
            arguments = tuple(map(to_host, arguments))
            wanted = {
                name: value.on_host() if isinstance(value, Turns) else to_host(value)
                for name, value in wanted.items()
            }
        if not self._ours:
            wanted |= {k: _OneWayTurns.of(v) for k, v in wanted.items() if isinstance(v, Turns)}
        return getattr(self.agent, method)(*arguments, **wanted)

    def act(self, observations: Any, masks: Any, turns: Turns | None) -> Actions:
        """The agent's actions, checked to be a whole number for each row, where `masks` are."""
        if self.decides and not hasattr(self.agent, "act"):  # Such as a frozen copy of a learner.
            return self.decide(observations, masks, turns)[0]
        return self._checked("act", self.call("act", observations, masks, turns=turns), masks)

    def advise(self, observations: Any, masks: Any, turns: Turns | None) -> Actions:
        """`act`, outside a runner: it gets copies, nobody hears its talk, and it must be legal."""
        device, unheard = device_of(masks), turns and turns.heard_only(False)
        actions = self.act(device.copy(observations), device.copy(masks), unheard)
        actions = device.put(actions, np.int64)
        in_range = actions.clip(0, len(ACTION_NAMES) - 1)
        legal = (masks[device.arange(len(masks)), in_range] != 0) & (actions == in_range)
        for row in device.indices(~legal).tolist():
            who = f"{self.name} in seat {int(turns.seats[row])}" if turns else self.name
            raise illegal_action(actions[row].item(), who, np.flatnonzero(to_host(masks[row])))
        return actions

    def probabilities(self, observations: Any, masks: Any, turns: Turns | None) -> NDArray[Any]:
        """The agent's chances, at any scale. Ask before `act`, which moves a memory on."""
        answer = self.call("probabilities", observations.copy(), masks.copy(), turns=turns)
        chances = as_floats(answer)
        valid = chances.shape == masks.shape and ((chances >= 0) & (chances < np.inf)).all()
        if not valid or not (chances * masks).any(axis=1).all():
            raise InputError(
                f"{self.name}.probabilities must return chances of shape {masks.shape}, "
                f"with some for a legal action in each row, not {brief(answer)}"
            )
        return chances

    def decide(
        self, observations: Any, masks: Any, turns: Turns | None, **offered: Any
    ) -> tuple[Actions, Mapping[str, Any]]:
        """A learner's actions and extras. A third parameter that needs a value gets `turns`."""
        required = [name for name, needed in self._parameters("decide").items() if needed]
        if "states" in required and "states" not in offered:
            raise InputError(
                f"{self.name}.decide needs `states`, which only the learner gets, and only from "
                "SelfPlay(states=True)"
            )
        offered |= {
            name: turns for name in ("turns", *required[2:3]) if name not in ("states", "history")
        }
        answer = self.call("decide", observations, masks, **offered)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)):
            raise InputError(
                f"{self.name}.decide must return (actions, extras), where extras is a dict of "
                f"arrays, not {brief(answer)}"
            )
        return self._checked("decide", answer[0], masks), answer[1]

    def _checked(self, method: str, answer: Any, masks: Masks) -> Actions:
        found, wanted, rows = device_of(answer), device_of(masks), len(masks)
        actions = np.asarray(to_host(answer)) if found is HOST else answer
        if actions.shape != (rows,) or kind_of(actions) not in "iu":
            raise InputError(
                f"{self.name}.{method} must return {rows} action indices, "
                f"one for each row, not {brief(answer)}"
            )
        return actions if found is wanted else wanted.put(actions)

    def forget(self, ids: NDArray[np.int64]) -> None:
        """Tell the agent that these seats' games are over, if it wants to know."""
        if self.forgets and len(ids):
            self.agent.forget(ids if self.takes_tensors else to_host(ids))


def _wrap(wrap: Callable[[Any], Any], make: Callable[[int], Any], seed: int) -> Any:
    return wrap(make(seed))


def checked_batch(
    observations: ArrayLike, masks: ArrayLike, device: Device = HOST
) -> tuple[Observations, Masks]:
    """Arrays that are safe to hand to compiled code on `device`, copied only if they must be."""
    rows, allowed = device.put(observations, np.float32), device.put(masks, np.int8)
    if rows.shape[1:] != (OBSERVATION.size,) or allowed.shape != (len(rows), len(ACTION_NAMES)):
        raise InputError(
            f"act takes observations of shape (n, {OBSERVATION.size}) and masks of shape "
            f"(n, {len(ACTION_NAMES)}), not {tuple(rows.shape)} and {tuple(allowed.shape)}; "
            "for one decision, pass observation[None] and mask[None]"
        )
    return rows, allowed


class Luck:
    """An agent's randomness: the keys of its turns if it is given them, else its own stream."""

    def __init__(self, seed: int) -> None:
        self._stream = np.random.PCG64(seed)

    def keys(self, rows: int, turns: Turns | None, device: Device = HOST) -> NDArray[np.uint64]:
        if turns is None:
            return device.put(self._stream.random_raw(rows), np.uint64)
        keys = device.put(turns.keys, np.uint64)
        if keys.shape != (rows,):
            raise InputError(f"turns.keys must have shape ({rows},), not {keys.shape}")
        return keys


def not_a_decision(row: int) -> InputError:
    return InputError(
        f"row {row} is not a Dice Town decision: a mask allows 1 to {MAX_LEGAL} actions, "
        "and an observation comes from the game unchanged"
    )
