"""The leaves of many documents, and the elements above them, as arrays.

Features, cues and alignment all ask the same things about every leaf. Values recur, within a page
and across a site, so Python handles each distinct value once and NumPy deals out the results.
"""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from .leaves import Ancestor, Leaf

MISSING = -1

LONGEST_TEXT = 40
"""A feature or a place quotes this much of a text."""

HEIGHT = 6
"""How many ancestors a place names."""


class Categorical(NamedTuple):
    """A sequence stored as its distinct values and a code for each item, as in pandas.

    Item k is `values[codes[k]]`, or None where the code is `MISSING`.
    """

    values: Sequence[Any]
    codes: np.ndarray

    @classmethod
    def of(cls, items: Iterable[Hashable]) -> "Categorical":
        """These items, among which None is missing."""
        items = list(items)
        distinct = dict.fromkeys(items)
        distinct.pop(None, None)
        numbers: dict[Any, int] = dict(zip(distinct, range(len(distinct)), strict=True))
        numbers[None] = MISSING
        codes = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
        return cls(list(distinct), codes)

    @classmethod
    def of_counts(cls, counts: np.ndarray) -> "Categorical":
        """Small whole numbers from 0."""
        return cls(range(counts.max(initial=0) + 1), counts.astype(np.int32))

    def tolist(self) -> list[Any]:
        return list(map([*self.values, None].__getitem__, self.codes.tolist()))

    def map(self, function: Callable[[Any], Hashable]) -> "Categorical":
        """`function` of each item that is not missing. It may give None."""
        return Categorical.of(map(function, self.values)).take(self.codes)

    def holds(self, test: Callable[[Any], object]) -> np.ndarray:
        """Whether each item passes the test. No item may be missing."""
        return np.fromiter(map(bool, map(test, self.values)), np.bool_)[self.codes]

    def take(self, indices: np.ndarray, otherwise: Hashable = None) -> "Categorical":
        """The items at these indices, and `otherwise` where an index is `MISSING`."""
        values, code = self.values, MISSING
        if otherwise is not None:
            values = values if otherwise in values else [*values, otherwise]
            code = values.index(otherwise)
        return Categorical(values, np.append(self.codes, np.int32(code)).take(indices))

    def where(self, kept: np.ndarray) -> "Categorical":
        """The same, but missing where `kept` is false."""
        return Categorical(self.values, np.where(kept, self.codes, np.int32(MISSING)))


def zipped(*parts: Categorical) -> Categorical:
    """The tuple of each leaf's items."""
    keys, size = np.zeros(len(parts[0].codes), np.int64), 1
    for values, codes in parts:
        if size * (len(values) + 1) >= 2**63:
            keys, size = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, size = keys * (len(values) + 1) + codes + 1, size * (len(values) + 1)
    distinct, codes = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[codes] = np.arange(len(codes))
    tuples = zip(
        *(Categorical(values, own[examples]).tolist() for values, own in parts), strict=True
    )
    return Categorical(list(tuples), codes.astype(np.int32))


def ranks(groups: np.ndarray) -> np.ndarray:
    """How many earlier items are in each item's group."""
    order, found = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
    found[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order])
    return found


class Outline:
    """Leaves and elements are numbered through all the documents, and `MISSING` stands for none.

    An element's *kind* is an `Ancestor` that all elements share, on any page, whose names and
    classes agree up to the root. Attributes have an item for each leaf, unless their name begins
    with `element_`.
    """

    def __init__(self, inputs: Sequence[Sequence[Leaf]]) -> None:
        self.inputs, self.leaves = inputs, list(chain.from_iterable(inputs))
        sizes = np.array(list(map(len, inputs)), np.int64)
        self.numbers = np.arange(len(self.leaves))
        self.documents = np.repeat(np.arange(len(inputs)), sizes)
        self.firsts: list[int] = (np.cumsum(sizes) - sizes).tolist()  # Each document's first leaf.
        parents, shared, elements, kinds = _number_elements(inputs)
        self.parents = np.array(parents, np.int64)
        self.shared = np.array(shared, np.int64)  # The lowest element that has the leaf before too.
        table = np.array(elements, np.int64).reshape(-1, 3)
        self.element_parents, self.element_first_leaves, self._element_positions = table.T
        self.element_kinds = Categorical.of(kinds)
        self.kinds = self.element_kinds.take(self.parents)
        self.whole_texts = Categorical.of(map(attrgetter("text"), self.leaves))
        self.texts = self.whole_texts.map(lambda text: text[:LONGEST_TEXT])

    def neighbours(self, side: int) -> np.ndarray:
        """The leaf that is `side` places to the right, in the same document."""
        return self.within_document(self.numbers + side)

    def within_document(self, leaves: np.ndarray) -> np.ndarray:
        """Given another leaf for each leaf, those that are in the same document."""
        theirs = np.append(self.documents, MISSING)[leaves.clip(MISSING, len(self.leaves))]
        return np.where(theirs == self.documents, leaves, MISSING)

    def ancestors(self, height: int) -> list[np.ndarray]:
        """The parents, the grandparents, and so on."""
        above, levels = np.append(self.element_parents, MISSING), [self.parents]
        while len(levels) < height:
            levels.append(above[levels[-1]])
        return levels[:height]

    @functools.cached_property
    def paths(self) -> Categorical:
        """The kinds of the nearest ancestors, such as `td<tr<table.stock`."""
        return self.kinds.map(lambda kind: path(kind, HEIGHT))

    def positions(self) -> list[Categorical]:
        """Each of the nearest ancestors' place among its parent's elements."""
        positions = Categorical.of_counts(self._element_positions)
        return [positions.take(level) for level in self.ancestors(HEIGHT)]

    def runs(self) -> Categorical:
        """The leaf's number among its parent's leaves, from 1."""
        return Categorical.of_counts(ranks(self.parents) + 1)

    def columns(self) -> Categorical:
        """For a leaf near the top of a table's cell, that cell's place in its row."""
        return Categorical.of_counts(self._element_positions).take(self._cells)

    @functools.cached_property
    def _cells(self) -> np.ndarray:
        return self._nearest(("td", "th", "table"), HEIGHT)

    def headers(self) -> np.ndarray:
        """For such a leaf, the first leaf of its column before it."""
        cells, columns = self._cells, self.columns()
        tables = self._nearest(("table",), len(self.element_parents))
        keys = zipped(
            Categorical.of_counts(self.documents), Categorical.of_counts(tables + 1), columns
        ).codes
        in_cell = (cells != MISSING) & (cells != tables)
        firsts = np.full(len(keys), len(keys))
        np.minimum.at(firsts, keys[in_cell], self.numbers[in_cell])
        first = firsts[keys]
        return np.where(in_cell & (first < self.numbers), first, MISSING)

    def _nearest(self, names: tuple[str, ...], height: int) -> np.ndarray:
        """The lowest ancestor that has one of these names, among the `height` nearest."""
        kinds, found = self.element_kinds, self.parents.copy()
        named = np.array([kind.name in names for kind in kinds.values], np.bool_)[kinds.codes]
        ends, climbing = np.append(named, True), self.numbers
        for _ in range(height - 1):
            if not len(climbing := climbing[~ends[found[climbing]]]):
                break
            found[climbing] = self.element_parents[found[climbing]]
        return np.where(ends[found], found, MISSING)


