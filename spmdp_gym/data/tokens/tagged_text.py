"""Sentences of items such as `word/TAG`, read as a table with a column for each part."""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..limits import check_length
from ..text import TextStream, split_lines
from .cells import Dialect, commonest, label_text
from .column_shape import Shape
from .columns import Table

_ITEM = re.compile(r"[^ \t\r\n]+")
_UNDERSCORED = re.compile(r".+_[^_a-z0-9][^_a-z]*")
_SAMPLE = 500


@dataclass
class TaggedText(Table):
    """`texts` are its lines. Each of the shape's rows is an item, cut at the shape's separator."""

    def with_column(self, column: Iterable[Sequence[object]]) -> str:
        """The text with one more part on each item."""
        mark, labels = self.shape.dialect.separator, itertools.chain.from_iterable(column)
        cells = (label_text(label).replace(" ", "_") for label in labels)
        return _ITEM.sub(lambda item: item[0] + mark + next(cells), "".join(self.texts))


def find_tagged(stream: TextStream, labels: Collection[str] | None = None) -> Shape | None:
    """The items' shape, if nearly all words have a tag, and most tags are among the `labels`."""
    items = [found[0] for found in itertools.islice(_ITEM.finditer(stream.head), _SAMPLE)]
    for mark in "/|_":
        counts = [item.count(mark, 1, -1) for item in items]
        if mark == "_":  # Names hold it too, but tags are in capitals.
            counts = [int(bool(_UNDERSCORED.fullmatch(item))) for item in items]
        if items and 4 * counts.count(0) <= len(items) and not _has_label_column(stream, mark):
            usual, share = commonest(counts)
            width = 1 + (usual if share >= 0.75 else 1)
            rows = [item.rsplit(mark, width - 1) for item in items]
            if labels is None or 2 * sum(row[-1] in labels for row in rows) > len(rows):
                return Shape(Dialect(mark), width, rows, is_tagged_text=True)
    return None


def _has_label_column(stream: TextStream, mark: str) -> bool:
    """Whether lines end in a plain label, as in a column file of paths or dates."""
    lasts = [items[-1] for line in split_lines(stream.head)[:_SAMPLE] if (items := line.split())]
    return 2 * sum(mark not in last for last in lasts) > len(lasts) > 1


def stream_tagged(stream: TextStream, shape: Shape, size: float = math.inf) -> Iterator[Table]:
    """A line is a sentence. If each line has just one item, a blank line ends a sentence."""
    by_line = any(len(line.split()) > 1 for line in split_lines(stream.head))
    table, mark, held, inside = TaggedText(stream.source, shape), shape.dialect.separator, 0, False
    for number, line in enumerate(stream.lines()):
        items = _ITEM.findall(line)
        inside &= bool(items) and not by_line
        if held >= size and not inside:
            yield table
            table, held = TaggedText(stream.source, shape, number), 0
        table.texts.append(line)
        held += len(line)
        if items and not inside:
            table.starts.append(len(table.lines))
            inside = True
        for item in items:
            cells = item.rsplit(mark, shape.width - 1)
            if len(cells) != shape.width or not all(cells):
                form = mark.join(["word", *["TAG"] * (shape.width - 1)])
                raise table.error(number, f"{item!r:.40} is not {form}, as the other items are.")
            table.cells += [cells[0].replace("\\" + mark, mark), *cells[1:]]
            table.lines.append(number)
        if items:
            check_length(len(table.lines) - table.starts[-1], f"{stream.source}, line {number + 1}")
    yield table
