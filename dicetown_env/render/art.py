"""The colours and drawings that the pictures and the browser share."""

from functools import cache
from importlib import resources

SEAT_COLOURS = ("#1f6fb2", "#c2410c", "#2f7d4f", "#8347b5", "#8a6d00")
FACE_COLOURS = {
    "9": "#a86f00",
    "10": "#2f7d4f",
    "J": "#2b6a9b",
    "Q": "#b03a68",
    "K": "#b5441f",
    "A": "#2e2620",
}


@cache
def sprite() -> str:
    """An SVG document with a `symbol` for each building and each kind of thing that seats own."""
    return resources.files(__package__).joinpath("art.svg").read_text("utf-8")
