"""The constraints that the training targets put on actions (section 6.1)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...data.formats.documents import MAX_DEPTH
from ...data.tree import Tree
from ...errors import InputError

TEXT = "#text"
"""The label of a leaf."""

_LONGEST_PATH = MAX_DEPTH + 2  # With an attribute and its text.

LabelPath = tuple[str, ...]


def label_of(node: Tree | str) -> str:
    return TEXT if isinstance(node, str) else node.label


@dataclass(frozen=True)
class Grammar:
    """Which label paths may hold text, and which labels may follow which."""

    paths: tuple[LabelPath, ...]
    """From the root to `TEXT`, sorted, so that paths with a common prefix are adjacent."""
    follows: frozenset[tuple[str, str]]
    """(left, right) for labels that were siblings in that order, at any distance."""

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

    def most_actions(self, max_move: int) -> int:
        """A bound on the number of actions in any state, Skip included."""
        below = Counter(p[:n] for p in self.paths for n in range(1, len(p)))
        chain = max(sum(below[p[:n]] for n in range(1, len(p))) for p in self.paths)
        # Each leaf that may be passed opens at most two places at each of its ancestors.
        return chain * (1 + 2 * max_move) + 1

    def to_state(self) -> dict[str, Any]:
        return {"paths": self.paths, "follows": sorted(self.follows)}

    @classmethod
    def from_state(cls, state: dict[str, Sequence[Sequence[str]]]) -> Grammar:
        paths = tuple(sorted({tuple(path) for path in state["paths"]}))
        if len({path[0] for path in paths}) != 1 or any(
            not 2 <= len(path) <= _LONGEST_PATH or path.index(TEXT) != len(path) - 1
            for path in paths
        ):
            raise ValueError("label paths must lead from one root to text")
        return cls(paths, frozenset((left, right) for left, right in state["follows"]))
