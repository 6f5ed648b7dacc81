"""The vector env that `for_inputs` gives, in which a planner searches without gold outputs."""

from collections.abc import Sequence
from typing import Any, NoReturn, Self

import numpy as np
from gymnasium.vector import AutoresetMode

from ...errors import InputError
from ..batch import STEP_COUNTER, Batch, ForwardingBatch, steps_counted_by
from ..candidates import CandidateBatch
from .vector import StructuredVectorEnv


class PlanningEnv(StructuredVectorEnv):
    """`reset` puts input i in slot i. No slot restarts by itself: one that has finished waits.

    The action -1 keeps any slot as it is, so a slot can hold a state to `fork` later.

    Every reward is 0, and there is no `info["loss"]`, unless the task has an `input_loss`. That
    needs no gold output, so both are then those of the task's own env.
    """

    inputs: Sequence[Any]  # The raw inputs. `info["index"]` says which one each slot has.
    live_batch: "_PlanningBatch"
    driven = True

    def __init__(self, env: Any, played: tuple[int, ...] = ()) -> None:
        """`env` is a single env of the inputs. Each episode starts with the actions `played`."""
        self.inputs, self._played = env.examples.inputs, played
        self._has_loss = env.examples.golds is not None
        super().__init__(env, env.n_examples, AutoresetMode.DISABLED)

    def batch(self, shows_cut: bool = False) -> Batch:
        return _PlanningBatch(super().batch(), self._has_loss, self._played)

    def step(
        self, actions: Any
    ) -> tuple[CandidateBatch, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each slot, but for those that have finished or are given -1."""
        batch, actions = self.live_batch, np.array(actions)
        moving = batch.active.copy()
        if actions.shape == moving.shape and actions.dtype.kind == "i":
            held = moving & (actions == -1)
            if held.any():
                # Any legal action passes the checks. The batch does not play it.
                actions = np.where(held, self.masks.argmax(axis=1), actions)
                batch.held, moving = held, moving > held
        try:
            with steps_counted_by(None):
                outcome = super().step(actions)
        finally:
            batch.held = None
        if counter := STEP_COUNTER.get():  # They use a learner's budget, but end no episode of its.
            counter(int(np.count_nonzero(moving)), np.empty(0))
        if not self._has_loss:
            for key in ("loss", "_loss"):
                outcome[4].pop(key, None)
        return outcome

    def for_split(self, name: str) -> NoReturn:
        raise InputError("An env from for_inputs has no splits. Ask the env that it came from.")

    def _draw(self, slots: np.ndarray) -> np.ndarray:
        return slots


class _PlanningBatch(ForwardingBatch):
    """Shows no oracle. It shows the loss only if that means something without gold outputs."""

    lack = "an env from for_inputs has no gold outputs"
    held: np.ndarray | None = None  # The slots that the next step leaves as they are.

    def __init__(self, behind: Batch, has_loss: bool, played: tuple[int, ...]) -> None:
        super().__init__(behind.size, behind.n_examples)
        self.per_episode, self._has_loss, self._played = behind.per_episode, has_loss, played
        self._follow(behind)

    def _follow(self, behind: Batch) -> None:
        self.behind, self.active, self.reward_scale = behind, behind.active, behind.reward_scale
        self.loss = behind.loss if self._has_loss else np.zeros(behind.size)

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self.behind.begin(slots, examples)
        others = np.ones(self.size, np.bool_)
        others[slots] = self.behind.searching = False
        for action in self._played:
            self.behind.step_except(others, np.full(self.size, action))
        self.behind.searching = True

    def advance(self, actions: np.ndarray) -> None:
        if self.held is None:
            self.behind.advance(actions)
        else:
            self.behind.step_except(self.held, actions)

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots)
        twin._follow(self.behind.fork(slots))
        twin.held = None
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        self.behind.copy_slots(targets, sources)

    def keys(self) -> np.ndarray:
        return self.behind.keys()
