"""Which words translate which, learned from sentence pairs with no links.

Two IBM Model 1s, one in each direction and both drawn to the diagonal, are trained to agree: a
link is counted by the product of its two posteriors.
"""

import collections
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from ...data.tokens.bitext import Pair
from ...features.jit import in_place
from ...features.word_shapes import folded

Array = np.ndarray

_ROUNDS = 5
_LONGEST = 100  # Longer sentences cost much and teach little.
_FLOOR = 1e-4  # The probability of a pair that the table leaves out.
_UNLINKED = 2e-3  # The weight of having no partner, next to probability * closeness.
_TENSION = 4.0  # How strongly links are drawn to the diagonal.


class Evidence(NamedTuple):
    """[m, n] each."""

    forward: Array  # The chance that target word j comes from source word i.
    backward: Array  # The chance that source word i comes from target word j.
    strength: Array  # The geometric mean of p(target | source) and p(source | target).


class Lexicon:
    """Words are in lower case, the most frequent first.

    `keys` ascend, and are source rank * len(targets) + target rank. Each has a row of
    `probabilities`: p(target | source) and p(source | target).
    """

    def __init__(
        self, sources: list[str], targets: list[str], keys: Array, probabilities: Array
    ) -> None:
        self.sources, self.targets = sources, targets
        self.keys = np.ascontiguousarray(keys, np.int64)
        self.probabilities = np.ascontiguousarray(probabilities, np.float32)
        if self.keys.ndim != 1 or self.probabilities.shape != (len(self.keys), 2):
            raise ValueError("the lexicon's arrays do not fit each other")
        self.source_rank, self.target_rank = _ranks(sources), _ranks(targets)

    @classmethod
    def fit(cls, pairs: Sequence[Pair]) -> Self:
        """Expectation maximisation over every two words that share a pair."""
        pairs = [pair for pair in pairs if all(0 < len(side) <= _LONGEST for side in pair)]
        sources, source = _numbered([source for source, _ in pairs])
        targets, target = _numbered([target for _, target in pairs])
        shared = (source.T @ target).tocsr().sorted_indices()
        rows, columns = np.repeat(np.arange(len(sources)), np.diff(shared.indptr)), shared.indices
        text = (source.indices, source.indptr, target.indices, target.indptr)
        cells = np.empty(np.diff(source.indptr).astype(int) @ np.diff(target.indptr), np.int32)
        _find_cells(text, shared.indptr, columns, cells)
        table = np.full((len(rows), 2), 0.01, np.float32)
        for _ in range(_ROUNDS):
            counts = _expected_counts(source.indptr, target.indptr, cells, table) + 1e-12
            for side, words in enumerate((rows, columns)):
                table[:, side] = counts / np.bincount(words, counts)[words]
        kept = (table.min(axis=1, initial=1) > _FLOOR) & (counts > 0.01)
        return cls(sources, targets, (rows * len(targets) + columns)[kept], table[kept])

    def evidence(self, source: Sequence[str], target: Sequence[str]) -> Evidence:
        """What the two models make of a pair of sentences, whose words are `folded`."""
        rows = np.array([self.source_rank.get(word, -1) for word in source], np.int64)[:, None]
        columns = np.array([self.target_rank.get(word, -1) for word in target], np.int64)
        wanted = rows * len(self.targets) + columns
        table = np.full((*wanted.shape, 2), _FLOOR, np.float32)
        if len(self.keys):
            at = np.minimum(self.keys.searchsorted(wanted), len(self.keys) - 1)
            found = (self.keys[at] == wanted) & (rows >= 0) & (columns >= 0)
            table[found] = self.probabilities[at[found]]
        strength = np.sqrt(table.prod(axis=2))
        _to_posteriors(table.reshape(-1, 2), len(rows), len(columns), np.empty(sum(wanted.shape)))
        return Evidence(table[..., 0], table[..., 1], strength)


def _ranks(words: list[str]) -> dict[str, int]:
    return {word: rank for rank, word in enumerate(words)}


def _numbered(sentences: Sequence[Sequence[str]]) -> tuple[list[str], csr_matrix]:
    """The vocabulary, and a matrix of sentences by words with an entry for each token, in order."""
    tokens = list(map(functools.cache(folded), itertools.chain.from_iterable(sentences)))
    words = [word for word, _ in collections.Counter(tokens).most_common()]
    ids = np.fromiter(map(_ranks(words).__getitem__, tokens), np.int32)
    starts = np.cumsum([0, *map(len, sentences)], dtype=np.int32)
    return words, csr_matrix((np.ones(len(ids), bool), ids, starts), (len(sentences), len(words)))


@in_place
def _find_cells(text: tuple[Array, ...], starts: Array, columns: Array, cells: Array) -> None:
    """The table's row for each cell of each pair's matrix, by bisection."""
    (source_ids, source_starts, target_ids, target_starts), at = text, 0
    for k in range(len(source_starts) - 1):
        for i in range(source_starts[k], source_starts[k + 1]):
            first, stop = np.int64(starts[source_ids[i]]), starts[source_ids[i] + 1]
            for j in range(target_starts[k], target_starts[k + 1]):
                low, size = first, stop - first
                while size > 1:
                    half = size >> 1
                    low += half * (columns[np.uint64(low + half)] <= target_ids[j])
                    size -= half
                cells[at], at = low, at + 1


@in_place
def _to_posteriors(table: Array, m: int, n: int, totals: Array) -> None:
    """Turn a pair's [m * n, 2] probabilities into the two models' posteriors.

    `totals` is scratch, for each target word and then each source word.
    """
    totals[: m + n] = _UNLINKED
    for i in range(m):
        for j in range(n):
            closeness = np.exp(np.float32(-_TENSION * abs((i + 0.5) / m - (j + 0.5) / n)))
            cell = table[i * n + j]
            cell[0], cell[1] = closeness * cell[0], closeness * cell[1]
            totals[j] += cell[0]
            totals[n + i] += cell[1]
    for i in range(m):
        for j in range(n):
            table[i * n + j, 0] /= totals[j]
            table[i * n + j, 1] /= totals[n + i]


def _expected_counts(
    source_starts: Array, target_starts: Array, cells: Array, table: Array
) -> Array:
    counts, room = np.zeros(len(table)), np.empty((_LONGEST**2, 2), np.float32)
    sizes = np.diff(source_starts).astype(int), np.diff(target_starts).astype(int)
    _add_counts(*sizes, cells, table, (room, np.empty(2 * _LONGEST)), counts)
    return counts


@in_place
def _add_counts(
    sources: Array, targets: Array, cells: Array, table: Array, scratch: tuple, counts: Array
) -> None:
    """`sources` and `targets` have the sentences' lengths."""
    (own, totals), at = scratch, 0
    for pair in range(len(sources)):
        size = sources[pair] * targets[pair]
        for k in range(size):
            own[k, 0], own[k, 1] = table[cells[at + k], 0], table[cells[at + k], 1]
        _to_posteriors(own, sources[pair], targets[pair], totals)
        for k in range(size):
            counts[cells[at + k]] += own[k, 0] * own[k, 1]
        at += size
