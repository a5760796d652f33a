"""Actions as users give them: an index or a name."""

import operator
from collections.abc import Iterable
from typing import Any

from dicetown_env.checks import brief
from dicetown_env.core.actions import ACTION_NAMES, ACTIONS

ACTION_INDEX = {name: index for index, name in enumerate(ACTION_NAMES)}
NO_ACTION = -1


class IllegalAction(ValueError):
    """The action is not legal now. The game is as it was."""


def action_index(action: Any) -> int:
    """The index that `action` stands for, or NO_ACTION."""
    if isinstance(action, str):
        return ACTION_INDEX.get(action, NO_ACTION)
    try:
        index = operator.index(action)
    except TypeError:
        return NO_ACTION
    return index if 0 <= index < ACTIONS and not isinstance(action, bool) else NO_ACTION


def illegal_action(action: Any, who: str, legal: Iterable[int]) -> IllegalAction:
    def spelt(index: int) -> str:
        return f"{ACTION_NAMES[index]!r} ({index})"

    index = action_index(action)
    given = brief(action) if index == NO_ACTION else spelt(index)
    return IllegalAction(f"{given} is not legal for {who}; legal: {', '.join(map(spelt, legal))}")
