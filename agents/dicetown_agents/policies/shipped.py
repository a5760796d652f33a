"""The policies that come with the package. A name never changes its play."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dicetown_agents.policies.files import CHAMPION

STRONGEST = "champion-v1"

# The population of the suite's hard tier. Its score is on those that no training may meet.
TRAINABLE = ("prospector-v0", "lobbyist-v0", "homesteader-v0", "banker-v0")
HELD_OUT = ("judge-v0", "shopkeeper-v0", "preacher-v0", "claim-jumper-v0")

POLICIES = {
    "champion": CHAMPION,
    "champion-v1": CHAMPION.with_stem("champion-v1"),
    **{
        name: Path(__file__).with_name("population") / f"{name}.safetensors"
        for name in (*TRAINABLE, *HELD_OUT)
    },
}


def held_out_behind(agent: object) -> tuple[str, ...]:
    """The held-out opponents that an agent is, or has learned from, as far as its recipe says.

    Their own files name them under `held_out`, and our trainer hands that on to whatever meets
    them. A policy from another trainer has at most the names of its `opponents`.
    """
    recipe = getattr(agent, "recipe", None)
    if not isinstance(recipe, Mapping):
        return ()
    named = {*_names(recipe.get("held_out")), *_names(recipe.get("opponents"))}
    return tuple(name for name in HELD_OUT if name in named)


def _names(given: Any) -> list[str]:
    """Without their folders, endings or `+search`."""
    if isinstance(given, Mapping):
        given = [name for name, weight in given.items() if weight]
    typed = (str(name).strip().lower() for name in (given if isinstance(given, list) else ()))
    return [Path(name).name.partition("+")[0].removesuffix(".safetensors") for name in typed]
