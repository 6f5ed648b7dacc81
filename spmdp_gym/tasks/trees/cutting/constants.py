"""Parts of the targets that are always the same and come from no input, such as a currency."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ....data.tree import Tree
from ..grammar import LabelPath, label_of

Node = Tree | str


class Constant(NamedTuple):
    """A child that every element with some label path has."""

    node: Node
    after: tuple[str, ...]  # The labels of the other children that came before it.


def fit_constants(
    outputs: Sequence[Tree], lacking: Collection[tuple[LabelPath, str]]
) -> dict[LabelPath, list[Constant]]:
    """`lacking` has the (label path, text) pairs that some example's input cannot supply."""
    constants: defaultdict[LabelPath, list[Constant]] = defaultdict(list)
    pending: list[tuple[LabelPath, list[Tree]]] = [((outputs[0].label,), list(outputs))]
    while pending:
        path, elements = pending.pop()
        always = Counter(
            child
            for child in elements[0].children
            if all(pair in lacking for pair in labelled_texts(child, path))
        )
        for element in elements[1:] if always else ():
            always &= Counter(element.children)
        if len(elements) < min(len(outputs), 2):  # Seen once among many, it may be chance.
            always.clear()
        after: defaultdict[Node, set[str]] = defaultdict(set)
        below: defaultdict[str, list[Tree]] = defaultdict(list)
        for element in elements:
            before: set[str] = set()
            for child in element.children:
                if always and child in always:
                    after[child] |= before
                    continue
                before.add(label_of(child))
                if isinstance(child, Tree):
                    below[child.label].append(child)
        for node in always.elements():
            constants[path].append(Constant(node, tuple(sorted(after[node]))))
        pending += [((*path, label), children) for label, children in below.items()]
    return dict(constants)


def labelled_texts(node: Node, path: LabelPath = ()) -> Iterator[tuple[LabelPath, str]]:
    """Each text below `node`, with the label path of its element. `path` leads to its parent."""
    if isinstance(node, str):
        yield path, node
    else:
        for child in node.children:
            yield from labelled_texts(child, (*path, node.label))


def to_state(node: Node) -> Any:
    """A text as it is, and an element as a list of its label and its children."""
    return node if isinstance(node, str) else [node.label, *map(to_state, node.children)]


def from_state(state: Any) -> Node:
    """The inverse of `to_state`."""
    return state if isinstance(state, str) else Tree(state[0], tuple(map(from_state, state[1:])))
