"""`on_illegal="worst"`: the env plays a legal action, but charges for the worst one."""

from typing import Any

import numpy as np

from .batch import Batch, Forkable, require

ON_ILLEGAL = ("fallback", "worst", "raise")

_AT_ONCE = 256  # How many actions are tried side by side.


class Penalties:
    """What illegal actions have added to the loss of each slot's episode.

    Playing the worst action itself would show the agent something of the gold output.
    """

    def __init__(self, size: int) -> None:
        self.owed = np.zeros(size)
        # A slot's output before its first illegal action: the part that the agent built alone.
        self.unaided: dict[int, Any] = {}

    def clear(self, slots: np.ndarray) -> None:
        """These slots begin new episodes."""
        if self.unaided:
            self.owed[slots] = 0
            for slot in slots.tolist():
                self.unaided.pop(slot, None)

    def charge(self, batch: Batch, slot: int, mask: np.ndarray, action: int) -> None:
        """Before `action` is played, add how much more the worst action in `mask` would lose."""
        source, legal = require(batch, Forkable, "on_illegal='worst'"), np.flatnonzero(mask)
        losses = np.empty(len(legal))
        for start in range(0, len(legal), _AT_ONCE):
            actions = legal[start : start + _AT_ONCE]
            trial = source.fork(np.full(len(actions), slot))
            trial.advance(actions)
            losses[start : start + _AT_ONCE] = trial.loss
        self.owed[slot] += losses.max() - losses[legal.searchsorted(action)]
        if slot not in self.unaided:
            self.unaided[slot] = batch.output(slot)
