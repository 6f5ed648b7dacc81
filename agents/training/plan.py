"""What an agent hands to a training run, and what the run reports back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .checkpoints import Checkpoint

# One pass: the `passes`, `steps` and `seconds` so far, and the mean final `loss` of its episodes.
Record = dict[str, float]


class Totals(NamedTuple):
    """How much an agent has learned, over all its calls of `learn`."""

    history: list[Record]
    steps: int
    seconds: float


@dataclass(frozen=True)
class Plan:
    """The checked arguments of one call of `learn`. Exactly one of `passes` and `steps` is set."""

    name: str  # The agent's, for the progress bar.
    passes: int | None
    steps: int | None
    seed: int
    callback: Callable[[], bool | None] | None
    progress: bool
    before: Totals  # Where this run starts counting.
    report: Callable[[Totals], None]  # Called before each callback, and when the run ends.
    checkpoint: Checkpoint | None = None
