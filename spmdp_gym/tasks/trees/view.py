"""The input's leaves beside the growing tree, as text and as a picture."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, zip_longest
from typing import Any, NamedTuple

import numpy as np
from rich.cells import set_cell_size

from ...core.problem import Examples
from ...data.tree import Tree
from ...render import image, review
from .batch import Progress
from .features.triplets import SKIP
from .grammar import TEXT
from .inputs.leaves import Leaf
from .mistakes import Comparison
from .plain import Partial

_ROWS = 20
_MOST_LINES = 2000  # Of a whole tree in a replay.
_INPUT_WIDTH, _OUTPUT_WIDTH = 32, 46  # With the gutter, 80 columns.


class _Line(NamedTuple):
    depth: int
    label: str
    text: str
    marked: bool = False
    faint: bool = False
    leaf: int | None = None  # The number of its text.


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
            leaf=index,
        )
        for index, leaf in enumerate(leaves[first : first + _ROWS], first)
    ]


def _tree_lines(node: Tree | str, numbers: Iterator[int], depth: int = 0) -> Iterator[_Line]:
    if isinstance(node, str):
        yield _Line(depth, "", node, leaf=next(numbers))
    elif len(node.children) == 1 and isinstance(node.children[0], str):
        yield _Line(depth, node.label, node.children[0], leaf=next(numbers))
    else:
        yield _Line(depth, node.label, "")
        for child in node.children:
            yield from _tree_lines(child, numbers, depth + 1)


def _output_lines(partial: Partial) -> list[_Line]:
    """The lines around the leaf placed last, below their ancestors."""
    lines, latest = list(_tree_lines(partial.tree, iter(partial.order))), max((-1, *partial.order))
    focus = next((row for row, line in enumerate(lines) if line.leaf == latest), 0)
    lines[focus] = lines[focus]._replace(marked=latest >= 0)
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


class Review(review.Review):
    """Compares with the goal: the target as an episode builds it, from pieces of the input."""

    complete = outlines = True

    def __init__(self, problem: Any, x: Tree, gold: Any, final: Progress) -> None:
        super().__init__(problem, x, gold, final)
        (self._goal,) = problem.goals(Examples([x], [gold]), [final.leaves])
        self._found = Comparison(*final, self._goal)

    def mistakes(self, states: Iterable[Progress]) -> dict[int, str]:
        return self._found.mistakes

    def right(self, step: int, actions: Sequence[int], name: Callable[[int], str]) -> list[int]:
        wanted = "/".join(self._found.wanted.get(step, [SKIP]))
        paths = (re.sub(r"\+|\[\d+\]", "", name(action)) for action in actions)
        pairs = zip(actions, paths, strict=True)
        return [action for action, path in pairs if path.removesuffix(f"/{TEXT}") == wanted]

    def scene(self, state: Progress) -> review.Scene:
        leaves, partial = state
        wrong = {step for step in self._found.mistakes if step < partial.step}
        if partial.step == len(leaves):
            return {"columns": [_column("", _tree_lines(partial.tree, iter(partial.order)), wrong)]}
        read = _column(_title(leaves, partial), _input_lines(leaves, partial), wrong)
        return {"columns": [read, _column("output", _output_lines(partial), wrong)]}

    def gold_scene(self) -> review.Scene:
        lines = _column("", _tree_lines(self._goal, count()), self._found.lacking)
        note = "Before respelling and constants. Press T for the finished outputs."
        return {"columns": [lines], "key": [("", note)] * bool(self.problem.rewriting)}


def _column(title: str, lines: Iterable[_Line], wrong: set[int]) -> dict[str, Any]:
    shown = list(lines)
    if len(shown) > _MOST_LINES:
        shown[_MOST_LINES:] = [_Line(0, "", f"and {len(shown) - _MOST_LINES:,} more lines")]
    rows = []
    for depth, label, text, marked, faint, leaf in shown:
        looks = "focus " * marked + "faint " * faint + "wrong" * (leaf in wrong)
        rows.append((depth, image.shortened(label, 60), image.shortened(text, 200), looks))
    return {"title": title, "lines": rows}
