"""The kernel of `CandidateBatch.reinforce`: one policy-gradient step for each state."""

from typing import Any

import numpy as np

from .factors import ENTRIES, Factors
from .ids import SLACK
from .jit import inner, kernel
from .kernels import add_state, make_room, products, score_state
from .selection import exponentiate, is_sane
from .terms import Adaptation, adapt, step_norm

Array = np.ndarray

# A state is skipped if its gradient's squared length is below this. Most soon are.
_SETTLED = 1e-4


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


@inner
def _climb(f: Factors, theta: Array, advantages: Array, rule: Any, work: Any) -> bool:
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


@kernel
def reinforce(
    f: Factors, theta: Array, errors: Array, advantages: Array, rule: tuple[float, float, bool]
) -> bool:
    """`rule` is (rate, entropy, normalise). Stops, and returns False, at a score that is wild."""
    scores = np.empty(len(advantages) + SLACK, theta.dtype)
    uphill = np.empty(len(advantages) + SLACK, np.float32)
    adaptation = Adaptation(errors, np.empty_like(f.values) if len(errors) else f.values)
    return _climb(f, theta, advantages, rule, (make_room(f, theta), scores, uphill, adaptation))
