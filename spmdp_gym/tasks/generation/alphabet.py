"""What a generation task tells its batch: the symbols, and the features of a history of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...features.ids import FeatureSpace
from . import losses


class Template(NamedTuple):
    """A fact about a state, such as its last word. Each of its `size` values is a feature row."""

    name: str
    size: int
    label: Callable[[int], str] = str

    def describe(self, value: int) -> str:
        """The fact, in words."""
        return self.name if self.size == 1 else f"{self.name}={self.label(value)}"


class Alphabet(ABC):
    """The symbols that outputs are written in, such as words or pen moves."""

    Loss: ClassVar[type[losses.Loss]] = losses.EditDistance
    first_opening = 1  # An output begins with this symbol or a later one, so it is never empty.
    n_symbols: int
    max_length: int  # The most symbols in an output.
    mean_length: float  # Of the training outputs, in symbols. It scales the rewards.
    templates: Sequence[Template]
    first_rows: list[int]  # The feature row of each template's value 0.
    space: FeatureSpace

    @abstractmethod
    def symbol_name(self, symbol: int) -> str:
        """A symbol, in words."""

    @abstractmethod
    def symbols(self, output: Any) -> list[int]:
        """The symbols that write an output, or come nearest to it."""

    @abstractmethod
    def output(self, symbols: Sequence[int]) -> Any:
        """What these symbols write, as users see it."""

    @abstractmethod
    def context(self, history: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """[slots, templates] Each template's value after each slot's symbols. It leaves out the
        first templates if those describe the input: their values are `Encoded.facts`."""
