"""Stores the feature vectors of N states' candidate actions compactly, sharing what they repeat.

A feature's id is a *row*, a fact about the state such as "the word is Paris", plus an *offset*,
which stands for the action, such as the label LOC. A state's rows are stored once for all labels.

A *run* pairs some sparse (row, value) entries with consecutive offsets, and stands for one
*term* per offset: the vector that has `value` at id `row + offset`. Runs may share entries.

In a state without *links*, candidate k is term k. Labelling has one run for each position, with a
term for each label. In a state with links, a candidate is a sum of terms: it ends at a link, which
names a term and the link before it. Candidates that begin alike share those links, as in a trie.

Each state numbers its own entries, terms and links from 0, so states can be cut out and joined.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

START, STOP, OFFSET, WIDTH, TERM = range(5)  # Columns of `runs`.
LINK_TERM, PARENT = range(2)  # Columns of `links`.
ENTRIES, RUNS, LINKS = range(3)  # Columns of `bounds`.


class Factors(NamedTuple):
    """All arrays are C-contiguous, and int32 but for `values`."""

    rows: np.ndarray  # [entries] The id at offset 0, as `FeatureSpace.place` gives it.
    values: np.ndarray  # [entries] float32.
    runs: np.ndarray  # [runs, 5] Entries START..STOP, first OFFSET, WIDTH, first TERM's number.
    links: np.ndarray  # [links, 2] A term, and an earlier link or -1. May be `NO_LINKS`.
    ends: np.ndarray  # [candidates] Each one's last link. `NO_ENDS` where there are no links.
    bounds: np.ndarray  # [N + 1, 3] Where each state's entries, runs and links begin.
    offsets: np.ndarray  # [N + 1] Where each state's candidates begin.


# Makes `Factors` from a tuple, faster than its constructor.
as_factors: Callable[[tuple], Factors] = functools.partial(tuple.__new__, Factors)

NO_LINKS = np.empty((0, 2), np.int32)
NO_ENDS = np.empty(0, np.int32)


@functools.lru_cache(maxsize=256)
def ones(count: int) -> np.ndarray:
    """`values` that are all 1. Snapshots share one array, so it stays in the CPU's cache."""
    return _ones(count.bit_length())[:count]


@functools.cache
def _ones(bits: int) -> np.ndarray:
    return np.ones(2**bits, np.float32)


def cut(factors: Factors, state: int) -> Factors:
    """One state's factors, as views."""
    low, high = factors.bounds[state], factors.bounds[state + 1]
    first, last = factors.offsets[state : state + 2]
    return Factors(
        factors.rows[low[ENTRIES] : high[ENTRIES]],
        factors.values[low[ENTRIES] : high[ENTRIES]],
        factors.runs[low[RUNS] : high[RUNS]],
        factors.links[low[LINKS] : high[LINKS]],
        factors.ends[first:last],
        factors.bounds[state : state + 2] - low,
        factors.offsets[state : state + 2] - first,
    )


def join(parts: Sequence[Factors]) -> Factors:
    """The states of all `parts`, one after another."""

    def stacked(starts: list[np.ndarray]) -> np.ndarray:
        sizes = [starts[0][:1], *(np.diff(each, axis=0) for each in starts)]
        return np.cumsum(np.concatenate(sizes), axis=0, dtype=np.int32)

    *flat, bounds, offsets = map(list, zip(*parts, strict=True))
    return Factors._make([*map(np.concatenate, flat), stacked(bounds), stacked(offsets)])


def unshared(
    rows: Sequence[int], values: Sequence[float], sizes: Sequence[Sequence[int]]
) -> Factors:
    """Factors with nothing shared. Candidate k of state i has `sizes[i][k]` entries."""
    runs: list[int] = []
    bounds, entries = [(0, 0, 0)], 0
    for state in sizes:
        start = 0
        for term, size in enumerate(state):
            runs += (start, start + size, 0, 1, term)
            start += size
        entries += start
        bounds.append((entries, len(runs) // 5, 0))
    starts = np.array(bounds, np.int32)
    return Factors(
        np.array(rows, np.int32),
        np.array(values, np.float32),
        np.array(runs, np.int32).reshape(-1, 5),
        NO_LINKS,
        NO_ENDS,
        starts,
        starts[:, RUNS].copy(),
    )
