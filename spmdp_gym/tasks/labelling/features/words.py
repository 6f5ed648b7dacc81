"""Content features of text, computed once for each distinct word.

A *view* is a function of one column, such as the word's last two letters. A *template* joins views
at given distances from the token, such as "the word before, and this word's shape". It has a
feature for each value that it took in training.
"""

import bisect
import functools
import itertools
import json
import math
import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, Self

import numpy as np

from ....features.word_shapes import character_types, pattern
from ..kernels.feature_index import Index, find_rows, make_index
from .content import Content, Entries, bad_element

OUTSIDE = "N/A"  # The value of every view beyond the sequence's ends. Its number is 0.
_MOST_TEMPLATES = 100_000  # In a model file. A column gives 17.


class TextContent(Content):
    """What the features of words and of characters share.

    A row is one value of one template. Each view's values are numbered by its list in
    `vocabularies`. A template's value is stored as a *key*, which has those numbers as its digits.
    `keys` has all templates' keys end to end, and `starts` says where each template's begin.
    """

    def __init__(
        self,
        columns: int,
        templates: Sequence[Any],
        vocabularies: dict[str, list[str]],
        keys: np.ndarray,
        starts: list[int],
    ) -> None:
        self.columns, self.templates, self.vocabularies = columns, templates, vocabularies
        self.keys, self.starts, self.n_rows = keys, starts, len(keys)
        self._numbers = {
            view: dict(zip(values, itertools.count(1))) for view, values in vocabularies.items()
        }

    @classmethod
    def blank(cls, columns: int, templates: Sequence[Any], vocabularies: Any = ()) -> Self:
        """Content with no rows yet."""
        return cls(columns, templates, dict(vocabularies), np.empty(0, np.int64), [0])

    def with_keys(self, keys: Sequence[np.ndarray]) -> Self:
        """Give blank content the ascending keys of each template."""
        self.keys = np.concatenate(keys).astype(np.int64)
        self.starts = list(itertools.accumulate(map(len, keys), initial=0))
        self.n_rows = len(self.keys)
        return self

    @abstractmethod
    def refitted(self, inputs: Sequence[Any]) -> Self:
        """Every value that each of these templates takes on other inputs."""

    @abstractmethod
    def parts(self, template: Any) -> Sequence[tuple[str, Any]]:
        """A template's views, each with where it is read. An unknown one raises ValueError."""

    def extended(self, inputs: Sequence[Any], fitted: Content) -> tuple[Self, np.ndarray]:
        # As JSON, because a model file gives tuples back as lists.
        if isinstance(fitted, TextContent) and json.dumps(fitted.templates) == json.dumps(
            self.templates
        ):
            other = fitted
        else:
            other = self.refitted(inputs)
        both = {
            view: list(dict.fromkeys([*values, *other.vocabularies[view]]))
            for view, values in self.vocabularies.items()
        }
        merged = self.blank(self.columns, self.templates, both)
        ours, theirs = merged._recoded(self), merged._recoded(other)
        keys = list(map(np.union1d, ours, theirs))
        firsts = merged.with_keys(keys).starts
        rows = [
            first + all.searchsorted(own)
            for first, all, own in zip(firsts, keys, ours, strict=False)
        ]
        return merged, np.concatenate(rows)

    def _recoded(self, other: "TextContent") -> list[np.ndarray]:
        """Each template's keys in `other`, as they are with these vocabularies."""
        numbers = {
            view: np.array([0, *map(self._numbers[view].get, values)], np.int64)
            for view, values in other.vocabularies.items()
        }
        found = []
        for template, keys in zip(
            self.templates, np.split(other.keys, other.starts[1:-1]), strict=True
        ):
            recoded, scale = np.zeros_like(keys), 1
            for view, _ in reversed(self.parts(template)):
                keys, number = np.divmod(keys, other._radix(view))
                recoded += scale * numbers[view][number]
                scale *= self._radix(view)
            found.append(recoded)
        return found

    def _radix(self, view: str) -> int:
        return len(self.vocabularies[view]) + 2

    def facts(self, row: int) -> list[tuple[str, Any, str | None]]:
        """A row's views, each with where it is read and its value: None outside the sequence."""
        key, facts = int(self.keys[row]), []
        template = self.templates[bisect.bisect_right(self.starts, row) - 1]
        for view, place in reversed(self.parts(template)):
            key, number = divmod(key, self._radix(view))
            facts.append((view, place, self.vocabularies[view][number - 1] if number else None))
        return facts[::-1]

    def name(self, row: int) -> str:
        return " ".join(
            f"{view}[{place}]={OUTSIDE if value is None else repr(value)}"
            for view, place, value in self.facts(row)
        )

    def state(self) -> dict[str, Any]:
        names = ("columns", "templates", "vocabularies", "keys", "starts")
        return {name: getattr(self, name) for name in names}

    def check(self) -> None:
        """Refuse a loaded state that would lead a kernel out of its tables."""
        starts = np.array(self.starts, np.int64)
        fits = starts.shape == (len(self.templates) + 1,) and self.keys.shape == (starts[-1],)
        if not (fits and self.templates) or starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("the templates do not match their keys")
        if len(self.templates) > _MOST_TEMPLATES or self.keys.dtype != np.int64:
            raise ValueError("the templates are too many, or their keys are not whole numbers")
        for view, values in self.vocabularies.items():
            if not (type(values) is list and len(self._numbers[view]) == len(values)):
                raise ValueError(f"the view {view} has no list of distinct values")
        for template, keys in zip(self.templates, np.split(self.keys, starts[1:-1]), strict=True):
            views = [view for view, _ in self.parts(template)]
            if not (1 <= len(views) <= 3 and self.vocabularies.keys() >= set(views)):
                raise ValueError(f"the template {template} is unknown")
            if keys.min(initial=0) < 0 or int(keys.max(initial=0)) >= math.prod(
                map(self._radix, views)
            ):
                raise ValueError(f"a key of the template {template} is out of range")


