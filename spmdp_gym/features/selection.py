"""Kernels of a policy over candidates: argmax, softmax, sampling, its gradient, and masks.

States have different numbers of legal actions, so a batch's scores are one flat array. A *flat
index* is a position in that array, and `offsets` says where each state's part begins.
"""

from typing import Any

import numpy as np

from .factors import ENTRIES, Factors
from .ids import SLACK
from .jit import in_place, inner
from .kernels import add_state, products, room_for, score_state
from .terms import Adaptation, adapt, step_norm

Array = np.ndarray

# `reinforce` skips a state whose gradient's squared length is below this, as most soon are.
_SETTLED = 1e-4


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
    """Replace one state's float32 logits by exp(coldness * (logit - highest)). Gives their sum.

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
    """Whether no score is NaN or huge, as scores are when the weights have diverged."""
    wild = False
    for k in range(len(scores)):
        wild |= not abs(scores[k]) < np.float32(1e15)
    return not wild


def softmax(scores: Array, offsets: Array, coldness: float) -> tuple[Array, bool]:
    """Each candidate's probability, and `is_sane`. `coldness` is 1 / temperature."""
    out = np.empty(len(scores), np.float32)
    return out, _softmax(scores, offsets, coldness, out)


@in_place
def _softmax(scores: Array, offsets: Array, coldness: float, out: Array) -> bool:
    for state in range(len(offsets) - 1):
        low, high = np.uint32(offsets[state]), np.uint32(offsets[state + 1])
        top = highest(scores[low:], high - low)
        for k in range(low, high):
            out[k] = (scores[k] - top) * np.float32(coldness)
    for k in range(len(out)):
        out[k] = fast_exp(out[k])
    for state in range(len(offsets) - 1):
        scale = np.float32(1) / _total(out, offsets, state)
        for k in range(np.uint32(offsets[state]), np.uint32(offsets[state + 1])):
            out[k] *= scale
    return is_sane(scores)


@inner
def _total(values: Array, offsets: Array, state: int) -> Any:
    total = values.dtype.type(0)
    for k in range(np.uint32(offsets[state]), np.uint32(offsets[state + 1])):
        total += values[k]
    return total


def totals(values: Array, offsets: Array) -> Array:
    """The sum of each state's values."""
    sums = np.empty(len(offsets) - 1, values.dtype)
    _totals(values, offsets, sums)
    return sums


@in_place
def _totals(values: Array, offsets: Array, sums: Array) -> None:
    for state in range(len(sums)):
        sums[state] = _total(values, offsets, state)


@inner
def _inverse(weights: Array, low: int, high: int, left: Any) -> int:
    """The first index at which the running sum of `weights` passes `left`.

    If rounding keeps the sum too low, it is the last index with a weight above 0.
    """
    for k in range(np.uint32(low), np.uint32(high)):
        left -= weights[k]
        if left < 0:
            return np.int64(k)  # type: ignore[return-value]
    for k in range(high - 1, low - 1, -1):
        if weights[k] > 0:
            return k
    return -1


def draw(probabilities: Array, offsets: Array, uniforms: Array) -> Array:
    """A random flat index for each state, given a uniform random number for each."""
    drawn = np.empty(len(uniforms), np.int64)
    _draw(probabilities, offsets, uniforms, drawn)
    return drawn


@in_place
def _draw(probabilities: Array, offsets: Array, uniforms: Array, drawn: Array) -> None:
    for state in range(len(uniforms)):
        low, high = offsets[state], offsets[state + 1]
        drawn[state] = _inverse(probabilities, low, high, np.float32(uniforms[state]))


def argmax(scores: Array, offsets: Array) -> Array:
    """The flat index of each state's first highest score, or -1 if it has no candidates."""
    found = np.empty(len(offsets) - 1, np.int64)
    _argmax(scores, offsets, found)
    return found


@in_place
def _argmax(scores: Array, offsets: Array, found: Array) -> None:
    for state in range(len(found)):
        found[state] = -1
        if offsets[state] < offsets[state + 1]:
            at, top = offsets[state], scores[offsets[state]]
            for k in range(offsets[state] + 1, offsets[state + 1]):
                if scores[np.uint32(k)] > top:
                    at, top = k, scores[np.uint32(k)]
            found[state] = at


def top_k(scores: Array, offsets: Array, count: int) -> Array:
    """Each group's `count` best flat indices, by insertion into a short sorted list."""
    found = np.empty(min(len(scores), count * (len(offsets) - 1)), np.int64)
    return found[: _top_k(scores, offsets, count, found)]


@in_place
def _top_k(scores: Array, offsets: Array, count: int, found: Array) -> int:
    end = 0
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
    return end


def gather(actions: Array, scores: Array, indices: Array) -> tuple[Array, Array]:
    """The action and the score at each flat index. An index of -1 gives -1 and 0."""
    ids, values = np.empty(len(indices), np.int64), np.empty(len(indices))
    _gather(actions, scores, indices, ids, values)
    return ids, values


