"""The SP-MDP of every generation task: write symbols until STOP or the length limit.

A *prime* is a given beginning. Its symbols are played first, as steps with one legal action, so a
policy with memory reads it as it reads its own symbols. They earn nothing and are not output.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, Elements, illegal_action
from ...core.candidates import CandidateBatch
from ...errors import printable
from ...features.factors import NO_ENDS, NO_LINKS, OFFSET, WIDTH, Factors
from ...features.factors import STOP as LAST_ENTRY
from .alphabet import Alphabet
from .symbols import STOP, Encoded

_PER_SLOT = ("_example", "_history", "_length", "_written")  # The batch's arrays of states.


class Progress(NamedTuple):
    """What the views need."""

    output: Any
    steps: int  # How many symbols have been played, the prime's included.
    ended: bool

    def written(self) -> str:
        """An output of words, and a mark for whether it has ended."""
        return printable(f"{self.output} {'■' if self.ended else '_'}".lstrip())


class GenerationBatch(Batch):
    """Generation episodes. NumPy steps all slots at once, and `losses` scores them."""

    def __init__(self, alphabet: Alphabet, encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        self.alphabet, self.encoded, self.n_symbols = alphabet, encoded, alphabet.n_symbols
        self.oracle_is_optimal = alphabet.Loss.optimal
        self.reward_scale[:] = alphabet.mean_length
        self._judge = alphabet.Loss(encoded.golds, size, alphabet.n_symbols)
        self._ids = np.arange(alphabet.n_symbols, dtype=np.int32)
        self._example = np.zeros(size, np.int64)
        self._history = np.zeros((size, encoded.primes.longest() + alphabet.max_length), np.int32)
        self._length = np.zeros(size, np.int64)  # Of the history.
        self._written = np.zeros(size, np.int64)  # Of the output. Below 0 within the prime.

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self._example[slots], self._history[slots], self._length[slots] = examples, STOP, 0
        self._written[slots] = -self.encoded.primes.lengths(examples)
        self.active[slots], self.loss[slots] = True, 1.0
        self._judge.begin(slots)

    def advance(self, actions: np.ndarray) -> None:
        slots, low, high = self._legal()
        actions = actions[slots]
        if (illegal := (actions < low) | (actions >= high)).any():
            k = illegal.argmax()
            raise illegal_action(actions[k], slots[k])
        self.active[slots] = (actions != STOP) & (
            self._written[slots] + 1 < self.alphabet.max_length
        )
        slots, actions = slots[actions != STOP], actions[actions != STOP]
        self._history[slots, self._length[slots]] = actions
        self._length[slots] += 1
        self._written[slots] += 1
        if self.encoded.examples.golds is not None:
            chosen = self._written[slots] > 0
            slots, actions = slots[chosen], actions[chosen]
            examples, lengths = self._example[slots], self._written[slots]
            self.loss[slots] = self._judge.write(slots, examples, actions, lengths)

    def candidates(self) -> CandidateBatch:
        slots, low, high = self._legal()
        rows, n_entries = self._rows(slots).ravel(), len(self.alphabet.templates)
        runs = np.zeros((len(slots), 5), np.int32)
        runs[:, LAST_ENTRY], runs[:, OFFSET], runs[:, WIDTH] = n_entries, low, high - low
        sizes = np.zeros((self.size + 1, 4), np.int32)  # Entries, runs, links and candidates.
        sizes[slots + 1] = n_entries, 1, 0, 0
        sizes[slots + 1, 3] = high - low
        starts = sizes.cumsum(axis=0, dtype=np.int32)
        values, bounds = np.ones(len(rows), np.float32), starts[:, :3].copy()
        factors = Factors(rows, values, runs, NO_LINKS, NO_ENDS, bounds, starts[:, 3].copy())
        ranges = zip(low.tolist(), high.tolist(), strict=True)
        actions = np.concatenate([self._ids[:0], *(self._ids[a:b] for a, b in ranges)])
        return CandidateBatch(factors, actions, self.alphabet.space)

    def output(self, slot: int) -> Any:
        length, written = self._length[slot], max(0, self._written[slot])
        return self.alphabet.output(self._history[slot, length - written : length].tolist())

    def partial(self, slot: int) -> Progress:
        return Progress(self.output(slot), int(self._length[slot]), not self.active[slot])

    def action_name(self, slot: int, action: int) -> str:
        return self.alphabet.symbol_name(action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        slots, name = np.array([slot]), self.alphabet.symbol_name(action)
        values, rows = self._context(slots)[0].tolist(), self._rows(slots)[0].tolist()
        return [
            (f"{template.describe(value)} -> {name}", row + int(action), 1.0)
            for template, value, row in zip(self.alphabet.templates, values, rows, strict=True)
        ]

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        slots, low, high = self._legal()
        examples, written = self._example[slots], np.maximum(self._written[slots], 0)
        table = self._judge.prospects(slots, examples, written, self.alphabet.max_length)
        legal = (row[a:b] for row, a, b in zip(table, low.tolist(), high.tolist(), strict=True))
        return np.concatenate([np.empty(0, np.float32), *(row - row.min() for row in legal)])

    def reference_actions(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        slots, low, high = self._legal()
        gold = self.encoded.golds.at(self._example[slots], np.maximum(self._written[slots], 0))
        actions = np.full(self.size, -1, np.int64)
        actions[slots] = np.clip(gold, low, high - 1)
        return actions

    def elements(self) -> Elements:
        """A picture is one element. The other tasks have none."""
        pictures, rows, values = self.encoded.pictures, np.empty(0, np.int32), np.empty(0, "f4")
        if pictures is None:
            firsts, dense = np.zeros(self.n_examples + 1, np.int64), np.empty((0, 0), np.float32)
        else:
            firsts, dense = np.arange(self.n_examples + 1), pictures / np.float32(255)
        return Elements(firsts, np.zeros(len(dense) + 1, np.int64), rows, values, 0, dense)

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots, *_PER_SLOT)
        twin._judge = self._judge.fork(slots)
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        targets, sources = self.overwritten(targets, sources, *_PER_SLOT)
        self._judge.table[targets] = self._judge.table[sources]

    def keys(self) -> np.ndarray:
        powers = np.full(self._history.shape[1], 0x9E3779B97F4A7C15, np.uint64).cumprod()
        return self._history.astype(np.uint64) @ powers + self.active

    def _legal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The active slots, and for each the range `low` to `high` of its legal actions."""
        (slots,) = self.active.nonzero()
        examples, lengths = self._example[slots], self._length[slots]
        low = np.where(lengths == 0, self.alphabet.first_opening, STOP)
        high = self.encoded.n_legal[examples]
        if (primed := self._written[slots] < 0).any():
            forced = self.encoded.primes.at(examples, lengths)
            low, high = np.where(primed, forced, low), np.where(primed, forced + 1, high)
        return slots, low, high

    def _context(self, slots: np.ndarray) -> np.ndarray:
        context = self.alphabet.context(self._history[slots], self._length[slots])
        facts = self.encoded.facts
        return context if facts is None else np.hstack([facts[self._example[slots]], context])

    def _rows(self, slots: np.ndarray) -> np.ndarray:
        return self.alphabet.space.place(self._context(slots) + self.alphabet.first_rows)
