"""Turns a bare output tree into a document: its attributes, its text as typed, and its spacing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ....data.tree import Tree
from ..inputs.leaves import BREAK, Leaf
from .conventions import Conventions

_OPENERS = "([{\N{LEFT DOUBLE QUOTATION MARK}\N{LEFT SINGLE QUOTATION MARK}"
_CLOSERS = ".,;:!?)]}\N{RIGHT DOUBLE QUOTATION MARK}"


def to_document(
    output: Tree, order: Iterable[int], leaves: Sequence[Leaf], conventions: Conventions
) -> Tree:
    """`order` gives the index in `leaves` of each of the output's leaves, from left to right.

    Running text keeps the input's spacing. Elements outside it are indented.
    """
    _, root = _Layout(order, leaves, conventions).element(output, 0, inline=False)
    prefixes = tuple((prefix, uri) for uri, prefix in conventions.prefixes.items())
    return Tree(root.label, root.children, root.attributes, prefixes, conventions.declarations)


class _Layout:
    def __init__(self, order: Iterable[int], leaves: Sequence[Leaf], conventions: Conventions):
        self.order = iter(order)
        self.leaves = leaves
        self.conventions = conventions
        self.previous: int | None = None

    def element(self, output: Tree, depth: int, inline: bool) -> tuple[str, Tree]:
        """The element, and the spacing before it, which belongs to an ancestor."""
        name, joined = self.conventions.spellings[output.label]
        inline = inline or name in self.conventions.running_text
        attributes = dict(joined)
        parts: list[tuple[str, Tree | str]] = []
        for child in output.children:
            if isinstance(child, str):
                parts.append(self._text())
            elif child.label.startswith("@"):
                key = self.conventions.spellings[child.label][0]
                values = [self.leaves[next(self.order)].typed for _ in child.children]
                attributes[key] = " ".join(
                    [attributes[key], *values] if key in attributes else values
                )
            else:
                parts.append(self.element(child, depth + 1, inline))
        children: list[Tree | str] = []
        for index, (spacing, part) in enumerate(parts):
            before = "\n" + "  " * (depth + 1) if not inline else spacing if index else ""
            children += [before, part] if before else [part]
        if parts and not inline:
            children.append("\n" + "  " * depth)
        return parts[0][0] if parts else "", Tree(name, tuple(children), tuple(attributes.items()))

    def _text(self) -> tuple[str, str]:
        previous, index = self.previous, next(self.order)
        self.previous = index
        leaf = self.leaves[index]
        if previous is None:
            return "", leaf.typed
        neighbours = previous < index and all(
            self.leaves[between].is_attribute for between in range(previous + 1, index)
        )
        if neighbours and not leaf.spacing.startswith(BREAK):
            return leaf.spacing, leaf.typed
        # The input does not say, so space the two as prose would.
        tight = leaf.typed[0] in _CLOSERS or self.leaves[previous].typed[-1] in _OPENERS
        return "" if tight else " ", leaf.typed
