"""A picture and its caption so far, as text and as a picture."""

import textwrap
from typing import Any

import numpy as np
from PIL import Image

from ....data.pictures import as_pixels
from ....render import review
from ....render.image import INK, canvas, font
from ..batch import Progress

_WIDTH, _HEIGHT, _SIDE = 576, 224, 192
_SHADES = " .:-=+*#%@"  # From white to black.


def show(x: Any, state: Progress) -> str:
    """The picture in shades of grey, two rows of pixels to a line."""
    pixels = as_pixels(x)
    darkness = 255 - pixels.reshape(len(pixels) // 2, 2, -1, 3).mean(axis=(1, 3))
    levels = np.ceil(darkness * (len(_SHADES) - 1) / 255).astype(int).tolist()
    lines = ("".join(_SHADES[level] for level in row).rstrip() for row in levels)
    return "\n".join([*lines, f"caption: {state.written()}"])


def draw(x: Any, state: Progress) -> np.ndarray:
    """The picture enlarged, with the caption beside it."""
    pixels = as_pixels(x)
    image, pen = canvas(_WIDTH, _HEIGHT)
    image.paste(Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.NEAREST), (16, 16))
    lines = textwrap.wrap(state.written(), 32)[-8:]
    pen.multiline_text((_SIDE + 40, 20), "\n".join(lines), INK, font(18))
    return np.array(image)


class Review(review.Review):
    """The oracle marks the steps, since one slip shifts every symbol after it."""

    def gold_state(self) -> Progress:
        steps = len(self.problem.symbols(self.gold))
        return Progress(self.gold, steps, ended=True)
