"""The forms in which people's documents come. Each gives the same leaves as the clean one."""

import functools
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data import limits
from spmdp_gym.data.documents import reading
from spmdp_gym.tasks.trees.inputs.leaves import leaves_of

# test_html5.py has the other parser of pages.
read_document = functools.partial(reading.read_document, html="libxml2")
parse_document = functools.partial(reading.parse_document, html="libxml2")

XML = "<doc><h1>Café €5</h1><p>Tom &amp; Zoë <b>met</b>.</p></doc>"
HTML = "<html><body><h1>Café €5</h1><p>Tom &amp; Zoë <b>met</b>.</p></body></html>"
LEAVES = [("h1", "\n", "Café €5"), ("p", "\n", "Tom & Zoë"), ("b", " ", "met"), ("p", "", ".")]


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{XML}'


def meta(tag):
    return HTML.replace("<body>", f"<head>{tag}</head><body>")


FORMS = {
    "clean.xml": XML,
    "bom.xml": XML.encode("utf-8-sig"),
    "utf16.xml": declared("UTF-16").encode("utf-16"),
    "utf16-no-mark.xml": declared("UTF-16").encode("utf-16-be"),
    "resaved-as-utf16.xml": declared("ISO-8859-1").encode("utf-16"),
    "resaved-as-utf8.xml": declared("windows-1252"),
    "says-utf16.xml": declared("UTF-16"),
    "says-utf8.xml": declared("UTF-8").encode("cp1252"),
    "says-latin1.xml": declared("ISO-8859-1").encode("cp1252"),
    "latin9.xml": declared("ISO-8859-15").encode("iso8859-15"),
    "chinese.xml": declared("GB18030").encode("gb18030"),
    "undeclared.xml": XML.encode("cp1252"),
    "packed.xml": gzip.compress(XML.encode()),
    "blank-lines-first.xml": "\n\n" + declared("UTF-8"),
    "entities.xml": XML.replace("é", "&eacute;").replace("€", "&euro;").replace("ë", "&#xEB;"),
    "own-entity.xml": '<!DOCTYPE doc [<!ENTITY copy "Tom">]>' + XML.replace("Tom", "&copy;"),
    "decomposed.xml": XML.replace("é", "e\u0301"),
    "cdata.xml": XML.replace("Tom &amp; Z", "<![CDATA[Tom & Z]]>"),
    "comment.xml": XML.replace("Café", "Ca<!-- &nope; -->f<?pi x?>é"),
    "default-namespace.xml": XML.replace("<doc>", '<doc xmlns="urn:x">'),
    "prefix.xml": XML.replace("<p>", '<n:p xmlns:n="urn:x">').replace("</p>", "</n:p>"),
    "pretty.xml": XML.replace("<h1>", "\r\n  <h1>\r\n ").replace("<p>", "\r\n <p>\r\n  "),
    "wrapped.xml": XML.replace("Zoë ", "Zoë\n    ").replace("Tom ", "Tom\n    "),
    "CAPITALS.XML": XML.replace("h1", "H1"),
    "no-extension": XML,
    "clean.html": HTML,
    "old.HTM": "<H1>Café €5</H1>\n<P>Tom & Zoë <B>met</B>.",
    "page.xhtml": HTML.replace("<html>", '<html xmlns="http://www.w3.org/1999/xhtml">'),
    "page.php": HTML,
    "meta.html": meta("<meta charset=iso-8859-15>").encode("iso8859-15"),
    "http-equiv.html": meta(
        '<!-- <meta charset=koi8-r> --><META HTTP-EQUIV=Content-Type CONTENT="a; charset=latin9">'
    ).encode("iso8859-15"),
    "undeclared.html": HTML.encode("cp1252"),
    "entities.html": HTML.replace("é", "&eacute;").replace("€", "&#128;"),
    "scripts.html": meta("<style>p {}</style><script>if (a<b) x('<![CDATA[ <p>no')</script>"),
    "cdata.html": HTML.replace("Tom &amp; Z", "<![CDATA[Tom & Z]]>"),
    "comment.html": HTML.replace("Café", "Ca<!-- </html> -->fé"),
    "text-after-the-end.html": HTML.replace("<p>", "</body></html><p>"),
}


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_leaves(name, tmp_path):
    leaves = leaves_of(read_document(write(tmp_path / name, FORMS[name])))
    assert [(leaf.parent.label, leaf.spacing, leaf.text) for leaf in leaves] == LEAVES


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_has_one_leaf_a_line(end, encoding, tmp_path):
    text = end.join(["<b>Café", " ", "  a & b "])
    leaves = leaves_of(read_document(write(tmp_path / "a.txt", text.encode(encoding))))
    assert [leaf.typed for leaf in leaves] == ["<b>Café", "a & b"]


