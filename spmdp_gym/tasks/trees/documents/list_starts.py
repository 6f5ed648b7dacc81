"""Lists of which a target has only the first items. Training leaves the page's others out."""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import groupby, takewhile
from typing import NamedTuple

from ....data.tree import Tree
from ..inputs.leaves import Ancestor, Leaf
from ..targets.alignment import Sources


class ListStart(NamedTuple):
    """A list's `label`, how many items were `typed`, and the page's elements for the `rest`."""

    label: str
    typed: int
    rest: list[Ancestor]


def list_starts(
    leaves: Sequence[Leaf], output: Tree, sources: Sources, lists: Collection[str]
) -> list[ListStart]:
    """A few further rows, such as a table's totals, do not make a list a start."""
    found, wanted, pending = [], set(sources), iter(sources)

    def visit(node: Tree | str) -> list[int]:
        if isinstance(node, str):
            return [] if (source := next(pending)) is None else [source]
        below = [(getattr(child, "label", None), visit(child)) for child in node.children]
        for label, group in groupby(below, lambda pair: pair[0]):
            items = [own for _, own in group]
            if label in lists and all(items) and sum(map(len, items)) > 1:
                rest = list(_further_items(leaves, items, wanted))
                if len(rest) >= max(2, len(items) / 2):
                    found.append(ListStart(label, len(items), rest))
        return [at for _, own in below for at in own]

    visit(output)
    return found


def _further_items(
    leaves: Sequence[Leaf], items: Sequence[list[int]], wanted: Collection[int | None]
) -> Iterator[Ancestor]:
    """The elements that go on after the typed items, and are built like them."""
    shared = reduce(Ancestor.shared_with, (leaves[at].parent for own in items for at in own))
    depth = shared.depth + (len(items) > 1)

    def item_of(at: int) -> Ancestor | None:
        return next((each for each in leaves[at].parent.lineage() if each.depth == depth), None)

    def parts(own: Sequence[int]) -> set[tuple[str, ...]]:
        ways = (takewhile(lambda e: e.depth > depth, leaves[at].parent.lineage()) for at in own)
        return {tuple(element.name for element in way) for way in ways}

    typed = [{item_of(at) for at in own} for own in items]
    elements = [element for own in typed for element in own if element]
    seen = set(elements)
    if len(seen) != len(items) or any(len(own) > 1 for own in typed):
        return
    needed, last = set.intersection(*map(parts, items)), elements[-1]
    names, signatures = {e.name for e in elements}, {e.signature for e in elements}
    begun = False
    for element, group in groupby(range(min(items[0]), len(leaves)), item_of):
        own = list(group)
        if element in seen or not any(any(map(str.isalnum, leaves[at].text)) for at in own):
            continue
        beside = bool(element and element.parent is last.parent)
        if (
            element
            and (beside or _are_twins(element.parent, last.parent))
            and (element.name in names if len(signatures) > 1 else element.signature in signatures)
            and needed <= parts(own)
            and not any(at in wanted for at in own)
        ):
            if own[0] < max(items[-1]):  # The target picks some items, and passes over others.
                return
            begun = True
            yield element
        elif own[0] > max(items[-1]) and not (begun and beside and len(items[0]) > 1):
            return  # Only rows go on past something else, such as a repeated header.


def _are_twins(one: Ancestor | None, other: Ancestor | None) -> bool:
    """As two rows of a grid."""
    return bool(one and other and one.parent is other.parent and one.signature == other.signature)


def without(document: Tree, elements: Sequence[Ancestor]) -> Tree:
    """The document without these elements."""

    def pruned(node: Tree, ways: list[list[int]]) -> Tree:
        inside: dict[int, list[list[int]]] = {}
        for *below, position in ways:
            inside.setdefault(position, []).append(below)
        children, position = list[Tree | str](), 0
        for child in node.children:
            position += isinstance(child, Tree)
            if isinstance(child, str) or position not in inside:
                children.append(child)
            elif all(inside[position]):
                children.append(pruned(child, inside[position]))
        return Tree(node.label, tuple(children), node.attributes, node.prefixes, node.declarations)

    return pruned(document, [[each.position for each in e.lineage()][:-1] for e in elements])
