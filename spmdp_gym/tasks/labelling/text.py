"""Content features of text, computed once for each distinct word.

A *view* is a function of one column, such as the word's last two letters. A *template* joins
views at given distances from the token, and has a feature for each value seen in training.
"""

import bisect
import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ...features.shapes import character_types, pattern
from .content import Content, Entries, bad_element

Template = tuple[tuple[str, int], ...]  # (view, distance) pairs.

OUTSIDE = "N/A"  # The value of every view beyond the sequence's ends. Its number is 0.
WINDOW = range(-2, 3)

WORD_VIEWS: dict[str, Callable[[str], str]] = {
    "word": lambda word: word,
    "prefix1": lambda word: word[:1],
    "prefix2": lambda word: word[:2],
    "prefix3": lambda word: word[:3],
    "suffix1": lambda word: word[-1:],
    "suffix2": lambda word: word[-2:],
    "suffix3": lambda word: word[-3:],
    "prefix4": lambda word: word[:4].lower(),
    "suffix4": lambda word: word[-4:].lower(),
    "lower": str.lower,
    "shape": pattern,
    "types": lambda word: character_types(word[:12]),
}


def templates(columns: int, rich: bool) -> list[Template]:
    """Column 1 is the word. Later ones, such as a part of speech, are views as they stand."""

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
        for column, cells in enumerate(_columns(inputs, columns)):
            seen = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
            self.numbers[column, self.places] = np.fromiter(map(seen.__getitem__, cells), np.int32)
            self.types.append([unicodedata.normalize("NFC", cell) for cell in seen])

    def values(self, view: str) -> list[str]:
        """The view of each distinct cell."""
        column, function = view_of(view)
        return list(map(function, self.types[column]))

    def numbered(self, view: str, values: list[str], vocabulary: dict[str, int]) -> np.ndarray:
        """The view's number at every place: 0 between sequences, and one past the last if new."""
        unknown = itertools.repeat(len(vocabulary) + 1)
        by_type = np.array([*map(vocabulary.get, values, unknown), 0], np.int32)
        return by_type[self.numbers[view_of(view)[0]]]


def _columns(inputs: Sequence[Any], columns: int) -> list[list[str]]:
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


class Text(Content):
    """Tokens. A row is a template with one of its `keys`: its views' numbers, in mixed radix."""

    kind = "text"

    def __init__(
        self,
        columns: int,
        templates: Sequence[Any],
        vocabularies: dict[str, list[str]],
        keys: np.ndarray,
        starts: list[int],
    ) -> None:
        self.columns, self.vocabularies, self.keys, self.starts = (
            columns,
            vocabularies,
            keys,
            starts,
        )
        self.templates: list[Template] = [tuple((v, int(d)) for v, d in t) for t in templates]
        self.n_rows = len(keys)
        self._numbers = {
            view: dict(zip(values, itertools.count(1))) for view, values in vocabularies.items()
        }
        self._tables: dict[int, np.ndarray] = {}

    @classmethod
    def fit(cls, inputs: Sequence[Any], columns: int, rich: bool) -> Self:
        """Every value that each template takes on these inputs."""
        chosen, tokens = templates(columns, rich), _Tokens(inputs, columns)
        values = {view: tokens.values(view) for view in dict(itertools.chain(*chosen))}
        vocabularies = {view: list(dict.fromkeys(each)) for view, each in values.items()}
        text = cls(columns, chosen, vocabularies, np.empty(0, np.int64), [0])
        numbered = {v: tokens.numbered(v, each, text._numbers[v]) for v, each in values.items()}
        found = []
        for template in chosen:
            keys = text._keys(template, numbered, tokens.places)
            found.append(np.flatnonzero(np.bincount(keys)) if len(template) == 1 else _unique(keys))
        text.keys = np.concatenate(found).astype(np.int64)
        text.starts += itertools.accumulate(map(len, found))
        text.n_rows = len(text.keys)
        return text

    def encode(self, inputs: Sequence[Any]) -> Entries:
        tokens = _Tokens(inputs, self.columns)
        numbered = {v: tokens.numbered(v, tokens.values(v), n) for v, n in self._numbers.items()}
        rows = np.empty((len(self.templates), len(tokens.places)), np.int32)
        for number, template in enumerate(self.templates):
            rows[number] = self._rows(number, self._keys(template, numbered, tokens.places))
        known = rows >= 0
        return Entries(known.sum(axis=0), rows.T[known.T], np.empty(0, np.float32))

    def _radix(self, view: str) -> int:
        return len(self.vocabularies[view]) + 2

    def _keys(
        self, template: Template, numbered: dict[str, np.ndarray], places: np.ndarray
    ) -> np.ndarray:
        keys = np.zeros(len(places), np.int64)
        for view, distance in template:
            keys *= self._radix(view)
            keys += numbered[view][places + distance]
        return keys

    def _rows(self, number: int, keys: np.ndarray) -> np.ndarray:
        """The row of each of a template's keys, or -1."""
        start, stop = self.starts[number : number + 2]
        known, template = self.keys[start:stop], self.templates[number]
        if len(template) > 1:
            places = np.minimum(known.searchsorted(keys), len(known) - 1)
            return np.where(known[places] == keys, start + places, -1)
        if number not in self._tables:
            table = np.full(self._radix(template[0][0]), -1, np.int32)
            table[known] = np.arange(start, stop)
            self._tables[number] = table
        return self._tables[number][keys]

    def name(self, row: int) -> str:
        key, parts = int(self.keys[row]), []
        for view, distance in reversed(self.templates[bisect.bisect_right(self.starts, row) - 1]):
            key, number = divmod(key, self._radix(view))
            value = repr(self.vocabularies[view][number - 1]) if number else OUTSIDE
            parts.append(f"{view}[{distance}]={value}")
        return " ".join(reversed(parts))

    def state(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "templates": self.templates,
            "vocabularies": self.vocabularies,
            "keys": self.keys,
            "starts": self.starts,
        }

    def check(self) -> None:
        """Refuse a loaded state whose rows could pass `n_rows`."""
        fits = len(self.starts) == len(self.templates) + 1 and self.starts[-1] == self.n_rows
        if not fits or self.starts[0] != 0 or (np.diff(self.starts) <= 0).any():
            raise ValueError("the templates do not match their keys")
        for view, distance in itertools.chain(*self.templates):
            if view not in self.vocabularies or distance not in WINDOW:
                raise ValueError(f"the template {view}[{distance}] is unknown")


def _unique(keys: np.ndarray) -> np.ndarray:
    """Several times faster than `np.unique`, which hashes."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])]
