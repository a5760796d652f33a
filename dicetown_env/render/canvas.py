"""Smooth shapes, art and text on a pygame surface, and a window to show one in."""

import io
import os
import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dicetown_env.render.art import sprite

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # Standard output is the user's.
import pygame

Rect = pygame.Rect
Surface = pygame.Surface

_OVERSAMPLING = 3  # Small text is unevenly spaced when drawn at its own size.


def _rasterised(attributes: str, shapes: str, width: int, height: int) -> Surface:
    document = f'<svg width="{width}" height="{height}" {attributes}>{shapes}</svg>'
    return pygame.image.load(io.BytesIO(document.encode()), "shapes.svg")


@lru_cache(maxsize=128)
def art(name: str, width: int, height: int) -> Surface:
    """A symbol of the sprite."""
    found = re.search(f'<symbol id="{name}" (.*?)>(.*?)</symbol>', sprite(), re.DOTALL)
    assert found
    return _rasterised(found[1], found[2], width, height)


@lru_cache(maxsize=512)
def box(width: int, height: int, fill: str, radius: float = 8, edge: str = "none") -> Surface:
    """Drawn as SVG, because pygame's own rounded corners are jagged."""
    size = f'x="0.75" y="0.75" width="{width - 1.5}" height="{height - 1.5}" rx="{radius}"'
    shape = f'<rect {size} fill="{fill}" stroke="{edge}" stroke-width="1.5"/>'
    return _rasterised("", shape, width, height)


@lru_cache(maxsize=1024)
def text(words: str, size: int, colour: str, widest: int = 10_000) -> Surface:
    """In pygame's own font, made smaller if need be. Fonts are not kept: pygame.quit voids them."""
    pygame.font.init()
    line = pygame.font.Font(None, size * _OVERSAMPLING).render(words or " ", True, colour)
    return pygame.transform.smoothscale_by(line, min(1 / _OVERSAMPLING, widest / line.get_width()))


def stacked(back: Surface, front: Surface) -> Surface:
    """`front`, centred on a copy of `back`."""
    both = back.copy()
    both.blit(front, front.get_rect(center=both.get_rect().center).move(0, 1))
    return both


def in_a_row(pieces: list[Surface], gap: int = 4) -> Surface:
    width = sum(piece.get_width() + gap for piece in pieces) - gap
    height = max((piece.get_height() for piece in pieces), default=0)
    row, left = Surface((max(width, 0), height), pygame.SRCALPHA), 0
    for piece in pieces:
        left = row.blit(piece, piece.get_rect(midleft=(left, height // 2))).right + gap
    return row


def in_rows(pieces: list[Surface], width: int, height: int, gap: int = 3) -> Surface:
    """Wrapped like words, and made smaller if that is what it takes to fit them all."""
    rows: list[list[Surface]] = [[]]
    for piece in pieces:
        if rows[-1] and sum(one.get_width() + gap for one in rows[-1]) + piece.get_width() > width:
            rows.append([])
        rows[-1].append(piece)
    lines = [in_a_row(row, gap) for row in rows]
    needed = sum(line.get_height() + gap for line in lines) - gap
    if needed > height:
        roomier = in_rows(pieces, round(width * 1.15), round(height * 1.15), gap)
        return pygame.transform.smoothscale(roomier, (width, height))
    block, top = Surface((width, height), pygame.SRCALPHA), 0
    for line in lines:
        top += gap + block.blit(line, (0, top)).height
    return block


class Canvas:
    def __init__(self, size: tuple[int, int], colour: str) -> None:
        self.surface = Surface(size, depth=32)
        self.surface.fill(colour)

    def put(self, piece: Surface, **anchor: tuple[int, int]) -> Rect:
        """`anchor` is a point of a Rect, such as `center=(x, y)`."""
        return self.surface.blit(piece, piece.get_rect(**anchor))

    def pixels(self) -> NDArray[np.uint8]:
        width, height = self.surface.get_size()
        data = bytearray(pygame.image.tobytes(self.surface, "RGB"))
        return np.frombuffer(data, np.uint8).reshape(height, width, 3)


class Window:
    """Environments share pygame's one display. Once dismissed, it stays shut until `close`."""

    def __init__(self) -> None:
        self._clock = pygame.time.Clock()
        self._dismissed = False

    def show(self, canvas: Canvas, frames_per_second: int) -> None:
        if self._dismissed:
            return
        pygame.display.init()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != canvas.surface.get_size():
            screen = pygame.display.set_mode(canvas.surface.get_size())
            pygame.display.set_caption("Dice Town")
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            self._dismissed = True
            return
        screen.blit(canvas.surface, (0, 0))
        pygame.display.flip()
        if pygame.display.get_driver() not in ("dummy", "offscreen"):  # Else nobody is watching.
            self._clock.tick(frames_per_second)

    def close(self) -> None:
        pygame.display.quit()
        self._dismissed = False


WINDOW = Window()
