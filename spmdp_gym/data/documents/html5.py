"""Reads HTML as browsers do, with the Lexbor parser, and a page's JSON-LD as search engines do."""

import html
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import islice
from typing import Any

import numpy as np
from lxml import etree
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from ...errors import InputError, notice
from ..limits import (
    LONG_NAME,
    MAX_DEPTH,
    MAX_LEAVES,
    MAX_NAME,
    MAX_RUN_BYTES,
    TOO_DEEP,
    TOO_LONG,
    check_leaves,
    check_tags,
)
from ..tree import Tree
from .markup_encoding import page_bytes

HIDDEN = frozenset({"script", "style", "template", "iframe", "noembed", "noframes"})
"""The elements whose content a browser does not show. They are read as empty."""

LINKED_DATA = "ld:"  # Begins the names of the attributes that stand for a script's JSON-LD.
MEDIA_TYPE = "application/ld+json"

_RAW_TEXT = (HIDDEN - {"template"}) | {"title", "textarea", "xmp"}  # Only an end tag ends these.
_TAG = re.compile(rb"<(/?)([a-z][^\s/<>]*)", re.I)
_IN_HEAD = re.compile(
    rb"<(?:!--.*?(?:-->|\Z)|(script|style|title)\b(?:[^<]++|<(?!/\1))*+"
    rb"|(?P<noscript>noscript\b(?:(?!<body|<noscript).){0,5000}?</noscript\s*>)"
    rb"|(?P<end>/head|(?!html|head\b|meta|link|base)[a-z]))",
    re.I | re.S,
)
_VOID = frozenset(b"area base br col embed hr img input link meta source track wbr".split())
_DEEPER_THAN_THE_LIMIT = " > ".join("*" * (MAX_DEPTH + 1))
_MANY_TAGS = 20_000
_MANY_UNCLOSED = 1000


def parse_page(text: str, source: str) -> LexborNode:
    """The page's `<html>` element. Whoever walks it must check its depth."""
    data = _without_noscript_in_head(page_bytes(text, source))
    codes = np.frombuffer(data, np.uint8)  # NumPy counts several times faster than `bytes` does.
    after_brackets = codes[1:][codes[:-1] == ord("<")]
    tags, end_tags = len(after_brackets), np.count_nonzero(after_brackets == ord("/"))
    check_tags(tags, source)
    # Lexbor has no limit on depth, and its time and memory grow with the square of the depth.
    # So where a page may be very deep, its beginning is parsed and checked first.
    if tags > _MANY_TAGS or tags - 2 * end_tags > _MANY_UNCLOSED:
        for end in _after_many_unclosed_tags(data):
            _check_elements(_parse(data[:end]), source)
    root = _parse(data)
    if tags >= MAX_LEAVES or len(data) > MAX_RUN_BYTES:
        _check_texts(root, source)
    _notice_swallowed_end(root, source)
    return root


def page_tree(root: LexborNode, source: str) -> Tree:
    """The page as a `Tree`. Comments are left out, and do not split the text around them."""

    def convert(element: LexborNode, depth: int) -> Tree:
        if depth > MAX_DEPTH:
            raise InputError(f"{source}: {TOO_DEEP}")
        name = element_name(str(element.tag), source)
        children: list[Tree | str] = []
        run, node = "", None if name in HIDDEN else element.first_child
        while node is not None:
            if node.is_element_node:
                if run:
                    children.append(run)
                    run = ""
                children.append(convert(node, depth + 1))
            else:
                run += node.text_content or ""
            node = node.next
        if run:
            children.append(run)
        return Tree(name, tuple(children), attributes_of(element))

    return convert(root, 1)


def element_name(tag: str, source: str) -> str:
    """The tag in lower case. A `Tree` keeps braces for namespaces, so those are dropped."""
    if len(tag) > MAX_NAME:
        raise InputError(f"{source}: {LONG_NAME}")
    return sys.intern(tag.lower().replace("}", ""))


def attributes_of(element: LexborNode) -> tuple[tuple[str, str], ...]:
    """The (name, value) pairs in order of name.

    Left-over templates such as `{{x}}` are dropped, and so are SVG's mixed-case names, such as
    `viewBox`. Neither holds text, and a name can then be looked up as it stands. A script of
    JSON-LD has its values as further attributes.
    """
    pairs = element.attributes.items()
    kept = [
        (name, value or "") for name, value in pairs if "}" not in name and name == name.lower()
    ]
    is_data = ("type", MEDIA_TYPE) in kept and element.tag == "script"
    return (*sorted(kept), *(linked_values(element.text()) if is_data else ()))


