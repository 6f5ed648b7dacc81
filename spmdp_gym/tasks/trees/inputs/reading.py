"""Reads one input, in any of the forms that a user may give it, as a `Tree` or as its leaves."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree
from selectolax.lexbor import LexborNode

from ....data.documents.html5 import HIDDEN, as_html, attributes_of, element_name, parse_page
from ....data.documents.reading import BY_SUFFIX, TEXT_ROOT, Format, HtmlParser, Source
from ....data.files import source_name, unpacked_suffix
from ....data.limits import MAX_DEPTH, TOO_DEEP, check_limits
from ....data.tree import Tree
from ....errors import InputError
from .leaves import (
    ICONS,
    INLINE,
    NOT_CONTENT,
    Ancestor,
    InputReading,
    Leaf,
    Walk,
    describe,
    leaves_of,
)


class Leaves(tuple[Leaf, ...]):
    """An input that has been read already. `predict` takes it in place of the document.

    It then gives a `Draft`, so that the caller can check it and report on it.
    """


def as_document(
    given: Any,
    source: str,
    format: Format | None = None,
    encoding: str | None = None,
    html: HtmlParser = "html5",
) -> Tree:
    """A `Tree` from a tree, a `Path`, an lxml element, a list of lines, or a document's text."""
    if text := _source(given, source, format, encoding, html):
        return text.tree()
    if (
        isinstance(given, list | tuple)
        and format is None
        and all(isinstance(x, str) for x in given)
    ):
        given = Tree(TEXT_ROOT, tuple(given))
    if not isinstance(given, Tree):
        raise InputError(
            f"{source}: a document is a path, HTML, XML or plain text, a list of lines or a Tree, "
            f"not {type(given).__name__}."
        )
    check_limits(given, source)
    return given


def as_leaves(
    given: Any,
    source: str,
    reading: InputReading,
    html: HtmlParser,
    format: Format | None = None,
    encoding: str | None = None,
) -> Leaves:
    """The leaves of anything that `as_document` takes."""
    text = _source(given, source, format, encoding, html)
    if text and text.is_html5:
        root, walk = parse_page(text.text, text.name), _PageWalk(reading, text.name)
        walk.element(root, "html", attributes_of(root), None, 1)
        return Leaves(walk.leaves)
    return Leaves(leaves_of(text.tree() if text else as_document(given, source, format), reading))


def _source(
    given: Any, name: str, format: Format | None, encoding: str | None, html: HtmlParser
) -> Source | None:
    """The text of a path, a string or an lxml element."""
    if _is_path(given):
        return Source.open(Path(given), format, encoding, html)
    if isinstance(given, str):
        return Source.of(given, name, format, html)
    if not isinstance(given, etree._Element | etree._ElementTree):
        return None
    if html == "html5" and format is None:
        root = given.getroot() if isinstance(given, etree._ElementTree) else given
        if isinstance(root.getroottree().parser, etree.HTMLParser) or root.tag in ("html", "body"):
            return Source.of(as_html(root), name, "html", html)
        format = "xml"
    return Source.of(etree.tostring(given, encoding="unicode", with_tail=False), name, format, html)


def input_name(given: Any, otherwise: str) -> str:
    """What messages call an input: its path, if it is one."""
    return source_name(Path(given)) if _is_path(given) else otherwise


def _is_path(given: Any) -> bool:
    """One line that ends like a document's name is a path too, whether or not the file exists."""
    if isinstance(given, str) and "<" not in given and "\n" not in given:
        return unpacked_suffix(given) in BY_SUFFIX
    return isinstance(given, os.PathLike)


class _Kind(NamedTuple):
    """What is the same for all elements of one name."""

    name: str
    block: bool
    unusual: bool
    """Whether these need more than the main loop does, as scripts and `<pre>` do."""
    keys: tuple[str, ...]
    """The attributes that join the label."""


class _PageWalk(Walk):
    """Walks a page that `parse_page` has read, three times as fast as by way of its `Tree`.

    The leaves are the same as `leaves_of` gives for that `Tree`, and a test compares the two.
    """

    def __init__(self, reading: InputReading, source: str) -> None:
        super().__init__(reading, page=True)
        self.source = source
        self.kinds: dict[int, _Kind] = {}  # By Lexbor's id for the tag.
        self.holders = {name for name, _ in reading.leaf_attributes}
        self.unusual = HIDDEN | {"pre", *ICONS} | self.holders

    def children(self, node: Any, parent: Ancestor, inline: bool, verbatim: bool) -> None:
        if parent.name not in HIDDEN:
            self._siblings(node.first_child, parent, verbatim)

    def _siblings(self, node: LexborNode | None, parent: Ancestor, verbatim: bool) -> None:
        """Reading a page spends most of its time here, so usual elements bypass `element`."""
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
                    if name not in NOT_CONTENT or name in self.holders:
                        self.element(node, name, attributes_of(node), parent, position, verbatim)
                    node = node.next
                    continue
                if block:
                    self.blank, self.broken = "", True
                if (child := node.first_child) is not None:
                    element = Ancestor(name, name, (), name, parent, depth, position)
                    before = len(leaves)
                    self._siblings(child, element, False)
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
