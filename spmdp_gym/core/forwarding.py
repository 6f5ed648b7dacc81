"""The base of the batches that stand in front of another."""

from typing import Any

import numpy as np

from .batch import Batch
from .candidates import CandidateBatch


class ForwardingBatch(Batch):
    """Leaves to the batch `behind` all that a subclass does not override."""

    behind: Any

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self.behind.begin(slots, examples)

    def advance(self, actions: np.ndarray) -> None:
        self.behind.advance(actions)

    def candidates(self) -> CandidateBatch:
        return self.behind.candidates()

    def lengths(self) -> np.ndarray | None:
        return self.behind.lengths()

    def output(self, slot: int) -> Any:
        return self.behind.output(slot)

    def partial(self, slot: int) -> Any:
        return self.behind.partial(slot)

    def action_name(self, slot: int, action: int) -> str:
        return self.behind.action_name(slot, action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self.behind.describe(slot, action)
