"""The input as a neural encoder reads it, and how each candidate relates to it."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np


class Elements(NamedTuple):
    """The inputs of all of a batch's examples, element after element. It holds no gold output.

    An element has sparse entries, a dense array, or both. An example may have no element.
    """

    firsts: np.ndarray  # [examples + 1] int64. Where each example's elements begin.
    starts: np.ndarray  # [elements + 1] int64. Where each element's entries begin.
    rows: np.ndarray  # [entries] int32, below `n_rows`.
    values: np.ndarray  # [entries] float32. Empty when every value is 1.
    n_rows: int  # The same for every batch of one problem.
    # [elements, width], with width 0 where there is none, or [elements, height, width, channels]
    # for pictures, in 0..1. Any float type, and perhaps memory-mapped.
    dense: np.ndarray


class Pointers(NamedTuple):
    """One value for every candidate, flat."""

    # The element that it is about, from 0 within its example. -1 where outputs do not line up with
    # inputs, so that an encoder must attend.
    focus: np.ndarray
    symbols: np.ndarray  # What it writes: a label, a word or a pen move, below `n_symbols`.


@runtime_checkable
class InputView(Protocol):
    """a view of its input (`elements`)"""

    n_symbols: int

    def elements(self) -> Elements:
        """The inputs of all examples, numbered as `start` numbers them."""

    def pointers(self) -> Pointers:
        """Each current candidate's focus and symbol."""


@runtime_checkable
class Reference(Protocol):
    """a gold action at every step (`reference_actions`)"""

    def reference_actions(self) -> np.ndarray:
        """For each slot, the action id that writes the gold output's next symbol; -1 if idle.

        Playing these from the start writes the gold output, which is teacher forcing.
        """
