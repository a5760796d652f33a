"""Games for people to look at. Every environment renders through `render`."""

from typing import Any

from dicetown_env.checks import one_of
from dicetown_env.game import Game
from dicetown_env.render.narration import narrate
from dicetown_env.render.text import describe

RENDER_MODES = ("ansi",)
# SB3's make_vec_env asks for `rgb_array` whether or not it will ever draw.
_ACCEPTED_MODES = (*RENDER_MODES, "rgb_array")
_STORY_LINES = 12


def valid_render_mode(mode: Any) -> str | None:
    return None if mode is None else one_of("render_mode", mode, _ACCEPTED_MODES)


def render(game: Game, mode: str, seat: int | None = None) -> Any:
    """The game as `seat` knows it, or with None, with every secret shown."""
    one_of("render_mode", mode, RENDER_MODES)
    return describe(game.view(seat), story=narrate(game.events(seat))[-_STORY_LINES:])
