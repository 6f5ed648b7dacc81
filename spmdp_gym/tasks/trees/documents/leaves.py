"""An input document as the paper sees it: a sequence of leaves (section 6.1)."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ....data.formats.documents import TEXT_ROOT
from ....data.tree import Tree

BREAK = "\n"
"""The spacing between two blocks or lines, which the source does not spell out."""

_NOT_CONTENT = frozenset({"script", "style", "template"})
_INLINE_NAMES = (
    "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd label mark nobr q s samp "
    "small span strike strong sub sup time tt u var wbr math mi mn mo mrow msub msup"
)
_INLINE = frozenset(_INLINE_NAMES.split())
_XML_SPACE = ("{http://www.w3.org/XML/1998/namespace}space", "preserve")

AttributeKey = tuple[str, str]
"""An element's name and one of its attributes' names."""


def normalise(text: str) -> str:
    """The form in which texts are compared: single spaces, and composed accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def plain_name(name: str) -> str:
    """An input's element or attribute name, whatever its namespace, prefix and case."""
    return name.rpartition("}")[2].lower()


@dataclass(frozen=True, slots=True, eq=False)
class Ancestor:
    """An element above a leaf. Leaves under the same element share this object."""

    name: str
    label: str
    """The name, and the attributes that tell fields apart."""
    marks: tuple[str, ...]
    """Its classes and id, as CSS writes them."""
    signature: str
    """The label and the first class, which say what kind of element this is."""
    parent: Ancestor | None
    depth: int
    position: int = 1
    """Its place among its parent's elements, from 1."""

    def lineage(self) -> Iterator[Ancestor]:
        """This element, its parent, and so on to the root."""
        element: Ancestor | None = self
        while element is not None:
            yield element
            element = element.parent

    def shared_with(self, other: Ancestor) -> Ancestor:
        """The lowest element that is, or is above, both."""
        ours = self
        while ours is not other:
            ours, other = (ours, other) if ours.depth >= other.depth else (other, ours)
            assert ours.parent is not None
            ours = ours.parent
        return ours


class Leaf(NamedTuple):
    """A run of text that is not blank, or an attribute's value."""

    text: str
    """Normalised, for features and scores."""
    typed: str
    """As in the source, for the output."""
    spacing: str
    """What parts it from the text before: nothing, spaces, or `BREAK` and any indentation."""
    parent: Ancestor

    @property
    def is_attribute(self) -> bool:
        return self.parent.name.startswith("@")


class InputReading(NamedTuple):
    """What the training examples say about reading an input."""

    leaf_attributes: Collection[AttributeKey] = ()
    label_attributes: Collection[AttributeKey] = ()
    running_text: Collection[str] = ()
    """The XML elements that hold text, so that their children are inline."""


def content_elements(document: Tree) -> Iterator[Tree]:
    """The document's elements, without a page's scripts and styles."""
    ignored = _NOT_CONTENT if is_page(document) else ()
    pending = [document]
    while pending:
        element = pending.pop()
        if plain_name(element.label) not in ignored:
            yield element
            pending.extend(c for c in reversed(element.children) if isinstance(c, Tree))


def is_page(document: Tree) -> bool:
    """Whether this is HTML or XHTML."""
    return plain_name(document.label) == "html"


def holds_text(element: Tree) -> bool:
    """Whether one of the element's own children is a leaf."""
    return any(isinstance(child, str) and child.strip() for child in element.children)


def leaves_of(document: Tree, reading: InputReading | None = None) -> tuple[Leaf, ...]:
    """The document's leaves, in order."""
    if document.label == TEXT_ROOT and all(isinstance(c, str) for c in document.children):
        return _lines(document)
    walk = _Walk(is_page(document), reading or InputReading())
    walk.visit(document, None, 1, inline=False, verbatim=False)
    return tuple(walk.leaves)


def _lines(document: Tree) -> tuple[Leaf, ...]:
    root = Ancestor(TEXT_ROOT, TEXT_ROOT, (), TEXT_ROOT, None, 0)
    leaves, spacing = [], BREAK
    for line in document.texts():
        if typed := line.strip():
            indentation = line[: len(line) - len(line.lstrip())]
            leaves.append(Leaf(normalise(typed), typed, spacing + indentation, root))
        spacing = BREAK if typed else 2 * BREAK
    return tuple(leaves)


class _Walk:
    """Collects leaves, and the spacing between them, in a way that indentation does not change."""

    def __init__(self, page: bool, reading: InputReading) -> None:
        self.page = page
        self.reading = reading
        self.leaves: list[Leaf] = []
        self.blank = ""
        self.broken = True

    def visit(
        self, element: Tree, parent: Ancestor | None, position: int, inline: bool, verbatim: bool
    ) -> None:
        name = plain_name(element.label)
        if self.page:
            if name in _NOT_CONTENT:
                return
            inline = name in _INLINE
        ancestor = self._ancestor(element, name, parent, position)
        if self.page and name == "br" and verbatim:
            self.blank += "\n"
        elif not inline:
            self._break()
        verbatim = verbatim or (self.page and name == "pre") or _XML_SPACE in element.attributes
        for attribute, value in element.attributes:
            if (name, plain_name(attribute)) in self.reading.leaf_attributes and value.strip():
                label = "@" + plain_name(attribute)
                holder = Ancestor(label, label, (), label, ancestor, ancestor.depth + 1)
                self.leaves.append(Leaf(normalise(value), value.strip(), BREAK, holder))
        running = inline or name in self.reading.running_text or holds_text(element)
        positions = count(1)
        for child in element.children:
            if isinstance(child, str):
                self._text(child, ancestor, verbatim)
            else:
                self.visit(child, ancestor, next(positions), running, verbatim)
        if not inline and not (name == "br" and verbatim):
            self._break()

    def _ancestor(
        self, element: Tree, name: str, parent: Ancestor | None, position: int
    ) -> Ancestor:
        label, marks = name, []
        for attribute, value in element.attributes:
            attribute = plain_name(attribute)
            if (name, attribute) in self.reading.label_attributes:
                label += f"[{attribute}={normalise(value)}]"
            if attribute in ("class", "id"):
                marks += [("." if attribute == "class" else "#") + word for word in value.split()]
        signature = label + next((mark for mark in marks if mark.startswith(".")), "")
        depth = parent.depth + 1 if parent else 0
        return Ancestor(name, label, tuple(marks), signature, parent, depth, position)

    def _break(self) -> None:
        self.blank, self.broken = "", True

    def _text(self, run: str, parent: Ancestor, verbatim: bool) -> None:
        typed = run.strip()
        if not typed:
            self.blank += run
            return
        if verbatim:
            typed, spacing, after = self.blank + run, "", ""
        else:
            spacing = self.blank + run[: len(run) - len(run.lstrip())]
            spacing = " " if "\n" in spacing else spacing
            after = run[len(run.rstrip()) :]
        self.leaves.append(Leaf(normalise(typed), typed, BREAK if self.broken else spacing, parent))
        self.blank, self.broken = after, False
