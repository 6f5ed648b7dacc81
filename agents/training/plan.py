"""What an agent asks of a training run, and the learning curve that the run reports back."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from spmdp_gym.features.jit import seconds_compiling

from .checkpoints import Checkpoint

# One pass: the `passes`, `steps` and `seconds` so far, and the mean final `loss` of its episodes.
Record = dict[str, float]


class Totals(NamedTuple):
    """How much an agent has learned, over all its calls of `learn`."""

    history: list[Record]
    steps: int
    seconds: float


@dataclass
class Plan:
    """The checked arguments of one call of `learn`. At most one of `passes` and `steps` is set.

    Only a user's own class may have neither. It then learns for as long as it likes.
    """

    name: str  # The agent's, for the progress bar.
    seed: int
    progress: bool  # Whether to show that bar.
    before: Totals  # Where this run starts counting.
    report: Callable[[Totals], None]  # Called before each callback, and when the run ends.
    passes: int | None
    steps: int | None
    callback_steps: int | None  # With None, the callback runs after each pass.
    callback: Callable[[], Any] | None = None
    checkpoint: Checkpoint | None = None


class History:
    """Adds this run's records to those of the agent's earlier runs."""

    def __init__(self, before: Totals) -> None:
        self._before, self.records = before, list(before.history)
        self.passes = 0.0  # How many this run had made at its latest record.
        self._episodes, self._loss = 0, 0.0  # Counted and summed since then.
        self._began = clock()

    def add(self, losses: list[float]) -> None:
        """Episodes have ended with these losses."""
        self._episodes += len(losses)
        self._loss += sum(losses)

    def record(self, passes: float, steps: int) -> None:
        """Close a record, if any episode has ended since the last one."""
        if self._episodes:
            done = int(passes) if int(passes) > int(self.passes) else passes
            done += self._before.history[-1]["passes"] if self._before.history else 0
            _, steps, seconds = self.totals(steps)
            loss = self._loss / self._episodes
            self.records.append({"passes": done, "steps": steps, "loss": loss, "seconds": seconds})
            self.passes, self._episodes, self._loss = passes, 0, 0.0

    def totals(self, steps: int) -> Totals:
        """What the agent has done in all, given this run's steps."""
        seconds = self._before.seconds + clock() - self._began
        return Totals(self.records, self._before.steps + steps, seconds)

    def leave_out(self, since: float) -> None:
        """The time since this reading of `clock` was not spent on learning."""
        self._began += clock() - since

    def state(self) -> list[Any]:
        before = self._before._replace(seconds=self.totals(0).seconds)
        return [before, self.records, self.passes, self._episodes, self._loss]

    def restore(self, state: list[Any]) -> None:
        before, self.records, self.passes, self._episodes, self._loss = state
        self._before = Totals(*before)


def clock() -> float:
    """A clock in seconds that stands still while kernels are compiled or loaded."""
    return time.perf_counter() - seconds_compiling()
