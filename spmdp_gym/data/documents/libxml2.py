"""What libxml2 parses: XML, and HTML with `html="libxml2"`.

XML is read as people have it, such as DocBook, whose DTD and entity sets are never fetched.
"""

import contextlib
import dataclasses
import re
import sys
from html import escape
from html.entities import html5
from urllib.parse import quote

from lxml import etree

from ...errors import InputError, notice
from ..limits import (
    LONG_NAME,
    MAX_BYTES_WITH_ENTITY_TAGS,
    MAX_DEPTH,
    MAX_NAME,
    TOO_DEEP,
    TOO_LONG,
    check_leaves,
)
from ..tree import DOCTYPE, UNDECLARED, Declarations, Tree

_VERBATIM = r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
_HTML_REPAIR = re.compile(
    r"<(?P<code>script|style)\b.*?(?:</(?P=code)|\Z)|" + _VERBATIM + r"|</(?:body|html)\s*>",
    re.S | re.I,
)
_XML_ENTITY = re.compile(_VERBATIM + r"|&(?P<entity>[A-Za-z][A-Za-z0-9]*);", re.S)
_ENTITY_VALUE = re.compile(r"""<!ENTITY(?=[^"'<>]*+("[^"]*+|'[^']*+))""")
_HIDDEN_TAG = re.compile(r"<|&#(?:0*(?:60|38)|x0*(?:3c|26));", re.I)
_PROLOG = re.compile(r"(?:\s+|<\?.*?\?>|<!--.*?-->)*+", re.S)
_EXTERNAL_DTD = re.compile(r"""(?<=\s)(?:SYSTEM|PUBLIC)(?:\s+(?:"[^"]*"|'[^']*'))+|\[.*""", re.S)
_ENTITY_SET = re.compile(r"""<!--.*?-->|<\?.*?\?>|"[^"]*"|'[^']*'|(?P<set>%[\w.:-]+;)""", re.S)
_PREFIX_IN_VALUE = re.compile(r"(?<![\w.:/-])([\w.-]++):(?=[\w*])")
_XSI = "http://www.w3.org/2001/XMLSchema-instance"

_USUAL_NAMESPACES = {
    "mml": "http://www.w3.org/1998/Math/MathML",
    "svg": "http://www.w3.org/2000/svg",
    "xi": "http://www.w3.org/2001/XInclude",
    "xlink": "http://www.w3.org/1999/xlink",
    "xsi": _XSI,
}
"""What the DTDs of DocBook and JATS declare these prefixes to mean."""

_HARMLESS = {
    "NS_ERR_UNDEFINED_NAMESPACE": "It is read all the same.",
    "DTD_XMLID_VALUE": "The id is kept as it is.",
    "DTD_ID_REDEFINED": "The id is kept as it is.",
    "DTD_ELEM_REDEFINED": "It is read all the same.",
}
"""The errors after which libxml2 goes on without losing anything, and what the notice adds."""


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
        raise InputError(f"{source}, line {entry.line}: {_explain(entry.message)}")
    return Tree("html") if root is None else to_tree(root, source)


def _explain(message: str) -> str:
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


def to_tree(root: etree._Element, source: str, undeclared: bool = False) -> Tree:
    """The element as a `Tree`. With `undeclared`, a prefix that has no namespace is given one."""
    check_leaves(sum(1 for run in root.itertext() if run.strip()), source)
    prefixes: dict[str, str] = {}  # By uri.
    assumed: dict[str, str] = {}  # The uri of each undeclared prefix.

    def name_of(typed: object, element: etree._Element) -> str:
        name = str(typed)
        if name.startswith("{") and (uri := name[1:].rpartition("}")[0]) not in prefixes:
            spelled = [prefix or "" for prefix, known in element.nsmap.items() if known == uri]
            prefixes[uri] = spelled[0] if spelled else "xml"
        if undeclared and ":" in name and not name.startswith("{"):
            prefix, _, local = name.partition(":")
            if not re.fullmatch(r"[^\W\d][\w.-]*:[^\W\d][\w.-]*", name):
                place = f"{source}, line {element.sourceline}"
                raise InputError(f"{place}: malformed XML: {name[:100]} is not a valid name.")
            # libxml2 does not look outside an entity for the prefixes of the tags inside it.
            usual = _USUAL_NAMESPACES.get(prefix, UNDECLARED + quote(prefix))
            name = f"{{{assumed.setdefault(prefix, element.nsmap.get(prefix) or usual)}}}{local}"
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
    spellings += tuple((prefix, uri) for prefix, uri in assumed.items() if uri not in prefixes)
    return Tree(tree.label, tree.children, tree.attributes, spellings)


