"""A model's scores in an episode that someone else plays, and in which they may undo moves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spmdp_gym.core.batch import Batch
from spmdp_gym.core.problem import Problem

from .scorer import Scorer

_SLOT = np.zeros(1, np.int64)


class Follower:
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