def as_html(root: etree._Element) -> str:
    """An lxml element in HTML's syntax. In XML's, `<script/>` would hide the rest of the page.

    lxml's own `method="html"` would rewrite the values of `href` and `src`.
    """
    parts = []
    walk: Any = etree.iterwalk(root, ("start", "end", "comment", "pi"))
    for event, element in walk:
        if event == "start":
            attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items())
            parts.append(f"<{element.tag}{attributes}>")
            if element.tag == "script" and element.get("type") == MEDIA_TYPE:
                parts.append(element.text or "")
            elif element.tag in HIDDEN:
                walk.skip_subtree()
            elif element.text:
                parts.append(element.text if element.tag == "xmp" else escape(element.text))
            continue
        if event == "end" and element.tag.encode() not in _VOID:
            parts.append(f"</{element.tag}>")
        if element.tail and element is not root:
            parts.append(escape(element.tail))
    return "".join(parts)


def _without_noscript_in_head(data: bytes) -> bytes:
    """Lexbor parses as a browser with scripts off does. There a `<noscript><img>`, such as a
    counter, ends the head, and the title and the rest of it move into the body."""
    parts, kept = [], 0
    for found in _IN_HEAD.finditer(data):
        if found["end"]:
            break
        if found["noscript"]:
            parts += [data[kept : found.start()], b"<noscript></noscript>"]
            kept = found.end()
    return b"".join([*parts, data[kept:]]) if parts else data


def _parse(data: bytes) -> LexborNode:
    # With events, <selectedcontent> would get a second copy of an option's text.
    root = LexborHTMLParser(data, options=LexborDocumentOptions.WO_EVENTS).root
    assert root is not None
    return root


def _after_many_unclosed_tags(data: bytes) -> Iterator[int]:
    """The places where 1,000, 2,000, 4,000, ... tags of one name have not been closed."""
    unclosed, enough = Counter[bytes](), dict[bytes, int]()
    for tag in _TAG.finditer(data):
        name = tag[2].lower()
        if tag[1]:
            unclosed[name] = max(unclosed[name] - 1, 0)
        elif name not in _VOID:
            unclosed[name] += 1
            if unclosed[name] >= enough.get(name, _MANY_UNCLOSED):
                enough[name] = 2 * unclosed[name]
                yield tag.start()


def _check_elements(root: LexborNode, source: str) -> None:
    if root.css_first(_DEEPER_THAN_THE_LIMIT) is not None:
        raise InputError(f"{source}: {TOO_DEEP}")
    # An unclosed <b> is repeated in each later paragraph, so elements can outnumber tags.
    check_tags(sum(1 for _ in root.traverse()), source)
    for template in root.template_fragments():
        for child in template.iter():
            _check_elements(child, source)


def _check_texts(root: LexborNode, source: str) -> None:
    leaves = 0
    for node in root.traverse(include_text=True, skip_empty=True):
        if run := node.text_content:
            leaves += not run.isspace()
            if len(run) > MAX_RUN_BYTES:
                raise InputError(f"{source}: {TOO_LONG}")
    check_leaves(leaves, source)


def _notice_swallowed_end(root: LexborNode, source: str) -> None:
    """XHTML's `<script/>` is an unclosed script in HTML, so the rest of the page is inside it."""
    for last in (root.first_child, root.last_child):  # The head and the body.
        while last is not None and last.tag not in _RAW_TEXT:
            last = last.last_child
        if last is not None and last.text().rstrip()[-7:].lower() == "</html>":
            notice(
                f"{source}: a <{last.tag}> is never closed, so it holds the rest of the page. "
                "If this is XHTML, name it .xhtml or pass --format xml."
            )


def linked_values(text: str) -> tuple[tuple[str, str], ...]:
    """Pairs such as `("ld:product.offers.price", "19.50")`, in order. Broken JSON has none."""
    try:
        data = json.loads(text, strict=False, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return ()
    return tuple(islice(_linked_values(data, ()), MAX_LEAVES + 1))


def _linked_values(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, list | dict) and depth > MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            yield from _linked_values(item, path, depth + 1)
    elif isinstance(value, dict):
        own = path or (_type_of(value),)
        for key, member in value.items():
            if key != "@context":
                yield from _linked_values(
                    member, () if key == "@graph" else (*own, key[:60]), depth + 1
                )
    elif value is not None and path:
        text = html.unescape(value) if isinstance(value, str) else json.dumps(value)
        yield LINKED_DATA + ".".join(path[:8]).lower().replace("}", ""), text


def _type_of(item: dict[str, Any]) -> str:
    """A site's articles differ in type, as `NewsArticle` and `BlogPosting`, but not in keys."""
    types = item.get("@type")
    first = types[0] if isinstance(types, list) and types else types
    name = first[:60] if isinstance(first, str) else "thing"
    return "article" if name.endswith(("Article", "Posting")) and name != "JobPosting" else name
