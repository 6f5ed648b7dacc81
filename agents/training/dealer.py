"""Chooses the examples that a run plays next."""

import functools
import sys
from typing import Any

import numpy as np

from spmdp_gym.core.batch import Batch, indices

from .plan import Plan

_NEIGHBOURS = 0.1  # `draw` takes examples of like length from a stretch of this share of them.


class Dealer:
    """Deals a batch's examples pass by pass, or draws them by their length."""

    def __init__(self, batch: Batch, plan: Plan) -> None:
        self._batch, self._seed, self._size = batch, plan.seed, batch.n_examples
        self.total = plan.passes * self._size if plan.passes else sys.maxsize
        self._rng, self._dealt = np.random.default_rng([plan.seed, 1]), 0
        self._queue = np.empty(0, np.int64)

    def deal(self, count: int) -> np.ndarray:
        """The next examples, shuffled anew each pass. Fewer than `count` near the run's end."""
        count = min(count, self.total - self._dealt)
        self._dealt += count
        while len(self._queue) < count:
            self._queue = np.concatenate([self._queue, self._rng.permutation(self._size)])
        dealt, self._queue = self._queue[:count], self._queue[count:]
        return dealt

    def draw(self, count: int, shortest: float, rng: np.random.Generator) -> np.ndarray:
        """See `Run.draw`."""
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
