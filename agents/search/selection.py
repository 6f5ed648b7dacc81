"""Action selection: given the scores, pick an action in each state, greedily or at random.

States have different numbers of legal actions, so a batch's scores are one flat array. A *flat
index* is a position in that array, and `candidates.offsets` says where each state's part begins.
"""

from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.features.jit import inner, kernel

Array = np.ndarray


class Choice(NamedTuple):
    """One candidate of each state. An idle slot has index -1, action -1 and value 0."""

    candidates: CandidateBatch
    indices: Array  # Into the flat arrays.
    actions: Array
    values: Array  # The chosen candidates' scores.


def gibbs(candidates: CandidateBatch, scores: Array, temperature: float = 1.0) -> Array:
    """Each candidate's probability, proportional to exp(score / temperature) within its state."""
    probabilities, bounded = _softmax(scores, candidates.factors.offsets, 1 / temperature)
    if not bounded:
        raise diverged()
    return probabilities


def log_gibbs(candidates: CandidateBatch, scores: Array) -> Array:
    """The logarithm of `gibbs` at temperature 1, in float64."""
    shifted = scores - spread(candidates, best(candidates, scores).values)
    return shifted - np.log(spread(candidates, totals(candidates, np.exp(shifted))))


def sample(
    candidates: CandidateBatch, scores: Array, probabilities: Array, rng: np.random.Generator
) -> Choice:
    """A random candidate of each state."""
    offsets = candidates.factors.offsets
    return pick(candidates, scores, _draw(probabilities, offsets, rng.random(len(offsets) - 1)))


def explore(
    candidates: CandidateBatch, scores: Array, temperature: float, rng: np.random.Generator
) -> Choice:
    """`sample` from `gibbs`, in one call."""
    offsets = candidates.factors.offsets
    uniforms = rng.random(len(offsets) - 1)
    *choice, bounded = _explore(candidates.actions, scores, offsets, 1 / temperature, uniforms)
    if not bounded:
        raise diverged()
    return Choice(candidates, *choice)


def best(candidates: CandidateBatch, scores: Array) -> Choice:
    """Each state's highest score, and among equals the lowest action id."""
    return pick(candidates, scores, _argmax(scores, candidates.factors.offsets))


def any_best(candidates: CandidateBatch, scores: Array, rng: np.random.Generator) -> Choice:
    """Each state's highest score, and among equals a random one."""
    tied = scores == spread(candidates, best(candidates, scores).values)
    noise = tied * (1 + rng.random(len(scores), np.float32))
    return pick(candidates, scores, _argmax(noise, candidates.factors.offsets))


def top(scores: Array, offsets: Array, count: int) -> Array:
    """The flat indices of each group's `count` highest scores, best first, ties to the lowest."""
    return _top(np.asarray(scores, np.float64), np.array(offsets, np.int64), count)


def pick(candidates: CandidateBatch, scores: Array, indices: Array) -> Choice:
    """The choice of these flat indices."""
    return Choice(candidates, indices, *_gather(candidates.actions, scores, indices))


def spread(candidates: CandidateBatch, values: Array) -> Array:
    """Each state's value, repeated for each of its candidates."""
    offsets = candidates.factors.offsets
    return values.repeat(offsets[1:] - offsets[:-1])


def totals(candidates: CandidateBatch, values: Array) -> Array:
    """The sum of `values` over each state's candidates."""
    return _totals(values, candidates.factors.offsets)


def diverged() -> InputError:
    """The error that stops a run whose weights blew up."""
    return InputError(
        "The weights diverged. Lower the rate (try a tenth), set normalise=true, "
        "or scale down large feature values."
    )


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
    """Of the first `count` values."""
    top = np.float32(-1e30)
    for k in range(np.uint32(count)):
        top = values[k] if values[k] > top else top
    return top  # type: ignore[return-value]


@inner
def is_sane(scores: Array) -> bool:
    """Whether every score is a number of a sane size."""
    wild = False
    for k in range(len(scores)):
        wild |= not abs(scores[k]) < np.float32(1e15)
    return not wild


@kernel
def _softmax(scores: Array, offsets: Array, coldness: float) -> tuple[Array, bool]:
    """The probabilities, and `is_sane`."""
    out = np.empty(len(scores), np.float32)
    for state in range(len(offsets) - 1):
        low, high = np.uint32(offsets[state]), np.uint32(offsets[state + 1])
        top = highest(scores[low:], high - low)
        for k in range(low, high):
            out[k] = (scores[k] - top) * np.float32(coldness)
    for k in range(len(out)):
        out[k] = fast_exp(out[k])
    sums = _totals(out, offsets)
    for state in range(len(offsets) - 1):
        scale = np.float32(1) / sums[state]
        for k in range(np.uint32(offsets[state]), np.uint32(offsets[state + 1])):
            out[k] *= scale
    return out, is_sane(scores)


@kernel
def _totals(values: Array, offsets: Array) -> Array:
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
def _draw(probabilities: Array, offsets: Array, uniforms: Array) -> Array:
    drawn = np.empty(len(uniforms), np.int64)
    for state in range(len(uniforms)):
        low, high = offsets[state], offsets[state + 1]
        drawn[state] = _inverse(probabilities, low, high, np.float32(uniforms[state]))
    return drawn


@kernel
def _explore(
    actions: Array, scores: Array, offsets: Array, coldness: float, uniforms: Array
) -> tuple[Array, Array, Array, bool]:
    probabilities, sane = _softmax(scores, offsets, coldness)
    indices = _draw(probabilities, offsets, uniforms)
    ids, values = _gather(actions, scores, indices)
    return indices, ids, values, sane


@kernel
def _argmax(scores: Array, offsets: Array) -> Array:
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
def _top(scores: Array, offsets: Array, count: int) -> Array:
    """Insertion into a short sorted list, which most scores never enter."""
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
def _gather(actions: Array, scores: Array, indices: Array) -> tuple[Array, Array]:
    ids, values = np.full(len(indices), -1, np.int64), np.zeros(len(indices), np.float64)
    for state, index in enumerate(indices):
        if index >= 0:
            ids[state], values[state] = actions[index], scores[index]
    return ids, values
