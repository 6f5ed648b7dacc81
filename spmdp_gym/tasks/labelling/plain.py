"""Labelling as a plain `Task`: slow, easy to read, and the compiled rules' twin in the tests."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .features.content import flatten
from .features.feature_map import OUTSIDE, UNLABELLED, distances
from .features.words import templates, view_of
from .spans.schemes import Scheme, span_tag, spans

Output = tuple[Any, ...]  # None where there is no label yet.
Action = tuple[int, Any]  # (position, label)


class PlainLabelling:
    """The labelling task. Having no vocabulary, it also gives features that training never saw."""

    def __init__(
        self,
        labels: Sequence[Any],
        order: str,
        context: int,
        rich: bool,
        columns: int = 1,
        scheme: Scheme | None = None,
    ) -> None:
        self.labels, self.order, self.scheme = labels, order, scheme
        self.oracle_is_optimal = scheme is None
        self.distances = distances(order, context, rich)
        self.templates = templates(columns, rich)

    def initial(self, x: Sequence[Any]) -> Output:
        return (None,) * len(x)

    def actions(self, x: Sequence[Any], y: Output) -> list[Action]:
        positions = [position for position, label in enumerate(y) if label is None]
        if self.order != "free":
            positions = positions[:1] if self.order == "left-to-right" else positions[-1:]
        actions = [(position, label) for position in positions for label in self.labels]
        return [action for action in actions if self._can_finish(self.apply(x, y, action))]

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

    def oracle_costs(self, x: Sequence[Any], y: Output, gold: Sequence[Any]) -> list[float]:
        costs = [self._cost(x, y, gold, action) for action in self.actions(x, y)]
        return [cost - min(costs) for cost in costs]

    def _cost(self, x: Sequence[Any], y: Output, gold: Sequence[Any], action: Action) -> float:
        """1 for a wrong label, whatever it forces on its neighbours."""
        at, label = action
        return int(label != gold[at] and gold[at] in self.labels)

    def _can_finish(self, y: Output) -> bool:
        """Whether some labels for the open positions give a valid sequence."""
        if not self.scheme:
            return True
        possible = {span_tag("O")}
        for label in (*y, "O"):
            tags = map(span_tag, self.labels if label is None else [label])
            possible = {b for b in tags if any(self.scheme.may_follow(a, b) for a in possible)}
        return bool(possible)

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


class PlainSpanLabelling(PlainLabelling):
    """The same with `loss="span_f1"`. `density` is the training data's spans for each token."""

    def __init__(self, *settings: Any, density: float) -> None:
        super().__init__(*settings)
        self.density, self.oracle_is_optimal = density, False

    def reward_scale(self, x: Sequence[Any]) -> float:
        return max(1, self.density * len(x))

    def loss(self, y: Output, gold: Sequence[Any]) -> float:
        filled = [wanted if label is None else label for label, wanted in zip(y, gold, strict=True)]
        ours, theirs = spans(filled), spans(gold)
        f1 = 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1
        return 1 - f1 + y.count(None) / self.reward_scale(gold)

    def _cost(self, x: Sequence[Any], y: Output, gold: Sequence[Any], action: Action) -> float:
        return self.reward_scale(x) * self.loss(self.apply(x, y, action), gold)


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
