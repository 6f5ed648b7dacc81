"""Labelling as a plain `Task`: slow, easy to read, and the compiled rules' twin in the tests."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .content import flatten
from .context import OUTSIDE, UNLABELLED, distances
from .text import templates, view_of

Output = tuple[Any, ...]  # None where there is no label yet.
Action = tuple[int, Any]  # (position, label)


class PlainLabelling:
    """The labelling task. Having no vocabulary, it also gives features that training never saw."""

    oracle_is_optimal = True

    def __init__(
        self, labels: Sequence[Any], order: str, context: int, rich: bool, columns: int = 1
    ) -> None:
        self.labels, self.order = labels, order
        self.distances = distances(order, context, rich)
        self.templates = templates(columns, rich)

    def initial(self, x: Sequence[Any]) -> Output:
        return (None,) * len(x)

    def actions(self, x: Sequence[Any], y: Output) -> list[Action]:
        positions = [position for position, label in enumerate(y) if label is None]
        if self.order != "free":
            positions = positions[:1] if self.order == "left-to-right" else positions[-1:]
        return [(position, label) for position in positions for label in self.labels]

    def apply(self, x: Sequence[Any], y: Output, action: Action) -> Output:
        position, label = action
        return (*y[:position], label, *y[position + 1 :])

    def features(self, x: Sequence[Any], y: Output, action: Action) -> dict[str, float]:
        position, label = action
        found = self._content(x, position)
        for template in self.distances:
            parts = [f"y[{d}]={_label_at(y, position + d)}" for d in template]
            found["bias" if template == (0,) else " ".join(parts)] = 1.0
        return {f"{name} -> {label}": value for name, value in found.items()}

    def loss(self, y: Output, gold: Sequence[Any]) -> float:
        return sum(label != wanted for label, wanted in zip(y, gold, strict=True))

    def oracle_costs(self, x: Sequence[Any], y: Output, gold: Sequence[Any]) -> list[bool]:
        return [label != gold[at] and gold[at] in self.labels for at, label in self.actions(x, y)]

    def _content(self, x: Sequence[Any], position: int) -> dict[str, float]:
        element = x[position]
        if isinstance(element, Mapping):
            return flatten(element)
        if not isinstance(element, str) and not isinstance(element[0], str):
            return {f"x[{k}]": float(value) for k, value in enumerate(np.ravel(element)) if value}
        return {
            " ".join(f"{view}[{d}]={_view_at(x, position + d, view)}" for view, d in template): 1.0
            for template in self.templates
        }


def _label_at(y: Output, position: int) -> Any:
    if not 0 <= position < len(y):
        return OUTSIDE
    return UNLABELLED if y[position] is None else y[position]


def _view_at(x: Sequence[Any], position: int, view: str) -> str:
    if not 0 <= position < len(x):
        return OUTSIDE
    column, function = view_of(view)
    cell = x[position] if isinstance(x[position], str) else x[position][column]
    return repr(function(unicodedata.normalize("NFC", cell)))
