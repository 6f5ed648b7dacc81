"""A probabilistic context-free grammar of the target trees, and parsing with it by CKY.

A symbol is an element's label, or the text under an element with a given label. An element's
children form a Markov chain, so that a rule of any length has a probability. A *state* of that
chain is an element that is still open, with the last of its children so far.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from spmdp_gym.data.tree import Tree
from spmdp_gym.features.jit import kernel

from ..storage.model_file import checked_array

Array = np.ndarray

_EDGE = -1  # Before the first child, and after the last.
_IMPOSSIBLE = np.float32(-np.inf)


class Rules(NamedTuple):
    """Probabilities are float32 logarithms."""

    firsts: Array  # [n + 1] int32. Where each element's states begin.
    child: Array  # [states] int32. The last child's symbol.
    start: Array  # [states] That this child comes first.
    follow: Array  # [states, most children] That the element's k-th state comes next.
    stop: Array  # [states] That this child comes last.


class Chart(NamedTuple):
    """The best scores of spans of leaves, as float32."""

    leaves: Array  # [leaves, n] Of each leaf, under each element.
    closed: Array  # [leaves, n, leaves + 1] Of a whole element over the leaves i to j.
    opened: Array  # [states, leaves + 1] Of a state over i to j, for the i that was filled last.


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


def parse(rules: Rules, leaves: Array) -> Chart:
    """Score every span, in cubic time. The best tree's score is then `closed[0, 0, -1]`."""
    length, n = leaves.shape
    closed = np.full((length, n, length + 1), _IMPOSSIBLE)
    opened = np.empty((len(rules.child), length + 1), np.float32)
    chart = Chart(np.ascontiguousarray(leaves, np.float32), closed, opened)
    for i in reversed(range(length)):
        _fill(rules, chart, i, length)
    return chart


@kernel
def _fill(rules: Rules, chart: Chart, i: int, end: int) -> None:
    """Score the spans from i, up to `end`. Those that begin later must be done."""
    firsts, child, start, follow, _ = rules
    leaves, closed, opened = chart
    n = leaves.shape[1]
    for state in range(len(child)):
        opened[state, i : end + 1] = _IMPOSSIBLE
        if child[state] >= n:
            opened[state, i + 1] = start[state] + leaves[i, child[state] - n]
    for k in range(i + 1, end + 1):
        _close(rules, chart, i, k)
        for parent in range(n if k < end else 0):
            for state in range(firsts[parent], firsts[parent + 1]):
                waiting = _IMPOSSIBLE
                for last in range(firsts[parent], firsts[parent + 1]):
                    score = opened[last, k] + follow[last, state - firsts[parent]]
                    waiting = score if score > waiting else waiting
                symbol = child[state]
                if symbol >= n:
                    opened[state, k + 1] = waiting + leaves[k, symbol - n]
                    continue
                for j in range(np.uint32(k + 1), np.uint32(end + 1)):
                    score = waiting + closed[k, symbol, j]
                    opened[state, j] = score if score > opened[state, j] else opened[state, j]


@kernel
def _close(rules: Rules, chart: Chart, i: int, j: int) -> None:
    """End the elements over i to j, and open others that have them as first children."""
    firsts, child, start, _, stop = rules
    _, closed, opened = chart
    n, changed = closed.shape[1], True
    while changed:  # It ends, since going round a cycle never raises a probability.
        changed = False
        for parent in range(n - 1, -1, -1):  # Children mostly have later numbers.
            best = closed[i, parent, j]
            for state in range(firsts[parent], firsts[parent + 1]):
                if child[state] < n:
                    score = start[state] + closed[i, child[state], j]
                    opened[state, j] = score if score > opened[state, j] else opened[state, j]
                score = opened[state, j] + stop[state]
                best = score if score > best else best
            changed |= best > closed[i, parent, j]
            closed[i, parent, j] = best


def children(rules: Rules, chart: Chart, parent: int, i: int, j: int) -> list[tuple[int, int, int]]:
    """The (symbol, first leaf, end) of each child of the best element `parent` over i to j.

    The chart keeps no back pointers, so this fills one row again and finds the best steps in it.
    """
    _fill(rules, chart, i, j)
    states, n = slice(*rules.firsts[parent : parent + 2]), chart.leaves.shape[1]
    opened, child, follow = chart.opened[states], rules.child[states], rules.follow[states]
    state, found = int(np.argmax(opened[:, j] + rules.stop[states])), []
    while j > i:
        symbol = int(child[state])
        if symbol < n:
            low, own = i, chart.closed[i:j, symbol, j]
        else:
            low, own = j - 1, chart.leaves[j - 1 : j, symbol - n]
        before = opened[:, low:j] + follow[:, state, None]
        if low == i:
            before[0, 0] = rules.start[states][state]
        state, split = divmod(int(np.argmax(before + own)), j - low)
        found.append((symbol, low + split, j))
        j = low + split
    return found[::-1]
