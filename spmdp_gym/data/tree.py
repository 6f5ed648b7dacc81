"""Ordered labelled trees, and their XML form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lxml import etree

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""The characters that XML 1.0 cannot hold, even escaped."""

C1_CONTROL = re.compile("[\x7f-\x9f]")
"""XML and JSON can hold these as they are, but a terminal would obey them."""

DOCTYPE = re.compile(
    r"""<!DOCTYPE\s(?:"[^"]*"|'[^']*'|[^"'\[>])*+"""
    r"""(?:\[(?:<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|"[^"]*"|'[^']*'|[^"'\]])*+\]\s*)?>""",
    re.S,
)
"""A whole DOCTYPE, with the declarations between its square brackets."""

Namespaces = dict[str | None, str]  # The uri of each prefix. None is the default namespace.

UNDECLARED = "urn:undeclared:"
"""With a prefix added, the stand-in for a namespace that a document uses and never declares."""


class Declarations(NamedTuple):
    """What an XML document declares besides the namespaces of its names. Validation needs it."""

    doctype: str = ""
    """The whole DOCTYPE, as it was typed."""
    value_prefixes: tuple[tuple[str, str], ...] = ()
    """The (prefix, uri) pairs that attribute values use, such as `xs` in `xsi:type="xs:gYear"`."""
    inner_namespaces: tuple[str, ...] = ()
    """The uris to declare where they are used, since the DTD may forbid them on the root."""
    write_doctype: bool = False
    """Whether `to_xml` starts with the DOCTYPE. It does for outputs, but not for what was read."""


@dataclass(frozen=True, slots=True)
class Tree:
    """An element. Its children are elements and runs of text, in document order.

    A name in a namespace is written ``{uri}name``. Two strings in a row are two runs of text.
    """

    label: str
    children: tuple[Tree | str, ...] = ()
    attributes: tuple[tuple[str, str], ...] = ()
    prefixes: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    """The (prefix, uri) pairs of the whole document, on its root. They only affect spelling."""
    declarations: Declarations = field(default=Declarations(), compare=False, repr=False)
    """The DOCTYPE and other declarations of the whole document, on its root."""

    @property
    def name(self) -> str:
        """The label without its namespace."""
        return self.label.rpartition("}")[2] if self.label.startswith("{") else self.label

    def elements(self) -> Iterator[Tree]:
        """This element and those below it, in document order."""
        pending = [self]
        while pending:
            element = pending.pop()
            yield element
            pending.extend(c for c in reversed(element.children) if isinstance(c, Tree))

    def texts(self) -> Iterator[str]:
        """Every run of text below this element, blank ones too, in document order."""
        pending: list[Tree | str] = [self]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                yield node
            else:
                pending.extend(reversed(node.children))

    def with_texts(self, rewrite: Callable[[str], Iterable[str]]) -> Tree:
        """A copy with each run of text replaced by `rewrite(run)`, called in document order."""
        children: list[Tree | str] = []
        for child in self.children:
            children += rewrite(child) if isinstance(child, str) else [child.with_texts(rewrite)]
        return Tree(self.label, tuple(children), self.attributes, self.prefixes, self.declarations)

    def to_xml(self) -> str:
        """Well-formed XML, with no white space added or removed."""
        doctype, value_prefixes, inner_uris, write_doctype = self.declarations
        doctype = doctype if write_doctype else ""
        if doctype and not DOCTYPE.fullmatch(doctype):
            raise ValueError("not a DOCTYPE")
        # A value's prefix comes last and wins, since a name can be given another.
        outer: Namespaces = {
            prefix or None: uri for prefix, uri in (*self.prefixes, *value_prefixes)
        }
        inner = {prefix: uri for prefix, uri in outer.items() if doctype and uri in inner_uris}
        namespaces: Any = {prefix: uri for prefix, uri in outer.items() if prefix not in inner}
        namespaces |= _used_by(self, inner)
        if not self.label.startswith("{"):
            namespaces.pop(None, None)
        root = etree.Element(self.label, nsmap=namespaces)
        _fill(root, self, inner)
        xml = str(etree.tostring(root, encoding="unicode"))
        for prefix, uri in inner.items():
            if uri.startswith(UNDECLARED):  # Only the DTD knows the real one.
                xml = xml.replace(f' xmlns:{prefix}="{uri}"', "")
        return f"{doctype}\n{xml}" if doctype else xml


def _fill(element: etree._Element, tree: Tree, inner: Namespaces) -> None:
    for name, value in tree.attributes:
        element.set(name, _legal(value))
    runs: list[list[str]] = [[]]
    for child in tree.children:
        if isinstance(child, str):
            runs[-1].append(child)
        else:
            _fill(_add_child(element, child, inner), child, inner)
            runs.append([])
    element.text = _legal("".join(runs[0])) or None
    for written, run in zip(element, runs[1:], strict=True):
        written.tail = _legal("".join(run)) or None


def _add_child(parent: etree._Element, child: Tree, inner: Namespaces) -> etree._Element:
    namespaces: Any = _used_by(child, inner)
    # lxml would let an element with no namespace fall into its parent's default one.
    if not child.label.startswith("{") and parent.nsmap.get(None):
        namespaces[None] = ""
    return etree.SubElement(parent, child.label, nsmap=namespaces or None)


def _used_by(element: Tree, namespaces: Namespaces) -> Namespaces:
    """Those of the namespaces that the element's name or its attributes use."""
    return {
        prefix: uri
        for prefix, uri in namespaces.items()
        if element.label.startswith(f"{{{uri}}}")
        or (
            prefix
            and any(
                name.startswith(f"{{{uri}}}") or f"{prefix}:" in value
                for name, value in element.attributes
            )
        )
    }


def _legal(text: str) -> str:
    return NOT_IN_XML.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
