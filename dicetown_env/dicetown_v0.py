"""Dice Town for PettingZoo."""

from typing import Unpack

import pettingzoo

from dicetown_env.envs.aec import DiceTownEnv
from dicetown_env.envs.options import EnvOptions, OnIllegal, RawEnvOptions, listing_options
from dicetown_env.envs.parallel import DiceTownParallelEnv
from dicetown_env.rules import Rules

__all__ = ["env", "parallel_env", "raw_env"]


@listing_options
def env(rules: Rules | None = None, **options: Unpack[EnvOptions]) -> DiceTownEnv:
    """The turn-based form. By default an illegal action forfeits the game."""
    return DiceTownEnv(rules, **options)


@listing_options
def raw_env(
    rules: Rules | None = None, *, on_illegal: OnIllegal = "raise", **options: Unpack[RawEnvOptions]
) -> DiceTownEnv:
    """The turn-based form. By default an illegal action raises, and changes nothing."""
    return DiceTownEnv(rules, on_illegal=on_illegal, **options)


@listing_options
def parallel_env(rules: Rules | None = None, **options: Unpack[EnvOptions]) -> DiceTownParallelEnv:
    """The simultaneous form. By default an illegal action forfeits the game."""
    return DiceTownParallelEnv(rules, **options)


if hasattr(pettingzoo, "register"):  # From PettingZoo 1.27.
    pettingzoo.register("aec", "dicetown_v0", f"{__name__}:env")
    pettingzoo.register("parallel", "dicetown_v0", f"{__name__}:parallel_env")
