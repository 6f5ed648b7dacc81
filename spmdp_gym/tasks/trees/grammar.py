"""The constraints that the training targets put on actions (section 6.1).

A leaf can only go to a label path that some target has, and only between siblings in an order that
some target has. A leaf *moves* if it goes to the left of earlier ones, and moves are bounded too.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np

from ...data.limits import MAX_DEPTH, MAX_LEAVES
from ...data.tree import Tree
from ...errors import InputError

TEXT = "#text"
"""The label of a leaf."""

_LONGEST_PATH = MAX_DEPTH + 2  # With an attribute and its text.

LabelPath = tuple[str, ...]
"""The labels from the root down to a node."""

_Spot = tuple[int, int]  # How many items of its list lie to a node's right, and to its left.


class MoveBound(NamedTuple):
    """How far into a list the nodes of one label path may go.

    The paper bounds all moves by one distance, counted in leaves. That fails when a footer goes to
    the front of a table: the distance grows with the table, and every cell may then go as far. Here
    a *list* of siblings is passed as a whole, however long it is. A node that is not its parent's
    last child must meet one of these two bounds. -1 is never met.
    """

    right: int  # The most items of its list that may lie to its right.
    left: int  # The same, to its left.


FIXED = MoveBound(-1, -1)
"""The bound of a label path that never moves."""


class Placed(NamedTuple):
    """A text of a tree. `address` has its own position and its ancestors', from the root down."""

    path: LabelPath
    text: str
    address: tuple[int, ...]


def label_of(node: Tree | str) -> str:
    return TEXT if isinstance(node, str) else node.label


def labelled_texts(node: Tree | str, path: LabelPath = ()) -> Iterator[tuple[LabelPath, str]]:
    """Each text below `node`, with the label path of its element. `path` leads to its parent."""
    if isinstance(node, str):
        yield path, node
    else:
        for child in node.children:
            yield from labelled_texts(child, (*path, node.label))


def placed_texts(
    tree: Tree, path: LabelPath = (), address: tuple[int, ...] = ()
) -> Iterator[Placed]:
    """`labelled_texts`, with what tells two elements of one label path apart."""
    path = (*path, tree.label)
    for position, child in enumerate(tree.children):
        if isinstance(child, str):
            yield Placed(path, child, (*address, position))
        else:
            yield from placed_texts(child, path, (*address, position))


def element_paths(bare: Tree, above: LabelPath = ()) -> Iterator[LabelPath]:
    """The label path of each element that is not empty."""
    if bare.children:
        yield (path := (*above, bare.label))
        for child in bare.children:
            if isinstance(child, Tree):
                yield from element_paths(child, path)


@dataclass(frozen=True)
class Grammar:
    """Which label paths may hold text, and which labels may follow which."""

    paths: tuple[LabelPath, ...]
    """From the root to `TEXT`, sorted, so that paths with a common prefix are adjacent."""
    follows: frozenset[tuple[str, str]]
    """(left, right) for labels that were siblings in that order, at any distance."""
    move_bounds: Mapping[LabelPath, MoveBound] | None = None
    """Unless `max_move` was given, the bounds of the paths that move. The others are `FIXED`."""

    @classmethod
    def fit(cls, outputs: Sequence[Tree], min_path_count: int = 0) -> Grammar:
        counts = Counter((*path, TEXT) for tree in outputs for path, _ in labelled_texts(tree))
        follows: set[tuple[str, str]] = set()
        for element in chain.from_iterable(tree.elements() for tree in outputs):
            seen: set[str] = set()
            for label in map(label_of, element.children):
                follows.update((left, label) for left in seen)
                seen.add(label)
        if not counts:
            raise InputError("The training targets hold no text, so there is nothing to learn.")
        if max(counts.values()) < min_path_count:
            raise InputError(
                f"min_path_count={min_path_count} leaves no label path: "
                f"the most frequent occurs {max(counts.values())} times."
            )
        paths = sorted(path for path, count in counts.items() if count >= min_path_count)
        return cls(tuple(paths), frozenset(follows))

    @property
    def root(self) -> str:
        return self.paths[0][0]

    @cached_property
    def prefixes(self) -> tuple[LabelPath, ...]:
        """Every node of the trie of paths, in preorder."""
        return tuple(sorted({p[:n] for p in self.paths for n in range(1, len(p) + 1)}))

    def fits_between(self, left: str | None, label: str, right: str | None) -> bool:
        """Whether a new node respects the order of siblings."""
        return (left is None or (left, label) in self.follows) and (
            right is None or (label, right) in self.follows
        )

    @cached_property
    def lists(self) -> dict[str, int]:
        """A number for each label. Labels that may come in either order share one."""
        from scipy.sparse import coo_matrix, csgraph

        labels = sorted({label for group in (*self.paths, *self.follows) for label in group})
        numbers = {label: number for number, label in enumerate(labels)}
        pairs = np.array([(numbers[a], numbers[b]) for a, b in sorted(self.follows)], int)
        graph = coo_matrix((np.ones(len(pairs)), pairs.reshape(-1, 2).T), (len(labels),) * 2)
        _, groups = csgraph.connected_components(graph, connection="strong")
        return dict(zip(labels, groups.tolist(), strict=True))

    def same_list(self, left: str, right: str) -> bool:
        """Whether two neighbours are items of one *list*, such as two rows, or `dt` and `dd`."""
        return self.lists[left] == self.lists[right]

    def within_bounds(self, path: LabelPath, before: Sequence[str], after: Sequence[str]) -> bool:
        """Whether an action may create or enter `path` between siblings with these labels."""
        if self.move_bounds is None or not after:
            return True
        right, left = (
            len(list(takewhile(lambda label: self.same_list(label, path[-1]), side)))
            for side in (after, reversed(before))
        )
        bound = self.move_bounds.get(path, FIXED)
        return right <= bound.right or left <= bound.left

    def most_actions(self, max_move: int) -> int:
        """A bound on the number of actions in any state, Skip included."""
        below = Counter(p[:n] for p in self.paths for n in range(1, len(p)))
        on_a_path = max(sum(below[p[:n]] for n in range(1, len(p))) for p in self.paths)
        # Each leaf that may be passed opens at most two places at each of its ancestors.
        most = on_a_path * (1 + 2 * max_move)
        if self.move_bounds is None:
            return most + 1
        # The actions in a node: those at its end, in its last child, and wherever a child moves.
        in_last, in_moves = Counter[LabelPath](), Counter[LabelPath]()
        for path in reversed(self.prefixes):
            inside = below[path] + in_last[path] + in_moves[path]
            spots = sum(self.move_bounds.get(path, FIXED)) + 2
            in_last[path[:-1]] = max(in_last[path[:-1]], inside)
            in_moves[path[:-1]] += spots * (max(below[path], 1) + inside)
        return min(most, in_last[()]) + 1

    def to_state(self) -> dict[str, Any]:
        bounds = None if self.move_bounds is None else sorted(self.move_bounds.items())
        return {"paths": self.paths, "follows": sorted(self.follows), "reach": bounds}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Grammar:
        paths = tuple(sorted({tuple(path) for path in state["paths"]}))
        if len({path[0] for path in paths}) != 1 or any(
            not 2 <= len(path) <= _LONGEST_PATH or path.index(TEXT) != len(path) - 1
            for path in paths
        ):
            raise ValueError("label paths must lead from one root to text")
        bounds = None
        if state["reach"] is not None:
            bounds = {tuple(path): MoveBound(*pair) for path, pair in state["reach"]}
            counts = [count for each in bounds.values() for count in each]
            if not all(isinstance(n, int) and -1 <= n <= 2 * MAX_LEAVES for n in counts):
                raise ValueError("a label path's bound is not a count")
        return cls(paths, frozenset((left, right) for left, right in state["follows"]), bounds)


