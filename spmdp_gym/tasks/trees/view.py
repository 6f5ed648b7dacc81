"""The input's leaves beside the growing tree, as text and as a picture."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from rich.cells import set_cell_size

from ...data.tree import Tree
from ...render import image
from .batch import Progress
from .documents.leaves import Leaf
from .task import Partial

_ROWS = 20
_INPUT_WIDTH, _OUTPUT_WIDTH = 32, 46  # With the gutter, 80 columns.


class _Line(NamedTuple):
    depth: int
    label: str
    text: str
    marked: bool = False
    faint: bool = False


def show(document: Tree, state: Progress) -> str:
    """`>` marks the current leaf, `-` a skipped one, and `*` the one placed last."""
    leaves, partial = state
    rows = [set_cell_size(_title(leaves, partial), _INPUT_WIDTH) + "  output"]
    for left, right in zip_longest(_input_lines(leaves, partial), _output_lines(partial)):
        ours = _as_text(left, ">", _INPUT_WIDTH)
        rows.append(f"{ours}  {_as_text(right, '*', _OUTPUT_WIDTH)}".rstrip())
    return "\n".join(rows)


def _as_text(line: _Line | None, mark: str, width: int) -> str:
    if line is None:
        return " " * width
    sign = mark if line.marked else "-" if line.faint else " "
    body = ": ".join(part for part in (line.label, line.text) if part)
    return set_cell_size(image.shortened(f"{sign} {'  ' * line.depth}{body}", width), width)


def draw(document: Tree, state: Progress) -> np.ndarray:
    """The same in colour, 896 by 480."""
    leaves, partial = state
    picture, pen = image.canvas(896, 480)
    font = image.font(14)
    columns = (
        (16, 368, _title(leaves, partial), _input_lines(leaves, partial)),
        (392, 880, "output", _output_lines(partial)),
    )
    for left, right, title, lines in columns:
        pen.text((left, 10), title, image.INK, image.font(16))
        pen.line((left, 34, right, 34), image.FAINT)
        for row, line in enumerate(lines):
            x, y = left + 4.0, 42 + 21 * row
            if line.marked:
                pen.rectangle((left, y - 2, right, y + 18), image.HIGHLIGHT)
            for _ in range(min(line.depth, 16)):
                pen.line((x + 3, y - 2, x + 3, y + 18), image.FAINT)
                x += 16
            for part, colour in ((line.label, image.ACCENT), (line.text, image.INK)):
                limit = 80
                while limit > 1 and x + font.getlength(image.shortened(part, limit)) > right:
                    limit = min(limit, len(part)) - 1
                text = image.shortened(part, limit)
                pen.text((x, y), text, image.FAINT if line.faint else colour, font)
                x += font.getlength(text) + 8 * bool(text)
    return np.asarray(picture).copy()


def _title(leaves: Sequence[Leaf], partial: Partial) -> str:
    if partial.step == len(leaves):
        return f"input: all {len(leaves)} leaves read"
    return f"input: leaf {partial.step + 1} of {len(leaves)}"


def _input_lines(leaves: Sequence[Leaf], partial: Partial) -> list[_Line]:
    first = max(min(partial.step - _ROWS // 2, len(leaves) - _ROWS), 0)
    placed = set(partial.order)
    return [
        _Line(
            0,
            leaf.parent.signature if leaf.parent.depth else "",
            leaf.text,
            marked=index == partial.step,
            faint=index < partial.step and index not in placed,
        )
        for index, leaf in enumerate(leaves[first : first + _ROWS], first)
    ]


def _output_lines(partial: Partial) -> list[_Line]:
    """The lines around the leaf placed last, below their ancestors."""
    order, latest = iter(partial.order), max(partial.order, default=-1)

    def walk(node: Tree | str, depth: int) -> Iterator[_Line]:
        if isinstance(node, str):
            yield _Line(depth, "", node, next(order) == latest)
        elif len(node.children) == 1 and isinstance(node.children[0], str):
            yield _Line(depth, node.label, node.children[0], next(order) == latest)
        else:
            yield _Line(depth, node.label, "")
            for child in node.children:
                yield from walk(child, depth + 1)

    lines = list(walk(partial.tree, 0))
    focus = next((row for row, line in enumerate(lines) if line.marked), 0)
    stop = min(max(focus + 5, _ROWS), len(lines))
    if stop < len(lines):
        lines[stop - 1] = _Line(lines[stop - 1].depth, "", "…")
    if stop <= _ROWS:
        return lines[:stop]
    first = stop - _ROWS
    while len(above := _ancestors(lines, first)[-8:]) + 1 + stop - first > _ROWS:
        first += 1
    return [*above, _Line(lines[first].depth, "", "…"), *lines[first:stop]]


def _ancestors(lines: Sequence[_Line], row: int) -> list[_Line]:
    above, depth = [], lines[row].depth
    for line in reversed(lines[:row]):
        if line.depth < depth:
            above.append(line)
            depth = line.depth
    return above[::-1]
