"""Which words translate which, learned from sentence pairs with no links.

Two IBM Model 1s, one in each direction and both drawn to the diagonal, are trained to agree: a
link is counted by the product of its two posteriors.
"""

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from ...data.tokens.bitext import Pair
from ...features.jit import kernel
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
        cells = _cells(text, shared.indptr, columns)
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
        posteriors = _posteriors(table)
        return Evidence(posteriors[..., 0], posteriors[..., 1], np.sqrt(table.prod(axis=2)))


def _ranks(words: list[str]) -> dict[str, int]:
    return {word: rank for rank, word in enumerate(words)}


def _numbered(sentences: Sequence[Sequence[str]]) -> tuple[list[str], csr_matrix]:
    """The vocabulary, and a matrix of sentences by words with an entry for each token, in order."""
    tokens = list(map(folded, itertools.chain.from_iterable(sentences)))
    words = [word for word, _ in collections.Counter(tokens).most_common()]
    ids = np.fromiter(map(_ranks(words).__getitem__, tokens), np.int32)
    starts = np.cumsum([0, *map(len, sentences)], dtype=np.int32)
    return words, csr_matrix((np.ones(len(ids), bool), ids, starts), (len(sentences), len(words)))


@kernel
def _cells(text: tuple[Array, Array, Array, Array], starts: Array, columns: Array) -> Array:
    """The table's row for each cell of each pair's matrix."""
    source_ids, source_starts, target_ids, target_starts = text
    total = (np.diff(source_starts) * np.diff(target_starts)).sum()
    cells, at = np.empty(total, np.int32), 0
    for k in range(len(source_starts) - 1):
        targets = target_ids[target_starts[k] : target_starts[k + 1]]
        for source in source_ids[source_starts[k] : source_starts[k + 1]]:
            low, high = starts[source], starts[source + 1]
            cells[at : at + len(targets)] = low + np.searchsorted(columns[low:high], targets)
            at += len(targets)
    return cells


@kernel
def _posteriors(table: Array) -> Array:
    """From a pair's [m, n, 2] probabilities to the two models' posteriors."""
    m, n, _ = table.shape
    out = np.empty((m, n, 2), np.float32)
    of_targets, of_sources = np.full(n, _UNLINKED), np.full(m, _UNLINKED)
    for i in range(m):
        for j in range(n):
            closeness = np.exp(np.float32(-_TENSION * abs((i + 0.5) / m - (j + 0.5) / n)))
            out[i, j, 0], out[i, j, 1] = closeness * table[i, j, 0], closeness * table[i, j, 1]
            of_targets[j] += out[i, j, 0]
            of_sources[i] += out[i, j, 1]
    for i in range(m):
        for j in range(n):
            out[i, j, 0] /= of_targets[j]
            out[i, j, 1] /= of_sources[i]
    return out


@kernel
def _expected_counts(
    source_starts: Array, target_starts: Array, cells: Array, table: Array
) -> Array:
    counts, at = np.zeros(len(table)), 0
    for k in range(len(source_starts) - 1):
        m, n = source_starts[k + 1] - source_starts[k], target_starts[k + 1] - target_starts[k]
        own = np.empty((m, n, 2), np.float32)
        for i in range(m):
            for j in range(n):
                cell = cells[at + i * n + j]
                own[i, j, 0], own[i, j, 1] = table[cell, 0], table[cell, 1]
        posteriors = _posteriors(own)
        for i in range(m):
            for j in range(n):
                counts[cells[at + i * n + j]] += posteriors[i, j, 0] * posteriors[i, j, 1]
        at += m * n
    return counts
