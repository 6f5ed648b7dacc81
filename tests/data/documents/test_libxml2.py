"""XML that leans on a DTD is read without it, unless that would lose text."""

import pytest

from spmdp_gym import InputError
from spmdp_gym.data.documents.libxml2 import parse_xml
from spmdp_gym.data.documents.reading import parse_document, read_document
from spmdp_gym.data.tree import Tree

MATHML = "http://www.w3.org/1998/Math/MathML"
ENTITY_SET = '<!DOCTYPE a SYSTEM "a.dtd" [\n<!ENTITY % iso SYSTEM "iso.ent"> %iso;\n{}]>\n'
MANY_FAULTS = '<b xml:id="1"/><m:b/>' * 200  # libxml2 stops reporting after a hundred.

READ = {
    "entity set": (
        ENTITY_SET.format('<!ENTITY own "5 %iso"><!-- ]> it\'s -->'.replace("%", "&#37;"))
        + "<a>&own;&mdash;</a>",
        Tree("a", ("5 %iso\N{EM DASH}",)),
        "%iso; is skipped",
    ),
    "mml": (
        "<a>\n<mml:mi>x</mml:mi></a>",
        Tree("a", ("\n", Tree(f"{{{MATHML}}}mi", ("x",)))),
        "line 2: Namespace prefix mml on mi is not defined",
    ),
    "xlink": (
        '<a xlink:href="b">x</a>',
        Tree("a", ("x",), (("{http://www.w3.org/1999/xlink}href", "b"),)),
        "prefix xlink",
    ),
    "unknown prefix": ("<my:a>x</my:a>", Tree("{urn:undeclared:my}a", ("x",)), "prefix my"),
    "prefix inside an entity": (
        '<!DOCTYPE a [<!ENTITY e "<m:b>x</m:b>">]><a xmlns:m="urn:m">&e;</a>',
        Tree("a", (Tree("{urn:m}b", ("x",)),)),
        "prefix m",
    ),
    "numeric id": (
        '<a xml:id="1">x</a>',
        Tree("a", ("x",), (("{http://www.w3.org/XML/1998/namespace}id", "1"),)),
        "The id is kept",
    ),
    "repeated id": (
        '<!DOCTYPE a [<!ATTLIST a id ID #IMPLIED>]><a id="k"><a id="k">x</a></a>',
        Tree("a", (Tree("a", ("x",), (("id", "k"),)),), (("id", "k"),)),
        "ID k already defined",
    ),
}


@pytest.mark.parametrize("name", READ)
def test_a_fault_that_loses_no_text_gets_a_notice(name, caplog):
    text, tree, expected = READ[name]
    assert parse_document(text, "xml", "book.xml") == tree
    (message,) = caplog.messages
    assert message.startswith("book.xml") and expected in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ENTITY_SET.format("") + "<a>&mine;</a>", "line 4: .*'mine' not defined"),
        (ENTITY_SET.format("") + f"<a>{MANY_FAULTS}&mine;</a>", "'mine' not defined"),
        (ENTITY_SET.format("") + f'<a>{MANY_FAULTS}<b c="&mine;"/></a>', "'mine' not defined"),
        ('<!DOCTYPE a PUBLIC "p"\n"a.dtd"><a>&mine;<b xml:space="?"/></a>', "line 2: .*'mine'"),
        (f"<a>{MANY_FAULTS}<c></a>", "tag mismatch"),
        (f"<a>{MANY_FAULTS}x & y</a>", "malformed XML"),
        (f"<a>{MANY_FAULTS}<m:b:c/></a>", "m:b:c is not a valid name"),
    ],
    ids=range(7),
)
def test_a_harmless_fault_does_not_hide_one_that_loses_text(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_document(text, "xml")


def test_reading_past_a_fault_opens_no_dtd(tmp_path):
    (tmp_path / "a.dtd").write_text('<!ENTITY e "private"><!ATTLIST a k CDATA "private">')
    uri = (tmp_path / "a.dtd").as_uri()
    doctype = f'<!DOCTYPE a SYSTEM "{uri}" [<!ENTITY % set SYSTEM "{uri}"> %set;]>'
    assert "private" not in parse_document(f'{doctype}<a xml:id="1">x</a>').to_xml()
    with pytest.raises(InputError, match="never fetched"):
        parse_document(f'{doctype}<a xml:id="1">&e;</a>')


def test_a_declared_encoding_is_named_with_a_word(tmp_path, caplog):
    (path := tmp_path / "a.xml").write_bytes(
        '<?xml version="1.0" encoding="koi8-r"?>\n<a>Цена</a>'.encode("koi8-r")
    )
    assert list(read_document(path).texts()) == ["Цена"]
    assert 'line 2: read as koi8-r, which gives "Цена"' in caplog.text


def test_an_invalid_name_is_refused_even_if_a_later_warning_hides_it_from_libxml2():
    with pytest.raises(InputError, match=r"a\.xml, line 1: malformed XML: p:1 is not a valid name"):
        parse_xml('<a><p:1/><b xmlns="d"/></a>', "a.xml")