Template = tuple[tuple[str, int], ...]  # (view, distance) pairs.

WINDOW = range(-2, 3)

WORD_VIEWS: dict[str, Callable[[str], str]] = {
    "word": str,
    **{f"prefix{n}": itemgetter(slice(n)) for n in (1, 2, 3)},
    **{f"suffix{n}": itemgetter(slice(-n, None)) for n in (1, 2, 3)},
    "prefix4": lambda word: word[:4].lower(),
    "suffix4": lambda word: word[-4:].lower(),
    "lower": str.lower,
    "shape": pattern,
    "types": lambda word: character_types(word[:12]),
}


# For raw text, which has no column of tags to say where a phrase ends. Each pattern says what is
# read from two tokens before to two after: the word in lower case (w), its shape (s), or nothing.
_PHRASES = "-sw-- --ws- --sss sss-- -w-w- --wss -sws- -wsw- --sws sws--"


def templates(columns: int, rich: bool, raw: bool = False) -> list[Template]:
    """The templates. Column 1 is the word; later ones, such as a tag, are used unchanged."""

    def grams(view: str, n: int, starts: Sequence[int]) -> list[Template]:
        return [tuple((view, start + k) for k in range(n)) for start in starts]

    tags = [f"column{number}" for number in range(2, columns + 1)]
    found = [t for view in [*list(WORD_VIEWS)[:7], *tags] for t in grams(view, 1, WINDOW)]
    if not rich:
        return found
    found += [((view, 0),) for view in ("prefix4", "suffix4", "types")]
    found += grams("lower", 1, WINDOW) + grams("lower", 2, (-2, -1, 0, 1))
    found += grams("shape", 1, WINDOW) + grams("shape", 2, (-1, 0)) + grams("shape", 3, (-1,))
    found += [(("lower", side), ("shape", 0)) for side in (-1, 1)]
    for phrase in _PHRASES.split() if raw else ():
        parts = zip(phrase, WINDOW, strict=True)
        found.append(tuple(({"w": "lower", "s": "shape"}[c], d) for c, d in parts if c != "-"))
    for tag in tags:
        found += grams(tag, 2, (-2, -1, 0, 1)) + grams(tag, 3, (-2, -1, 0))
        found += [(("lower", 0), (tag, side)) for side in (-1, 1)]
        found += [(("lower", side), (tag, 0)) for side in (-1, 0, 1)]
    return found


def view_of(view: str) -> tuple[int, Callable[[str], str]]:
    """The column that a view reads, from 0, and its function."""
    if view in WORD_VIEWS:
        return 0, WORD_VIEWS[view]
    return int(view.removeprefix("column")) - 1, WORD_VIEWS["word"]


