"""Stores each episode's actions, so that replaying them restores the batch from a checkpoint."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from spmdp_gym.core.batch import Batch, indices


class Trail:
    """The actions of the unfinished episodes. The same actions always lead to the same state."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._actions: list[np.ndarray] = []  # For each recent step, every slot's action.
        self._began = np.full(batch.size, -1)  # The step at which each slot's episode began.
        self._room = 256

    def start(self, slots: np.ndarray) -> None:
        """Record that these slots have begun new episodes."""
        self._began[slots] = len(self._actions)

    def step(self, actions: np.ndarray) -> None:
        """Record the actions that the batch has just played."""
        self._actions.append(actions.copy())
        if len(self._actions) > self._room:
            self._forget()

    def state(self) -> dict[str, Any]:
        """What a checkpoint stores, and `replay` takes."""
        self._forget()
        actions = np.array(self._actions, np.int64).reshape(-1, self._batch.size)
        return {"actions": actions, "began": self._began, "reached": self._reached()}

    def replay(self, state: Mapping[str, Any], examples: np.ndarray) -> None:
        """Bring an idle batch to the saved state, given each slot's example."""
        batch, examples = self._batch, indices(examples, self._batch.n_examples)
        self._began[:], self._actions = state["began"], list(state["actions"])
        for step in range(len(self._actions) + 1):
            if len(slots := np.flatnonzero(self._began == step)):
                batch.start(slots, examples[slots])
            if step < len(self._actions):
                batch.step(self._actions[step])
        if self._reached() != state["reached"]:
            raise ValueError(
                "its episodes do not replay as they were played; has the task changed?"
            )

    def _forget(self) -> None:
        self._began[~self._batch.active] = -1
        live = self._began >= 0
        first = int(self._began[live].min(initial=len(self._actions)))
        del self._actions[:first]
        self._began[live] -= first
        self._room = 2 * len(self._actions) + 256

    def _reached(self) -> str | None:
        """A digest of what the learner sees now."""
        if (self._began < 0).all():
            return None
        batch = self._batch
        seen = (*batch.candidates().factors, batch.loss[batch.active])
        return hashlib.sha256(b"".join(array.tobytes() for array in seen)).hexdigest()[:16]
