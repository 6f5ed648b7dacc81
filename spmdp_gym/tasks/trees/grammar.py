"""The constraints that the training targets put on actions (section 6.1)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ...data.documents.reading import MAX_DEPTH, MAX_LEAVES
from ...data.tree import Tree
from ...errors import InputError

TEXT = "#text"
"""The label of a leaf."""

_LONGEST_PATH = MAX_DEPTH + 2  # With an attribute and its text.

LabelPath = tuple[str, ...]


class Reach(NamedTuple):
    """A node that is not its parent's last child must meet one of these bounds. -1 is never met."""

    right: int  # The most items of its list that may lie to its right.
    left: int  # The same, to its left.


FIXED = Reach(-1, -1)
"""The reach of a label path that never moves."""


def label_of(node: Tree | str) -> str:
    return TEXT if isinstance(node, str) else node.label


@dataclass(frozen=True)
class Grammar:
    """Which label paths may hold text, and which labels may follow which."""

    paths: tuple[LabelPath, ...]
    """From the root to `TEXT`, sorted, so that paths with a common prefix are adjacent."""
    follows: frozenset[tuple[str, str]]
    """(left, right) for labels that were siblings in that order, at any distance."""
    reach: Mapping[LabelPath, Reach] | None = None
    """With `moves="learned"`, where label paths may go (see `reach.py`). The others are `FIXED`."""

    @classmethod
    def fit(cls, outputs: Iterable[Tree], min_path_count: int = 0) -> Grammar:
        counts = Counter[LabelPath]()
        follows: set[tuple[str, str]] = set()
        pending: list[tuple[Tree, LabelPath]] = [(tree, (tree.label,)) for tree in outputs]
        while pending:
            element, path = pending.pop()
            seen: set[str] = set()
            for child in element.children:
                label = label_of(child)
                follows.update((left, label) for left in seen)
                seen.add(label)
                if isinstance(child, str):
                    counts[(*path, TEXT)] += 1
                else:
                    pending.append((child, (*path, label)))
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

    def reaches(self, path: LabelPath, before: Sequence[str], after: Sequence[str]) -> bool:
        """Whether an action may create or enter `path` between siblings with these labels."""
        if self.reach is None or not after:
            return True
        right, left = (
            len(list(takewhile(lambda label: self.same_list(label, path[-1]), side)))
            for side in (after, reversed(before))
        )
        reach = self.reach.get(path, FIXED)
        return right <= reach.right or left <= reach.left

    def most_actions(self, max_move: int) -> int:
        """A bound on the number of actions in any state, Skip included."""
        below = Counter(p[:n] for p in self.paths for n in range(1, len(p)))
        chain = max(sum(below[p[:n]] for n in range(1, len(p))) for p in self.paths)
        # Each leaf that may be passed opens at most two places at each of its ancestors.
        most = chain * (1 + 2 * max_move)
        if self.reach is None:
            return most + 1
        # The actions in a node: those at its end, in its last child, and wherever a child reaches.
        in_last, in_reach = Counter[LabelPath](), Counter[LabelPath]()
        for path in reversed(self.prefixes):
            inside = below[path] + in_last[path] + in_reach[path]
            spots = sum(self.reach.get(path, FIXED)) + 2
            in_last[path[:-1]] = max(in_last[path[:-1]], inside)
            in_reach[path[:-1]] += spots * (max(below[path], 1) + inside)
        return min(most, in_last[()]) + 1

    def to_state(self) -> dict[str, Any]:
        reach = None if self.reach is None else sorted(self.reach.items())
        return {"paths": self.paths, "follows": sorted(self.follows), "reach": reach}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Grammar:
        paths = tuple(sorted({tuple(path) for path in state["paths"]}))
        if len({path[0] for path in paths}) != 1 or any(
            not 2 <= len(path) <= _LONGEST_PATH or path.index(TEXT) != len(path) - 1
            for path in paths
        ):
            raise ValueError("label paths must lead from one root to text")
        reach = None
        if state["reach"] is not None:
            reach = {tuple(path): Reach(*bounds) for path, bounds in state["reach"]}
            bounds = [bound for each in reach.values() for bound in each]
            if not all(isinstance(n, int) and -1 <= n <= 2 * MAX_LEAVES for n in bounds):
                raise ValueError("a label path's reach is not a count")
        return cls(paths, frozenset((left, right) for left, right in state["follows"]), reach)
