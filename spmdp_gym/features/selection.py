"""Kernels that pick among candidates: argmax, softmax and sampling.

States have different numbers of legal actions, so a batch's scores are one flat array. A *flat
index* is a position in that array, and `offsets` says where each state's part begins.
"""

from typing import Any

import numpy as np

from .ids import SLACK
from .jit import inner, kernel

Array = np.ndarray


@inner
def fast_exp(x: float) -> float:
    """exp(x) for x <= 0, within 3e-7, in a form that the compiler vectorises."""
    f = np.float32
    powers = max(f(x), f(-80)) * f(1.442695041)
    whole = np.floor(powers + f(0.5))
    r = powers - whole
    tail = f(0.009618437) + r * (f(0.001339887) + r * f(0.000153534))
    series = f(1) + r * (f(0.6931472) + r * (f(0.24022648) + r * (f(0.05550332) + r * tail)))
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return series * scale if x > -80 else f(0)  # type: ignore[return-value]


@inner
def highest(values: Array, count: Any) -> float:
    """The highest of the first `count` values."""
    top = np.float32(-1e30)
    for k in range(np.uint32(count)):
        top = values[k] if values[k] > top else top
    return top  # type: ignore[return-value]


@inner
def exponentiate(logits: Array, count: int, coldness: float) -> float:
    """Turn one state's float32 logits into Gibbs weights, in place, and give their sum.

    Up to `SLACK` places after them are overwritten, so that the loops take whole vectors.
    """
    for k in range(SLACK):
        logits[np.uint32(count + k)] = -1e30
    whole = np.uint32((count + SLACK - 1) // SLACK * SLACK)
    top, total = highest(logits, whole), np.float32(0)
    for k in range(whole):
        logits[k] = fast_exp((logits[k] - top) * np.float32(coldness))
        total += logits[k]
    return total  # type: ignore[return-value]


@inner
def is_sane(scores: Array) -> bool:
    """Whether every score is a number of a sane size."""
    wild = False
    for k in range(len(scores)):
        wild |= not abs(scores[k]) < np.float32(1e15)
    return not wild


@kernel
def softmax(scores: Array, offsets: Array, coldness: float) -> tuple[Array, bool]:
    """Each candidate's probability, and `is_sane`. `coldness` is 1 / temperature."""
    out = np.empty(len(scores), np.float32)
    for state in range(len(offsets) - 1):
        low, high = np.uint32(offsets[state]), np.uint32(offsets[state + 1])
        top = highest(scores[low:], high - low)
        for k in range(low, high):
            out[k] = (scores[k] - top) * np.float32(coldness)
    for k in range(len(out)):
        out[k] = fast_exp(out[k])
    sums = totals(out, offsets)
    for state in range(len(offsets) - 1):
        scale = np.float32(1) / sums[state]
        for k in range(np.uint32(offsets[state]), np.uint32(offsets[state + 1])):
            out[k] *= scale
    return out, is_sane(scores)


@kernel
def totals(values: Array, offsets: Array) -> Array:
    """The sum of each state's values."""
    sums = np.zeros(len(offsets) - 1, values.dtype)
    for state in range(len(sums)):
        total = sums[state]
        for k in range(np.uint32(offsets[state]), np.uint32(offsets[state + 1])):
            total += values[k]
        sums[state] = total
    return sums


@inner
def _inverse(weights: Array, low: int, high: int, left: Any) -> int:
    """Inverse transform sampling. What rounding leaves over goes to the last possible one."""
    for k in range(np.uint32(low), np.uint32(high)):
        left -= weights[k]
        if left < 0:
            return np.int64(k)  # type: ignore[return-value]
    for k in range(high - 1, low - 1, -1):
        if weights[k] > 0:
            return k
    return -1


@kernel
def draw(probabilities: Array, offsets: Array, uniforms: Array) -> Array:
    """A random flat index for each state, given a uniform random number for each."""
    drawn = np.empty(len(uniforms), np.int64)
    for state in range(len(uniforms)):
        low, high = offsets[state], offsets[state + 1]
        drawn[state] = _inverse(probabilities, low, high, np.float32(uniforms[state]))
    return drawn


@kernel
def explore(
    actions: Array, scores: Array, offsets: Array, coldness: float, uniforms: Array
) -> tuple[Array, Array, Array, bool]:
    """`softmax`, `draw` and `gather` in one call. Gives (indices, actions, scores, `is_sane`)."""
    probabilities, sane = softmax(scores, offsets, coldness)
    indices = draw(probabilities, offsets, uniforms)
    ids, values = gather(actions, scores, indices)
    return indices, ids, values, sane


@kernel
def argmax(scores: Array, offsets: Array) -> Array:
    """The flat index of each state's first highest score, or -1 if it has no candidates."""
    found = np.full(len(offsets) - 1, -1, np.int64)
    for state in range(len(found)):
        if offsets[state] < offsets[state + 1]:
            at, top = offsets[state], scores[offsets[state]]
            for k in range(offsets[state] + 1, offsets[state + 1]):
                if scores[np.uint32(k)] > top:
                    at, top = k, scores[np.uint32(k)]
            found[state] = at
    return found


@kernel
def top_k(scores: Array, offsets: Array, count: int) -> Array:
    """Each group's `count` best flat indices, by insertion into a short sorted list."""
    found, end = np.empty(min(len(scores), count * (len(offsets) - 1)), np.int64), 0
    for group in range(len(offsets) - 1):
        start = end
        for k in range(offsets[group], offsets[group + 1]):
            if end - start < count:
                end += 1
            elif not scores[k] > scores[found[end - 1]]:
                continue
            at = end - 1
            while at > start and scores[k] > scores[found[at - 1]]:
                found[at] = found[at - 1]
                at -= 1
            found[at] = k
    return found[:end]


@kernel
def gather(actions: Array, scores: Array, indices: Array) -> tuple[Array, Array]:
    """The action and the score at each flat index. An index of -1 gives -1 and 0."""
    ids, values = np.full(len(indices), -1, np.int64), np.zeros(len(indices), np.float64)
    for state, index in enumerate(indices):
        if index >= 0:
            ids[state], values[state] = actions[index], scores[index]
    return ids, values


@kernel
def has_nan(scores: Array) -> bool:
    """Whether any score is NaN."""
    found = False
    for k in range(len(scores)):
        found |= scores[k] != scores[k]
    return found
