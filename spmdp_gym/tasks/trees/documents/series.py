"""A value for each leaf, stored so that work is done once for each distinct value."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

MISSING = -1


class Series(NamedTuple):
    """Item k is `values[codes[k]]`, or None where the code is `MISSING`. No value comes twice."""

    values: Sequence[Any]
    codes: np.ndarray

    @classmethod
    def of(cls, items: Iterable[Hashable]) -> "Series":
        """These items, among which None is missing."""
        items = list(items)
        distinct = dict.fromkeys(items)
        distinct.pop(None, None)
        numbers: dict[Any, int] = dict(zip(distinct, range(len(distinct)), strict=True))
        numbers[None] = MISSING
        codes = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
        return cls(list(distinct), codes)

    @classmethod
    def of_counts(cls, counts: np.ndarray) -> "Series":
        """Small whole numbers from 0."""
        return cls(range(counts.max(initial=0) + 1), counts.astype(np.int32))

    def tolist(self) -> list[Any]:
        return list(map([*self.values, None].__getitem__, self.codes.tolist()))

    def map(self, function: Callable[[Any], Hashable]) -> "Series":
        """`function` of each item that is not missing. It may give None."""
        return Series.of(map(function, self.values)).take(self.codes)

    def holds(self, test: Callable[[Any], object]) -> np.ndarray:
        """Whether each item passes the test. No item may be missing."""
        return np.fromiter(map(bool, map(test, self.values)), np.bool_)[self.codes]

    def take(self, indices: np.ndarray, otherwise: Hashable = None) -> "Series":
        """The items at these indices, and `otherwise` where an index is `MISSING`."""
        values, code = self.values, MISSING
        if otherwise is not None:
            values = values if otherwise in values else [*values, otherwise]
            code = values.index(otherwise)
        return Series(values, np.append(self.codes, np.int32(code)).take(indices))

    def where(self, kept: np.ndarray) -> "Series":
        """The same, but missing where `kept` is false."""
        return Series(self.values, np.where(kept, self.codes, np.int32(MISSING)))


def zipped(*parts: Series) -> Series:
    """The tuple of each leaf's items."""
    keys, size = np.zeros(len(parts[0].codes), np.int64), 1
    for values, codes in parts:
        if size * (len(values) + 1) >= 2**63:
            keys, size = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, size = keys * (len(values) + 1) + codes + 1, size * (len(values) + 1)
    distinct, codes = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[codes] = np.arange(len(codes))
    tuples = zip(*(Series(values, own[examples]).tolist() for values, own in parts), strict=True)
    return Series(list(tuples), codes.astype(np.int32))


def ranks(groups: np.ndarray) -> np.ndarray:
    """How many earlier items are in each item's group."""
    order, found = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
    found[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order])
    return found
