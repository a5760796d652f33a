"""What compiled bots share: each decides from a `Sight`, its legal actions and a random key."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.protocol import (
    Actions,
    Luck,
    Masks,
    Observations,
    Turns,
    checked_batch,
    not_a_decision,
)
from dicetown_env.checks import valid_seed
from dicetown_env.compiler import Array

NO_CHOICE = -1


class Bot(ABC):
    name: str  # As `load_agent` takes it.

    def __init__(self, seed: int = 0) -> None:
        self._luck = Luck(valid_seed(seed))

    def __repr__(self) -> str:
        return f"<{self.name}, a bot>"

    @abstractmethod
    def _choose(self, observations: Observations, masks: Masks, keys: Array, out: Actions) -> None:
        """Write an action for each row, leaving NO_CHOICE where the row makes no sense."""

    def act(self, observations: ArrayLike, masks: ArrayLike, turns: Turns | None = None) -> Actions:
        observations, masks = checked_batch(observations, masks)
        actions = np.full(len(masks), NO_CHOICE)
        self._choose(observations, masks, self._luck.keys(len(masks), turns), actions)
        if actions.min(initial=0) == NO_CHOICE:
            raise not_a_decision(int(actions.argmin()))
        return actions
