"""Which facts about inputs are features, and their numbers."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from ....features.jit import kernel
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
        counts, firsts = np.zeros(len(names), np.int64), np.full(len(names), len(numbers))
        _count(numbers, counts, firsts)
        # The frequent ones come first, so that their weights share the cache.
        order = np.lexsort((firsts, -counts))[: np.count_nonzero(counts)]
        facts = tuple(
            names[fact]
            for fact, count in zip(order.tolist(), counts[order].tolist(), strict=True)
            if count > 1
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

        def look_up(prefix: str, values: Iterable[str]) -> Iterable[int]:
            return map(self._by_prefix.get(prefix, {}).get, values, repeat(UNKNOWN))

        return _numbered(columns(outline, self.feature_set, found), look_up)

    @functools.cached_property
    def _by_prefix(self) -> dict[str, dict[str, int]]:
        """With these, a fact is looked up without being spelled out."""
        tables = defaultdict(dict, {"": self.numbers})
        for number, fact in enumerate(self.facts):
            name, _, value = fact.partition("=")
            tables[f"{name}="][value] = number
        return dict(tables)


def all_facts(outline: Outline, feature_set: FeatureSet) -> tuple[list[str], Facts]:
    """Each leaf's facts, as numbers in a list of names. The list may have others too."""
    seen: dict[str, int] = {}

    def add(prefix: str, values: Iterable[str]) -> Iterable[int]:
        return [seen.setdefault(prefix + value, len(seen)) for value in values]

    facts = _numbered(columns(outline, feature_set), add)
    return list(seen), facts


def _numbered(
    columns: Iterable[Column], number: Callable[[str, Iterable[str]], Iterable[int]]
) -> Facts:
    """`number(prefix, values)` gives the number of each `prefix + value`, or `UNKNOWN`."""
    codes, numbers, sizes = [], [], []
    for prefix, (values, own), several in columns:
        codes.append(own)
        members = chain.from_iterable(values) if several else map(str, values)
        numbers.append(np.fromiter(number(prefix, members), np.int32))
        sizes.append(np.fromiter(map(len, values), int) if several else np.ones(len(values), int))
    firsts = np.cumsum([0, *map(len, sizes)])
    bounds = np.cumsum(np.concatenate([[0], *sizes]))
    return Facts(*_deal(np.stack(codes), firsts, bounds, np.concatenate(numbers)))


@kernel
def _deal(
    codes: np.ndarray, firsts: np.ndarray, bounds: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each leaf the known facts of its value in every column. `codes` is [columns, leaves].

    The values of all columns are counted in one row, in which each column's begin at `firsts`.
    Value v has the facts `numbers[bounds[v]:bounds[v + 1]]`.
    """
    (n_columns, n_leaves), u = codes.shape, np.uint64
    starts, known = np.zeros(n_leaves + 1, np.int64), np.zeros(len(numbers) + 1, np.int64)
    for k in range(len(numbers)):
        known[k + 1] = known[k] + (numbers[k] != UNKNOWN)
    numbers, bounds = numbers[numbers != UNKNOWN], known[bounds]
    for column in range(n_columns):
        for leaf in range(n_leaves):
            if codes[column, leaf] >= 0:
                value = firsts[column] + codes[column, leaf]
                starts[leaf + 1] += bounds[u(value + 1)] - bounds[u(value)]
    starts = np.cumsum(starts)
    found, ends = np.empty(starts[-1], np.int32), starts[:-1].copy()
    for block in range(0, n_leaves, 256):  # Few enough leaves for their facts to stay in the cache.
        for column in range(n_columns):
            for leaf in range(u(block), u(min(block + 256, n_leaves))):
                if codes[column, leaf] >= 0:
                    value = firsts[column] + codes[column, leaf]
                    for k in range(u(bounds[u(value)]), u(bounds[u(value + 1)])):
                        found[u(ends[leaf])] = numbers[k]
                        ends[leaf] += 1
    return found, starts


@kernel
def _count(numbers: np.ndarray, counts: np.ndarray, firsts: np.ndarray) -> None:
    """How often each number occurs, and where it first does."""
    for at, number in enumerate(numbers):
        counts[number] += 1
        firsts[number] = min(firsts[number], at)
