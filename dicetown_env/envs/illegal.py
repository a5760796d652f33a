"""What an environment does about an illegal action."""

import warnings
from collections.abc import Sequence

from dicetown_env.actions import IllegalAction
from dicetown_env.checks import one_of
from dicetown_env.envs.seeds import derived_seed

ON_ILLEGAL = ("lose", "raise", "random")


def forfeit_reward(reward: str) -> float:
    """What an offender gets under `lose`: no more than any real result."""
    return -20.0 if reward in ("score", "dense") else -1.0


def stand_in(legal: Sequence[int], seed: int, seat: int, offences: int) -> int:
    """The action played under `random`.

    It depends on the game's seed and on the seat's own count of offences, so that neither the
    game's luck nor the order in which seats answer changes it.
    """
    return legal[derived_seed(seed, "illegal", seat, offences) % len(legal)]


class IllegalPolicy:
    """One environment's `on_illegal`."""

    def __init__(self, mode: str) -> None:
        self.mode = one_of("on_illegal", mode, ON_ILLEGAL)
        self._warned = False

    def object_to(self, error: IllegalAction) -> None:
        """Raise under `raise`, and under `lose`, warn the first time."""
        if self.mode == "raise":
            raise error
        if self.mode == "lose" and not self._warned:
            self._warned = True
            advice = "The game is forfeited. Use the action mask, or set on_illegal."
            warnings.warn(f"{error}. {advice} This is said only once.", stacklevel=2)
