"""The input as a neural encoder reads it, and how each candidate relates to it."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np


class Elements(NamedTuple):
    """The elements (tokens, letters or pictures) of all of a batch's inputs, end to end.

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
    # If a decision is about several elements, as a parser's is: how many roles they can have.
    n_roles: int = 0


@runtime_checkable
class InputView(Protocol):
    """a view of its input (`elements`)"""

    # How many labels, words or pen moves there are. The network embeds each by its offset.
    n_symbols: int

    def elements(self) -> Elements:
        """The inputs of all examples, numbered as `start` numbers them."""


@runtime_checkable
class Focused(Protocol):
    """outputs that line up with its input (`focus`)"""

    def focus(self) -> np.ndarray:
        """The position of the input element that each run of candidates is about. If a task does
        not say, the network attends over all elements. With `Elements.n_roles`, it is [runs,
        roles], and -1 for a role that no element has."""


@runtime_checkable
class Reference(Protocol):
    """a gold action at every step (`reference_actions`)"""

    def reference_actions(self) -> np.ndarray:
        """For each slot, the action id that writes the gold output's next symbol; -1 if idle.

        Playing these from the start writes the gold output, which is teacher forcing.
        """
