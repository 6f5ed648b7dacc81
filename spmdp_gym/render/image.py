"""Paints a scene as an RGB picture. All the scenes of a family get pictures of one size."""

import functools
import importlib.util
import itertools
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..errors import printable
from .scenes import Matrix, Outlines, Passage, Scene, Sentence, Sketch, Word, Words, shortened

PAPER = (255, 255, 255)
INK = (31, 41, 55)
FAINT = (156, 163, 175)
ACCENT = (29, 78, 216)
HIGHLIGHT = (254, 240, 138)

# The colours of a scene's looks, as in `replay.css`.
_FILLS = {
    "focus": HIGHLIGHT,
    "buffer": (254, 249, 205),
    "around": (254, 249, 205),
    "stack": (191, 219, 254),
    "keep": (187, 247, 208),
}
_INKS = {"faint": FAINT, "delete": FAINT, "given": ACCENT}
_MARGIN = 16
_ZOOM = 5  # Of a handwritten letter.


def as_picture(scene: Scene) -> np.ndarray:
    """[height, width, 3] uint8."""
    match scene:
        case Words():
            return np.array(_words(scene))
        case Sentence():
            return np.array(_sentence(scene))
        case Outlines():
            return np.array(_outlines(scene))
        case Matrix():
            return np.array(_matrix(scene))
        case Passage():
            return np.array(_passage(scene))
        case Sketch():
            return scene.picture()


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


def fitted(text: str, face: ImageFont.FreeTypeFont, room: float) -> str:
    """As much of a text as fits in `room` pixels."""
    limit = min(len(printable(text)), 80)
    while limit > 1 and face.getlength(shortened(text, limit)) > room:
        limit -= 1
    return shortened(text, limit)


def _box_width(word: Word, least: int) -> int:
    """It does not depend on the note, so that the boxes stay in place from step to step."""
    if word.ink is not None:
        return word.ink.shape[1] * _ZOOM + 12
    return int(max(font(16).getlength(shortened(word.text, 30)), least)) + 12


def _box_height(word: Word) -> int:
    return 28 + (22 if word.ink is None else len(word.ink) * _ZOOM + 4)


