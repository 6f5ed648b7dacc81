"""Reads HTML, XML and plain text as trees. Nothing outside the document is ever opened."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from ..files import read_pieces, source_name, unpacked_name
from ..limits import MAX_BYTES, MAX_TAGS, check_limits, check_size, check_tags
from ..text import count_lines, decode, split_lines, unpack
from ..tree import Tree
from .html5 import page_tree, parse_page
from .libxml2 import is_well_formed, parse_html, parse_xml
from .markup_encoding import as_browsers_decode, decode_markup, decode_page, without_controls

Format = Literal["html", "xml", "text"]
HtmlParser = Literal["html5", "libxml2"]
BY_SUFFIX: dict[str, Format] = {
    ".html": "html",
    ".htm": "html",
    ".xhtml": "xml",
    ".xml": "xml",
    ".nxml": "xml",
    ".txt": "text",
}
TEXT_ROOT = "lines"
"""The label of a plain text's root, whose children are its lines."""

_PAGE = re.compile(r"<(!doctype\s+html|html|body)[\s>]", re.I)
_FIRST_TAG = re.compile(r"(?:\s+|<!--.*?-->|<\?.*?>)*+<(!doctype\s+)?([^\s/>]*)", re.I | re.S)
_STARTS_A_PAGE = re.compile(
    "head|meta|title|link|script|style|div|span|p|a|b|h[1-6]|ul|ol|dl|table|form|img|br|center|"
    "font|header|main|nav|template"
)


class Source(NamedTuple):
    """A document's text, before it is parsed."""

    text: str
    name: str
    """What messages call it."""
    format: Format
    html: HtmlParser
    guessed: bool
    """Whether `format` was detected, and not given."""

    @classmethod
    def of(cls, text: str, name: str, format: Format | None, html: HtmlParser) -> "Source":
        """Text that is already decoded. With no `format`, it is detected."""
        check_size(len(text), name)
        text = text.removeprefix("\ufeff")
        return cls(text, name, format or _guess_format(text, html), html, format is None)

    @classmethod
    def open(
        cls, path: Path, format: Format | None, encoding: str | None, html: HtmlParser
    ) -> "Source":
        """A file, or standard input for `-`. `encoding` overrules the one that it declares."""
        name, format = source_name(path), format or name_and_format(path)[1]
        data = limited_bytes(path)
        if (
            html == "html5"
            and (format or _guess_format(as_browsers_decode(data)[1], html)) == "html"
        ):
            return cls.of(decode_page(data, name, encoding), name, "html", html)
        if format == "text" or encoding is not None:
            return cls.of(decode(data, name, encoding), name, format, html)
        return cls.of(decode_markup(data, name), name, format, html)

    @property
    def is_html5(self) -> bool:
        """Whether this is a page to be read as browsers do."""
        return self.format == "html" and self.html == "html5"

    def tree(self) -> Tree:
        """Parse the text."""
        if self.is_html5:
            return page_tree(parse_page(self.text, self.name), self.name)
        text = without_controls(self.text, self.name)
        check_tags(count_lines(text) if self.format == "text" else text.count("<"), self.name)
        if self.format == "html":
            return parse_html(text, self.name)
        if self.format == "xml":
            advice = " If it is HTML or plain text, pass --format html or --format text."
            return parse_xml(text, self.name, advice if self.guessed else "")
        lines = Tree(TEXT_ROOT, tuple(line.rstrip("\r\n") for line in split_lines(text)))
        check_limits(lines, self.name)
        return lines


def limited_bytes(path: Path) -> bytes:
    """A document or a file of records, unpacked. Reading stops once it is too large."""
    source, data = source_name(path), bytearray()
    for piece in read_pieces(path, 2**20):
        data += piece
        check_size(len(data), source)
    return unpack(bytes(data), source, MAX_BYTES)


def name_and_format(path: Path) -> tuple[str, Format | None]:
    """A file's name without its extension and any .gz, and the format that this stands for."""
    inner = Path(unpacked_name(path))
    return inner.stem, BY_SUFFIX.get(inner.suffix.lower())


def read_document(
    path: Path,
    format: Format | None = None,
    encoding: str | None = None,
    html: HtmlParser = "html5",
) -> Tree:
    """Read a file, or standard input for `-`. With no `format`, it is detected."""
    return Source.open(path, format, encoding, html).tree()


def parse_document(
    text: str, format: Format | None = None, source: str = "document", html: HtmlParser = "html5"
) -> Tree:
    """Parse decoded text. `source` names it in messages."""
    return Source.of(text, source, format, html).tree()


def _guess_format(text: str, html: HtmlParser) -> Format:
    if not text.lstrip().startswith("<"):
        return "text"
    has_page_tag = _PAGE.search(text[:4096]) is not None
    if html == "libxml2" or not (first := _FIRST_TAG.match(text)):
        return "html" if has_page_tag else "xml"
    name = first[2].lower()
    if name in ("html", "body"):
        return "html"
    # XML has elements such as <body> and <table> too, and a browser's rules would rearrange it.
    if first[1] or "<?xml" in first[0] or not (has_page_tag or _STARTS_A_PAGE.fullmatch(name)):
        return "xml"
    return "xml" if text.count("<") <= MAX_TAGS and is_well_formed(text) else "html"
