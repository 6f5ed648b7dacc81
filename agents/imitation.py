"""The cost-sensitive classifier that SEARN, DAgger and LOLS share."""

import dataclasses

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.settings import bounded
from spmdp_gym.features.jit import kernel

from .linear import LinearSettings
from .selection import Choice, best, gibbs, pick


@dataclasses.dataclass(frozen=True)
class ImitationSettings(LinearSettings):
    """`LinearSettings`, and this."""

    passes: int = bounded(10, 1)
    rate: float = bounded(2.0, above=True)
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
    """One gradient step on each state's softmax-margin loss, whose least cost must be 0:

    log sum exp(score + margin * cost)  -  log sum of exp(score) over the actions of cost 0
    """
    wanted = gibbs(candidates, _only_free(scores, costs))
    feared = gibbs(candidates, scores + np.float32(settings.margin) * costs)
    steps = np.full(len(candidates), rate, np.float32)
    if settings.normalise:
        norms = pick(
            candidates, candidates.squared_norms(), best(candidates, wanted).indices
        ).values
        steps /= np.where(norms > 0, norms, 1)
    candidates.add_features(theta, wanted - feared, steps)


@kernel
def _only_free(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The scores, with those of costly actions out of the running."""
    out = scores.copy()
    for k in range(len(out)):
        out[k] = out[k] if costs[k] <= 0 else np.float32(-1e14)
    return out
