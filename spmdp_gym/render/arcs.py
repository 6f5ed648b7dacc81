"""Dependency arcs over a sentence, as text and in a picture.

Words are numbered from 1. `arcs[k - 1]` is word k's (head, label), or None. The root's head is 0.
"""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from PIL import ImageDraw
from rich.cells import cell_len, set_cell_size

from .image import ACCENT, FAINT, PAPER, font, shortened
from .terminal import printable

Arcs = Sequence[tuple[int, str] | None]
Colour = tuple[int, int, int]

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOXES = " │││─┘┐┤─└┌├─┴┬┼"  # Indexed by the sum of the directions that the lines take.
_MARGIN = 16


class Cell(NamedTuple):
    """How a word is drawn."""

    text: str
    caption: str
    fill: Colour
    ink: Colour


def _levels(arcs: Arcs, *, above_children: bool) -> dict[int, int]:
    """The height of each word's arc, except the root's: 1 more than the highest arc under it.

    With `above_children`, a word's subtree counts as under its arc. Text needs that, since two
    arcs that met at one height would run together.
    """
    heads = {word: arc[0] for word, arc in enumerate(arcs, 1) if arc and arc[0]}
    covered = {word: [word, head] for word, head in heads.items()}
    for word in heads if above_children else ():
        above = heads[word]
        while above in heads:
            covered[above].append(word)
            above = heads[above]
    spans = [(max(each) - min(each), len(each), min(each), word) for word, each in covered.items()]
    skyline, heights = [0] * len(arcs), {}
    for length, _, low, word in sorted(spans):
        heights[word] = max(skyline[low : low + length]) + 1
        skyline[low : low + length] = [heights[word]] * length
    return heights


def as_text(arcs: Arcs, rows: Sequence[Sequence[str]]) -> list[str]:
    """A line for each word: the arcs, and then its row of cells in aligned columns."""
    heights = _levels(arcs, above_children=True)
    width = 2 * max(heights.values(), default=0) + 1
    grid = [[0] * width for _ in arcs]
    for word, arc in enumerate(arcs, 1):
        if arc is None:
            continue
        column = width - 2 * heights[word] if arc[0] else -1
        ends = sorted({word, arc[0] or word})
        for end in ends:
            for across in range(column + 1, width):
                grid[end - 1][across] |= _LEFT | _RIGHT
            grid[end - 1][column] |= _RIGHT
        for line in range(ends[0], ends[-1]):
            grid[line - 1][column] |= _DOWN
            grid[line][column] |= _UP
    cells = [[printable(cell) for cell in row] for row in rows]
    sizes = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for marks, arc, row in zip(grid, arcs, cells, strict=True):
        padded = map(set_cell_size, row, sizes)
        tip = ">" if arc else _BOXES[marks[-1] & _RIGHT]
        lines.append(f"{''.join(_BOXES[mark] for mark in marks)}{tip} {'  '.join(padded)}".rstrip())
    return lines


def for_scene(arcs: Arcs, wrong: Collection[int] = ()) -> list[tuple[int, int, str, int, bool]]:
    """Each arc's head, word, label and height, and whether its word is one of the `wrong`."""
    heights = _levels(arcs, above_children=False)
    tallest = max(heights.values(), default=0) + 1
    return [
        (int(arc[0]), word, shortened(arc[1], 20), heights.get(word, tallest), word in wrong)
        for word, arc in enumerate(arcs, 1)
        if arc
    ]


def draw(
    pen: ImageDraw.ImageDraw, size: tuple[int, int], cells: Sequence[Cell], arcs: Arcs, focus: int
) -> None:
    """Draw within `size`. A sentence that is too wide scrolls, to keep the word `focus` in view."""
    if not cells:
        return
    texts = [(shortened(cell.text, 18), shortened(cell.caption, 12)) for cell in cells]
    widths = [max(font(15).getlength(a), font(10).getlength(b), 40) + 14 for a, b in texts]
    edges = [0, *itertools.accumulate(widths)]
    spare = size[0] - 2 * _MARGIN - edges[-1]
    wanted = 0.6 * size[0] - edges[min(max(focus, 1), len(cells))]
    shift = _MARGIN + (spare / 2 if spare >= 0 else max(min(wanted, 0), spare))
    middles = [0, *(shift + (a + b) / 2 for a, b in itertools.pairwise(edges))]
    base = size[1] - 46
    for cell, (text, caption), middle, width in zip(cells, texts, middles[1:], widths, strict=True):
        box = (middle - width / 2 + 2, base, middle + width / 2 - 3, base + 40)
        pen.rounded_rectangle(box, 4, cell.fill, FAINT)
        pen.text((middle, base + 13), text, cell.ink, font(15), anchor="mm")
        pen.text((middle, base + 31), caption, cell.ink, font(10), anchor="mm")
    _draw_arcs(pen, size[0], base, middles, arcs)


def _draw_arcs(
    pen: ImageDraw.ImageDraw, width: int, base: int, middles: Sequence[float], arcs: Arcs
) -> None:
    heights = _levels(arcs, above_children=False)
    tallest = max(heights.values(), default=0) + 1
    pitch, labels = min(30, (base - _MARGIN) / tallest), []
    for word, arc in enumerate(arcs, 1):
        if arc is None:
            continue
        (head, label), end = arc, middles[word]
        top = base - pitch * heights.get(word, tallest)
        start = middles[head] + (9 if word > head else -9) if head else end
        pen.line([(start, base if head else top), (start, top), (end, top), (end, base)], ACCENT)
        pen.polygon([(end, base), (end - 3, base - 7), (end + 3, base - 7)], ACCENT)
        low, high = max(min(start, end), 0), min(max(start, end), width)
        if low <= high:
            labels.append((((low + high) / 2, top - 7), shortened(label, 14)))
    for place, label in labels:
        pen.text(place, label, ACCENT, font(11), anchor="mm", stroke_width=2, stroke_fill=PAPER)
