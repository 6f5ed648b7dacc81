"""Draws characters: one as it is being written, or a sheet of them as text, PNG or SVG."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ....render.image import ACCENT, FAINT, INK, canvas, font
from ....render.scenes import Sketch
from ....render.terminal import side_by_side
from ..problem import Progress
from .moves import BOX, Drawing

_MARGIN = 8  # Around the box, in its units.
_CELL = BOX + 2 * _MARGIN
_PEN = 4  # The width of a line, in the same units.
_PIXELS = 96  # A side of each character on a sheet.
_SKETCH = 320  # And of one that is being written.
_SMOOTHING = 3  # Pictures are drawn this many times as large, and then reduced.
_DOTS = 40  # A side of each character in the terminal.
_BRAILLE = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])  # The bit of each dot of a glyph.


def framed(drawing: Drawing) -> list[np.ndarray]:
    """The strokes in a cell from 0 to 1. One that strays outside is shrunk to fit, never cut."""
    strokes = [np.array(stroke, float) for stroke in drawing]
    points = np.vstack([[0, 0], [BOX, BOX], *strokes])
    low, size = points.min(axis=0), np.ptp(points, axis=0).max()
    return [((stroke - low) * BOX / size + _MARGIN) / _CELL for stroke in strokes]


def picture(drawing: Drawing, side: int) -> Image.Image:
    """One drawing, with round ends and joins."""
    large = side * _SMOOTHING
    (image, pen), width = canvas(large, large), round(_PEN * large / _CELL)
    for stroke in framed(drawing):
        if len(stroke) > 1:
            pen.line((stroke * large).ravel().tolist(), INK, width)
            for x, y in (stroke * large).tolist():
                reach = (width - 1) / 2
                pen.ellipse((x - reach, y - reach, x + reach, y + reach), INK)
    return image.reduce(_SMOOTHING)


def braille(drawing: Drawing) -> list[str]:
    """One drawing as lines of text, with two dots by four in each glyph."""
    image, pen = canvas(_DOTS, _DOTS)
    for stroke in framed(drawing):
        pen.line((stroke * _DOTS).ravel().tolist(), INK)
    dots = (np.array(image)[..., 0] == INK[0]).reshape(_DOTS // 4, 4, _DOTS // 2, 2)
    glyphs = np.einsum("iajb,ab->ij", dots, _BRAILLE).tolist()
    return ["".join(chr(0x2800 + bits) if bits else " " for bits in row) for row in glyphs]


def sketch(state: Progress) -> Sketch:
    """The strokes so far. As text they are Braille dots."""
    lines = [line.rstrip() for line in braille(state.output)]
    return Sketch("\n".join([*lines, _summary(state)]), lambda: _with_pen(state))


def _with_pen(state: Progress) -> np.ndarray:
    """The strokes, and a ring where the pen is."""
    image = picture(state.output, _SKETCH)
    pen = ImageDraw.Draw(image)
    if state.output and not state.ended:
        x, y = framed(state.output)[-1][-1] * _SKETCH
        pen.ellipse((x - 8, y - 8, x + 8, y + 8), outline=ACCENT, width=3)
    pen.text((6, _SKETCH - 4), _summary(state), FAINT, font(13), anchor="lb")
    return np.array(image)


def _summary(state: Progress) -> str:
    status = f"strokes: {len(state.output)}, moves: {state.steps}"
    if state.ended or not state.output:
        return status + ", ended" * state.ended
    return "{}, pen at {},{}".format(status, *state.output[-1][-1])


def as_text(drawings: Sequence[Drawing]) -> str:
    """As many to a row as the terminal has room for."""
    return side_by_side([braille(drawing) for drawing in drawings])


def as_png(drawings: Sequence[Drawing]) -> bytes:
    """In rows, from the top left."""
    columns, rows = _grid(len(drawings))
    sheet, stream = Image.new("L", (columns * _PIXELS, rows * _PIXELS), "white"), io.BytesIO()
    for number, drawing in enumerate(drawings):
        row, column = divmod(number, columns)
        sheet.paste(picture(drawing, _PIXELS), (column * _PIXELS, row * _PIXELS))
    sheet.save(stream, "PNG")
    return stream.getvalue()


def as_svg(drawings: Sequence[Drawing]) -> bytes:
    """The same sheet, with a path for each character."""
    columns, rows = _grid(len(drawings))
    paths = []
    for number, drawing in enumerate(drawings):
        corner = divmod(number, columns)[::-1]
        strokes = (((stroke + corner) * _CELL).round(1) for stroke in framed(drawing))
        lines = ("M" + " ".join(f"{x:g},{y:g}" for x, y in stroke) for stroke in strokes)
        paths.append(f'<path d="{"".join(lines)}"/>\n')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {columns * _CELL} {rows * _CELL}" '
        f'width="{columns * _PIXELS}" height="{rows * _PIXELS}">\n'
        '<rect width="100%" height="100%" fill="white"/>\n'
        f'<g fill="none" stroke="#{bytes(INK).hex()}" stroke-width="{_PEN}" '
        f'stroke-linecap="round" stroke-linejoin="round">\n{"".join(paths)}</g>\n</svg>\n'
    ).encode()


def _grid(count: int) -> tuple[int, int]:
    columns = min(count, max(10, math.isqrt(count)))
    return columns, math.ceil(count / columns)