def parse_xml(text: str, source: str, advice: str = "") -> Tree:
    """Faults that lose no text get a notice. `advice` is added to the error for other faults."""
    if len(text) > MAX_BYTES_WITH_ENTITY_TAGS and any(
        _HIDDEN_TAG.search(found[1]) for found in _ENTITY_VALUE.finditer(text)
    ):
        raise InputError(
            f"{source}: its entities hold tags, and the limit for such a document is "
            f"{MAX_BYTES_WITH_ENTITY_TAGS:,} bytes. Expand them first, as xmllint --noent does."
        )
    # Blank lines before the declaration move behind it, so that line numbers stay right.
    text = re.sub(r"\A(\s+)(<\?xml\s[^>]*>)", r"\2\1", text)
    prolog = _PROLOG.match(text)
    assert prolog is not None
    doctype, sets = DOCTYPE.match(text, prolog.end()), list[str]()
    if doctype:
        own, sets = _self_contained(doctype[0])
        text = text[: doctype.start()] + own + text[doctype.end() :]
    root, faults = _parse(_with_characters(text).encode(), source, advice)
    tree = to_tree(root, source, undeclared=True)
    if sets:
        notice(
            f"{source}: the DOCTYPE's {sets[0]} is skipped, since the text needs nothing from it."
        )
    for fault in faults:
        notice(fault)
    values = _value_prefixes(root, text)
    inner = {uri for _, uri in tree.prefixes + values if doctype} - set(root.nsmap.values())
    declared = Declarations(doctype[0] if doctype else "", values, tuple(sorted(inner)))
    return dataclasses.replace(tree, declarations=declared)


def is_well_formed(text: str) -> bool:
    """Whether the text is XML as it stands."""
    try:
        etree.fromstring(text.encode(errors="replace"), _parser(recover=False))
    except etree.XMLSyntaxError:
        return False
    return True


def _self_contained(doctype: str) -> tuple[str, list[str]]:
    """The DOCTYPE without its DTD or parameter entities such as `%isopub;`, and those entities.

    An entity that only they define is then a fatal error, and so is never silently left out.
    """
    sets = [found["set"] for found in _ENTITY_SET.finditer(doctype) if found["set"]]
    doctype = _ENTITY_SET.sub(lambda found: "" if found["set"] else found[0], doctype)
    return _EXTERNAL_DTD.sub(
        lambda found: found[0] if found[0][0] == "[" else "\n" * found[0].count("\n"), doctype, 1
    ), sets


def _with_characters(text: str) -> str:
    """Replace HTML's entities, such as `&eacute;`, unless the document defines them itself."""
    own = set(re.findall(r"<!ENTITY\s+(\w+)", text))

    def spell_out(found: re.Match[str]) -> str:
        name = found["entity"]
        if name is None or name in own or f"{name};" not in html5:
            return found[0]
        return "".join(f"&#{ord(character)};" for character in html5[f"{name};"])

    return _XML_ENTITY.sub(spell_out, text)


def _parser(recover: bool) -> etree.XMLParser:
    # Leave `collect_ids` on. Without it, libxml2 opens the DTD despite `load_dtd=False`.
    return etree.XMLParser(
        encoding="utf-8",
        resolve_entities="internal",  # type: ignore[arg-type]
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        recover=recover,
    )


def _parse(data: bytes, source: str, advice: str) -> tuple[etree._Element, list[str]]:
    """The root, and a message for each kind of harmless fault."""
    parser, root = _parser(recover=False), None
    with contextlib.suppress(etree.XMLSyntaxError):
        root = etree.fromstring(data, parser)
    faults: dict[str, str] = {}
    errors = parser.error_log.filter_from_errors()
    for error in errors:
        place = f"{source}, line {error.line or 1}"
        if error.type_name in _HARMLESS:
            cause = " ".join(error.message.split())[:200]
            faults.setdefault(error.type_name, f"{place}: {cause}. {_HARMLESS[error.type_name]}")
        elif root is None or "ENTITY" in error.type_name:
            cause = _explain(error.message)
            raise InputError(f"{place}: {cause}{advice * cause.startswith('malformed')}")
    if root is not None:
        return root, list(faults.values())
    if not faults:
        raise InputError(f"{source}, line 1: malformed XML: the document is empty.{advice}")
    return etree.fromstring(data, _parser(recover=True)), list(faults.values())


def _value_prefixes(root: etree._Element, text: str) -> tuple[tuple[str, str], ...]:
    """The (prefix, uri) pairs that attribute values use. An `xsi:type` may use the default one."""
    pending = {"", *re.findall(r"xmlns:([\w.-]+)", text)}
    found = {}
    for element in root.iter() if len(pending) > 1 else ():
        for name, value in element.items():
            used = _PREFIX_IN_VALUE.findall(str(value)) or [""] * (name == f"{{{_XSI}}}type")
            for prefix in pending.intersection(used):
                if uri := element.nsmap.get(prefix or None):
                    found[prefix] = uri
                    pending.remove(prefix)
    return tuple(sorted(found.items()))
