"""The cost-sensitive classifier that SEARN, DAgger and LOLS share."""

import dataclasses
from typing import Literal

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.settings import bounded
from spmdp_gym.features.jit import kernel

from .linear import LinearSettings
from .selection import Choice, best, gibbs, pick

# The squared loss spends its fit on the actions that are within about this much of the lead.
_FOCUS = 0.15


@dataclasses.dataclass(frozen=True)
class ImitationSettings(LinearSettings):
    """`LinearSettings`, and these."""

    passes: int = bounded(10, 1)
    rate: float = bounded(2.0, above=True)
    loss: Literal["softmax", "squared"] = "softmax"
    margin: float = bounded(1.0)  # How far a good action should lead, for each unit of cost.


def cheapest(candidates: CandidateBatch, scores: np.ndarray, costs: np.ndarray) -> Choice:
    """The reference's action: among those that cost nothing, the one that the model likes best."""
    return best(candidates, _only_free(scores, costs))


def classify(
    theta: np.ndarray,
    candidates: CandidateBatch,
    scores: np.ndarray,
    costs: np.ndarray,
    rate: float,
    settings: ImitationSettings,
) -> None:
    """One gradient step on each state's loss. Each state's least cost must be 0.

    softmax:  log sum exp(score + margin * cost) - log sum of exp(score) over the actions of cost 0
    squared:  sum of p * (1 - cost - score)^2 / 2, with p held fixed as the scores' Gibbs weights
    """
    wanted = gibbs(candidates, _only_free(scores, costs))
    if settings.loss == "softmax":
        downhill = wanted - gibbs(candidates, scores + np.float32(settings.margin) * costs)
    else:
        downhill = gibbs(candidates, scores, _FOCUS) * (1 - costs - scores)
    steps = np.full(len(candidates), rate, np.float32)
    if settings.normalise:
        norms = pick(
            candidates, candidates.squared_norms(), best(candidates, wanted).indices
        ).values
        steps /= np.where(norms > 0, norms, 1)
    candidates.add_features(theta, downhill, steps)


@kernel
def _only_free(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The scores, with those of costly actions out of the running."""
    out = scores.copy()
    for k in range(len(out)):
        out[k] = out[k] if costs[k] <= 0 else np.float32(-1e14)
    return out