def _number_elements(
    inputs: Sequence[Sequence[Leaf]],
) -> tuple[list[int], list[int], list[int], list[Ancestor]]:
    """Each leaf's parent, and the element that it shares with the leaf before; each element's
    parent, first leaf and position, flat; and each element's kind."""
    parents: list[int] = []
    shared: list[int] = []
    elements: list[int] = []
    kinds: list[Ancestor] = []
    for leaves in inputs:
        numbers: dict[Ancestor | None, int] = {None: MISSING}
        for leaf in leaves:
            new, above = [], leaf.parent
            while above not in numbers:
                new.append(above)
                above = above.parent  # type: ignore[assignment]
            shared.append(number := numbers[above])
            kind = kinds[number] if above else None
            for element in reversed(new):
                elements += number, len(parents), element.position
                numbers[element] = number = len(kinds)
                kind = _kind_under(kind, element)
                kinds.append(kind)
            parents.append(number)
    return parents, shared, elements, kinds


def kind_of(element: Ancestor) -> Ancestor:
    """See `Outline`."""
    return _kind_under(element.parent and kind_of(element.parent), element)


def _kind_under(above: Ancestor | None, own: Ancestor) -> Ancestor:
    return _shared(own.name, own.label, own.marks, own.signature, above, own.depth, 1, own.icon)


_shared = functools.lru_cache(maxsize=2**14)(Ancestor)  # Equal fields give the same object.


@functools.lru_cache(maxsize=2**14)
def path(kind: Ancestor, height: int) -> str:
    """The signatures of an element and of those above it, `height` in all."""
    return "<".join(element.signature for element in islice(kind.lineage(), height))


def places(leaves: Sequence[Leaf]) -> Iterator[list[str]]:
    """Each leaf's *places*: names for where it stands, which recur from page to page of a site.

    The aligner uses them to tell which copy of a text a target took, and with `positions` they are
    features too. The widest comes first. A cell of a table has these, among others:

    `td<tr<table.stock`, `td[3]<tr<table.stock`, `td<tr<table.stock under Price`
    """
    outline = Outline([leaves])
    details = (each.tolist() for each in detailed_places(outline))
    for own, *more in zip(element_places(outline).tolist(), *details, strict=True):
        yield [*own, *filter(None, more)]


def element_places(outline: Outline) -> Categorical:
    """The tuple of the places that each leaf's parent has."""
    return zipped(outline.kinds, *outline.positions()).map(_element_places)


def detailed_places(outline: Outline) -> Iterator[Categorical]:
    """The leaf's path with its number in its parent, with the text before, and with its header."""
    before = outline.texts.take(outline.neighbours(-1), "")
    headers = outline.texts.take(outline.headers())
    for word, details in (("run", outline.runs()), ("after", before), ("under", headers)):
        pairs, codes = zipped(outline.paths, details)
        named = (None if detail is None else f"{path} {word} {detail}" for path, detail in pairs)
        yield Categorical.of(named).take(codes)


@functools.lru_cache(maxsize=2**14)
def _element_places(key: tuple[Ancestor, *tuple[int, ...]]) -> tuple[str, ...]:
    """The kinds of element on the way up; then the same with one position, and with all."""
    names = [element.signature for element in islice(key[0].lineage(), HEIGHT)]
    numbered = [f"{name}[{position}]" for name, position in zip(names, key[1:], strict=False)]
    one = ([*names[:h], numbered[h], *names[h + 1 :]] for h in range(len(names)))
    return tuple(dict.fromkeys(map("<".join, (names, *one, numbered))))
