"""Ways to pick actions from their scores, beyond the methods of `CandidateBatch`.

States have different numbers of legal actions, so a batch's scores are one flat array. A *flat
index* is a position in that array, and `candidates.offsets` says where each state's part begins.
"""

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.candidates import DIVERGED, Choice
from spmdp_gym.features import selection as kernels
from spmdp_gym.features.jit import in_place

Array = np.ndarray


def log_softmax(candidates: CandidateBatch, scores: Array, temperature: float = 1.0) -> Array:
    """The logarithm of `candidates.softmax(scores, temperature)`, in float64."""
    found, offsets = scores / np.float64(temperature), candidates.factors.offsets
    _subtract(found, offsets, found[kernels.argmax(scores, offsets)] if len(found) else found)
    # The exponentials are only as precise as the scores: in float32 they are four times as fast.
    weights = np.exp(found, dtype=np.result_type(scores, np.float32))
    sums = kernels.totals(weights.astype(np.float64), offsets)
    _subtract(found, offsets, np.log(np.maximum(sums, 1)))  # An idle slot's sum is 0.
    return found


@in_place
def _subtract(values: Array, offsets: Array, amounts: Array) -> None:
    """Take each state's amount from each of its candidates' values."""
    for state, amount in enumerate(amounts):
        for k in range(np.uint32(offsets[state]), np.uint32(offsets[state + 1])):
            values[k] -= amount


def any_best(candidates: CandidateBatch, scores: Array, rng: np.random.Generator) -> Choice:
    """Each state's highest score, and among equals a random one."""
    tied = scores == spread(candidates, candidates.argmax(scores).values)
    noise = tied * (1 + rng.random(len(scores), np.float32))
    return pick(candidates, scores, kernels.argmax(noise, candidates.factors.offsets))


def top(scores: Array, offsets: Array, count: int) -> Array:
    """The flat indices of each group's `count` highest scores, best first, ties to the lowest."""
    return kernels.top_k(np.asarray(scores, np.float64), np.array(offsets, np.int64), count)


def pick(candidates: CandidateBatch, scores: Array, indices: Array) -> Choice:
    """The `Choice` of the candidates with these flat indices."""
    return Choice(candidates, indices, *kernels.gather(candidates.actions, scores, indices))


def spread(candidates: CandidateBatch, values: Array) -> Array:
    """Each state's value, repeated for each of its candidates."""
    offsets = candidates.factors.offsets
    return values.repeat(offsets[1:] - offsets[:-1])


def diverged() -> InputError:
    """The error that stops a run whose weights blew up."""
    return InputError(f"The weights diverged. {DIVERGED}")
