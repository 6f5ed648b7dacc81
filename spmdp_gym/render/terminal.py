"""Paints a scene as text that is safe to print."""

import itertools
import shutil
from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len, set_cell_size

from ..errors import printable
from .scenes import Line, Matrix, Outlines, Passage, Scene, Sentence, Sketch, Words, shortened

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOXES = " │││─┘┐┤─└┌├─┴┬┼"  # Indexed by the sum of the directions that the lines take.
_SHADES = " .:-=+*#%@"  # From white to black.
# The width of each of two outlines, and its mark for the focus. With the gutter, 80 columns.
_OUTLINES = ((39, ">"), (39, "*"))


def as_text(scene: Scene) -> str:
    """The scene, in lines."""
    match scene:
        case Words():
            return _words(scene)
        case Sentence():
            return _sentence(scene)
        case Outlines():
            return _outlines(scene)
        case Matrix():
            return _matrix(scene)
        case Passage(lines, pixels):
            shades = [] if pixels is None else _shades(pixels)
            return "\n".join([*shades, *(printable(text) for text, _ in lines)])
        case Sketch():
            return scene.text


def side_by_side(columns: Sequence[Sequence[str]], width: int = 100, gap: int = 1) -> str:
    """Lay out columns of lines side by side. Those that do not fit in `width` go underneath."""
    bands: list[list[list[str]]] = []
    used = width = min(width, shutil.get_terminal_size((width, 24)).columns)
    for column in columns:
        lines = [printable(line) for line in column]
        size = max(map(cell_len, lines)) + gap
        if used + size > width:
            bands.append([])
            used = 0
        bands[-1].append([set_cell_size(line, size) for line in lines])
        used += size
    return "\n\n".join(
        "\n".join("".join(row).rstrip() for row in zip(*band, strict=True)) for band in bands
    )


def _words(scene: Words) -> str:
    """Each word above its note."""
    columns = [
        [text, note] if ink is None else [*_half_blocks(ink.tolist()), note.center(ink.shape[1])]
        for text, note, _, ink in scene.words
    ]
    return side_by_side(columns, width=126 if len(columns[0]) > 2 else 100) if columns else ""


def _half_blocks(bitmap: Sequence[Sequence[bool]]) -> list[str]:
    """A black-and-white picture, two rows to a line. Its height must be even."""
    return [
        "".join(" ▄▀█"[2 * up + down] for up, down in zip(top, bottom, strict=True))
        for top, bottom in zip(bitmap[::2], bitmap[1::2], strict=True)
    ]


def _shades(pixels: np.ndarray) -> list[str]:
    """An RGB picture in shades of grey, two rows to a line."""
    darkness = 255 - pixels.reshape(len(pixels) // 2, 2, -1, 3).mean(axis=(1, 3))
    levels = np.ceil(darkness * (len(_SHADES) - 1) / 255).astype(int).tolist()
    return ["".join(_SHADES[level] for level in row).rstrip() for row in levels]


def _sentence(scene: Sentence) -> str:
    """The captions, and then a word a line, with the arcs down the left."""
    width = max(len(caption.title) for caption in scene.captions) + 1
    lines = [printable(f"{c.title + ':':{width}} {c.text}".rstrip()) for c in scene.captions] + [""]
    rows = [[printable(cell) for cell in row] for row in scene.rows]
    sizes = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for arcs, row in zip(_arcs(scene), rows, strict=True):
        lines.append(f"{arcs} {'  '.join(map(set_cell_size, row, sizes))}".rstrip())
    return "\n".join(lines)


def _arcs(scene: Sentence) -> list[str]:
    """For each word, the box characters that stand to its left."""
    heights = scene.heights(above_children=True)
    width = 2 * max(heights.values(), default=0) + 1
    grid = [[0] * width for _ in scene.arcs]
    for word, arc in enumerate(scene.arcs, 1):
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
    return [
        "".join(_BOXES[mark] for mark in marks) + (">" if arc else _BOXES[marks[-1] & _RIGHT])
        for marks, arc in zip(grid, scene.arcs, strict=True)
    ]


def _outlines(scene: Outlines) -> str:
    """`>` marks the input's current line, `*` the output's newest, and `-` a faint one."""

    def written(line: Line, mark: str) -> str:
        sign = mark if "focus" in line.looks else "-" if "faint" in line.looks else " "
        return f"{sign} {'  ' * line.depth}{': '.join(filter(None, (line.label, line.text)))}"

    columns = []
    for (title, lines), (width, mark) in zip(scene.columns, _OUTLINES, strict=False):
        texts = [title, *(written(line, mark) for line in lines)]
        columns.append([set_cell_size(shortened(text, width), width) for text in texts])
    rows = itertools.zip_longest(*columns, fillvalue=" " * _OUTLINES[0][0])
    return "\n".join("  ".join(row).rstrip() for row in rows)


def _matrix(scene: Matrix) -> str:
    """The columns' numbered words, and then each row with the words that it is linked to."""
    rows, columns = list(map(printable, scene.rows)), list(map(printable, scene.columns))
    width = max(map(cell_len, rows), default=0)
    lines = [side_by_side([[str(j), word] for j, word in enumerate(columns)]), ""]
    lines.append(" " * (width + 3) + " ".join(str(j % 10) for j in range(len(columns))))
    for i, word in enumerate(rows):
        linked = ["link" in scene.cells.get((i, j), "") for j in range(len(columns))]
        cells = " ".join("■" if is_linked else "·" for is_linked in linked)
        mark, partners = ">" if i == scene.focus else " ", itertools.compress(columns, linked)
        lines.append(f"{mark} {set_cell_size(word, width)} {cells}  {' '.join(partners)}".rstrip())
    return "\n".join(lines)
