"""Default sizes for `PaddedCandidates`, measured by playing some training examples at random."""

import math
import weakref
from typing import NamedTuple

import numpy as np

from ..core.envs.single import StructuredEnv
from ..core.problem import Examples, Problem
from ..features.factors import LINKS

_EPISODES, _STEPS = 64, 200
_HEADROOM = 1.5
# Caps the growth on trees, whose `max_actions` is a worst case, up to 30 times what play reaches.
_MOST_LINKED_GROWTH = 4


class Sizes(NamedTuple):
    """The most that one state may have, in the order of the columns of `Factors.bounds`."""

    max_entries: int
    max_runs: int
    max_links: int


# Envs of a built-in corpus share their problem, so that many copies are measured once.
_MEASURED: weakref.WeakKeyDictionary[Problem, list[int]] = weakref.WeakKeyDictionary()


def default_sizes(inner: StructuredEnv) -> Sizes:
    """The largest sizes that play meets, scaled up to `max_actions` actions, plus headroom."""
    if inner.problem not in _MEASURED:
        _MEASURED[inner.problem] = _largest(inner.problem, _training_inputs(inner))
    *seen, n_candidates = _MEASURED[inner.problem]
    growth = max(1.0, inner.max_actions / n_candidates)
    if seen[LINKS]:
        growth = min(growth, _MOST_LINKED_GROWTH)
    return Sizes(*(_rounded(size * growth * _HEADROOM) for size in seen))


def _training_inputs(inner: StructuredEnv) -> Examples:
    """A sample of inputs, from the train split if possible, so that all splits get equal sizes."""
    examples = inner.splits.train if inner.splits else inner.examples
    count = len(examples)
    chosen = np.linspace(0, count - 1, min(count, _EPISODES)).astype(int)
    return Examples(examples.take(chosen).inputs)


def _largest(problem: Problem, examples: Examples) -> list[int]:
    """The most entries, runs, links and candidates in any state that random play meets."""
    batch = problem.batch(problem.encode(examples), len(examples))
    batch.start(np.arange(batch.size), np.arange(batch.size))
    rng, largest = np.random.default_rng(0), np.array([0, 0, 0, 1])
    for _ in range(_STEPS):
        if not batch.active.any():
            break
        states = batch.candidates()
        sizes = np.diff(np.column_stack([states.factors.bounds, states.offsets]), axis=0)
        largest = np.maximum(largest, sizes.max(axis=0))
        drawn = states.offsets[:-1] + (rng.random(batch.size) * sizes[:, -1]).astype(int)
        batch.step(states.actions.take(drawn, mode="clip"))
    return largest.tolist()


def _rounded(size: float) -> int:
    """Round up to a power of two, so that envs with similar examples mostly get equal sizes."""
    return 2 ** math.ceil(math.log2(max(size, 1)))
