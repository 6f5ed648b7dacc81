"""An input document as the paper sees it: a sequence of leaves (section 6.1)."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ....data.documents.html5 import LINKED_DATA
from ....data.documents.reading import TEXT_ROOT
from ....data.tree import Tree

BREAK = "\n"
"""The spacing of a leaf that starts a new block or line."""

NOT_CONTENT = frozenset({"script", "style", "template"})
_INLINE_NAMES = (
    "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd label mark nobr q s samp "
    "small span strike strong sub sup time tt u var wbr math mi mn mo mrow msub msup"
)
INLINE = frozenset(_INLINE_NAMES.split())
ICONS = ("i", "svg")
STRUCK = ("del", "s", "strike")
_XML_SPACE = ("{http://www.w3.org/XML/1998/namespace}space", "preserve")

AttributeKey = tuple[str, str]
"""An element's name and one of its attributes' names."""


def normalise(text: str) -> str:
    """The form in which texts are compared: single spaces, and composed accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def plain_name(name: str) -> str:
    """An input's element or attribute name, whatever its namespace, prefix and case."""
    return name.rpartition("}")[2].lower()


@dataclass(slots=True, eq=False)  # Not frozen, which would make it much slower to create.
class Ancestor:
    """An element above a leaf. Leaves under the same element share this object."""

    name: str
    label: str
    """The name and the attributes that tell fields apart, such as `td[align=right]`."""
    marks: tuple[str, ...]
    """Its classes and id, such as `.price` and `#main`."""
    signature: str
    """The label and the first class, which say what kind of element this is."""
    parent: Ancestor | None
    depth: int
    position: int = 1
    """Its place among its parent's elements, from 1."""
    icon: str = ""
    """The classes of its first element, if that is an `i` or an `svg` with no text."""
    language: str = ""
    """Its `lang`, if it is the root."""

    def lineage(self) -> Iterator[Ancestor]:
        """This element, its parent, and so on to the root."""
        element: Ancestor | None = self
        while element is not None:
            yield element
            element = element.parent

    def shared_with(self, other: Ancestor) -> Ancestor:
        """The lowest common ancestor, which may be one of the two."""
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
    """The gap between it and the leaf before: nothing, spaces, or `BREAK` and any indentation."""
    parent: Ancestor
    piece: int = 0
    """With `cut`, its number among the pieces of one run of text, from 1. 0 for a whole run."""
    use: int = 0
    """With `cut`, how often the same run has come before, since it may be wanted twice."""

    @property
    def is_attribute(self) -> bool:
        return self.parent.name.startswith("@")


def as_one(leaves: Sequence[Leaf]) -> Leaf:
    """Leaves that follow each other on a line, as one."""
    first, *others = leaves
    typed = first.typed + "".join(leaf.spacing + leaf.typed for leaf in others)
    return first._replace(text=normalise(typed), typed=typed) if others else first


def language_of(leaf: Leaf) -> str:
    """The language that the leaf's document declares, as `de` or `en_GB`, if Babel knows it."""
    *_, root = leaf.parent.lineage()
    return _known_language(root.language) if root.language else ""


