"""Names for where a leaf stands in its document, which recur from page to page of a site.

The aligner uses them to tell which copy of a text a target took, and with `positions` they are
features too.
"""

import functools
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from .leaves import Ancestor, Leaf

LONGEST_TEXT = 40
"""A feature or a place quotes this much of a text."""

_HEIGHT = 6  # How many ancestors a place names.


class Spot(NamedTuple):
    """Where one element is."""

    kind: Ancestor
    """Shared by all elements, on any page, whose names and classes agree up to the root."""
    positions: tuple[int, ...]  # Its own and its nearest ancestors'.
    table: Ancestor | None  # The nearest one above it.
    column: int  # If it is a cell or near the top of one, that cell's position. Else 0.
    cell_height: int  # How far above it that cell is.


class Outline:
    """What a document's places are made of. Each list has an item for each leaf."""

    def __init__(self, leaves: Sequence[Leaf]) -> None:
        spots = _Spots()
        own = [spots[leaf.parent] for leaf in leaves]
        self.kinds = [spot.kind for spot in own]
        self.positions = [spot[:2] for spot in own]
        self.paths = list(map(_path, self.kinds))
        self.texts = [leaf.text[:LONGEST_TEXT] for leaf in leaves]
        self.runs: list[int] = []  # Its number among its parent's leaves.
        self.headers: list[str | None] = []  # The first text of its column, in a table.
        counts, firsts = dict[Ancestor, int](), dict[tuple, str]()
        for leaf, spot, text in zip(leaves, own, self.texts, strict=True):
            counts[leaf.parent] = run = counts.get(leaf.parent, 0) + 1
            self.runs.append(run)
            self.headers.append(firsts.get(spot[2:4]) if spot.column else None)
            if spot.column:
                firsts.setdefault(spot[2:4], text)


class _Spots(dict[Ancestor, Spot]):
    def __missing__(self, element: Ancestor) -> Spot:
        parent, name = element.parent, element.name
        kind, positions, table, column, height = self[parent] if parent else (None, (), None, 0, 0)
        if name == "td" or name == "th":
            column, height = element.position, 0
        elif name == "table":
            table, column = element, 0
        elif column:
            column, height = column * (height + 1 < _HEIGHT), height + 1
        kind = _kind(name, element.label, element.marks, element.signature, kind)
        positions = (element.position, *positions[: _HEIGHT - 1])
        self[element] = spot = tuple.__new__(Spot, (kind, positions, table, column, height))
        return spot


@functools.lru_cache(maxsize=2**14)
def _kind(
    name: str, label: str, marks: tuple[str, ...], signature: str, parent: Ancestor | None
) -> Ancestor:
    return Ancestor(name, label, marks, signature, parent, parent.depth + 1 if parent else 0)


@functools.lru_cache(maxsize=2**14)
def _path(kind: Ancestor) -> str:
    return "<".join(element.signature for element in islice(kind.lineage(), _HEIGHT))


def places(leaves: Sequence[Leaf]) -> Iterator[list[str]]:
    """Each leaf's places, the widest first. A cell of a table has these, among others:

    `td<tr<table.stock`, `td[3]<tr<table.stock`, `td<tr<table.stock under Price`
    """
    outline, named = Outline(leaves), functools.cache(element_places)
    before = ["", *outline.texts]
    for n, path in enumerate(outline.paths):
        own = [*named(*outline.positions[n]), f"{path} run {outline.runs[n]}"]
        own.append(f"{path} after {before[n]}")
        yield own + [f"{path} under {outline.headers[n]}"] * (outline.headers[n] is not None)


def element_places(kind: Ancestor, positions: Sequence[int]) -> list[str]:
    """The kinds of element on the way up; then the same with one position, and with all."""
    names = [element.signature for element in islice(kind.lineage(), _HEIGHT)]
    numbered = [f"{name}[{position}]" for name, position in zip(names, positions, strict=True)]
    one = ([*names[:h], numbered[h], *names[h + 1 :]] for h in range(len(names)))
    return list(dict.fromkeys(map("<".join, (names, *one, numbered))))