def test_entities_inside_cdata_stay_as_typed():
    assert parse_document("<a><![CDATA[&eacute;]]></a>").children == ("&eacute;",)


def test_a_guess_or_a_repair_comes_with_a_notice(tmp_path, caplog):
    read_document(write(tmp_path / "a.xml", FORMS["resaved-as-utf8.xml"]))
    assert parse_document("<a>\nx\x01</a>").children == ("\nx\ufffd",)
    assert "declares windows-1252 but holds UTF-8" in caplog.text
    assert "line 2: XML cannot hold U+0001" in caplog.text


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))

REFUSALS = {
    "unclosed.xml": ("<a>\n<b>\n</a>", "line 3: malformed XML: Opening and ending tag mismatch"),
    "late.xml": ('\n\n<?xml version="1.0"?>\n<a>&</a>', "line 4: malformed XML"),
    "empty.xml": ("", "line 1: malformed XML"),
    "two-roots.xml": ("<a/>\n<a/>", "line 2: malformed XML"),
    "entity.xml": ('<!DOCTYPE a SYSTEM "a.dtd"><a>&mine;</a>', "'mine' not defined"),
    "laughs.xml": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a>&e9;</a>', "expand to too much"),
    "encoding.xml": (declared("klingon"), "unknown encoding klingon"),
    "codec.xml": (declared("base64").encode("cp1252"), "unknown encoding base64"),
    "bytes.xml": (declared("shift_jis").encode("cp1252"), "line 2: not in its declared encoding"),
    "stray.html": (HTML.encode() + b"\n\xe9 ", "line 2: invalid bytes"),
    "picture.html": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
    "deep.xml": ("<a>" * 201 + "x" + "</a>" * 201, "deeper than the limit of 200"),
    "deeper.xml": ("<a>" * 3000 + "x" + "</a>" * 3000, "deeper than the limit of 200"),
    "deeper.html": ("<div>" * 3000 + "x", "deeper than the limit of 200"),
    "long.html": ("<p>" + "x" * 11_000_000, "longer than the limit"),
    "long.xml": ("<p>" + "x" * 11_000_000 + "</p>", "longer than the limit"),
    "leaves.txt": ("x\n" * 200_001, "200,001 leaves, and the limit is 200,000"),
    "tags.html": ("<br>" * 2_000_001, "limit of 2,000,000 tags"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_document_is_refused_in_one_line_that_names_it(name, tmp_path):
    content, cause = REFUSALS[name]
    with pytest.raises(InputError) as refusal:
        read_document(write(tmp_path / name, content))
    message = str(refusal.value)
    assert name in message and cause in message and "\n" not in message


def test_a_large_file_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_document(write(tmp_path / "a.xml", XML))


def test_dtds_and_external_entities_are_never_opened(tmp_path):
    note = write(tmp_path / "note.txt", "private").as_uri()
    dtd = write(tmp_path / "a.dtd", '<!ENTITY e "private">').as_uri()
    broken = write(tmp_path / "broken.dtd", "<!not a DTD").as_uri()
    assert parse_document(f'<!DOCTYPE a SYSTEM "{broken}"><a>x</a>').children == ("x",)
    for doctype in (
        f'[<!ENTITY e SYSTEM "{note}">]',
        f'SYSTEM "{dtd}"',
        f'[<!ENTITY % outside SYSTEM "{dtd}"> %outside;]',
    ):
        with pytest.raises(InputError, match="never fetched"):
            parse_document(f"<!DOCTYPE a {doctype}><a>&e;</a>")


@given(st.sampled_from(sorted(FORMS)), st.integers(0, 150), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, name, at, damage):
    data = write(tmp_path / name, FORMS[name]).read_bytes()
    try:
        tree = read_document(write(tmp_path / name, data[:at] + damage + data[at + 1 :]))
    except InputError as refusal:
        assert name in str(refusal)
    else:
        assert all(leaf.text for leaf in leaves_of(tree))