@in_place
def _gather(actions: Array, scores: Array, indices: Array, ids: Array, values: Array) -> None:
    for state in range(len(indices)):
        if indices[state] < 0:
            ids[state], values[state] = -1, 0
        else:
            ids[state], values[state] = actions[indices[state]], scores[indices[state]]


@in_place
def has_nan(scores: Array) -> bool:
    """Whether any score is NaN."""
    found = False
    for k in range(len(scores)):
        found |= scores[k] != scores[k]
    return found


@inner
def _uphill(scores: Array, advantages: Array, entropy: float, out: Array) -> None:
    """The derivative of one state's objective by each of its scores.

    For the advantages A it is A - pi * sum(A). For the entropy it is pi * (mean score - score).
    """
    count = len(scores)
    for k in range(count):
        out[k] = scores[k]
    share = np.float32(1) / exponentiate(out, count, 1.0)
    mean, total = products(out, scores, 0, count) * share, np.float32(0)
    for k in range(count):
        total += advantages[k]
    for k in range(count):
        out[k] = advantages[k] + out[k] * share * (np.float32(entropy) * (mean - scores[k]) - total)


@in_place
def _climb(f: Factors, theta: Array, advantages: Array, rule: Any, work: Any) -> bool:
    """The loop of `reinforce`. `work` has its scratch arrays."""
    (rate, entropy, normalise), (room, scores, uphill, adaptation) = rule, work
    stepping = Factors(f.rows, adaptation.steps, f.runs, f.links, f.ends, f.bounds, f.offsets)
    for state in range(len(f.offsets) - 1):
        low, high = f.offsets[state], f.offsets[state + 1]
        if high - low < 2 or (entropy == 0 and products(advantages, advantages, low, high) == 0):
            continue
        score_state(f, state, theta, room, scores)
        if not is_sane(scores[low:high]):
            return False
        _uphill(scores[low:high], advantages[low:high], entropy, uphill)
        error = products(uphill, uphill, 0, high - low)
        if error < _SETTLED:
            continue
        if len(adaptation.errors):
            adapt(f, f.bounds[state, ENTRIES], f.bounds[state + 1, ENTRIES], error, adaptation)
        norm = _norm(f, state, uphill, adaptation.steps) if normalise else np.float32(1)
        add_state(stepping, state, theta, room, uphill, 0, np.float32(rate) / norm)
    return True


@inner
def _norm(f: Factors, state: int, uphill: Array, steps: Array) -> float:
    """|phi|^2 of the candidate whose score moves most, or 1 if it has no features."""
    count, at = f.offsets[state + 1] - f.offsets[state], 0
    for k in range(count):
        at = k if abs(uphill[k]) > abs(uphill[at]) else at
    norm = step_norm(f, state, f.offsets[state] + at, steps)
    return norm if norm > 0 else np.float32(1)  # type: ignore[return-value]


def reinforce(
    f: Factors, theta: Array, errors: Array, advantages: Array, rule: tuple[float, float, bool]
) -> bool:
    """One policy-gradient step for each state, in turn. `rule` is (rate, entropy, normalise).

    It stops, and returns False, at a score that is NaN or huge.
    """
    if not len(advantages):
        return True
    scores = np.empty(len(advantages) + SLACK, theta.dtype)
    uphill = np.empty(len(advantages) + SLACK, np.float32)
    work = room_for(f, theta), scores, uphill, Adaptation.of(f, errors)
    return _climb(f, theta, advantages, rule, work)


@in_place
def fill_masks(masks: Array, actions: Array, offsets: Array) -> int:
    """Mark each slot's legal actions in its row of zeros, or action 0 if it has none.

    Gives the highest id. If that does not fit in a row, the masks are incomplete.
    """
    highest = 0
    for slot in range(len(masks)):
        low, high = offsets[slot], offsets[slot + 1]
        if low == high:
            masks[slot, 0] = 1
            continue
        highest = max(highest, actions[high - 1])
        if highest < masks.shape[1]:
            for k in range(low, high):
                masks[slot, np.uint32(actions[k])] = 1
    return highest


@in_place
def legalise(masks: Array, active: Array, actions: Array, illegal: Array) -> int:
    """Replace each active slot's illegal action by its lowest legal one, and mark it in `illegal`.

    Gives how many there were, or -1 if an id is outside the masks. An idle slot may have the id -1.
    """
    count = 0
    for slot in range(len(masks)):
        if not (0 if active[slot] else -1) <= actions[slot] < masks.shape[1]:
            return -1
        if active[slot] and not masks[slot, actions[slot]]:
            lowest = 0
            while not masks[slot, lowest]:
                lowest += 1
            actions[slot], illegal[slot] = lowest, True
            count += 1
    return count
