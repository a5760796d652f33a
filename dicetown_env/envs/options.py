"""The keywords that make an environment, for type checkers and for `help`."""

import inspect
from typing import Literal, TypeVar

from dicetown_env.rewards import Reward
from dicetown_env.rules import RuleOptions, Rules

MaskPlace = Literal["observation", "info"]
OnIllegal = Literal["lose", "raise", "random"]
RenderMode = Literal["ansi", "rgb_array", "human"]
T = TypeVar("T")

_HELP = """
Keywords, defaults first:
    reward: "win", "rank", "score" or "dense"; or weighted terms, as in {"dense": 1, "deeds": 0.1}.
    mask: "observation" or "info"; where the action mask goes.
    on_illegal: "lose", "raise" or "random".
    render_mode: None, "ansi", "rgb_array" or "human".
"""


class RawEnvOptions(RuleOptions, total=False):
    reward: Reward
    mask: MaskPlace
    render_mode: RenderMode | None


class EnvOptions(RawEnvOptions, total=False):
    on_illegal: OnIllegal


def rules_help() -> str:
    """The list of options in `help(Rules)`."""
    return inspect.cleandoc(Rules.__doc__ or "").partition("\n\n")[2]


def listing_options(maker: T) -> T:
    """Add the keywords to the docstring of what makes an environment."""
    summary = inspect.cleandoc(maker.__doc__ or "")
    maker.__doc__ = f"{summary}\n{_HELP}\n{rules_help()}\n\nThese override `rules`, if it is given."
    return maker
