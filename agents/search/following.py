"""A model's scores along one episode that someone else plays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spmdp_gym.core.batch import Batch
from spmdp_gym.core.problem import Examples, Problem

from .scorer import Scorer

_SLOT = np.zeros(1, np.int64)


class Follower:
    """Plays the episode again, without its gold output, so that a scorer's memory keeps up."""

    def __init__(self, problem: Problem, x: Any, scorer: Callable[[Batch], Scorer]) -> None:
        self._batch = problem.batch(problem.encode(Examples([x])), 1)
        self._initial = scorer(self._batch).starting(_SLOT)
        self._restart()

    def scores(self, played: list[int]) -> np.ndarray:
        """The legal actions' scores after these actions. Going on from the last call is cheap."""
        if played[: len(self._played)] != self._played:
            self._restart()
        for action in played[len(self._played) :]:
            index = self._actions.searchsorted([action])
            scorer = self._scorer.extended(_SLOT, index)
            self._batch.step([action])
            self._played.append(action)
            self._score(scorer)
        return self._scores

    def _restart(self) -> None:
        self._batch.start(_SLOT, _SLOT)
        self._played: list[int] = []
        self._score(self._initial)

    def _score(self, scorer: Scorer) -> None:
        candidates = self._batch.candidates()
        self._scorer, self._actions = scorer, candidates.actions
        self._scores = scorer.scores(self._batch, candidates)
