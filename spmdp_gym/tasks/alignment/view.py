"""An alignment's matrix, as text and as a picture."""

import numpy as np
from PIL import Image, ImageFont
from rich.cells import cell_len

from ...data.formats.bitext import Pair
from ...render.image import ACCENT, FAINT, HIGHLIGHT, INK, canvas, font, shortened
from ...render.terminal import printable, side_by_side
from .rules import Alignment

_SIDE, _WORDS, _MARGIN = 640, 112, 12


def show(x: Pair, y: Alignment) -> str:
    """The numbered target words, then a row for each source word, and its partners by name."""
    source, target = (list(map(printable, side)) for side in x)
    width, links = max(map(cell_len, source), default=0), set(y.links)
    lines = [side_by_side([[str(j), word] for j, word in enumerate(target)]), ""]
    lines.append(" " * (width + 3) + " ".join(str(j % 10) for j in range(len(target))))
    for i, word in enumerate(source):
        cells = " ".join("■" if (i, j) in links else "·" for j in range(len(target)))
        partners = " ".join(target[j] for row, j in y.links if row == i)
        padding = " " * (width - cell_len(word))
        lines.append(f"{'>' if i == y.word else ' '} {word}{padding} {cells}  {partners}".rstrip())
    return "\n".join(lines)


def draw(x: Pair, y: Alignment) -> np.ndarray:
    """The source runs down and the target across, and the current row is highlighted."""
    source, target = x
    image, pen = canvas(_SIDE, _SIDE)
    step = min(40, (_SIDE - _WORDS - _MARGIN) / max(len(source), len(target), 1))
    face = font(max(4, min(15, int(0.75 * step))))
    for j, word in enumerate(target):  # Written across, and then turned upright.
        pen.text(
            (_SIDE - _WORDS + 6, _WORDS + (j + 0.5) * step), _fitted(word, face), INK, face, "lm"
        )
    image.paste(image.transpose(Image.Transpose.ROTATE_90))
    right, bottom = _WORDS + len(target) * step, _WORDS + len(source) * step
    for i, word in enumerate(source):
        top = _WORDS + i * step
        if i == y.word:
            pen.rectangle((2, top, right, top + step), HIGHLIGHT)
        pen.text((_WORDS - 6, top + step / 2), _fitted(word, face), INK, face, "rm")
    for i, j in y.links:
        left, top = _WORDS + j * step, _WORDS + i * step
        pen.rectangle((left, top, left + step, top + step), ACCENT)
    for i in range(len(source) + 1):
        pen.line((_WORDS, _WORDS + i * step, right, _WORDS + i * step), FAINT)
    for j in range(len(target) + 1):
        pen.line((_WORDS + j * step, _WORDS, _WORDS + j * step, bottom), FAINT)
    return np.array(image)


def _fitted(word: str, face: ImageFont.FreeTypeFont) -> str:
    """As much of a word as there is room for beside the matrix."""
    texts = (shortened(word, limit) for limit in range(40, 0, -1))
    return next(text for text in texts if face.getlength(text) <= _WORDS - _MARGIN)
