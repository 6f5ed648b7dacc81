"""Which facts about inputs are features, and their numbers."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np

from ....features.jit import in_place
from ..inputs.leaves import Leaf
from ..inputs.outline import Outline
from ..naming.matching import Match
from .input_facts import Column, columns
from .triplets import FeatureSet

UNKNOWN = -1

# Facts about a leaf's own words, or its neighbours'. One that is seen once teaches nothing.
_WORDS = ("first[", "last[", "leaf[", "text=", "has")


class Facts(NamedTuple):
    """The numbers of leaf k's facts are `numbers[starts[k]:starts[k + 1]]`."""

    numbers: np.ndarray
    starts: np.ndarray


@dataclass(frozen=True)
class Vocabulary:
    """The facts about input leaves that are features: those that training shows more than once.

    With `template`, once is enough for a fact about markup.
    """

    feature_set: FeatureSet
    facts: tuple[str, ...]
    signatures: tuple[str, ...]  # The kinds of input element, for `kin_fact`.

    @classmethod
    def fit(cls, inputs: Sequence[Sequence[Leaf]], feature_set: FeatureSet) -> "Vocabulary":
        outline = Outline(inputs)
        names, (numbers, _) = all_facts(outline, feature_set)
        counts, firsts = (
            np.bincount(numbers, minlength=len(names)),
            np.full(len(names), len(numbers)),
        )
        np.minimum.at(firsts, numbers, np.arange(len(numbers)))
        # The frequent ones come first, so that their weights share the cache.
        order = np.lexsort((firsts, -counts))[: np.count_nonzero(counts)]
        facts = tuple(
            names[fact]
            for fact, seen in zip(order.tolist(), counts[order].tolist(), strict=True)
            if seen > 1
            or names[fact].startswith("named")
            or (feature_set.template is not None and not names[fact].startswith(_WORDS))
        )
        signatures = {kind.signature for kind in outline.element_kinds.values if feature_set.rich}
        return cls(feature_set, facts, tuple(sorted(signatures)))

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {fact: number for number, fact in enumerate(self.facts)}

    def encoded(self, outline: Outline, found: Sequence[Sequence[Match]] | None = None) -> Facts:
        """Each leaf's known facts. See `columns`."""
        own = columns(outline, self.feature_set, found)
        return _numbered(own, lambda facts: map(self.numbers.get, facts, repeat(UNKNOWN)))


def all_facts(outline: Outline, feature_set: FeatureSet) -> tuple[list[str], Facts]:
    """Each leaf's facts, as numbers in a list of names. The list may have others too."""
    seen = defaultdict[str, int](count().__next__)
    facts = _numbered(columns(outline, feature_set), functools.partial(map, seen.__getitem__))
    return list(seen), facts


def _numbered(columns: Iterable[Column], number: Callable[[Iterable[str]], Iterable[int]]) -> Facts:
    """`number(facts)` gives the number of each fact, or `UNKNOWN`."""
    codes, numbers, sizes = [], [], []
    for prefix, (values, own), several in columns:
        codes.append(own)
        members = chain.from_iterable(values) if several else map(str, values)
        numbers.append(np.fromiter(number(map(prefix.__add__, members)), np.int32))
        sizes.append(np.fromiter(map(len, values), int) if several else np.ones(len(values), int))
    firsts = np.cumsum([0, *map(len, sizes)])
    bounds, flat = np.cumsum(np.concatenate([[0], *sizes])), np.concatenate(numbers)
    known, table = flat != UNKNOWN, np.stack(codes)
    values = table, firsts, np.append(0, known.cumsum())[bounds], flat[known]
    counts = np.zeros(table.shape[1] + 1, np.int64)
    _deal(*values, counts[1:], np.empty(0, np.int32))
    starts = counts.cumsum()
    found = np.empty(starts[-1], np.int32)
    if len(found):
        _deal(*values, starts[:-1].copy(), found)
    return Facts(found, starts)


@in_place
def _deal(
    codes: np.ndarray,
    firsts: np.ndarray,
    bounds: np.ndarray,
    numbers: np.ndarray,
    ends: np.ndarray,
    found: np.ndarray,
) -> None:
    """Put the facts of each leaf's value in every column in `found`, and move its entry of `ends`
    on past them. With an empty `found`, that only counts them. `codes` is [columns, leaves].

    The values of all columns are counted in one row, in which each column's begin at `firsts`.
    Value v has the facts `numbers[bounds[v]:bounds[v + 1]]`.
    """
    (n_columns, n_leaves), u = codes.shape, np.uint64
    for block in range(0, n_leaves, 256):  # Few enough leaves for their facts to stay in the cache.
        for column in range(n_columns):
            for leaf in range(u(block), u(min(block + 256, n_leaves))):
                if codes[column, leaf] >= 0:
                    value = firsts[column] + codes[column, leaf]
                    first, stop = bounds[u(value)], bounds[u(value + 1)]
                    if len(found):
                        for k in range(stop - first):
                            found[u(ends[leaf] + k)] = numbers[u(first + k)]
                    ends[leaf] += stop - first