class _Tokens:
    """Sequences end to end, with room between them, as numbers of each column's distinct cells."""

    def __init__(self, inputs: Sequence[Any], columns: int) -> None:
        lengths = np.array([len(x) for x in inputs], np.int64)
        gap = WINDOW.stop
        self.places = np.arange(lengths.sum()) + gap * np.repeat(
            np.arange(len(inputs)) + 1, lengths
        )
        self.types: list[list[str]] = []
        self.numbers = np.full((columns, lengths.sum() + gap * (len(inputs) + 1)), -1, np.int32)
        for column, cells in enumerate(columns_of(inputs, columns)):
            seen = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
            self.numbers[column, self.places] = np.fromiter(map(seen.__getitem__, cells), np.int32)
            self.types.append([unicodedata.normalize("NFC", cell) for cell in seen])

    def values(self, view: str) -> Iterator[str]:
        """The view of each distinct cell. Making them again is faster than keeping them."""
        column, function = view_of(view)
        return map(function, self.types[column])

    def numbered(self, vocabularies: dict[str, dict[str, int]]) -> np.ndarray:
        """[places, views] Each view's number: 0 between sequences, and one past the last if new."""
        found = None
        for column, types in enumerate(self.types):
            by_type = np.zeros((len(types) + 1, len(vocabularies)), np.int32)
            for at, (view, known) in enumerate(vocabularies.items()):
                if view_of(view)[0] == column:
                    unknown = itertools.repeat(len(known) + 1)
                    numbers = map(known.get, self.values(view), unknown)
                    by_type[:-1, at] = np.fromiter(numbers, np.int32, len(types))
            own = by_type.take(self.numbers[column], axis=0)
            found = own if found is None else found + own
        assert found is not None
        return found


def columns_of(inputs: Sequence[Any], columns: int) -> list[list[str]]:
    """The first columns of all tokens. A token is a string, or a tuple of strings."""
    tokens = list(itertools.chain.from_iterable(inputs))
    kinds = set(map(type, tokens))
    if columns == 1 and kinds <= {str}:
        return [tokens]
    if kinds <= {tuple, list} and min(map(len, tokens), default=columns) >= columns:
        found = [[token[column] for token in tokens] for column in range(columns)]
        if all(set(map(type, cells)) <= {str} for cells in found):
            return found
    found = [[] for _ in range(columns)]
    for example, x in enumerate(inputs):
        for position, token in enumerate(x):
            cells = token[:columns] if isinstance(token, tuple | list | np.ndarray) else [token]
            if len(cells) < columns or not all(isinstance(cell, str) for cell in cells):
                wanted = "a string" if columns == 1 else f"a tuple of {columns} strings"
                raise bad_element(example, position, f"{wanted} is needed, not {token!r:.60}")
            for column, cell in zip(found, cells, strict=True):
                column.append(str(cell))
    return found


class WordWindows(TextContent):
    """Tokens, each with a window of two more on either side."""

    kind = "text"

    @classmethod
    def fit(cls, inputs: Sequence[Any], columns: int, rich: bool, raw: bool = False) -> Self:
        """Every value that each template takes on these inputs."""
        return cls.blank(columns, templates(columns, rich, raw)).refitted(inputs)

    def refitted(self, inputs: Sequence[Any]) -> Self:
        tokens, views = _Tokens(inputs, self.columns), dict(itertools.chain(*self.templates))
        vocabularies = {view: list(dict.fromkeys(tokens.values(view))) for view in views}
        text = self.blank(self.columns, self.templates, vocabularies)
        numbers = np.ascontiguousarray(tokens.numbered(text._numbers).T)
        return text.with_keys(
            [_distinct_keys(each, numbers, tokens.places) for each in text._parts()]
        )

    def parts(self, template: Template) -> Template:
        if not all(type(distance) is int and distance in WINDOW for _, distance in template):
            raise ValueError(f"the template {template} is unknown")
        return template

    def encode(self, inputs: Sequence[Any]) -> Entries:
        tokens = _Tokens(inputs, self.columns)
        counts, rows = find_rows(self._index, tokens.numbered(self._numbers), tokens.places)
        return Entries(counts, rows, np.empty(0, np.float32))

    @functools.cached_property
    def _index(self) -> Index:
        return make_index(self._parts(), self.starts, self.keys)

    def _parts(self) -> list[list[tuple[int, int, int]]]:
        """Each template's (view's number, distance, radix)s."""
        views = list(self.vocabularies)
        return [[(views.index(v), d, self._radix(v)) for v, d in t] for t in self.templates]

    def check(self) -> None:
        super().check()
        for view in self.vocabularies:
            if not 0 <= view_of(view)[0] < self.columns <= len(self.vocabularies):
                raise ValueError(f"the view {view} has no column")


def _distinct_keys(
    parts: list[tuple[int, int, int]], numbers: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """The keys that a template takes, ascending. Sorting is faster than `np.unique`."""
    keys = np.zeros(len(places), np.int64)
    for view, distance, radix in parts:
        keys *= radix
        keys += numbers[view].take(places + distance)
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])]
