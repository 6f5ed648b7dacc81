"""A probabilistic context-free grammar of the target trees.

A symbol is an element's label, or the text under an element with a given label. An element's
children form a Markov chain, so that a rule of any length has a probability.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from spmdp_gym.data.tree import Tree

from ..storage.model_file import checked_array
from .chart import Rules

Array = np.ndarray

_EDGE = -1  # Before the first child, and after the last.


@dataclass(frozen=True)
class Pcfg:
    """With n `labels`, symbol k is the element `labels[k]` and symbol n + k is its text."""

    labels: list[str]  # The root's is the first.
    rules: Rules

    @classmethod
    def fit(cls, targets: Iterable[Tree], smoothing: float) -> Self:
        """Relative frequencies, after adding `smoothing` for every order of a parent's children.

        So every number of leaves has a parse.
        """
        elements = [element for tree in targets for element in tree.elements() if element.children]
        numbers = {label: k for k, label in enumerate(dict.fromkeys(e.label for e in elements))}
        pairs: list[Counter[tuple[int, int]]] = [Counter() for _ in numbers]
        for element in elements:
            parent = numbers[element.label]
            text = len(numbers) + parent
            symbols = [text if isinstance(c, str) else numbers[c.label] for c in element.children]
            pairs[parent].update(pairwise([_EDGE, *symbols, _EDGE]))
        children = [sorted({symbol for symbol, _ in seen} - {_EDGE}) for seen in pairs]
        firsts = np.cumsum([0, *map(len, children)], dtype=np.int32)
        start, stop = np.zeros((2, firsts[-1]), np.float32)
        follow = np.zeros((firsts[-1], max(map(len, children))), np.float32)
        for seen, symbols, first in zip(pairs, children, firsts, strict=False):
            states, around = slice(first, first + len(symbols)), [*symbols, _EDGE]
            counts = np.array([[seen[a, b] for b in around] for a in around]) + smoothing
            start[states] = np.log(counts[-1, :-1] / counts[-1, :-1].sum())
            after = np.log(counts[:-1] / counts[:-1].sum(axis=1, keepdims=True))
            follow[states, : len(symbols)], stop[states] = after[:, :-1], after[:, -1]
        child = np.concatenate(children).astype(np.int32)
        return cls(list(numbers), Rules(firsts, child, start, follow, stop))

    def state(self) -> dict[str, Any]:
        """For the model file."""
        return {"labels": self.labels} | self.rules._asdict()

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `state`. Nonsense raises ValueError before the chart can read it."""
        labels = list(state["labels"])
        firsts, child = (np.array(state[name], np.int32) for name in ("firsts", "child"))
        if firsts.shape != (len(labels) + 1,) or firsts[0] or child.shape != (firsts[-1],):
            raise ValueError("the grammar's rules do not match its labels")
        sizes = np.diff(firsts)
        if sizes.min() < 1 or child.min() < 0 or child.max() >= 2 * len(labels):
            raise ValueError("the grammar has an unknown symbol")
        start, stop = (checked_array(state[name], len(child)) for name in ("start", "stop"))
        follow = checked_array(state["follow"], len(child), sizes.max())
        if max(start.max(), follow.max(), stop.max()) > 0:
            raise ValueError("the grammar has a probability above 1")
        return cls(labels, Rules(firsts, child, start, follow, stop))
