"""Agents as users might write them, good and bad. Workers import them as guests:Name."""

import ctypes
import os
import signal
import sys
from contextlib import contextmanager

import numpy as np

from dicetown_agents import load_agent
from dicetown_env import ACTION_INDEX, OBSERVATION, Rules


class FirstLegal:
    def act(self, observations, masks):
        return masks.argmax(axis=1)


class OwnLuck:
    """Draws from its own generator, and not from the keys of its turns."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observations, masks):
        return (self.rng.random(masks.shape) * masks).argmax(axis=1)


class GlobalLuck:
    def act(self, observations, masks):
        return (np.random.random(masks.shape) * masks).argmax(axis=1)


class Loaded(FirstLegal):
    def __init__(self, file):
        self.file = file


class Unscaled(FirstLegal):
    def probabilities(self, observations, masks):
        return np.full(masks.shape, 7.0)


class Counts(FirstLegal):
    """It fails unless it is shown each seat's first decision, and forgets only those it saw."""

    def __init__(self):
        self.counts = {}

    def act(self, observations, masks, turns):
        for seat, first in zip(turns.ids.tolist(), turns.first, strict=True):
            self.counts[seat] = 1 if first else self.counts[seat] + 1
        return masks.argmax(axis=1)

    def forget(self, ids):
        for seat in ids.tolist():
            del self.counts[seat]


class SmallSeed(FirstLegal):
    def __init__(self, seed):
        self.rng = np.random.RandomState(seed)


class Waits:
    def act(self, observations, masks):
        return np.full(len(masks), ACTION_INDEX["wait"])


class Chatty(FirstLegal):
    def __init__(self):
        print("from Python")
        os.write(1, b"from the descriptor\n")
        if os.name == "posix":
            ctypes.CDLL(None).puts(b"from C")


class TrainedForThree(FirstLegal):
    rules = Rules(players=3)


def in_trouble(observations):
    """True in few games, so that a failure has to be traced to the right one."""
    seen = OBSERVATION.decode(observations)
    return (seen["round"] == 3) & (seen["cup"].max(axis=-1) >= 4)


class Raises:
    def act(self, observations, masks):
        if in_trouble(observations).any():
            raise KeyError("too lucky")
        return load_agent("greedy").act(observations, masks)


class Exits:
    def act(self, observations, masks):
        sys.exit(0)


class Answers:
    def __init__(self, action=ACTION_INDEX["steal cows"]):
        self.action = action

    def act(self, observations, masks):
        actions = load_agent("greedy").act(observations, masks)
        masks[:] = 1  # Its own copy.
        return np.where(in_trouble(observations), self.action, actions)


class DiesInWorkers(FirstLegal):
    def __init__(self):
        self.home = os.getpid()

    def act(self, observations, masks):
        if os.getpid() != self.home:
            os._exit(1)
        return super().act(observations, masks)


class Terminates:
    def __init__(self, disguised=False):
        self.disguised = disguised

    def act(self, observations, masks):
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt as interrupt:
            if self.disguised:  # As compiled code does if it comes during a call back to Python.
                raise SystemError from interrupt
            raise


@contextmanager
def ctrl_c_after(lines):
    """Raise a KeyboardInterrupt once so many lines of the agents' package have run."""

    def trace(frame, event, _):
        nonlocal lines
        if not frame.f_globals.get("__name__", "").startswith("dicetown_agents"):
            return None
        lines -= event == "line"
        if lines < 0:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)
