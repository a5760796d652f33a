"""An agent as a match sees it: a name, and a way to make the agent in any process."""

import os
from dataclasses import dataclass, replace
from typing import Self

from dicetown_agents.loading import AgentSpec, agent_file, agent_name, load_agent
from dicetown_agents.protocol import Agent
from dicetown_agents.skills import Handover
from dicetown_env import Rules
from dicetown_env.checks import flag

STAND_IN = "greedy"


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    source: AgentSpec
    deterministic: bool
    live: bool  # The caller's own object, which may not survive being copied to a worker.
    trained_under: Rules | None
    handed_over: str | None = None  # A skill that the stand-in takes.

    def agent(self, seed: int) -> Agent:
        agent = load_agent(self.source, seed, deterministic=self.deterministic)
        if self.handed_over is None:
            return agent
        return Handover(agent, self.handed_over, load_agent(STAND_IN))

    def without(self, skill: str) -> Self:
        return replace(self, name=f"{self.name} without its {skill} skill", handed_over=skill)

    def called(self, name: object) -> Self:
        return replace(self, name=printable(str(name)))


Spec = AgentSpec | Entrant


def enter(spec: Spec, deterministic: bool = False) -> Entrant:
    """Load the agent once now, so that a bad one is refused before any game is played."""
    if isinstance(spec, Entrant):
        return spec
    agent = load_agent(spec, deterministic=flag("deterministic", deterministic))
    rules = getattr(agent, "rules", None)
    rules = rules if isinstance(rules, Rules) else None
    if not isinstance(spec, str | os.PathLike):
        return Entrant(printable(type(agent).__name__), spec, deterministic, True, rules)
    # A policy file is read once and travels as weights: training may replace it meanwhile.
    path = agent_file(spec)
    source = agent if path and path.suffix.lower() != ".zip" else spec
    return Entrant(printable(agent_name(spec)), source, deterministic, False, rules)


def printable(name: str) -> str:
    """Control characters and undecodable bytes are spelt out, so a name is safe to print."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)
