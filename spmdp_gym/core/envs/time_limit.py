"""`max_episode_steps` for the native vector env, and for the learners that play one."""

from typing import Any, Self

import numpy as np

from ..batch import Batch, ForwardingBatch, Oracle, Transition
from ..candidates import CandidateBatch
from ..masks import owners, subset


class TimeLimitBatch(ForwardingBatch):
    """Truncates each episode after `limit` steps, as Gymnasium's `TimeLimit` does.

    The batch behind still holds such an episode, so its slot is kept still and out of sight. With
    `shows_cut`, it is seen once more, as the observation of the step that truncated it.
    """

    def __init__(self, behind: Batch, limit: int, shows_cut: bool) -> None:
        super().__init__(behind.size, behind.n_examples)
        self.per_episode, self._limit, self._shows_cut = behind.per_episode, limit, shows_cut
        self._elapsed, self._cut = np.zeros(self.size, np.int64), np.zeros(self.size, np.bool_)
        self._follow(behind)

    def _follow(self, behind: Batch) -> None:
        self.behind, self.loss, self.reward_scale = behind, behind.loss, behind.reward_scale
        if isinstance(behind, Oracle):
            self.oracle_is_optimal, self.oracle_costs = False, self._oracle_costs

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self.behind.begin(slots, examples)
        self.active[slots], self._elapsed[slots] = self.behind.active[slots], 0

    def step(self, actions: Any) -> Transition:
        reward, terminated, _ = self.behind.step_except(~self.active, actions)
        self._elapsed += self.active
        truncated = self.active & (self._elapsed >= self._limit)
        self.active &= ~(terminated | truncated)
        self._cut = truncated > terminated
        if self._cut.any():
            self._cut_states = self.behind.candidates()
        return reward, terminated, truncated

    def advance(self, actions: np.ndarray) -> None:
        self.step(actions)

    def candidates(self) -> CandidateBatch:
        states = self.behind.candidates()
        keep = self._visible(states)
        return states if keep.all() else subset(states, keep)

    def truncated_candidates(self) -> CandidateBatch:
        return self._cut_states

    def _oracle_costs(self) -> np.ndarray:
        return self.behind.oracle_costs()[self._visible(self.behind.candidates())]

    def _visible(self, states: CandidateBatch) -> np.ndarray:
        return (self.active | (self._cut & self._shows_cut))[owners(states)]

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots, "_elapsed", "_cut")
        twin._follow(self.behind.fork(slots))
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        self.behind.copy_slots(targets, sources)
        for rows in self.active, self._elapsed, self._cut:
            rows[targets] = rows[sources]

    def keys(self) -> np.ndarray:
        return self.behind.keys()