@functools.lru_cache(maxsize=256)
def _known_language(tag: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(tag.strip().replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        return ""


class InputReading(NamedTuple):
    """What the training examples say about reading an input."""

    leaf_attributes: Collection[AttributeKey] = ()
    """The attributes whose values are leaves, because the targets need them."""
    label_attributes: Collection[AttributeKey] = ()
    """The attributes that are part of their element's label."""
    running_text: Collection[str] = ()
    """The XML elements that hold text, so that their children are inline."""


def content_elements(document: Tree) -> Iterator[Tree]:
    """The document's elements, without a page's scripts and styles, but with its JSON-LD."""
    ignored = NOT_CONTENT if is_page(document) else ()
    pending = [document]
    while pending:
        element = pending.pop()
        if plain_name(element.label) not in ignored:
            yield element
            pending.extend(c for c in reversed(element.children) if isinstance(c, Tree))
        elif values := linked_data(element.attributes):
            yield Tree(element.label, (), values)


def linked_data(attributes: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Those of a script's attributes that stand for the values of its JSON-LD."""
    return tuple(pair for pair in attributes if pair[0].startswith(LINKED_DATA))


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
    walk = Walk(reading or InputReading(), is_page(document))
    walk.element(document, plain_name(document.label), document.attributes, None, 1)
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


def describe(
    name: str, attributes: Iterable[tuple[str, str]], label_attributes: Collection[AttributeKey]
) -> tuple[str, tuple[str, ...], str]:
    """An `Ancestor`'s label, marks and signature."""
    label, marks, first_class = name, [], ""
    for key, value in attributes:
        if (name, key) in label_attributes:
            label += f"[{key}={normalise(value)}]"
        if key == "class" and (classes := ["." + word for word in value.split()]):
            marks += classes
            first_class = first_class or classes[0]
        elif key == "id":
            marks += ["#" + word for word in value.split()]
    return label, tuple(marks), label + first_class


class Walk:
    """Collects leaves, and the spacing between them, in a way that indentation does not change.

    Only `children` looks into a node, so a subclass can walk another parser's nodes.
    """

    def __init__(self, reading: InputReading, page: bool) -> None:
        self.reading, self.page = reading, page
        self.leaves: list[Leaf] = []
        self.blank = ""  # The white space since the last leaf, or since the last break.
        self.broken = True  # Whether a block has started or ended since the last leaf.

    def element(
        self,
        node: Any,
        name: str,
        attributes: Sequence[tuple[str, str]],
        parent: Ancestor | None,
        position: int,
        verbatim: bool = False,
        inline: bool = False,
    ) -> None:
        """Add an element's leaves. On a page, its own name says whether it is `inline`."""
        if self.page and name in NOT_CONTENT:
            self._ancestor(name, linked_data(attributes), parent, position)
            return
        inline = name in INLINE if self.page else inline
        if self.page and name == "br" and verbatim:
            self.blank += "\n"
        elif not inline:
            self.blank, self.broken = "", True
        ancestor = self._ancestor(name, attributes, parent, position)
        verbatim = verbatim or (self.page and name == "pre") or _XML_SPACE in attributes
        before = len(self.leaves)
        self.children(node, ancestor, inline, verbatim)
        if parent and position == 1 and name in ICONS and len(self.leaves) == before:
            parent.icon = dict(attributes).get("class", "")
        if not inline and not (name == "br" and verbatim):
            self.blank, self.broken = "", True

    def children(self, node: Any, parent: Ancestor, inline: bool, verbatim: bool) -> None:
        """Add the leaves below a `Tree`'s element, which `parent` describes."""
        inline = self.page or inline or parent.name in self.reading.running_text or holds_text(node)
        position = 0
        for child in node.children:
            if isinstance(child, str):
                self.text(child, parent, verbatim)
            else:
                name, position = plain_name(child.label), position + 1
                self.element(child, name, child.attributes, parent, position, verbatim, inline)

    def _ancestor(
        self, name: str, pairs: Iterable[tuple[str, str]], parent: Ancestor | None, position: int
    ) -> Ancestor:
        """Describe an element, and add those of its attributes that are leaves."""
        depth = parent.depth + 1 if parent else 0
        attributes = [(plain_name(key), value) for key, value in pairs]
        label, marks, signature = describe(name, attributes, self.reading.label_attributes)
        ancestor = Ancestor(name, label, marks, signature, parent, depth, position)
        if parent is None:
            ancestor.language = dict(attributes).get("lang", "")[:35]
        for key, value in attributes:
            if (name, key) in self.reading.leaf_attributes and value.strip():
                holder = Ancestor("@" + key, "@" + key, (), "@" + key, ancestor, depth + 1)
                self.leaves.append(Leaf(normalise(value), value.strip(), BREAK, holder))
        return ancestor

    def text(self, run: str, parent: Ancestor, verbatim: bool) -> None:
        """Add a run of text. With `verbatim`, as in `<pre>`, its white space is kept."""
        typed = run.strip()
        if not typed:
            self.blank += run
            return
        if verbatim:
            typed, spacing, after = self.blank + run, "", ""
        else:
            before, _, after = run.partition(typed)
            spacing = self.blank + before
            spacing = " " if "\n" in spacing else spacing
        self.leaves.append(Leaf(normalise(typed), typed, BREAK if self.broken else spacing, parent))
        self.blank, self.broken = after, False
