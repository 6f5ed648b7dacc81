"""Examples as sequences of numbered symbols. A symbol's number is also its action's id."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.problem import Examples

STOP = 0  # Ends the episode. As context, it stands for what lies before the first symbol.
UNWRITABLE = -1  # In a gold output, a symbol that no action writes.


class Ragged(NamedTuple):
    """One sequence of symbols for each example."""

    symbols: np.ndarray  # [total + 1] int32. The spare one at the end may be read, and is STOP.
    firsts: np.ndarray  # [examples + 1] int64. Where each sequence begins.

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> "Ragged":
        """The sequences, end to end."""
        symbols = np.array([*(symbol for each in sequences for symbol in each), STOP], np.int32)
        return cls(symbols, np.cumsum([0, *map(len, sequences)], dtype=np.int64))

    def lengths(self, examples: np.ndarray) -> np.ndarray:
        """The length of these examples' sequences."""
        return self.firsts[examples + 1] - self.firsts[examples]

    def longest(self) -> int:
        """The greatest length."""
        return int(np.diff(self.firsts).max(initial=0))

    def at(self, examples: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A symbol of each of these examples, or STOP past its end."""
        inside = places < self.lengths(examples)
        return self.symbols[np.where(inside, self.firsts[examples] + places, -1)]


class Encoded(NamedTuple):
    """A corpus, as a batch reads it."""

    examples: Examples
    primes: Ragged  # The symbols that are played before any choice is made.
    golds: Ragged  # Empty where they are unknown. UNWRITABLE symbols come last.
    n_legal: np.ndarray  # [examples] int64. Only the symbols below this may be chosen.
    pictures: np.ndarray | None = None  # [examples, height, width, 3] uint8.
    facts: np.ndarray | None = None  # [examples, facts] int32. The input's share of the context.


def last(history: np.ndarray, lengths: np.ndarray, back: int) -> np.ndarray:
    """The symbol `back` places before the end of each row of `history`."""
    found = history[np.arange(len(lengths)), np.maximum(lengths - back, 0)]
    return np.where(lengths >= back, found, STOP)
