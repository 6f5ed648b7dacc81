"""The paper's three tree similarities (section 6.1), computed from scratch.

Each is an F1 between two multisets of parts. Trees here are outputs: no attributes, no blanks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable

from ...data.tree import Tree

METRICS = ("f_structure", "f_path", "f_content")

SUBTREE_WEIGHT = 0.3
"""What a subtree counts in the `parts` loss. A (label path, text) pair counts 1."""

_Parts = tuple[Counter[Hashable], Counter[Hashable], Counter[Hashable]]


def similarities(output: Tree, gold: Tree) -> dict[str, float]:
    """F_structure, F_path and F_content of one document, each from 0 to 1."""
    numbers: dict[Hashable, int] = {}
    pairs = zip(METRICS, _parts(output, numbers), _parts(gold, numbers), strict=True)
    return {metric: _f1(ours, theirs) for metric, ours, theirs in pairs}


def parts_loss(output: Tree, gold: Tree) -> float:
    """The parts that only one of the two has. Like the Hamming loss, it counts mistakes."""
    numbers: dict[Hashable, int] = {}
    pairs = zip(_parts(output, numbers), _parts(gold, numbers), strict=True)
    subtrees, paths, _ = (
        (ours - theirs).total() + (theirs - ours).total() for ours, theirs in pairs
    )
    return paths + SUBTREE_WEIGHT * subtrees


def mean_similarities(outputs: Iterable[Tree], golds: Iterable[Tree]) -> dict[str, float]:
    """The three scores in percent, averaged over documents."""
    scores = [similarities(output, gold) for output, gold in zip(outputs, golds, strict=True)]
    return {m: 100 * sum(score[m] for score in scores) / max(len(scores), 1) for m in METRICS}


def _parts(tree: Tree, numbers: dict[Hashable, int]) -> _Parts:
    """Subtrees, (label path, text) and (parent label, text). Equal subtrees get equal numbers."""
    subtrees, paths, contents = parts = (
        Counter[Hashable](),
        Counter[Hashable](),
        Counter[Hashable](),
    )

    def visit(element: Tree, path: tuple[str, ...]) -> int:
        children: list[int | str] = []
        for child in element.children:
            if isinstance(child, str):
                paths[path, child] += 1
                contents[element.label, child] += 1
                children.append(child)
            else:
                children.append(visit(child, (*path, child.label)))
        number = numbers.setdefault((element.label, *children), len(numbers))
        subtrees[number] += 1
        return number

    visit(tree, (tree.label,))
    return parts


def _f1(ours: Counter[Hashable], theirs: Counter[Hashable]) -> float:
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0