def _draw_box(
    image: Image.Image, word: Word, left: int, top: int, width: int, note_size: int
) -> None:
    pen, bottom = ImageDraw.Draw(image), top + _box_height(word)
    box, middle = (left + 2, top, left + width - 3, bottom), left + width // 2
    pen.rounded_rectangle(box, 4, _FILLS.get(word.looks, PAPER), FAINT)
    if word.ink is not None:
        ink = Image.fromarray(np.kron(word.ink, np.full((_ZOOM, _ZOOM), 255)).astype(np.uint8))
        image.paste(INK, (middle - ink.width // 2, top + 4), ink)
    text, note = shortened(word.text, 30), shortened(word.note, 16)
    pen.text((middle, top + 14), text, _INKS.get(word.looks, INK), font(16), anchor="mm")
    fits = int(16 * (width - 10) / max(1, font(16).getlength(note)))  # A long note is smaller.
    face = font(max(7, min(fits, note_size)))
    pen.text((middle, bottom - 14), note, _INKS.get(word.looks, ACCENT), face, anchor="mm")


def _words(scene: Words) -> Image.Image:
    """Boxes in lines. Of a long sequence, the page of lines that holds the focus."""
    image, _ = canvas(768, 224)
    places, left, line = [], _MARGIN, 0
    widths = [_box_width(word, 62) for word in scene.words]
    for width in widths:
        if left + width > image.width - _MARGIN:
            left, line = _MARGIN, line + 1
        places.append((left, line))
        left += width
    pitch = _box_height(scene.words[0]) + 10
    per_page = (image.height - _MARGIN) // pitch
    first = places[scene.focus or 0][1] // per_page * per_page
    count = min(per_page, line + 1 - first)
    top = (image.height - count * pitch + 10) // 2
    for word, (left, line), width in zip(scene.words, places, widths, strict=True):
        if first <= line < first + count:
            _draw_box(image, word, left, top + (line - first) * pitch, width, note_size=16)
    return image


def _sentence(scene: Sentence) -> Image.Image:
    """Boxes under their arcs, and the captions below. A long sentence scrolls to its focus."""
    image, pen = canvas(896, 336 + 32 * len(scene.captions))
    widths = [_box_width(word, 52) for word in scene.words]
    edges, base = [0, *itertools.accumulate(widths)], 276
    spare = image.width - 2 * _MARGIN - edges[-1]
    wanted = int(0.6 * image.width) - edges[min(scene.focus, len(scene.words))]
    shift = _MARGIN + (spare // 2 if spare >= 0 else max(min(wanted, 0), spare))
    for word, edge, width in zip(scene.words, edges, widths, strict=False):
        _draw_box(image, word, shift + edge, base, width, note_size=14)
    middles = [0, *(shift + (a + b) / 2 for a, b in itertools.pairwise(edges))]
    _draw_arcs(image, scene, base, middles)
    for row, (title, text, looks, keeps_end) in enumerate(scene.captions):
        left, middle = max(shift + 2, _MARGIN), 350 + 28 * row
        pen.rounded_rectangle((left, middle - 11, left + 64, middle + 11), 4, _FILLS[looks])
        pen.text((left + 32, middle), title, ACCENT, font(14), anchor="mm")
        text = shortened(printable(text)[::-1], 90)[::-1] if keeps_end else shortened(text, 100)
        pen.text((left + 76, middle), text, INK, font(15), anchor="lm")
    return image


def _draw_arcs(image: Image.Image, scene: Sentence, base: int, middles: Sequence[float]) -> None:
    pen, arcs, labels = ImageDraw.Draw(image), scene.raised_arcs(), []
    pitch = min(30, (base - _MARGIN) / max((height for *_, height in arcs), default=1))
    for head, word, label, height in arcs:
        end, top = middles[word], base - pitch * height
        start = middles[head] + (9 if word > head else -9) if head else end
        pen.line([(start, base if head else top), (start, top), (end, top), (end, base)], ACCENT)
        pen.polygon([(end, base), (end - 3, base - 7), (end + 3, base - 7)], ACCENT)
        low, high = max(min(start, end), 0), min(max(start, end), image.width)
        if low <= high:
            labels.append((((low + high) / 2, top - 9), shortened(label, 14)))
    for place, label in labels:
        pen.text(place, label, ACCENT, font(14), anchor="mm", stroke_width=2, stroke_fill=PAPER)


def _outlines(scene: Outlines) -> Image.Image:
    (image, pen), face = canvas(896, 480), font(16)
    for (title, lines), (left, right) in zip(scene.columns, [(16, 436), (460, 880)], strict=True):
        pen.text((left, 10), title, INK, font(16))
        pen.line((left, 34, right, 34), FAINT)
        for row, line in enumerate(lines):
            x, y = left + 4.0, 42 + 21 * row
            pen.rectangle((left, y - 2, right, y + 18), _FILLS.get(line.looks, PAPER))
            for _ in range(min(line.depth, 16)):
                pen.line((x + 3, y - 2, x + 3, y + 18), FAINT)
                x += 16
            for part, colour in ((line.label, ACCENT), (line.text, INK)):
                text = fitted(part, face, right - x)
                pen.text((x, y), text, _INKS.get(line.looks, colour), face)
                x += face.getlength(text) + 8 * bool(text)
    return image


def _matrix(scene: Matrix) -> Image.Image:
    side, edge, room = 640, 132, 120  # The grid begins at `edge`, and its words have `room`.
    image, pen = canvas(side, side)
    step = min(40, (side - edge - 12) / max(len(scene.rows), len(scene.columns), 1))
    face = font(max(4, min(18, int(0.75 * step))))
    for j, word in enumerate(scene.columns):  # Written across, and then turned upright.
        place = side - edge + 6, edge + (j + 0.5) * step
        pen.text(place, fitted(word, face, room), INK, face, "lm")
    image.paste(image.transpose(Image.Transpose.ROTATE_90))
    right, bottom = edge + len(scene.columns) * step, edge + len(scene.rows) * step
    for i, word in enumerate(scene.rows):
        top = edge + i * step
        if i == scene.focus:
            pen.rectangle((2, top, right, top + step), HIGHLIGHT)
        pen.text((edge - 6, top + step / 2), fitted(word, face, room), INK, face, "rm")
    for i, j in scene.cells:
        left, top = edge + j * step, edge + i * step
        pen.rectangle((left, top, left + step, top + step), ACCENT)
    for i in range(len(scene.rows) + 1):
        pen.line((edge, edge + i * step, right, edge + i * step), FAINT)
    for j in range(len(scene.columns) + 1):
        pen.line((edge + j * step, edge, edge + j * step, bottom), FAINT)
    return image


def _passage(scene: Passage) -> Image.Image:
    """The picture enlarged, with the text beside it. Of a long text, the last lines."""
    (image, pen), left = canvas(768 if scene.pixels is None else 576, 224), _MARGIN
    size = 17 if scene.pixels is None else 22
    if scene.pixels is not None:
        enlarged = Image.fromarray(scene.pixels).resize((160, 160), Image.Resampling.NEAREST)
        image.paste(enlarged, (_MARGIN, (image.height - enlarged.height) // 2))
        left += enlarged.width + 24
    pitch, columns = size + 7, int((image.width - left) / (0.59 * size)) - 3
    lines = [
        (line, _INKS.get(looks, INK))
        for text, looks in scene.lines
        for line in textwrap.wrap(printable(text), columns)
    ][-((image.height - 2 * _MARGIN) // pitch) :]
    top = _MARGIN if scene.pixels is None else (image.height - pitch * len(lines)) // 2
    for row, (line, colour) in enumerate(lines):
        pen.text((left, top + pitch * row), line, colour, font(size))
    return image
