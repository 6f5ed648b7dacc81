"""From numbered words to the rows of their text features, compiled."""

from typing import NamedTuple

import numpy as np

from ...features.jit import inner, kernel

Array = np.ndarray

VIEW, DISTANCE, RADIX = range(3)  # Columns of `Index.parts`.
PART, ROW, CELL = range(3)  # Columns of `Index.templates`.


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
def _cell(index: Index, template: int, key: int) -> int:
    """The cell that has this key's row, or else the free one that would."""
    _, templates, keys, cells = index
    first, u = templates[template, CELL], np.uint64
    if templates[template + 1, PART] - templates[template, PART] == 1:
        return u(first + key)  # type: ignore[return-value]
    mask = templates[template + 1, CELL] - first - 1
    at = np.int64(u(key) * u(0x9E3779B97F4A7C15) >> u(32)) & mask
    while cells[u(first + at)] >= 0 and keys[u(cells[u(first + at)])] != key:
        at = at + 1 & mask
    return u(first + at)  # type: ignore[return-value]


@inner
def _insert_keys(index: Index) -> None:
    for template in range(len(index.templates) - 1):
        for row in range(index.templates[template, ROW], index.templates[template + 1, ROW]):
            index.cells[_cell(index, template, index.keys[row])] = row


@kernel
def find_rows(index: Index, numbers: Array, places: Array) -> tuple[Array, Array]:
    """How many known rows the token at each of `places` has, and those rows.

    `numbers` is [places, views]: each view's value, below its radix.
    """
    parts, templates, _, cells = index
    counts, at, u = np.empty(len(places), np.int64), 0, np.uint64
    rows = np.empty(len(places) * (len(templates) - 1), np.int32)
    for token, place in enumerate(places):
        start = at
        for template in range(len(templates) - 1):
            key = 0
            for part in range(u(templates[template, PART]), u(templates[template + 1, PART])):
                value = numbers[u(place + parts[part, DISTANCE]), u(parts[part, VIEW])]
                key = key * parts[part, RADIX] + value
            rows[u(at)] = cells[_cell(index, template, key)]
            at += rows[u(at)] >= 0
        counts[token] = at - start
    return counts, rows[:at]
