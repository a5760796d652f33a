"""Dice Town for PettingZoo.

Each form takes the options of `Rules` as keywords (laid over `rules`, if that is given), and
`reward`, `mask`, `on_illegal` and `render_mode`.
"""

from typing import Any

import pettingzoo

from dicetown_env.envs.aec import DiceTownEnv
from dicetown_env.envs.parallel import DiceTownParallelEnv
from dicetown_env.rules import Rules

__all__ = ["env", "parallel_env", "raw_env"]


def env(rules: Rules | None = None, **options: Any) -> DiceTownEnv:
    """The turn-based form. By default an illegal action forfeits the game."""
    return DiceTownEnv(rules, **options)


def raw_env(
    rules: Rules | None = None, *, on_illegal: str = "raise", **options: Any
) -> DiceTownEnv:
    """The turn-based form. By default an illegal action raises, and changes nothing."""
    return DiceTownEnv(rules, on_illegal=on_illegal, **options)


def parallel_env(rules: Rules | None = None, **options: Any) -> DiceTownParallelEnv:
    """The simultaneous form. By default an illegal action forfeits the game."""
    return DiceTownParallelEnv(rules, **options)


if hasattr(pettingzoo, "register"):  # From PettingZoo 1.27.
    pettingzoo.register("aec", "dicetown_v0", f"{__name__}:env")
    pettingzoo.register("parallel", "dicetown_v0", f"{__name__}:parallel_env")
