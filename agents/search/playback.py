"""One episode that can be rewound, and a model's scores along it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spmdp_gym.core.batch import Batch
from spmdp_gym.core.problem import Problem

from .scorer import Scorer

_SLOT = np.zeros(1, np.int64)


class Playback:
    """The episode of a batch with one slot and one example. It remembers what was played."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.restart()

    def restart(self) -> None:
        """Go back to the initial state."""
        self.played: list[int] = []
        self.rewards: list[float] = []
        self.batch.start(_SLOT, _SLOT)

    def step(self, action: int) -> float:
        """Play a legal action, and give its reward."""
        self.rewards.append(self.batch.step([action])[0].item(0))
        self.played.append(action)
        return self.rewards[-1]

    def go_to(self, actions: list[int]) -> None:
        """Reach the state after these actions. It starts again only if it has to go back."""
        if actions[: len(self.played)] != self.played:
            self.restart()
        for action in actions[len(self.played) :]:
            self.step(action)


class Follower(Playback):
    """Repeats another episode, without its gold output, to keep a scorer's memory current."""

    def __init__(self, problem: Problem, x: Any, scorer: Callable[[Batch], Scorer]) -> None:
        batch = problem.replay(x, [])
        self._initial = scorer(batch).starting(_SLOT)
        super().__init__(batch)

    def scores(self, played: list[int]) -> np.ndarray:
        """The scores of the legal actions in the state after `played`."""
        self.go_to(played)
        return self._scores

    def restart(self) -> None:
        super().restart()
        self._score(self._initial)

    def step(self, action: int) -> float:
        scorer = self._scorer.extended(_SLOT, self._actions.searchsorted([action]))
        reward = super().step(action)
        self._score(scorer)
        return reward

    def _score(self, scorer: Scorer) -> None:
        candidates = self.batch.candidates()
        self._scorer, self._actions = scorer, candidates.actions
        self._scores = scorer.scores(self.batch, candidates)
