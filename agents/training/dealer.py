"""Which examples a training run plays, and in what order."""

import functools
import sys
from typing import Any

import numpy as np

from spmdp_gym.core.batch import Batch, indices

_NEIGHBOURS = 0.1  # `draw` takes examples of like length from a stretch of this share of them.


class _AllOnes(np.ndarray):
    """The lengths of one pass of generated examples, which also has a 1 for any other number."""

    def __getitem__(self, index: Any) -> Any:
        if np.asarray(index).dtype.kind in "iu":
            return np.ones(np.shape(index))[()]
        return np.asarray(self)[index]


class Dealer:
    """Deals a batch's examples pass by pass, or draws them by their length.

    Each generated example that is dealt or drawn has a new random number.
    """

    def __init__(self, batch: Batch, seed: int, passes: int | None) -> None:
        self._batch, self._seed, self._size = batch, seed, batch.n_examples
        self._fresh = batch.index_limit > batch.n_examples
        self.total = passes * self._size if passes else sys.maxsize
        self._rng, self._dealt = np.random.default_rng([seed, 1]), 0
        self._queue = np.empty(0, np.int64)

    def deal(self, count: int) -> np.ndarray:
        """The next examples, shuffled anew each pass. Fewer than `count` near the run's end."""
        count = min(count, self.total - self._dealt)
        self._dealt += count
        if self._fresh:
            return self._rng.integers(self._batch.index_limit, size=count)
        while len(self._queue) < count:
            self._queue = np.concatenate([self._queue, self._rng.permutation(self._size)])
        dealt, self._queue = self._queue[:count], self._queue[count:]
        return dealt

    def draw(self, count: int, shortest: float, rng: np.random.Generator) -> np.ndarray:
        """See `Run.draw`."""
        if self._fresh:
            return self._rng.integers(self._batch.index_limit, size=count)
        ranked = self._by_length
        if ranked is None:
            return rng.choice(self._size, count, replace=count > self._size)
        pool = min(max(round(shortest * self._size), count), self._size)
        reach = min(max(round(_NEIGHBOURS * pool), count), pool)
        places = rng.choice(reach, count, replace=count > reach) - reach // 2
        places += rng.integers(pool)
        # Places past either end are reflected, which keeps all examples equally likely.
        return ranked[np.minimum(np.maximum(places, -1 - places), 2 * pool - 1 - places)]

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        """See `Run.lengths`."""
        if self._fresh:
            return np.ones(self._size).view(_AllOnes)
        lengths = self._batch.lengths()
        return np.ones(self._size) if lengths is None else np.maximum(lengths, 1)

    @functools.cached_property
    def _by_length(self) -> np.ndarray | None:
        if self.lengths.min() == self.lengths.max():
            return None
        ties = np.random.default_rng([self._seed, 2]).random(self._size)
        return np.lexsort((ties, self.lengths))

    def state(self) -> list[Any]:
        return [self._dealt, self._rng.bit_generator.state, self._queue]

    def restore(self, state: list[Any]) -> None:
        self._dealt, self._rng.bit_generator.state, queue = state
        self._queue = indices(queue, self._size)
