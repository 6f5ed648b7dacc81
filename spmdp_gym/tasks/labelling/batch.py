"""The compiled labelling batch."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, indices
from ...core.candidates import CandidateBatch
from ...core.input_view import Elements
from ...core.problem import Examples
from ...errors import InputError
from ...features.factors import NO_ENDS, NO_LINKS, START, STOP, as_factors, ones
from . import rules

if TYPE_CHECKING:
    from .problem import LabellingProblem


class Encoded(NamedTuple):
    """A corpus as the kernels read it."""

    examples: Examples
    features: rules.Features
    firsts: np.ndarray  # [examples + 1] int64. Where each one's tokens begin.
    gold: np.ndarray  # [tokens] int16. -1 if unknown, or if training never saw the label.
    longest: int  # The most tokens of an example.
    widest: int  # The most content entries of a token.


class LabellingBatch(Batch):
    """It has an optimal oracle and an input view, can be forked, and decodes in one call."""

    oracle_is_optimal = True

    def __init__(self, problem: "LabellingProblem", encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        self.problem, self.encoded = problem, encoded
        margin = problem.context.margin
        self._slots = rules.Slots(
            cursor=np.zeros((size, 3), np.int64),
            places=np.zeros((size, encoded.longest + 2 * margin), np.int16),
            n_labels=len(problem.labels),
            order=rules.ORDERS.index(problem.settings.order),
            margin=margin,
        )
        self.n_symbols = len(problem.labels)
        self._label_of = [*problem.labels, None].__getitem__

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        rules.begin(self._slots, self.active, self.loss, self.encoded.firsts, slots, examples)

    def advance(self, actions: np.ndarray) -> None:
        slot = rules.advance(self._slots, self.active, self.loss, self.encoded.gold, actions)
        if slot >= 0:
            raise InputError(f"Action {actions[slot]} is illegal in slot {slot}'s state.")

    def candidates(self) -> CandidateBatch:
        found = rules.candidates(self.encoded.features, self._slots)
        rows, values, runs, bounds, offsets, actions = found
        values = values if len(values) else ones(len(rows))
        factors = as_factors((rows, values, runs, NO_LINKS, NO_ENDS, bounds, offsets))
        return CandidateBatch(factors, actions, self.problem.space)

    def output(self, slot: int) -> list[Any]:
        """The labels so far, with None for a position that has none."""
        cursor, places, _, _, margin = self._slots
        stop = margin + cursor.item(slot, rules.LENGTH)
        return list(map(self._label_of, places[slot, margin:stop].tolist()))

    def action_name(self, slot: int, action: int) -> str:
        position, label = divmod(action, self._slots.n_labels)
        name = str(self.problem.labels[label])
        return f"{position}: {name}" if self._slots.order == rules.FREE else name

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """Runs the same kernel on this example alone, with row numbers in place of ids."""
        first = self._slots.cursor[slot, rules.FIRST]
        example = int(self.encoded.firsts.searchsorted(first, side="right")) - 1
        features = self.problem.features([self.encoded.examples.inputs[example]], placed=False)
        alone = self.fork([slot])._slots
        alone.cursor[0, rules.FIRST] = 0
        rows, values, runs, _, _, actions = rules.candidates(features, alone)
        values = values if len(values) else ones(len(rows))
        run, label = divmod(int(actions.searchsorted(action)), alone.n_labels)
        span = slice(runs[run, START], runs[run, STOP])
        problem, rows = self.problem, rows[span]
        names = [f"{problem.row_name(row)} -> {problem.labels[label]}" for row in rows.tolist()]
        ids = problem.space.place(rows) + label
        return list(zip(names, ids.tolist(), values[span].tolist(), strict=True))

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        return rules.oracle_costs(self._slots, self.encoded.gold)

    def elements(self) -> Elements:
        problem, encoded = self.problem, self.encoded
        inputs, features = encoded.examples.inputs, encoded.features
        _, rows, values = problem.content.encode(inputs)
        dense = features.dense if problem.encoder else problem.content.dense(inputs)
        n_rows = problem.content.n_rows
        return Elements(encoded.firsts, features.starts, rows, values, n_rows, dense)

    def focus(self) -> np.ndarray:
        return rules.open_positions(self._slots)

    def fork(self, slots: Any) -> Self:
        slots = indices(slots, self.size)
        twin = self.forked(slots)
        twin._slots = self._slots._replace(
            cursor=self._slots.cursor[slots], places=rules.copied_places(self._slots, slots)
        )
        return twin

    def keys(self) -> np.ndarray:
        return rules.keys(self._slots)

    def play_greedily(self, theta: np.ndarray) -> None:
        theta = np.ascontiguousarray(self.problem.space.sized(theta), np.float32)
        rules.play_greedily(self.encoded.features, self._slots, theta, self.encoded.widest)
        rules.count_errors(self._slots, self.loss, self.encoded.gold)
        self.active[:] = False
