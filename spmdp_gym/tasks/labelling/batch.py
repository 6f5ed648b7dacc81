"""The compiled labelling batch."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, Elements, illegal_action
from ...core.candidates import CandidateBatch
from ...core.problem import Examples
from ...errors import InputError
from ...features.factors import NO_ENDS, NO_LINKS, START, STOP, as_factors, ones
from .features.feature_map import FeatureMap
from .features.wording import row_in_words
from .kernels import rules, span_loss, transitions


class Encoded(NamedTuple):
    """A corpus as the kernels read it."""

    examples: Examples
    features: rules.Features
    firsts: np.ndarray  # [examples + 1] int64. Where each one's tokens begin.
    gold: np.ndarray  # [tokens] int16. -1 if unknown, or if training never saw the label.
    longest: int  # The most tokens of an example.
    widest: int  # The most content entries of a token.
    # For `loss="span_f1"`: the `span_loss` codes of the labels, and of the gold tokens.
    codes: tuple[np.ndarray, np.ndarray] | None


class Progress(NamedTuple):
    """What the views show of an episode."""

    labels: list[Any]  # None where there is no label yet.
    focus: int | None  # The position to label next. None in a free order, and at the end.


class LabellingBatch(Batch):
    """Labelling episodes with the Hamming loss. `fits` is the table of `transitions`."""

    _copied: tuple[str, ...] = ()  # The arrays in which a subclass has a row for each slot.

    def __init__(
        self, feature_map: FeatureMap, encoded: Encoded, size: int, fits: np.ndarray
    ) -> None:
        super().__init__(size, len(encoded.examples))
        self.feature_map, self.encoded = feature_map, encoded
        self._fits, self._constrained = fits, bool(fits.size)
        # With constraints, one wrong label can force others, and the oracle looks one place ahead.
        self.oracle_is_optimal = not self._constrained
        margin = max(feature_map.context.margin, transitions.REACH * self._constrained)
        self._slots = rules.Slots(
            cursor=np.zeros((size, 3), np.int64),
            places=np.zeros((size, encoded.longest + 2 * margin), np.int16),
            n_labels=len(feature_map.labels),
            order=rules.ORDERS.index(feature_map.order),
            margin=margin,
        )
        self.n_symbols = len(feature_map.labels)
        self._label_of = [*feature_map.labels, None].__getitem__

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        rules.begin(self._slots, self.active, self.loss, self.encoded.firsts, slots, examples)

    def advance(self, actions: np.ndarray) -> None:
        gold = self.encoded.gold
        slot = rules.advance(self._slots, self._fits, self.active, self.loss, gold, actions)
        if slot >= 0:
            raise illegal_action(actions[slot], slot)

    def candidates(self) -> CandidateBatch:
        found = rules.candidates(self.encoded.features, self._slots)
        rows, values, runs, bounds, offsets, actions = found
        values = values if len(values) else ones(len(rows))
        links, ends, slots = NO_LINKS, NO_ENDS, self._slots
        if self._constrained:
            where = rules.open_positions(slots, slots.margin)
            narrowed = transitions.narrow(self._fits, slots.places, where, bounds, offsets, actions)
            links, ends, actions = narrowed
        factors = as_factors((rows, values, runs, links, ends, bounds, offsets))
        clock = slots.cursor.copy()[:, rules.LENGTH : rules.DONE + 1]
        return CandidateBatch(factors, actions, self.feature_map.space, clock)

    def output(self, slot: int) -> list[Any]:
        """The labels so far, with None for a position that has none."""
        cursor, places, _, _, margin = self._slots
        stop = margin + cursor.item(slot, rules.LENGTH)
        return list(map(self._label_of, places[slot, margin:stop].tolist()))

    def partial(self, slot: int) -> Progress:
        labels, order = self.output(slot), self._slots.order
        unlabelled = [position for position, label in enumerate(labels) if label is None]
        if order == rules.FREE or not unlabelled:
            return Progress(labels, None)
        return Progress(labels, unlabelled[0 if order == rules.FORWARDS else -1])

    def action_name(self, slot: int, action: int) -> str:
        position, label = divmod(action, self._slots.n_labels)
        name = str(self.feature_map.labels[label])
        return f"{position}: {name}" if self._slots.order == rules.FREE else name

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self._described(slot, action, self.feature_map.row_name)

    def describe_in_words(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The same features, with names for people."""
        binary = not len(self.encoded.features.values)
        return self._described(
            slot, action, lambda row: row_in_words(self.feature_map, row, binary=binary)
        )

    def _described(
        self, slot: int, action: int, name: Callable[[int], str]
    ) -> list[tuple[str, int, float]]:
        """Runs the feature kernel on this example alone, to get the rows that have names."""
        first = self._slots.cursor[slot, rules.FIRST]
        example = int(self.encoded.firsts.searchsorted(first, side="right")) - 1
        features = self.feature_map.features([self.encoded.examples.inputs[example]], placed=False)
        alone = self.fork([slot])._slots
        if len(features.dense) != alone.cursor[0, rules.LENGTH]:  # The kernel checks no bounds.
            raise InputError(f"Input {example} has changed its length since the env read it.")
        alone.cursor[0, rules.FIRST] = 0
        rows, values, runs, _, _, actions = rules.candidates(features, alone)
        values = values if len(values) else ones(len(rows))
        run, label = divmod(int(actions.searchsorted(action)), alone.n_labels)
        span = slice(runs[run, START], runs[run, STOP])
        feature_map, rows = self.feature_map, rows[span]
        names = [f"{name(row)} -> {feature_map.labels[label]}" for row in rows.tolist()]
        ids = feature_map.space.place(rows) + label
        return list(zip(names, ids.tolist(), values[span].tolist(), strict=True))

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        costs = rules.oracle_costs(self._slots, self.encoded.gold)
        return rules.regrets(self._slots, self._fits, costs) if self._constrained else costs

    def lengths(self) -> np.ndarray:
        return np.diff(self.encoded.firsts)

    def elements(self) -> Elements:
        space, content = self.feature_map.space, self.feature_map.content
        inputs, features = self.encoded.examples.inputs, self.encoded.features
        # A hashed id does not tell its row, so then the rows have to be looked up again.
        rows = features.rows // space.stride if space.exact else content.encode(inputs).rows
        dense = features.dense if self.feature_map.encoder else content.dense(inputs)
        firsts, starts, values = self.encoded.firsts, features.starts, features.values
        return Elements(firsts, starts, rows, values, content.n_rows, dense)

    def focus(self) -> np.ndarray:
        return rules.open_positions(self._slots, 0)

    def fork(self, slots: Any) -> Self:
        (twin, slots), old = self.forked(slots, *self._copied), self._slots
        places = np.empty((len(slots), old.places.shape[1]), np.int16)
        used = self._places_used(slots)
        places[:, :used] = old.places[slots, :used]
        twin._slots = old._replace(cursor=old.cursor[slots], places=places)
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        targets, sources = self.overwritten(targets, sources, *self._copied)
        for rows in self._slots.places[:, : self._places_used(sources)], self._slots.cursor:
            rows[targets] = rows[sources]

    def _places_used(self, slots: np.ndarray) -> int:
        return self._slots.cursor[slots, rules.LENGTH].max(initial=0) + 2 * self._slots.margin

    def keys(self) -> np.ndarray:
        return rules.keys(self._slots)

    def keys_after(self, slots: np.ndarray, actions: np.ndarray) -> np.ndarray:
        if self._slots.order != rules.FREE:  # Only one path leads to each state.
            return np.arange(len(slots), dtype=np.uint64)
        twin = self.fork(slots)
        twin.step(actions)
        return twin.keys()

    def overwrite(self, targets: np.ndarray, sources: np.ndarray, steps: np.ndarray) -> None:
        rules.overwrite(self._slots, *self.overwritten(targets, sources, *self._copied), steps)

    def play_greedily(self, theta: np.ndarray) -> None:
        theta = np.ascontiguousarray(self.feature_map.space.sized(theta), np.float32)
        features, widest = self.encoded.features, self.encoded.widest
        rules.play_greedily(features, self._slots, self._fits, theta, widest)
        if self.encoded.examples.golds is not None:
            rules.count_errors(self._slots, self.loss, self.encoded.gold)
        self.active[:] = False


