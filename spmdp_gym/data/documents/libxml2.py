"""Turns what lxml parsed into a `Tree`, and reads HTML with libxml2, as the `-v0` ids do."""

import re
import sys
from collections.abc import Callable
from html import escape

from lxml import etree

from ...errors import InputError
from ..limits import LONG_NAME, MAX_DEPTH, MAX_NAME, TOO_DEEP, TOO_LONG, check_leaves
from ..tree import Tree

Rename = Callable[[str, etree._Element], str]

VERBATIM = r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
_HTML_REPAIR = re.compile(
    r"<(?P<code>script|style)\b.*?(?:</(?P=code)|\Z)|" + VERBATIM + r"|</(?:body|html)\s*>",
    re.S | re.I,
)


def parse_html(text: str, source: str) -> Tree:
    """A page as libxml2 reads it. Stored models depend on every detail of this."""

    def repair(found: re.Match[str]) -> str:
        """libxml2 would drop CDATA sections, and whatever follows the end of the page."""
        if found["cdata"] is not None:
            return escape(found["cdata"])
        return "" if found[0].startswith("</") else found[0]

    parser = etree.HTMLParser(
        encoding="utf-8", no_network=True, remove_comments=True, remove_pis=True
    )
    root = etree.fromstring(_HTML_REPAIR.sub(repair, text).encode() or b" ", parser)
    for entry in parser.error_log.filter_from_fatals():
        # The parser recovers from these by cutting the document short.
        raise InputError(f"{source}, line {entry.line}: {explain(entry.message)}")
    return Tree("html") if root is None else to_tree(root, source)


def explain(message: str) -> str:
    """One of libxml2's errors in our words."""
    cause = " ".join(re.sub(r", line \d+, column \d+$", "", message).split())
    if "depth" in cause and "ntity" not in cause:
        return TOO_DEEP
    if "amplification" in cause or ("ntity" in cause and ("loop" in cause or "depth" in cause)):
        return "its entities expand to too much text."
    if "limit" in cause or "huge" in cause.lower():
        return TOO_LONG
    if re.match("Entity .* not defined", cause):
        return f"malformed XML: {cause}. DTDs and external entities are never fetched."
    return f"malformed XML: {cause}."


def to_tree(root: etree._Element, source: str, rename: Rename | None = None) -> Tree:
    """The element as a `Tree`. `rename(name, element)` may correct each name."""
    check_leaves(sum(1 for run in root.itertext() if run.strip()), source)
    prefixes: dict[str, str] = {}

    def name_of(typed: object, element: etree._Element) -> str:
        name = str(typed)
        if name.startswith("{") and (uri := name[1:].rpartition("}")[0]) not in prefixes:
            spelled = [prefix or "" for prefix, known in element.nsmap.items() if known == uri]
            prefixes[uri] = spelled[0] if spelled else "xml"
        name = rename(name, element) if rename else name
        if len(name) > MAX_NAME:
            raise InputError(f"{source}, line {element.sourceline}: {LONG_NAME}")
        return sys.intern(name)

    def convert(element: etree._Element, depth: int) -> Tree:
        if depth > MAX_DEPTH:
            raise InputError(f"{source}, line {element.sourceline}: {TOO_DEEP}")
        label = name_of(element.tag, element)
        pairs = [(name_of(name, element), str(value)) for name, value in sorted(element.items())]
        children: list[Tree | str] = [element.text] if element.text else []
        for child in element:
            children.append(convert(child, depth + 1))
            if child.tail:
                children.append(child.tail)
        return Tree(label, tuple(children), tuple(sorted(pairs)))

    tree = convert(root, 1)
    spellings = tuple((prefix, uri) for uri, prefix in prefixes.items() if prefix != "xml")
    return Tree(tree.label, tree.children, tree.attributes, spellings)
