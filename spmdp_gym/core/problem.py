"""`Problem`: what was fitted on the training data, and all that a model needs to predict."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TextIO

import numpy as np

from ..errors import InputError
from ..features.ids import FeatureSpace
from .batch import Batch

Predict = Callable[[Sequence[Any]], list[Any]]  # Raw inputs to outputs.


@dataclass(frozen=True)
class Examples:
    """Raw inputs, with their gold outputs where those are known."""

    inputs: Sequence[Any]
    golds: Sequence[Any] | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def golds_for_oracle(self) -> Sequence[Any]:
        """The gold outputs, or the error of an oracle that is asked without them."""
        if self.golds is None:
            raise InputError("An oracle needs gold outputs.")
        return self.golds

    def take(self, chosen: Sequence[int] | np.ndarray) -> "Examples":
        """The examples at these indices."""
        golds = None if self.golds is None else [self.golds[i] for i in chosen]
        return Examples([self.inputs[i] for i in chosen], golds)


class Problem(ABC):
    """A task's vocabulary, labels, constraints and settings. It holds no corpus."""

    family: ClassVar[str]  # A key of `envs_registry.FAMILIES`, or "task" for a plain `Task`.
    space: FeatureSpace
    # Whether an action id means the same in every state, as a label does.
    fixed_actions: bool = False
    # Whether many outputs fit one input, so that a model is also scored by its perplexity.
    generates: ClassVar[bool] = False

    @property
    def traits(self) -> dict[str, Any]:
        """The settings that presets may depend on."""
        return {}

    @property
    def settled(self) -> dict[str, Any]:
        """The env's keywords whose meaning fitting settled, such as a path, in their final form."""
        return {}

    @abstractmethod
    def encode(self, examples: Examples) -> Any:
        """Check raw examples and do the work on them that every episode would repeat."""

    @abstractmethod
    def batch(self, encoded: Any, size: int) -> Batch:
        """`size` idle slots over encoded examples. Rewards and oracles need their gold outputs."""

    def replay(self, x: Any, actions: Sequence[int]) -> Batch:
        """A batch of one, without gold output, in the state that `actions` reach on input `x`."""
        batch = self.batch(self.encode(Examples([x])), 1)
        batch.start([0], [0])
        for action in actions:
            batch.step([action])
        return batch

    @abstractmethod
    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """The task's scores, as percentages. The first is the main one."""

    def statistics(self, examples: Examples) -> dict[str, float]:
        """Counts that describe these examples and this problem, for reports."""
        return {"examples": len(examples)}

    @abstractmethod
    def show(self, x: Any, partial: Any) -> str:
        """An input and a `Batch.partial` as text that is safe to print."""

    def draw(self, x: Any, partial: Any) -> np.ndarray:
        """The same as an RGB picture, of one size for every state."""
        raise InputError("This task has no picture. Use render_mode='ansi'.")

    def read(self, path: Path, encoding: str | None = None) -> Examples:
        """Inputs and gold outputs from the family's file format."""
        raise InputError("This task has no file format. Evaluate it from Python.")

    def convert(
        self,
        predict: Predict,
        source: Path,
        target: Path | None,
        stdout: TextIO,
        encoding: str | None = None,
        format: str | None = None,
    ) -> Iterator[InputError]:
        """Write predictions for `source` (`-` is standard input) to `target`, or to `stdout`.

        `encoding` and `format` are the user's word on what would otherwise be guessed.
        Where `source` holds several files, yields an error for each bad one and goes on.
        """
        raise InputError("This task has no file format. Call predict from Python.")

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """JSON values and NumPy arrays, in nested dictionaries, for the model file."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `state`. Nonsense raises before any kernel can read it."""


def digest(state: Mapping[str, Any]) -> str:
    """A short fingerprint of a problem's state, for `FeatureSpace.vocabulary`."""

    def array(value: np.ndarray) -> list[Any]:
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]

    text = json.dumps(state, sort_keys=True, default=array)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