class SpanLossBatch(LabellingBatch):
    """Labelling episodes whose final loss is 1 minus the F1 of their spans.

    One span changes F1 by about one over the number of spans. So `reward_scale` is the number that
    a sequence of this length had in training, at `density` spans a token. Each unlabelled position
    adds 1 / `reward_scale` to the loss, so a harmless label earns 1 once scaled, as with Hamming.
    """

    _copied = ("_counts",)

    def __init__(
        self, feature_map: FeatureMap, encoded: Encoded, size: int, fits: np.ndarray, density: float
    ) -> None:
        super().__init__(feature_map, encoded, size, fits)
        self._counts, self._density = np.zeros((size, 4), np.int64), density
        self.oracle_is_optimal = False  # It sees what one label does to F1, not what follows.

    @property
    def _spans(self) -> span_loss.Spans:
        assert self.encoded.codes is not None
        return span_loss.Spans(*self.encoded.codes, self._counts)

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        super().begin(slots, examples)
        lengths = self._slots.cursor[slots, rules.LENGTH]
        self.reward_scale[slots] = np.maximum(1, self._density * lengths)
        span_loss.recount(self._spans, self._slots, slots)
        self._write_losses()

    def advance(self, actions: np.ndarray) -> None:
        try:
            super().advance(actions)
        finally:  # The slots before one with an illegal action have moved.
            span_loss.count_step(self._spans, self._slots, actions)
            self._write_losses()

    def oracle_costs(self) -> np.ndarray:
        """The loss that each label adds at once, in units of `reward_scale`."""
        self.encoded.examples.golds_for_oracle()
        costs = rules.oracle_costs(self._slots, self.encoded.gold)
        span_loss.losses_after(self._spans, self._slots, self.reward_scale, costs)
        return rules.regrets(self._slots, self._fits, costs)

    def play_greedily(self, theta: np.ndarray) -> None:
        super().play_greedily(theta)
        span_loss.recount(self._spans, self._slots, np.arange(self.size))
        self._write_losses()

    def _write_losses(self) -> None:
        span_loss.write_losses(self._spans, self._slots, self.reward_scale, self.loss)
