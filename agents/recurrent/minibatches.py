"""Minibatches of examples of similar lengths, since padding costs as much as real steps."""

import numpy as np

from spmdp_gym.core.batch import Batch, Elements, Reference

from ..training.run import Run

_POOL = 12  # How many minibatches are sorted together. More would be less random.


class Minibatches:
    """Deals a run's examples."""

    def __init__(self, run: Run, elements: Elements | None) -> None:
        self._run, self._lengths = run, _lengths(run.batch, elements)
        self._waiting: list[list[int]] = []

    def next(self) -> np.ndarray:
        """At most as many examples as the batch has slots."""
        run, size = self._run, self._run.batch.size
        if self._lengths is None:
            return run.deal(size)
        if not self._waiting:
            pool = run.deal(size * min(_POOL, run.batch.n_examples // size))
            pool = pool[np.argsort(self._lengths[pool], kind="stable")]
            starts = run.rng.permutation(np.arange(0, len(pool), size))
            self._waiting = [pool[start : start + size].tolist() for start in starts]
        return np.array(self._waiting.pop(), np.int64)

    def state(self) -> list[list[int]]:
        """For a checkpoint."""
        return [*self._waiting]

    def restore(self, state: list[list[int]]) -> None:
        """The inverse of `state`."""
        self._waiting = [*state]


def _lengths(batch: Batch, elements: Elements | None) -> np.ndarray | None:
    """Each example's count of elements, or else of gold actions, if it has either."""
    if elements is not None:
        return np.diff(elements.firsts)
    if not isinstance(batch, Reference):
        return None
    lengths = np.zeros(batch.n_examples, np.int64)
    for first in range(0, batch.n_examples, batch.size):
        examples = np.arange(first, min(first + batch.size, batch.n_examples))
        batch.start(examples - first, examples)
        while batch.active.any():
            lengths[examples] += batch.active[: len(examples)]
            batch.step(batch.reference_actions())
    return lengths
