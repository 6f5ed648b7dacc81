"""Reads HTML, XML and plain text as trees. Nothing outside the document is ever opened."""

from __future__ import annotations

import codecs
import re
import sys
from html import escape
from html.entities import html5
from pathlib import Path
from typing import Literal

from lxml import etree

from ...errors import InputError, notice
from ..files import read_pieces, source_name
from ..text import WINDOWS_1252, count_lines, decode, is_utf8, split_lines, unpack
from ..tree import NOT_IN_XML, Tree
from .html5 import page_tree

__all__ = [
    "FORMATS",
    "MAX_BYTES",
    "MAX_DEPTH",
    "MAX_LEAVES",
    "TEXT_ROOT",
    "check_limits",
    "is_utf8",
    "name_and_format",
    "parse_document",
    "read_document",
]

Format = Literal["html", "xml", "text"]
HtmlParser = Literal["html5", "libxml2"]
FORMATS: dict[str, Format] = {
    ".html": "html",
    ".htm": "html",
    ".xhtml": "xml",
    ".xml": "xml",
    ".nxml": "xml",
    ".txt": "text",
}
TEXT_ROOT = "lines"
"""The label of a plain text's root, whose children are its lines."""

MAX_BYTES = 50_000_000
MAX_TAGS = 2_000_000
MAX_LEAVES = 200_000
MAX_DEPTH = 200
MAX_NAME = 1000  # With its namespace, which every element would repeat.
# libxml2 lets entities make a document five times as long. Tags in them escape MAX_TAGS.
MAX_BYTES_WITH_ENTITY_TAGS = 1_500_000

_VERBATIM = r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
_XML_ENTITY = re.compile(_VERBATIM + r"|&(?P<entity>[A-Za-z][A-Za-z0-9]*);", re.S)
_HTML_REPAIR = re.compile(
    r"<(?P<code>script|style)\b.*?(?:</(?P=code)|\Z)|" + _VERBATIM + r"|</(?:body|html)\s*>",
    re.S | re.I,
)
_ENTITY_VALUE = re.compile(r"""<!ENTITY(?=[^"'<>]*+("[^"]*+|'[^']*+))""")
_HIDDEN_TAG = re.compile(r"<|&#(?:0*(?:60|38)|x0*(?:3c|26));", re.I)
_DECLARED = re.compile(
    rb"""<!--.*?(?:-->|\Z)|(?:<\?xml\s[^>]*?encoding|<meta\s[^>]*?charset)\s*=\s*["']?([\w.:-]+)""",
    re.S | re.I,
)
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def name_and_format(path: Path) -> tuple[str, Format | None]:
    """A file's name without its extension and any .gz, and the format that this stands for."""
    inner = Path(path.stem) if path.suffix.lower() == ".gz" else path
    return inner.stem, FORMATS.get(inner.suffix.lower())


def read_document(
    path: Path,
    format: Format | None = None,
    encoding: str | None = None,
    html: HtmlParser = "libxml2",
) -> Tree:
    """Read a file, or standard input for `-`. With no `format`, it is detected.

    `encoding` overrules the one that the document declares.
    """
    source, format = source_name(path), format or name_and_format(path)[1]
    pieces = []
    for piece in read_pieces(path, 2**20):
        pieces.append(piece)
        if sum(map(len, pieces)) > MAX_BYTES:
            raise InputError(f"{source}: larger than the limit of {MAX_BYTES:,} bytes. Split it.")
    data = unpack(b"".join(pieces), source, MAX_BYTES)
    if format == "text" or encoding is not None:
        return parse_document(decode(data, source, encoding), format, source, html)
    return parse_document(_decode_markup(data, source), format, source, html)


def _decode_markup(data: bytes, source: str) -> str:
    """Decode by the byte-order mark or the declared encoding, or else like any other text."""
    declared = next((m[1] for m in _DECLARED.finditer(data[:8192]) if m[1]), b"utf-8").decode()
    if data.startswith(_MARKS) or b"\0" in data or (data.isascii() and b"\x1b" not in data):
        return decode(data, source)
    try:
        codec = codecs.lookup(declared).name
        if codec.startswith("utf"):
            return decode(data, source, "utf-8" if _has_stray_bytes(data) else None)
        if not data.isascii() and is_utf8(data):
            notice(f"{source}: declares {declared} but holds UTF-8, so it is read as UTF-8.")
            return decode(data, source)
        if codec in ("ascii", "iso8859-1", "cp1252"):  # Browsers take all three for the last.
            return data.decode("latin-1").translate(WINDOWS_1252)
        return data.decode(codec)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}, line {line}: not in its declared encoding, {declared}. "
            "Name the right one with --encoding."
        ) from None
    except (LookupError, UnicodeError):
        raise InputError(
            f"{source}: declares the unknown encoding {declared}. Name it with --encoding."
        ) from None


def _has_stray_bytes(data: bytes) -> bool:
    """Whether valid UTF-8 is mixed with other bytes, so that Windows-1252 would garble it."""
    lenient = data.decode("utf-8", "replace")
    invalid = lenient.count("\ufffd")
    return 20 * (len(lenient) - len(lenient.encode("ascii", "ignore")) - invalid) > invalid > 0


