"""`Scorer`: how a decoder asks a model, linear or recurrent, for its actions' scores."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Batch
from spmdp_gym.core.problem import Problem

_SLOT = np.zeros(1, np.int64)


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


class EpisodeScorer:
    """Scores the actions of an episode on the input `x` that someone else plays.

    A recurrent model needs the episode's past. So this repeats the actions in a batch of its own,
    which has no gold output.
    """

    def __init__(self, problem: Problem, x: Any, scorer: Callable[[Batch], Scorer]) -> None:
        self._batch = problem.replay(x, [])
        self._initial = scorer(self._batch).starting(_SLOT)
        self._score(self._initial, [])

    def scores(self, played: list[int]) -> np.ndarray:
        """The scores of the legal actions after `played`. Only an undo replays from the start."""
        if played[: len(self._played)] != self._played:
            self._batch.start(_SLOT, _SLOT)
            self._score(self._initial, [])
        for action in played[len(self._played) :]:
            scorer = self._scorer.extended(_SLOT, self._actions.searchsorted([action]))
            self._batch.step([action])
            self._score(scorer, [*self._played, action])
        return self._scores

    def _score(self, scorer: Scorer, played: list[int]) -> None:
        candidates = self._batch.candidates()
        self._scorer, self._played, self._actions = scorer, played, candidates.actions
        self._scores = scorer.scores(self._batch, candidates)
