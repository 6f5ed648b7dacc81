"""The canvas, font and colours that every family's pictures share."""

import functools
import importlib.util
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from .terminal import printable

PAPER = (255, 255, 255)
INK = (31, 41, 55)
FAINT = (156, 163, 175)
ACCENT = (29, 78, 216)
HIGHLIGHT = (254, 240, 138)


def canvas(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    """A blank picture and its pen. Video codecs want sides that are multiples of 16."""
    image = Image.new("RGB", (width, height), PAPER)
    return image, ImageDraw.Draw(image)


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which covers many scripts, from matplotlib without the cost of importing it."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def shortened(text: str, limit: int) -> str:
    """A user's text on one line of at most `limit` characters."""
    text = printable(text)
    return text if len(text) <= limit else text[: limit - 1] + "…"
