"""The fast way from a page to its leaves, which builds no `Tree`.

It gives the same leaves as `leaves_of` does for the page's `Tree`, and a test compares the two.
"""

from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from ....data.documents.html5 import HIDDEN, attributes_of, element_name
from ....data.limits import MAX_DEPTH, TOO_DEEP
from ....errors import InputError
from ..inputs.leaves import (
    ICONS,
    INLINE,
    NOT_CONTENT,
    Ancestor,
    InputReading,
    Leaf,
    Walk,
    describe,
    linked_data,
)


def page_leaves(root: LexborNode, source: str, reading: InputReading) -> list[Leaf]:
    """The leaves of a page that `parse_page` has read."""
    walk = _PageWalk(reading, source)
    html = walk.element("html", attributes_of(root), None, 1)
    walk.visit(root.first_child, html, False)
    return walk.leaves


class _Kind(NamedTuple):
    """What is the same for all elements of one name."""

    name: str
    block: bool
    unusual: bool
    """Whether these need more than the main loop does, as scripts and `<pre>` do."""
    keys: tuple[str, ...]
    """The attributes that join the label."""


class _PageWalk(Walk):
    def __init__(self, reading: InputReading, source: str) -> None:
        super().__init__(reading)
        self.source = source
        self.kinds: dict[int, _Kind] = {}  # By Lexbor's id for the tag.
        self.holders = {name for name, _ in reading.leaf_attributes}
        self.unusual = HIDDEN | {"pre", *ICONS} | self.holders

    def visit(self, node: LexborNode | None, parent: Ancestor, verbatim: bool) -> None:
        """Walk `node` and its later siblings. Reading a page spends most of its time here."""
        kinds, leaves = self.kinds, self.leaves
        depth, position, run = parent.depth + 1, 0, ""
        while node is not None:
            if text := node.text_content:
                run += text  # There may be more after a comment.
            elif node.is_element_node:
                if depth >= MAX_DEPTH:
                    raise InputError(f"{self.source}: {TOO_DEEP}")
                if run:
                    if run.isspace():
                        self.blank += run
                    else:
                        self.text(run, parent, verbatim)
                    run = ""
                position += 1
                name, block, unusual, keys = kinds.get(node.tag_id) or self._kind(node)
                if unusual or verbatim:
                    self._visit_unusual(node, name, parent, position, verbatim)
                    node = node.next
                    continue
                if block:
                    self.blank, self.broken = "", True
                if (child := node.first_child) is not None:
                    element, before = (
                        Ancestor(name, name, (), name, parent, depth, position),
                        len(leaves),
                    )
                    self.visit(child, element, False)
                    # Attributes are slow to fetch, and only matter above a leaf.
                    if len(leaves) > before and (attributes := node.attributes):
                        get = attributes.get
                        joined = [(k, get(k)) for k in keys if k in attributes] if keys else ()
                        described = _describe(name, get("class"), get("id"), *joined)
                        element.label, element.marks, element.signature = described
                    if block:
                        self.blank, self.broken = "", True
            node = node.next
        if run.isspace():
            self.blank += run
        elif run:
            self.text(run, parent, verbatim)

    def _visit_unusual(
        self, node: LexborNode, name: str, parent: Ancestor, position: int, verbatim: bool
    ) -> None:
        if name in NOT_CONTENT:
            if name in self.holders:
                self.element(name, linked_data(attributes_of(node)), parent, position)
            return
        block = name not in INLINE
        if verbatim and name == "br":
            self.blank, block = self.blank + "\n", False
        elif block:
            self.blank, self.broken = "", True
        element = self.element(name, attributes_of(node), parent, position)
        before = len(self.leaves)
        if name not in HIDDEN:
            self.visit(node.first_child, element, verbatim or name == "pre")
        if position == 1 and name in ICONS and len(self.leaves) == before:
            parent.icon = node.attributes.get("class") or ""
        if block:
            self.blank, self.broken = "", True

    def _kind(self, node: LexborNode) -> _Kind:
        name = element_name(str(node.tag), self.source)
        keys = tuple(sorted(key for owner, key in self.reading.label_attributes if owner == name))
        kind = self.kinds[node.tag_id] = _Kind(name, name not in INLINE, name in self.unusual, keys)
        return kind


@lru_cache(maxsize=4096)
def _describe(
    name: str, classes: str | None, id: str | None, *joined: tuple[str, str | None]
) -> tuple[str, tuple[str, ...], str]:
    """`describe`, with a cache, since the pages of one site repeat the same elements."""
    attributes = {"class": classes, "id": id, **dict(joined)}
    pairs = sorted((key, value or "") for key, value in attributes.items())
    return describe(name, pairs, {(name, key) for key, _ in joined})
