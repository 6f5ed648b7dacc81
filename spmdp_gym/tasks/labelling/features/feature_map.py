"""Gives every feature of labelling its id.

The content features come first. Then come the structural ones (the paper's section 5.2), which say
what labels stand near a position, and then the columns of an encoder's vectors.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....encoders.encoder import Encoder
from ....errors import InputError
from ....features.ids import FeatureSpace
from ..kernels import rules
from ..lists import check_sequences
from .content import Content

UNLABELLED, OUTSIDE = "?", "N/A"


def distances(order: str, size: int, rich: bool) -> list[tuple[int, ...]]:
    """The distances at which each template reads labels. Distance 0 has none, so it is the bias."""
    if order == "free":
        reach = (size + 1) // 2
        singles = [d for k in range(1, reach + 1) for d in (-k, k)]
        pairs = [(-1, 1), (-1, -2), (1, 2)]
    else:
        back = -1 if order == "left-to-right" else 1
        singles = [back * k for k in range(1, size + 1)]
        pairs = [(back, 2 * back)]
    found: list[tuple[int, ...]] = [(d,) for d in singles]
    if rich:
        found += [pair for pair in pairs if set(pair) <= set(singles)]
    return found + [(0,)] * (rich or not found)


class Context:
    """Numbers the structural features from 0."""

    def __init__(self, order: str, size: int, rich: bool, labels: Sequence[object]) -> None:
        self.distances = distances(order, size, rich)
        self.margin = max(abs(d) for template in self.distances for d in template)
        self._values = [*map(str, labels), UNLABELLED, OUTSIDE]
        self._starts = np.cumsum([0] + [len(self._values) ** len(t) for t in self.distances])
        self.n_rows = int(self._starts[-1])
        # In the layout of `rules.Features.templates`.
        self.templates = np.array(
            [(*(*t, 0)[:2], base) for t, base in zip(self.distances, self._starts, strict=False)],
            np.int32,
        )

    def rows_of(self, labels: np.ndarray) -> np.ndarray:
        """The row here of each row of a context whose labels have these numbers here."""
        radix = len(self._values)
        values = np.append(labels, [radix - 2, radix - 1])
        pairs = (values[:, None] * radix + values).ravel()
        starts = zip(self._starts, self.distances, strict=False)
        return np.concatenate([at + (pairs if len(each) == 2 else values) for at, each in starts])

    def facts(self, row: int) -> list[tuple[int, int]]:
        """The distance and the number of each label that a row reads. The bias reads none.

        The two numbers after the labels' stand for `UNLABELLED` and `OUTSIDE`.
        """
        number = int(self._starts.searchsorted(row, side="right")) - 1
        far, near = divmod(row - int(self._starts[number]), len(self._values))
        return [each for each in zip(self.distances[number], (near, far), strict=False) if each[0]]

    def name(self, row: int) -> str:
        """A row's code, such as `y[-1]=NOUN`."""
        return " ".join(f"y[{d}]={self._values[value]}" for d, value in self.facts(row)) or "bias"


MAX_ACTIONS = 1_000_000  # In one state. Only a free order can have so many.


class FeatureMap:
    """A feature pairs a *row* (a fact about an element or the labels near it) with a label."""

    def __init__(
        self,
        labels: list[Any],
        order: str,
        content: Content,
        context: Context,
        encoder: Encoder | None,
        vocabulary: str,
    ) -> None:
        self.labels, self.order = labels, order
        self.content, self.context, self.encoder = content, context, encoder
        self._n_rows = content.n_rows + context.n_rows + (encoder.width if encoder else 0)
        self.space = FeatureSpace.of_rows(self._n_rows, len(labels), vocabulary)

    def features(self, inputs: Sequence[Any], *, placed: bool = True) -> rules.Features:
        """The inputs' features, as ids, or else as the numbers that `row_name` takes."""
        check_sequences(inputs)
        self.most_actions(inputs)
        counts, rows, values = self.content.encode(inputs)
        context = np.arange(self.content.n_rows, self._n_rows, dtype=np.int32)
        dense = self.encoder.encode(inputs) if self.encoder else np.empty((len(counts), 0), "f")
        if placed:
            context = self.space.place(context)
            # In parts and in place: hashing all at once would take seven times the rows' memory.
            for part in np.array_split(rows, 1 + len(rows) // 2**18):
                part[:] = self.space.place(part)
        starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        return rules.Features(starts, rows, values, self.context.templates, context, dense)

    def moved(self, old: "FeatureMap", rows: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The weights of a map with fewer labels and content rows, which are now these `rows`."""
        offsets = np.array([self.labels.index(label) for label in old.labels])
        context = self.content.n_rows + self.context.rows_of(offsets)
        encoder = np.arange(self.content.n_rows + self.context.n_rows, self._n_rows)
        source = old.space.place(np.arange(old._n_rows))
        target = self.space.place(np.concatenate([rows, context, encoder]))
        weights = np.zeros(self.space.n_features, np.float32)
        for before, after in enumerate(offsets):
            np.add.at(weights, target + after, theta[source + before])
        return weights

    def most_actions(self, inputs: Sequence[Any]) -> int:
        """The most actions that a state of any of these inputs has."""
        free = self.order == "free"
        longest = max(map(len, inputs), default=1) if free else 1
        if (count := longest * len(self.labels)) > MAX_ACTIONS:
            raise InputError(
                f"With order=free, {longest:,} tokens and {len(self.labels):,} labels make "
                f"{count:,} actions in a state, and the limit is {MAX_ACTIONS:,}. "
                "Split the sequence, or use another order."
            )
        return count

    def row_name(self, row: int) -> str:
        """The code of a content row, a structural row or a column of the encoder's."""
        if row < self.content.n_rows:
            return self.content.name(row)
        row -= self.content.n_rows
        n_context = self.context.n_rows
        return self.context.name(row) if row < n_context else f"encoder[{row - n_context}]"
