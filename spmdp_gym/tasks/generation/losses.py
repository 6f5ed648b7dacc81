"""Sequences of numbered symbols, the losses that compare them with gold ones, and their oracles.

A symbol's number is also its action's id. These losses do not decompose over steps, so each keeps a
table that it updates one symbol at a time.
"""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ...features.jit import in_place, inner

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


class Loss(ABC):
    """Compares what each slot has written with its gold output. An empty output has loss 1."""

    optimal: ClassVar[bool]  # Whether `prospects` are exact.

    def __init__(self, golds: Ragged, size: int, n_symbols: int) -> None:
        self.golds, self.n_symbols = golds, n_symbols
        self.table = np.zeros((size, golds.longest() + 1), np.int32)  # A row for each slot.

    @abstractmethod
    def begin(self, slots: np.ndarray) -> None:
        """Forget what these slots have written."""

    @abstractmethod
    def write(
        self, slots: np.ndarray, examples: np.ndarray, symbols: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        """Add a symbol to each slot's output, which makes it `lengths` long. Gives its loss."""

    @abstractmethod
    def prospects(
        self, slots: np.ndarray, examples: np.ndarray, lengths: np.ndarray, limit: int
    ) -> np.ndarray:
        """[slots, symbols] The least final loss that can be reached after each next symbol."""

    def fork(self, slots: np.ndarray) -> Self:
        """A copy whose slot i is `slots[i]`."""
        twin = copy.copy(self)
        twin.table = self.table[slots]
        return twin


class EditDistance(Loss):
    """The Levenshtein distance over the gold output's length.

    A slot's row holds the distance from its output to each prefix of the gold output. The oracle
    is the optimal completion: go on from the prefix that is nearest.
    """

    optimal = True

    def begin(self, slots: np.ndarray) -> None:
        self.table[slots] = np.arange(self.table.shape[1])

    def write(
        self, slots: np.ndarray, examples: np.ndarray, symbols: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        losses = np.empty(len(slots))
        _extend_rows(self.table, self.golds, slots, examples, symbols, losses)
        return losses

    def prospects(
        self, slots: np.ndarray, examples: np.ndarray, lengths: np.ndarray, limit: int
    ) -> np.ndarray:
        out = np.empty((len(slots), self.n_symbols), np.float32)
        _complete_rows(self.table, self.golds, slots, examples, limit - lengths - 1, out)
        return out


class TokenF1(Loss):
    """1 - F1 between the output's symbols and the gold ones, as multisets.

    A slot's row marks the gold symbols that it has matched. F1 ignores order, but a reader does
    not: the oracle counts a right symbol out of turn as half a mistake, and so is approximate.
    """

    optimal = False

    def begin(self, slots: np.ndarray) -> None:
        self.table[slots] = 0

    def write(
        self, slots: np.ndarray, examples: np.ndarray, symbols: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        places, wanted = np.nonzero(self._missing(slots, examples) == symbols[:, None])
        places, first = np.unique(places, return_index=True)
        self.table[slots[places], wanted[first]] = 1
        return 1 - 2 * self.table[slots].sum(axis=1) / (lengths + self.golds.lengths(examples))

    def prospects(
        self, slots: np.ndarray, examples: np.ndarray, lengths: np.ndarray, limit: int
    ) -> np.ndarray:
        missing = self._missing(slots, examples)
        hits, left = self.table[slots].sum(axis=1), (missing > STOP).sum(axis=1)
        total, room = lengths + self.golds.lengths(examples), limit - lengths
        more = np.minimum(left, room)
        right = 1 - 2 * (hits + more) / (total + more)
        more = np.minimum(left, room - 1)
        wrong = 1 - 2 * (hits + more) / (total + more + 1)
        out = np.repeat(wrong.astype(np.float32)[:, None], self.n_symbols, axis=1)
        rows, places = np.nonzero(missing > STOP)
        out[rows, missing[rows, places]] = (right + wrong)[rows] / 2
        rows, first = np.unique(rows, return_index=True)
        out[rows, missing[rows, places[first]]] = right[rows]
        out[:, STOP] = 1 - 2 * hits / total
        return out

    def _missing(self, slots: np.ndarray, examples: np.ndarray) -> np.ndarray:
        """Each slot's gold symbols, with UNWRITABLE for those that it has matched."""
        gold = self.golds.at(examples[:, None], np.arange(self.table.shape[1]))
        return np.where(self.table[slots], UNWRITABLE, gold)


def edit_distance(output: Sequence[int], gold: Sequence[int]) -> int:
    """The fewest insertions, deletions and substitutions that turn one into the other."""
    row = np.arange(len(gold) + 1, dtype=np.int32)
    return _distance(np.array(output, np.int32), np.array(gold, np.int32), row)


def token_f1(output: Sequence[Hashable], gold: Sequence[Hashable]) -> float:
    """From 0 to 1."""
    return 2 * (Counter(output) & Counter(gold)).total() / max(1, len(output) + len(gold))


@inner
def _extend(row: np.ndarray, gold: np.ndarray, symbol: int) -> None:
    """One row of the Levenshtein table from the one before, in place."""
    diagonal = row[0]
    row[0] += 1
    for j in range(1, len(gold) + 1):
        substituted = diagonal + (gold[j - 1] != symbol)
        diagonal = row[j]
        row[j] = min(substituted, row[j] + 1, row[j - 1] + 1)


@in_place
def _distance(output: np.ndarray, gold: np.ndarray, row: np.ndarray) -> int:
    for symbol in output:
        _extend(row, gold, symbol)
    return row[-1]


@in_place
def _extend_rows(
    table: np.ndarray,
    golds: Ragged,
    slots: np.ndarray,
    examples: np.ndarray,
    symbols: np.ndarray,
    losses: np.ndarray,
) -> None:
    for k, example in enumerate(examples):
        gold = golds.symbols[golds.firsts[example] : golds.firsts[example + 1]]
        _extend(table[slots[k]], gold, symbols[k])
        losses[k] = table[slots[k], len(gold)] / max(1, len(gold))


@in_place
def _complete_rows(
    table: np.ndarray,
    golds: Ragged,
    slots: np.ndarray,
    examples: np.ndarray,
    rooms: np.ndarray,
    out: np.ndarray,
) -> None:
    """After the next symbol, the best ending copies the rest of the gold output from some place
    j. What does not fit in the room that is left counts as deleted."""
    for k, example in enumerate(examples):
        gold = golds.symbols[golds.firsts[example] : golds.firsts[example + 1]]
        row, size = table[slots[k]], len(gold)
        wrong = row[0] + 1 + max(0, size - rooms[k])
        for j in range(1, size + 1):
            wrong = min(wrong, min(row[j - 1], row[j]) + 1 + max(0, size - j - rooms[k]))
        out[k] = wrong / size
        for j in range(1, size + 1):
            matched = np.float32((row[j - 1] + max(0, size - j - rooms[k])) / size)
            out[k, gold[j - 1]] = min(out[k, gold[j - 1]], matched)
        out[k, STOP] = row[size] / size