def fit_move_bounds(
    grammar: Grammar,
    moving: Iterable[tuple[Tree, Sequence[int | None]]],
    skip: bool,
    named: Sequence[LabelPath],
) -> dict[LabelPath, MoveBound]:
    """The bound of each label path whose nodes may be other than their parent's last child.

    `moving` has each target that moves a leaf, and the input leaf that each of its texts came from.
    The `named` fields may come in any order, within a list's last item too.
    """
    spots: defaultdict[LabelPath, set[_Spot]] = defaultdict(set)
    for output, sources in moving:
        _record(output, (output.label,), iter(sources), grammar, spots)
    bounds = {path: _covering(spots[path]) for path in grammar.prefixes if spots.get(path)}
    free = {path[:length] for path in named for length in range(2, len(path) + 1)}
    for path in grammar.prefixes[1:]:
        # Among clutter, one false field must not shut out those that belong before it.
        in_list = any((label, label) in grammar.follows for label in path[1:-1])
        if path in free or (skip and not in_list):
            right, left = bounds.get(path, FIXED)
            bounds[path] = MoveBound(max(right, 0), left)
    return bounds


def _record(
    node: Tree | str,
    path: LabelPath,
    sources: Iterator[int | None],
    grammar: Grammar,
    spots: defaultdict[LabelPath, set[_Spot]],
) -> list[int]:
    """Note where each child is whenever a leaf reaches it. Gives the leaves below `node`."""
    if isinstance(node, str):
        source = next(sources)
        return [] if source is None else [source]
    labels = list(map(label_of, node.children))
    arrivals = sorted(
        (leaf, position)
        for position, child in enumerate(node.children)
        for leaf in _record(child, (*path, labels[position]), sources, grammar, spots)
    )
    lists = [0, *accumulate(not grammar.same_list(a, b) for a, b in pairwise(labels))]
    present: list[int] = []
    for _, position in arrivals:
        at = bisect_left(present, position)
        if present[at : at + 1] != [position]:
            present.insert(at, position)
        if at < len(present) - 1:
            first = bisect_left(present, lists[position], key=lists.__getitem__)
            stop = bisect_right(present, lists[position], key=lists.__getitem__)
            spots[*path, labels[position]].add((stop - at - 1, at - first))
    return [leaf for leaf, _ in arrivals]


def _covering(spots: set[_Spot]) -> MoveBound:
    """The least bound that covers the spots, counted from either end of the list or from both.

    It is doubled, since new documents have longer lists than the examples.
    """
    options = [
        MoveBound(max(right for right, _ in spots), -1),
        MoveBound(-1, max(left for _, left in spots)),
        MoveBound(
            max((right for right, left in spots if right <= left), default=-1),
            max((left for right, left in spots if right > left), default=-1),
        ),
    ]
    return MoveBound(*(max(2 * bound, -1) for bound in min(options, key=sum)))
