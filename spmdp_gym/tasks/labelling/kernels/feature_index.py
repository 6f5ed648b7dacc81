"""Finds the rows of tokens' text features in hash tables, compiled.

`features/words.py` says what a view, a template and a key are.
"""

from typing import NamedTuple

import numpy as np

from ....features.intrinsics import prefetch
from ....features.jit import in_place, inner

Array = np.ndarray

VIEW, DISTANCE, RADIX = range(3)  # Columns of `Index.parts`.
PART, ROW, CELL = range(3)  # Columns of `Index.templates`.
_BLOCK = 200  # Tokens.


class Index(NamedTuple):
    """A table for each template. One with a single part has a cell for each of its view's values.
    The others are hashed, with a power of 2 of cells that leaves half of them free."""

    parts: Array  # [parts, 3] int64.
    templates: Array  # [templates + 1, 3] int64. Where each one's parts, rows and cells begin.
    keys: Array  # [rows] int64.
    cells: Array  # int32. A row, or -1.


def make_index(parts: list[list[tuple[int, int, int]]], starts: list[int], keys: Array) -> Index:
    """`parts` has each template's (view, distance, radix)s, and `starts` where its keys begin."""
    sizes = [
        each[0][RADIX] if len(each) == 1 else 2 << int(count).bit_length()
        for each, count in zip(parts, np.diff(starts), strict=True)
    ]
    firsts = np.cumsum([0, *map(len, parts)]), np.array(starts), np.cumsum([0, *sizes])
    flat = np.array([part for each in parts for part in each], np.int64)
    templates = np.column_stack(firsts).astype(np.int64)
    index = Index(flat, templates, np.array(keys, np.int64), np.full(sum(sizes), -1, np.int32))
    _insert_keys(index)
    return index


@inner
def _home(index: Index, template: int, key: int) -> int:
    """The first cell to try for this key."""
    templates, u = index.templates, np.uint64
    first = templates[template, CELL]
    if templates[template + 1, PART] - templates[template, PART] == 1:
        return first + key
    mask = templates[template + 1, CELL] - first - 1
    return first + (np.int64(u(key) * u(0x9E3779B97F4A7C15) >> u(32)) & mask)


@inner
def _cell(index: Index, template: int, key: int) -> int:
    """The cell that has this key's row, or else the free one that would."""
    (_, templates, keys, cells), at, u = index, _home(index, template, key), np.uint64
    if templates[template + 1, PART] - templates[template, PART] > 1:
        while cells[u(at)] >= 0 and keys[u(cells[u(at)])] != key:
            at = at + 1 if at + 1 < templates[template + 1, CELL] else templates[template, CELL]
    return u(at)  # type: ignore[return-value]


@in_place
def _insert_keys(index: Index) -> None:
    for template in range(len(index.templates) - 1):
        for row in range(index.templates[template, ROW], index.templates[template + 1, ROW]):
            index.cells[_cell(index, template, index.keys[row])] = row


@inner
def _write_keys(index: Index, template: int, numbers: Array, places: Array, found: Array) -> None:
    """Put one template's key at each of `places` in `found`, and start to fetch their rows."""
    (parts, templates, keys, cells), u = index, np.uint64
    found[:] = 0
    for part in range(templates[template, PART], templates[template + 1, PART]):
        view, distance, radix = parts[part, VIEW], parts[part, DISTANCE], parts[part, RADIX]
        for k in range(len(places)):
            found[k] = found[k] * radix + numbers[u(places[k] + distance), u(view)]
    if templates[template + 1, PART] - templates[template, PART] > 1:
        for k in range(len(places)):  # No branch here, so the processor fetches many at once.
            prefetch(keys, max(cells[u(_home(index, template, found[k]))], 0))


def find_rows(index: Index, numbers: Array, places: Array) -> tuple[Array, Array]:
    """How many known rows the token at each of `places` has, and those rows.

    `numbers` is [places, views]: each view's value, below its radix. A block of tokens takes one
    template at a time, so that the processor waits for many cells at once.
    """
    n_templates = len(index.templates) - 1
    counts, rows = np.empty(len(places), np.int64), np.empty(len(places) * n_templates, np.int32)
    found = np.empty((n_templates, _BLOCK), np.int64)
    return counts, rows[: _look_up(index, numbers, places, found, counts, rows)]


@in_place
def _look_up(
    index: Index, numbers: Array, places: Array, found: Array, counts: Array, rows: Array
) -> int:
    n_templates, at = len(found), 0
    for first in range(0, len(places), _BLOCK):
        block = places[first : first + _BLOCK]
        for template in range(n_templates):
            own = found[template]
            _write_keys(index, template, numbers, block, own)
            for k in range(len(block)):
                own[k] = index.cells[_cell(index, template, own[k])]
        for k in range(len(block)):
            start = at
            for template in range(n_templates):
                rows[np.uint64(at)] = found[template, k]
                at += found[template, k] >= 0
            counts[first + k] = at - start
    return at
