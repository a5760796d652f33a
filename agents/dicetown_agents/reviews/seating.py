"""Who plays on in a review's playouts: those who sat there, wherever that is safe and possible."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from dicetown_agents.bots.bot import Bot
from dicetown_agents.bots.scripted import Scripted
from dicetown_agents.loading import NAMES, load_agent
from dicetown_agents.policies.shipped import STRONGEST
from dicetown_agents.protocol import Player
from dicetown_agents.search import SearchAgent
from dicetown_agents.search.agent import fits_playouts, in_playouts
from dicetown_env import Game

_MICROSECONDS = {Scripted: 11, Bot: 4, object: 24}  # Of a move and its step, on a busy machine.


class Seating(NamedTuple):
    own: Any
    rivals: list[Any]  # Clockwise.
    stand_ins: list[dict[str, Any]]  # As `GameReview` has them.

    @property
    def moves_a_second(self) -> float:
        """A rough and fixed guess, so that a review is the same on any machine."""
        times = [
            next(time for kind, time in _MICROSECONDS.items() if isinstance(agent, kind))
            for agent in (self.own, *self.rivals)
        ]
        return 1e6 * len(times) / sum(times)


def seating_of(game: Game, seat: int, given: Mapping[int, Player]) -> Seating:
    """Seat the players `given`, by seat, or else the shipped ones that the game names.

    The policy under a `+search` plays without it. For any other that is unknown or cannot play
    imagined games, the judge stands in at `seat`, and `expert` elsewhere and for `search`.
    """
    seated, stand_ins = [], []
    for each, name in enumerate(game.names or [None] * game.rules.players):
        agent = given[each].agent if each in given else _shipped(name or "")
        stand_in = None
        if isinstance(agent, SearchAgent) and fits_playouts(player := Player(agent.policy)):
            agent, stand_in = in_playouts(player), "its policy without search"
        elif agent is None or not fits_playouts(Player(agent)):
            stand_in = "expert" if each != seat or str(name).startswith("search") else STRONGEST
            agent = _loaded(stand_in, deterministic=True)
        seated.append(agent)
        if stand_in:
            stand_ins.append({"seat": each, "agent": name, "stand_in": stand_in})
    return Seating(seated[seat], seated[seat + 1 :] + seated[:seat], stand_ins)


def _shipped(name: str) -> Any:
    """A record may come from anyone, so only one of NAMES is ever loaded: no file, code or URL."""
    name = re.sub(r" #\d+$", "", name)  # As an arena calls an agent that is entered again.
    plain, *additions = name.replace("champion-v0", "champion").split("+")
    if plain not in NAMES or not all(a == "argmax" or a.startswith("search") for a in additions):
        return None
    agent = _loaded(plain, deterministic="argmax" in additions)
    return agent if set(additions) <= {"argmax"} else SearchAgent(agent)


_loaded = cache(load_agent)
