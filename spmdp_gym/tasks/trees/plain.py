"""Tree transformation as a plain `Task`: the paper's section 6.1, with no thought for speed.

The compiled rules do the same, and the tests hold them to it.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...data.tree import Tree
from .features.triplets import (
    ABSENT,
    SKIP,
    FeatureSet,
    ancestor_fact,
    feature_name,
    kin_fact,
    latest_fact,
    sibling_fact,
    triplet_kind,
)
from .features.vocabulary import all_facts
from .grammar import TEXT, Grammar, LabelPath, label_of
from .inputs.leaves import Leaf
from .inputs.outline import Outline
from .metrics import mean_similarities, parts_loss, similarities
from .naming.matching import Named, Names, named_leaves


class Triplet(NamedTuple):
    """A node on the way from the root to the new leaf. Positions count from 1."""

    label: str
    position: int
    create: bool


Action = tuple[Triplet, ...]
"""Skip is the empty one. Text that joins an existing node ends with the triplet of `TEXT`."""


class Partial(NamedTuple):
    """The output after `step` input leaves. `order` says which leaves it holds, left to right."""

    tree: Tree
    order: tuple[int, ...]
    step: int


def action_name(action: Action) -> str:
    """Such as `car[1]/info[1]/+contact[2]/+name[1]`, where + marks what is created."""
    return "/".join(f"{'+' * t.create}{t.label}[{t.position}]" for t in action) or SKIP


@dataclass(frozen=True)
class TreeTask:
    """The input is a sequence of leaves, and each step places or skips one."""

    grammar: Grammar
    max_move: int
    skip: bool
    feature_set: FeatureSet
    counts_parts: bool = False  # Whether the loss is `parts`, and not the paper's.

    def initial(self, x: Sequence[Leaf]) -> Partial:
        return Partial(Tree(self.grammar.root), (), 0)

    def actions(self, x: Sequence[Leaf], y: Partial) -> list[Action]:
        """If the constraints leave no action, the order of siblings and the names are waived."""
        if y.step == len(x):
            return []
        root = (Triplet(y.tree.label, 1, False),)
        actions = [*self._placements(y.tree, root, 0, True), *[()] * self.skip]
        if names := self.feature_set.names:
            named, reserved = _named(tuple(x), names).get(y.step), names.reserved(self.grammar)
            actions = [each for each in actions if not each or _may_take(each, named, reserved)]
        return actions or list(self._placements(y.tree, root, 0, False))

    def _placements(self, node: Tree, way: Action, passed: int, ordered: bool) -> Iterator[Action]:
        """The actions through `node`, which has `passed` leaves to its right. Rightmost first."""
        prefix = tuple(triplet.label for triplet in way)
        labels = list(map(label_of, node.children))
        for gap in range(len(node.children), -1, -1):
            if passed > self.max_move:
                return
            for path in self.grammar.paths:
                if path[: len(prefix)] != prefix:
                    continue
                first, *rest = path[len(prefix) :]
                if self._allows((*prefix, first), labels[:gap], labels[gap:], ordered):
                    below = (Triplet(label, 1, True) for label in rest[:-1])
                    yield (*way, Triplet(first, gap + 1, True), *below)
            if (
                gap
                and isinstance(child := node.children[gap - 1], Tree)
                and self.grammar.within_bounds(
                    (*prefix, child.label), labels[: gap - 1], labels[gap:]
                )
            ):
                into = (*way, Triplet(child.label, gap, False))
                yield from self._placements(child, into, passed, ordered)
            passed += _size(node.children[gap - 1]) if gap else 0

    def _allows(self, path: LabelPath, before: list[str], after: list[str], ordered: bool) -> bool:
        """Whether a node may be created between siblings with these labels."""
        if not ordered:
            return self.grammar.move_bounds is None or not after
        left, right = before[-1] if before else None, after[0] if after else None
        in_order = self.grammar.fits_between(left, path[-1], right)
        return in_order and self.grammar.within_bounds(path, before, after)

    def apply(self, x: Sequence[Leaf], y: Partial, action: Action) -> Partial:
        if not action:
            return y._replace(step=y.step + 1)
        tree, before = _insert(y.tree, action[1:], x[y.step].text)
        return Partial(tree, (*y.order[:before], y.step, *y.order[before:]), y.step + 1)

    def features(self, x: Sequence[Leaf], y: Partial, action: Action) -> dict[str, float]:
        seen = _input_facts(tuple(x), self.feature_set)[y.step]
        names = [feature_name(triplet_kind(0, y.tree.label, False), fact) for fact in seen]
        # Skip is described like a new last child of the root.
        triplets = action[1:] or (Triplet(SKIP, len(y.tree.children) + 1, True),)
        parent, order, ancestors = y.tree, y.order, [y.tree.label]
        for depth, (label, position, create) in enumerate(triplets, 1):
            nodes = _with_leaves(parent, order)
            left, right = nodes[: position - 1][::-1], nodes[position - 1 + (not create) :]
            facts = seen + self._neighbourhood(left, right)
            heights = range(1, self.feature_set.context.output_path + 1)
            facts += map(ancestor_fact, heights, reversed(ancestors))
            near = {-1: left[:1], 0: [] if create else [nodes[position - 1]], 1: right[:1]}
            for distance, found in near.items() if self.feature_set.rich else ():
                for _, leaves in found:
                    shared = x[y.step].parent.shared_with(x[max(leaves)].parent)
                    facts.append(kin_fact(distance, shared.signature))
                    facts += [latest_fact(distance)] * (max(leaves) == max(y.order))
            kind = triplet_kind(depth, label, create) if action else SKIP
            names += [feature_name(kind, fact) for fact in facts]
            ancestors.append(label)
            child, order = (Tree(label), ()) if create else nodes[position - 1]
            assert isinstance(child, Tree)
            parent = child
        return {name: float(count) for name, count in Counter(names).items()}

    def _neighbourhood(self, left: Sequence[tuple], right: Sequence[tuple]) -> list[str]:
        facts = []
        for sign, side in ((-1, left), (1, right)):
            labels = [*(label_of(node) for node, _ in side), ABSENT][
                : self.feature_set.context.siblings
            ]
            facts += [sibling_fact(sign * n, label) for n, label in enumerate(labels, 1)]
        return facts

    def loss(self, y: Partial, gold: Tree) -> float:
        if self.counts_parts:
            return parts_loss(y.tree, gold)
        return 1 - similarities(y.tree, gold)["f_structure"]

    def output(self, x: Sequence[Leaf], y: Partial) -> Tree:
        return y.tree

    def metrics(self, outputs: Sequence[Tree], golds: Sequence[Tree]) -> dict[str, float]:
        return mean_similarities(outputs, golds)


def _may_take(action: Action, named: Named | None, reserved: Container[LabelPath]) -> bool:
    """A named leaf goes to its field. Any other creates no node that is for named ones alone."""
    path = tuple(triplet.label for triplet in action)
    kept = sum(not triplet.create for triplet in action)
    if named is None:
        return path[: kept + 1] not in reserved
    return path in (named.field, (*named.field, TEXT)) and kept <= len(named.field) - named.fresh


@functools.lru_cache(maxsize=64)
def _named(leaves: tuple[Leaf, ...], names: Names) -> dict[int, Named]:
    return named_leaves(names, names.find(Outline([leaves]))[0])


def _size(node: Tree | str) -> int:
    return 1 if isinstance(node, str) else sum(map(_size, node.children))


def _with_leaves(parent: Tree, order: tuple[int, ...]) -> list[tuple[Tree | str, tuple[int, ...]]]:
    """Each child, with the input leaves below it."""
    nodes = []
    for child in parent.children:
        nodes.append((child, order[: _size(child)]))
        order = order[_size(child) :]
    return nodes


def _insert(node: Tree, triplets: Action, text: str) -> tuple[Tree, int]:
    """`node` with the text added along `triplets`, and how many of its leaves lie before it."""
    if not triplets:
        return Tree(node.label, (text,)), 0
    (label, position, create), at = triplets[0], triplets[0].position - 1
    below = Tree(label) if create else node.children[at]
    assert isinstance(below, Tree)
    child, before = (text, 0) if label == TEXT else _insert(below, triplets[1:], text)
    children = (*node.children[:at], child, *node.children[at if create else position :])
    return Tree(node.label, children), before + sum(map(_size, node.children[:at]))


@functools.lru_cache(maxsize=64)
def _input_facts(leaves: tuple[Leaf, ...], feature_set: FeatureSet) -> list[list[str]]:
    names, (numbers, starts) = all_facts(Outline([leaves]), feature_set)
    return [[names[n] for n in numbers[start:stop]] for start, stop in itertools.pairwise(starts)]
