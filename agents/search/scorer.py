"""`Scorer`: how a decoder asks a model, linear or recurrent, for its actions' scores."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Batch


class Scorer(Protocol):
    """Scores the candidates in each slot of a batch.

    A recurrent model remembers each slot's past decisions, so a decoder tells the scorer how the
    slots move on, with `starting`, `extended` and `subset`.
    """

    def starting(self, examples: np.ndarray) -> Self:
        """The scorer whose slot i is in the initial state of `examples[i]`."""

    def scores(self, batch: Batch, candidates: CandidateBatch) -> np.ndarray:
        """Every candidate's score, flat. Call it once between one step and the next."""

    def extended(self, parents: np.ndarray, indices: np.ndarray) -> Self:
        """The scorer whose slot i is slot `parents[i]` after it played the flat candidate
        `indices[i]` of those last scored. An index of -1 is for a finished episode."""

    def subset(self, kept: np.ndarray) -> Self:
        """The scorer whose slot i is slot `kept[i]`."""


class FunctionScorer(NamedTuple):
    """Scores that depend on the candidates alone, so that it needs no memory."""

    function: Callable[[CandidateBatch], np.ndarray]

    def starting(self, examples: np.ndarray) -> Self:
        return self

    def scores(self, batch: Batch, candidates: CandidateBatch) -> np.ndarray:
        return self.function(candidates)

    def extended(self, parents: np.ndarray, indices: np.ndarray) -> Self:
        return self

    def subset(self, kept: np.ndarray) -> Self:
        return self


def linear_scorer(theta: np.ndarray) -> FunctionScorer:
    """<theta, phi(s, a)>"""
    return FunctionScorer(lambda candidates: candidates.scores(theta))
