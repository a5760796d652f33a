"""Drives whole games through the PettingZoo forms, with choices that depend only on the seat."""

import random
from typing import Any, NamedTuple

import numpy as np

OPTION_SETS = [
    {},
    {"players": 2, "edition": "classic", "bribery": "open"},
    {"players": 3, "cowboys": True, "second_actions": True, "straights": True},
    {"players": 5, "cowboys": True, "bribery": "off", "nuggets": 12, "dollars": 0},
]


def describe_options(options):
    return ",".join(f"{name}={value}" for name, value in options.items()) or "default"


def seat_of(agent):
    return int(agent.removeprefix("player_"))


class Chooser:
    """A random player for each seat, so the order in which seats are asked does not matter."""

    def __init__(self, seed=0):
        self.streams = [random.Random(f"{seed} {seat}") for seat in range(5)]

    def __call__(self, seat, mask):
        return int(self.streams[seat].choice(np.flatnonzero(mask)))


class Story(NamedTuple):
    """What each seat was shown at its own decisions and at the end, and what it was paid."""

    shown: list[list[bytes]]
    rewards: list[list[float]]
    infos: dict[str, Any]


def play_aec(env, choose, steps=2**63):
    seats = range(env.max_num_agents)
    story = Story([[] for _ in seats], [[] for _ in seats], {})
    for agent in env.agent_iter(steps):
        seat = seat_of(agent)
        seen, reward, terminated, _, story.infos[agent] = env.last()
        story.shown[seat].append(seen["observation"].tobytes() + seen["action_mask"].tobytes())
        story.rewards[seat].append(reward)
        env.step(None if terminated else choose(seat, seen["action_mask"]))
    return story


def play_parallel(env, start, choose):
    """`start` is what `reset` returned."""
    seats = range(env.max_num_agents)
    story = Story([[] for _ in seats], [[] for _ in seats], {})
    observations, infos = start
    rewards = dict.fromkeys(env.agents, 0.0)
    while True:
        actions = {}
        for agent, seen in observations.items():
            seat = seat_of(agent)
            if env.agents and not infos[agent]["acting"]:
                assert rewards[agent] == 0
                continue
            story.shown[seat].append(seen["observation"].tobytes() + seen["action_mask"].tobytes())
            story.rewards[seat].append(rewards[agent])
            actions[agent] = choose(seat, seen["action_mask"])
        if not env.agents:
            return story._replace(infos=infos)
        observations, rewards, _, _, infos = env.step(actions)


def play_either(env, seed=None, choose=None, options=None):
    start = env.reset(seed=seed, options=options)
    choose = choose or Chooser()
    return play_aec(env, choose) if start is None else play_parallel(env, start, choose)
