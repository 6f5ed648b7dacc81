"""What an agent hands to a training run, and what the run reports back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    passes: int | None = None
    steps: int | None = None
    callback_steps: int | None = None  # With None, the callback runs after each pass.
    callback: Callable[[], Any] | None = None
    checkpoint: Checkpoint | None = None
