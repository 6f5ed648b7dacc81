"""One document, in any of the forms that a user may give it."""

import os
from pathlib import Path
from typing import Any

from lxml import etree

from ....data.formats.documents import (
    FORMATS,
    TEXT_ROOT,
    Format,
    HtmlParser,
    check_limits,
    parse_document,
    read_document,
)
from ....data.tree import Tree
from ....errors import InputError
from .leaves import InputReading, Leaf, leaves_of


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
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _names_a_file(given)):
        return read_document(Path(given), format, encoding, html)
    if isinstance(given, etree._Element | etree._ElementTree):
        given = str(etree.tostring(given, encoding="unicode", with_tail=False))
    if isinstance(given, str):
        return parse_document(given, format, source, html)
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
    return Leaves(leaves_of(as_document(given, source, format, encoding, html), reading))


def input_name(given: Any, otherwise: str) -> str:
    """What messages call an input: its path, if it is one."""
    is_path = isinstance(given, os.PathLike) or (isinstance(given, str) and _names_a_file(given))
    return str(given) if is_path else otherwise


def _names_a_file(text: str) -> bool:
    """One line that ends like a document's name is a path, whether or not the file exists."""
    return text.lower().removesuffix(".gz").endswith(tuple(FORMATS)) and not {"<", "\n"} & set(text)
