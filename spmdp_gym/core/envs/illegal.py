"""Illegal actions: the env plays a legal one, and by default charges for it."""

import functools
from typing import Any

import numpy as np

from ...errors import notice
from ..batch import Batch, Forkable, require

ON_ILLEGAL = ("worst", "fallback", "raise")
MANY = 200  # After this many illegal actions, an env gives a notice.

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

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        """Each target takes over what its source owes."""
        if self.unaided:
            before, owed = dict(self.unaided), self.owed[sources]
            self.clear(targets)
            pairs = zip(targets.tolist(), sources.tolist(), strict=True)
            self.unaided |= {target: before[source] for target, source in pairs if source in before}
            self.owed[targets] = owed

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


@functools.cache  # Once a process, since a vector env is many envs.
def tell_of_fallbacks() -> None:
    """Say that an agent ignores the mask, which nothing else would show while it learns."""
    notice(
        f"{MANY} actions were illegal, and the env played legal ones in their place. "
        "To avoid that, obey info['action_mask']. With Stable-Baselines3, use MaskablePPO, "
        "or spmdp_agents.sb3.explore_legally(model) for DQN's random actions."
    )
