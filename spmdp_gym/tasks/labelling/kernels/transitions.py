"""`transitions="valid"`: only labels that leave a way to finish a valid sequence, compiled.

A label must fit the nearest label on each side. A neighbour rules out labels directly. So does a
label two places away, since the one place between them must fit both. With two or more free places
between them, any two labels of these schemes can be joined, so no choice leads to a dead end.
"""

import numpy as np

from ....features.factors import LINK_TERM, LINKS, PARENT, RUNS
from ....features.jit import inner, unchecked

Array = np.ndarray

REACH = 2  # How far away a label can rule out another.
LEFT, RIGHT = range(2)

# The table `fits` is [2, 2 * (L + 2), L] bool. `fits[side, place, label]` says whether `label` may
# have that place (see `rules`) next to it. Rows from L + 2 on are for a place two away.
UNCONSTRAINED = np.empty((2, 0, 0), np.bool_)


def make_table(edges: Array) -> Array:
    """The table `fits`, from `Scheme.edges`."""
    n = len(edges) - 1
    steps = edges.astype(np.float32)
    fits = np.ones((2, 2, n + 2, n), np.bool_)
    for distance, joins in enumerate([edges, steps[:, :n] @ steps[:n] > 0]):
        fits[LEFT, distance, [*range(n), n + 1]] = joins[:, :n]
        fits[RIGHT, distance, [*range(n), n + 1]] = joins.T[:, :n]
    return fits.reshape(2, -1, n)


@inner
def rows_at(places: Array, slot: int, place: int, n_labels: int) -> tuple[int, int]:
    """The rows of `fits[LEFT]` and of `fits[RIGHT]` that apply to one of a slot's places."""
    left, right = np.int64(places[slot, place - 1]), np.int64(places[slot, place + 1])
    if left == n_labels:
        left = n_labels + 2 + places[slot, place - 2]
    if right == n_labels:
        right = n_labels + 2 + places[slot, place + 2]
    return left, right  # type: ignore[return-value]


@inner
def is_allowed(fits: Array, rows: tuple[int, int], label: int) -> bool:
    """Whether a label fits a place that has these `rows_at`."""
    u = np.uint64
    return fits[LEFT, u(rows[0]), u(label)] & fits[RIGHT, u(rows[1]), u(label)]


def narrow(
    fits: Array, places: Array, runs: Array, bounds: Array, offsets: Array, actions: Array
) -> tuple[Array, Array, Array]:
    """Keep the allowed ones of all labels' candidates. `runs` has each open position's place.

    Each run still scores all labels at once, and a link (see `factors`) picks each allowed one.
    Changes `bounds`, `offsets` and `actions` in place, and gives the links, ends and actions.
    """
    links, ends = np.empty((len(actions), 2), np.int32), np.empty(len(actions), np.int32)
    count = _link_allowed(fits, places, runs, (links, ends, bounds, offsets, actions))
    return links[:count], ends[:count], actions[:count]


@unchecked
def _link_allowed(fits: Array, places: Array, runs: Array, found: tuple[Array, ...]) -> int:
    links, ends, bounds, offsets, actions = found
    n_labels, count, u = fits.shape[2], 0, np.uint64
    for slot in range(len(offsets) - 1):
        first_run, first = bounds[slot, RUNS], count
        for run in range(first_run, bounds[slot + 1, RUNS]):
            rows = rows_at(places, slot, runs[run], n_labels)
            for label in range(n_labels):
                links[u(count), LINK_TERM] = (run - first_run) * n_labels + label
                links[u(count), PARENT], ends[u(count)] = -1, count - first
                actions[u(count)] = actions[u(run * n_labels + label)]
                count += is_allowed(fits, rows, label)
        bounds[slot + 1, LINKS] = offsets[slot + 1] = count
    return count
