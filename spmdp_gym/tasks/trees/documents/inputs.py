"""One document, in any of the forms that a user may give it."""

import os
from pathlib import Path
from typing import Any

from lxml import etree

from ....data.documents.html5 import as_html, parse_page
from ....data.documents.reading import FORMATS, TEXT_ROOT, Format, HtmlParser, Source, check_limits
from ....data.tree import Tree
from ....errors import InputError
from ..inputs.leaves import InputReading, Leaf, leaves_of
from .page_leaves import page_leaves


class Leaves(tuple[Leaf, ...]):
    """An input that has been read already. `predict` takes it in place of the document."""


def as_document(
    given: Any,
    source: str,
    format: Format | None = None,
    encoding: str | None = None,
    html: HtmlParser = "libxml2",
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
    if isinstance(given, Leaves):
        return given
    text = _source(given, source, format, encoding, html)
    if text and text.is_html5:
        return Leaves(page_leaves(parse_page(text.text, text.name), text.name, reading))
    return Leaves(leaves_of(text.tree() if text else as_document(given, source, format), reading))


def _source(
    given: Any, name: str, format: Format | None, encoding: str | None, html: HtmlParser
) -> Source | None:
    """The text of a path, a string or an lxml element."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _names_a_file(given)):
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
    is_path = isinstance(given, os.PathLike) or (isinstance(given, str) and _names_a_file(given))
    return str(given) if is_path else otherwise


def _names_a_file(text: str) -> bool:
    """One line that ends like a document's name is a path, whether or not the file exists."""
    is_line = "<" not in text and "\n" not in text
    return is_line and text.lower().removesuffix(".gz").endswith(tuple(FORMATS))
