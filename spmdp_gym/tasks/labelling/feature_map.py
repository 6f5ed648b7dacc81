"""Numbers all features of labelling: the content's first, then the context's and the encoder's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...encoders.encoder import Encoder
from ...errors import InputError
from ...features.ids import FeatureSpace
from . import rules
from .content import Content
from .context import Context
from .lists import check_sequences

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
        """A content row, a structural row or a column of the encoder's, in words."""
        if row < self.content.n_rows:
            return self.content.name(row)
        row -= self.content.n_rows
        n_context = self.context.n_rows
        return self.context.name(row) if row < n_context else f"encoder[{row - n_context}]"
