"""The beam's inner loops, compiled."""

import numpy as np

from spmdp_gym.features.jit import kernel

Array = np.ndarray


@kernel
def contenders(
    slots: Array,
    so_far: Array,
    owners: Array,
    offsets: Array,
    actions: Array,
    scores: Array,
    count: int,
) -> tuple[Array, ...]:
    """The columns of `Children`: each example's `count` best, ties to the earliest, or with a
    count of 0 all of them, in the order of their parents."""
    size = len(actions) + len(slots)
    size = min(size, count * (owners[-1] + 1)) if count and size else size
    (parents, indices), totals = np.empty((2, size), np.int64), np.empty(size)
    start, end, stay = 0, 0, np.zeros(1)  # A finished hypothesis is its own only child.
    for parent, slot in enumerate(slots):
        start = end if parent and owners[parent] != owners[parent - 1] else start
        first, base = offsets[slot], so_far[parent]
        own = scores[first : offsets[slot + 1]] if first < offsets[slot + 1] else stay
        least = totals[end - 1] if count and end - start == count else np.nan
        for k in range(len(own)):
            total = base + own[k]
            if total <= least:
                continue
            end += int(count == 0 or end - start < count)
            at = end - 1
            while count and at > start and total > totals[at - 1]:
                parents[at], indices[at], totals[at] = (
                    parents[at - 1],
                    indices[at - 1],
                    totals[at - 1],
                )
                at -= 1
            parents[at], indices[at], totals[at] = (
                parent,
                first + k if first < offsets[slot + 1] else -1,
                total,
            )
            if end - start == count:
                least = totals[end - 1]
    played = np.array([actions[index] if index >= 0 else -1 for index in indices[:end]], np.int64)
    return parents[:end], indices[:end], played, totals[:end], owners[parents[:end]]


@kernel
def first_distinct(
    keys: Array, active: Array, owners: Array, width: int, tried: int
) -> tuple[Array, bool]:
    """Of each example's `tried` best children or fewer, the first `width` in distinct states.

    Also gives whether those are enough: they are not if an example that lacks some may have more.
    """
    kept, start, end, seen, enough = np.empty(len(keys), np.int64), 0, 0, 0, True
    for child in range(len(keys)):
        if child and owners[child] != owners[child - 1]:
            start, seen = end, 0
        is_new, seen = end - start < width, seen + 1
        for other in kept[start : end if is_new else start]:
            is_new &= keys[other] != keys[child] or active[other] != active[child]
        kept[end] = child
        end += is_new
        enough &= seen < tried or end - start == width
    return kept[:end], enough
