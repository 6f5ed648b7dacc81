"""Stores each episode's actions, so that replaying them restores the batch from a checkpoint."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from spmdp_gym.core.batch import Batch, indices


class Trail:
    """The actions of the unfinished episodes. The same actions always lead to the same state."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._slots = batch, np.arange(batch.size)
        self._actions = np.zeros((batch.size, 16), np.int32)  # [slot, step of its episode]
        # How many of each row are in use, or -1 where the run has started no episode.
        self._counts = np.full(batch.size, -1)

    def start(self, slots: np.ndarray) -> None:
        """Record that these slots have begun new episodes."""
        self._counts[slots] = 0

    def step(self, actions: np.ndarray, active: np.ndarray) -> None:
        """Record the actions that the `active` slots have just played."""
        if self._counts.max() == self._actions.shape[1]:
            self._actions = np.hstack([self._actions, self._actions])
        self._actions[self._slots, self._counts] = actions
        self._counts += active

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        """Record a fork."""
        for rows in self._actions, self._counts:
            rows[targets] = rows[sources]

    def state(self) -> dict[str, Any]:
        """What a checkpoint stores, and `replay` takes."""
        (slots,) = self._playing().nonzero()
        state = {"slots": slots, "actions": self._actions[slots], "counts": self._counts[slots]}
        return state | {"reached": self._reached()}

    def replay(self, state: Mapping[str, Any], examples: np.ndarray) -> None:
        """Bring an idle batch to the saved state, given each slot's example.

        The longest episode starts first, so that all of them reach their states together.
        """
        batch, slots, counts = (
            self._batch,
            indices(state["slots"], self._batch.size),
            state["counts"],
        )
        for left in range(counts.max(initial=0), -1, -1):
            batch.start(slots[counts == left], examples[slots[counts == left]])
            self.start(slots[counts == left])
            if left:
                playing, actions = counts >= left, np.full(batch.size, -1)
                actions[slots[playing]] = state["actions"][playing, counts[playing] - left]
                self.step(actions, batch.active)
                batch.step(actions)
        if self._reached() != state["reached"]:
            raise ValueError(
                "its episodes do not replay as they were played; has the task changed?"
            )

    def _playing(self) -> np.ndarray:
        return self._batch.active & (self._counts >= 0)

    def _reached(self) -> str | None:
        """A digest of what the learner sees now."""
        batch = self._batch
        if not self._playing().any():
            return None
        seen = (*batch.candidates().factors, batch.loss[batch.active])
        return hashlib.sha256(b"".join(array.tobytes() for array in seen)).hexdigest()[:16]