def parse_document(
    text: str, format: Format | None = None, source: str = "document", html: HtmlParser = "libxml2"
) -> Tree:
    """Parse decoded text. `source` names it in messages."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{source}: larger than the limit of {MAX_BYTES:,} bytes. Split it.")
    text = _without_controls(text.removeprefix("\ufeff"), source)
    advice = "" if format else " If it is HTML or plain text, pass --format html or --format text."
    format = format or _guess_format(text)
    if (count_lines(text) if format == "text" else text.count("<")) > MAX_TAGS:
        raise InputError(f"{source}: more than the limit of {MAX_TAGS:,} tags or lines. Split it.")
    if format == "text":
        tree = Tree(TEXT_ROOT, tuple(line.rstrip("\r\n") for line in split_lines(text)))
    elif format == "html" and html == "html5":
        tree = page_tree(text, source, MAX_DEPTH)
    else:
        root = _parse_html(text, source) if format == "html" else _parse_xml(text, source, advice)
        _check_leaves(sum(1 for run in root.itertext() if run.strip()), source)
        prefixes: dict[str, str] = {}
        tree = _convert(root, 1, prefixes, source)
        spellings = tuple((prefix, uri) for uri, prefix in prefixes.items() if prefix != "xml")
        tree = Tree(tree.label, tree.children, tree.attributes, spellings)
    check_limits(tree, source)
    return tree


def _guess_format(text: str) -> Format:
    if not text.lstrip().startswith("<"):
        return "text"
    return "html" if re.search(r"<(!doctype\s+html|html|body)[\s>]", text[:4096], re.I) else "xml"


def check_limits(tree: Tree, source: str) -> None:
    """Refuse a tree that is too deep or has too many leaves."""
    leaves, level = 0, [tree]
    for _ in range(MAX_DEPTH):
        children = [child for element in level for child in element.children]
        leaves += sum(isinstance(child, str) and bool(child.strip()) for child in children)
        level = [child for child in children if isinstance(child, Tree)]
        if not level:
            break
    if level:
        raise InputError(f"{source}: nested deeper than the limit of {MAX_DEPTH} elements.")
    _check_leaves(leaves, source)


def _check_leaves(leaves: int, source: str) -> None:
    if leaves > MAX_LEAVES:
        raise InputError(f"{source}: {leaves:,} leaves, and the limit is {MAX_LEAVES:,}. Split it.")


def _without_controls(text: str, source: str) -> str:
    """Replace the characters that XML forbids: white space by a space, and others by U+FFFD."""
    odd = next((found for found in NOT_IN_XML.finditer(text) if not found[0].isspace()), None)
    if odd:
        line = text.count("\n", 0, odd.start()) + 1
        notice(
            f"{source}, line {line}: XML cannot hold U+{ord(odd[0]):04X}. "
            "Such control characters are read as U+FFFD."
        )
    return NOT_IN_XML.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def _parse_xml(text: str, source: str, advice: str) -> etree._Element:
    if len(text) > MAX_BYTES_WITH_ENTITY_TAGS and any(
        _HIDDEN_TAG.search(found[1]) for found in _ENTITY_VALUE.finditer(text)
    ):
        raise InputError(
            f"{source}: its entities hold tags, and the limit for such a document is "
            f"{MAX_BYTES_WITH_ENTITY_TAGS:,} bytes. Expand them first, as xmllint --noent does."
        )
    own = set(re.findall(r"<!ENTITY\s+(\w+)", text))

    def spell_out(found: re.Match[str]) -> str:
        """Replace an HTML entity such as `&eacute;`, since its DTD is never fetched."""
        name = found["entity"]
        if name is None or name in own or f"{name};" not in html5:
            return found[0]
        return "".join(f"&#{ord(character)};" for character in html5[f"{name};"])

    # Blank lines before the declaration move behind it, so that line numbers stay right.
    text = re.sub(r"\A(\s+)(<\?xml\s[^>]*>)", r"\2\1", text)
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities="internal",  # type: ignore[arg-type]
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        return etree.fromstring(_XML_ENTITY.sub(spell_out, text).encode(), parser)
    except etree.XMLSyntaxError as error:
        cause = _explain(error.msg)
        cause += advice * cause.startswith("malformed")
        raise InputError(f"{source}, line {error.lineno or 1}: {cause}") from None


def _explain(message: str) -> str:
    cause = " ".join(re.sub(r", line \d+, column \d+$", "", message).split())
    if "depth" in cause and "ntity" not in cause:
        return f"nested deeper than the limit of {MAX_DEPTH} elements."
    if "amplification" in cause or ("ntity" in cause and ("loop" in cause or "depth" in cause)):
        return "its entities expand to too much text."
    if "limit" in cause or "huge" in cause.lower():
        return "a run of text or a name is longer than the limit (10 MB for text)."
    if re.match("Entity .* not defined", cause):
        return f"malformed XML: {cause}. DTDs and external entities are never fetched."
    return f"malformed XML: {cause}."


def _parse_html(text: str, source: str) -> etree._Element:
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
        raise InputError(f"{source}, line {entry.line}: {_explain(entry.message)}")
    return etree.Element("html") if root is None else root


def _convert(element: etree._Element, depth: int, prefixes: dict[str, str], source: str) -> Tree:
    if depth > MAX_DEPTH:
        raise InputError(
            f"{source}, line {element.sourceline}: "
            f"nested deeper than the limit of {MAX_DEPTH} elements."
        )
    label = sys.intern(str(element.tag))
    attributes = tuple(sorted((str(name), str(value)) for name, value in element.items()))
    for name in (label, *(name for name, _ in attributes)):
        if len(name) > MAX_NAME:
            raise InputError(
                f"{source}, line {element.sourceline}: a name, with its namespace, is longer than "
                f"the limit of {MAX_NAME:,} characters."
            )
        if name.startswith("{") and (uri := name[1:].rpartition("}")[0]) not in prefixes:
            spelled = [prefix or "" for prefix, known in element.nsmap.items() if known == uri]
            prefixes[uri] = spelled[0] if spelled else "xml"
    children: list[Tree | str] = [element.text] if element.text else []
    for child in element:
        children.append(_convert(child, depth + 1, prefixes, source))
        if child.tail:
            children.append(child.tail)
    return Tree(label, tuple(children), attributes)
