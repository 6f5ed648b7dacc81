"""The words whose vectors a decision reads, and a pretrained encoder's vectors as features.

Each run of candidates looks at a few words, and each of those has a *role*.
"""

import numpy as np

from ...features.factors import ENTRIES, RUNS, START, STOP, Factors
from ...features.jit import kernel
from .features import N_MOVES
from .rules import FIRST, LINK, NEXT, TOP, Slots, legal

Array = np.ndarray

# The first three are for the move, the next two for a left label, and the last for a right one.
ROLES = ("s1", "s0", "b0", "s0", "b0", "s0", "s1")
MOVE_ROLES, LEFT_ROLES, RIGHT_ROLES = range(3), range(3, 5), range(5, 7)
_N_ROLES = len(ROLES)


def rows(first: int, width: int, stride: int) -> Array:
    """[roles, width] int32: the row of each of a vector's numbers, from the id `first` on.

    The next id after them is `first + n_weights(width, stride)`.
    """
    strides = np.repeat([N_MOVES if k in MOVE_ROLES else stride for k in range(_N_ROLES)], width)
    return (first + strides.cumsum() - strides).astype(np.int32).reshape(_N_ROLES, width)


def n_weights(width: int, stride: int) -> int:
    """How many weights the vectors take, if there are `stride` for the labels."""
    return width * (len(MOVE_ROLES) * N_MOVES + (_N_ROLES - len(MOVE_ROLES)) * stride)


@kernel
def focus(slots: Slots) -> Array:
    """[runs, roles]: the position, from 0, of the word in each role, or -1."""
    found, run = np.full((3 * len(slots.cursor), _N_ROLES), -1, np.int64), 0
    for slot in range(len(slots.cursor)):
        shifts, lefts, low, high, _ = legal(slots, slot)
        s0, b0 = slots.cursor[slot, TOP], slots.cursor[slot, NEXT] * shifts
        s1 = slots.tree[slot, s0, LINK]
        if shifts or s0:
            found[run, 0], found[run, 1], found[run, 2] = s1 - 1, s0 - 1, b0 - 1
            run += 1
        if lefts:
            found[run, 3], found[run, 4] = s0 - 1, b0 - 1
            run += 1
        if high > low:
            found[run, 5], found[run, 6] = s0 - 1, s1 - 1
            run += 1
    return found[:run]


@kernel
def with_vectors(f: Factors, slots: Slots, dense: Array, placed: Array) -> tuple[Array, ...]:
    """The `rows`, `values`, `runs` and `bounds` of `f`, with its words' vectors after each run's
    entries. `dense` is [tokens, width], and `placed` is from `rows`."""
    words, width, u = focus(slots), dense.shape[1], np.uint64
    size = len(f.rows) + width * np.count_nonzero(words >= 0)
    ids, values = np.empty(size, np.int32), np.empty(size, np.float32)
    runs, bounds, at = f.runs.copy(), f.bounds.copy(), 0
    for slot in range(len(bounds) - 1):
        base, first = f.bounds[slot, ENTRIES], slots.cursor[slot, FIRST]
        for run in range(bounds[slot, RUNS], bounds[slot + 1, RUNS]):
            runs[run, START] = at - bounds[slot, ENTRIES]
            for entry in range(base + f.runs[run, START], base + f.runs[run, STOP]):
                ids[at], values[at] = f.rows[entry], 1
                at += 1
            for role in range(_N_ROLES):
                if words[run, role] >= 0:
                    row, vector = placed[role], dense[first + words[run, role]]
                    for k in range(u(width)):
                        ids[u(at) + k], values[u(at) + k] = row[k], vector[k]
                    at += width
            runs[run, STOP] = at - bounds[slot, ENTRIES]
        bounds[slot + 1, ENTRIES] = at
    return ids, values, runs, bounds
