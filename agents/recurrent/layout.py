"""What a task's batches look like to the network."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self

from spmdp_gym.core.batch import Batch, Elements, Focused, InputView
from spmdp_gym.core.problem import Problem
from spmdp_gym.core.settings import bounded, parse_settings

_LARGEST = 2**24


@dataclasses.dataclass(frozen=True)
class Layout:
    """The sizes that the task sets, as `Architecture` has those that the user sets."""

    n_symbols: int = bounded(1, 1, _LARGEST)  # Every candidate's offset is below this.
    fixed_actions: bool = False  # Whether a symbol says all about a decision.
    n_rows: int = bounded(0, 0, 2**31)  # Of the elements' sparse entries.
    width: int = bounded(0, 0, _LARGEST)  # Of an element's dense vector, or its picture.
    height: int = bounded(0, 0, _LARGEST)  # Of a picture, or 0.
    colours: int = bounded(0, 0, 1024)
    focused: bool = False  # Whether each run is about one element. If not, the network attends.
    n_roles: int = bounded(0, 0, 64)  # If a run is about several elements, each has a role.

    @classmethod
    def of(cls, problem: Problem, batch: Batch, elements: Elements | None) -> Self:
        """The layout of a batch, with its `elements` or without."""
        n_symbols = batch.n_symbols if isinstance(batch, InputView) else problem.space.stride
        blind = cls(int(n_symbols), problem.fixed_actions)
        if elements is None:
            return blind
        shape = elements.dense.shape[1:]
        if not (elements.n_rows or math.prod(shape)):
            return blind
        height, width, colours = shape if len(shape) == 3 else (0, shape[0], 0)
        sizes = (int(elements.n_rows), width, height, colours)
        focus = isinstance(batch, Focused), elements.n_roles
        return cls(blind.n_symbols, blind.fixed_actions, *sizes, *focus)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, which checks the values."""
        layout = parse_settings(cls, state)
        if bool(layout.height) != bool(layout.colours) or (layout.height and not layout.width):
            raise ValueError("a picture has no pixels")
        if layout.focused and not layout.reads_input:
            raise ValueError("there is no input to focus on")
        if layout.n_roles and not layout.focused:
            raise ValueError("there is no focus to have roles")
        return layout

    @property
    def reads_input(self) -> bool:
        """Whether there is anything to encode."""
        return bool(self.n_rows or self.width)

    @property
    def attends(self) -> bool:
        """Whether the task does not say which input element a decision is about, so that the
        network attends over all of them."""
        return self.reads_input and not self.focused
