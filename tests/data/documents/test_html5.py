"""Pages are read as browsers read them."""

import gzip
import time

import pytest

from spmdp_gym import InputError
from spmdp_gym.data.documents.reading import parse_document, read_document
from spmdp_gym.tasks.trees.inputs.leaves import InputReading, leaves_of
from spmdp_gym.tasks.trees.inputs.reading import as_leaves

PAGES = {
    "template": (b"<h1>A</h1><template><tr><td>x</template><p>after</p>", ["A", "after"]),
    "cdata": (b'<p title="<![CDATA[">A</p><p>after</p>', ["A", "after"]),
    "iframe": (b"<p>A</p><iframe><p>No frames</p></iframe>", ["A"]),
    "noframes": (b"<p>A</p><noframes><p>x</p></noframes><noembed><b>y</b></noembed>", ["A"]),
    "many-wbr": (b"<p>" + b"a<wbr>" * 300, ["a"] * 300),
    "unclosed-bold": (b"<ul>" + b"<li><b>a" * 5000, ["a"] * 5000),
    "gb2312": ('<meta charset="gb2312"><p>朱镕基</p>'.encode("gbk"), ["朱镕基"]),
    "iso-8859-9": ('<meta charset="iso-8859-9"><p>“İzmir”</p>'.encode("cp1254"), ["“İzmir”"]),
    "late-charset": (
        f'<script>{" " * 9000}</script><meta charset="windows-1251"><p>Цена</p>'.encode("cp1251"),
        ["Цена"],
    ),
    "stray-byte": (
        b'<meta charset="utf-8"><script>/* \xe4 */</script>' + "<p>Grüße</p>".encode(),
        ["Grüße"],
    ),
    "nul": (b'<meta charset="utf-8"><p>Lamp</p>\0\0\n', ["Lamp"]),
    "control": (b"<html><p>a\x01b\x0cc", ["a\ufffdb c"]),
    "utf-16": ("<html><p>Café</p>".encode("utf-16"), ["Café"]),
    "gzip": (gzip.compress("<html><p>Café</p>".encode()), ["Café"]),
    "comment": (b"<html><p>Ca<!-- </html> -->fe<script>x</script>5", ["Cafe", "5"]),
    "after-the-end": (b"<html><body>A</body></html><p>after", ["A", "after"]),
    "cut-off": (b"<html><p>A</p><META", ["A"]),
}


def by_tree(path, encoding=None):
    return leaves_of(read_document(path, None, encoding, "html5"))


def directly(path, encoding=None):
    return as_leaves(path, "", InputReading(), "html5", None, encoding)


both_routes = pytest.mark.parametrize("read", [by_tree, directly])


@pytest.fixture
def save(tmp_path):
    def save(data, name="page.html"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / name

    return save


@both_routes
@pytest.mark.parametrize("file", ["page.html", "no-extension"])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_has_the_texts_that_a_browser_shows(name, file, read, save):
    data, texts = PAGES[name]
    leaves = read(save(data, file))
    assert [leaf.text for leaf in leaves] == texts
    assert max(leaf.parent.depth for leaf in leaves) < 9


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("iso-8859-9", 'line 1: read as Windows-1254, which gives "“İzmir”"'),
        ("utf-16", 'read as UTF-16-LE, which gives "Café"'),
        ("stray-byte", 'read as UTF-8, but "\ufffd" has invalid bytes'),
        ("control", "XML cannot hold U+0001"),
    ],
)
def test_a_notice_names_any_encoding_but_utf8(name, expected, save, caplog):
    directly(save(PAGES[name][0]))
    (message,) = caplog.messages
    assert "page.html" in message and expected in message


def test_utf8_and_plain_ascii_need_no_notice(save, caplog):
    for page in ("<p>Café \ufffd", "<meta charset=latin1><p>Cafe", PAGES["nul"][0]):
        directly(save(page))
    assert not caplog.messages


@both_routes
@pytest.mark.parametrize("encoding", ["utf-8", "cp1251", "cp855", "utf-16-le"])
def test_a_given_encoding_overrules_the_declared_one(encoding, read, save):
    page = "<meta charset=iso-8859-2><p>Цена"
    assert read(save(page.encode(encoding)), encoding)[0].text == "Цена"
    assert read(save(page.encode("utf-8-sig")), encoding)[0].text == "Цена"


@pytest.mark.parametrize("tag", ['<script src="a.js"/>', "<title/>"])
def test_a_notice_says_when_a_self_closed_tag_hides_the_page(tag, save, caplog):
    directly(save(f"<html><head>{tag}</head><body><p>A</p></body></html>\n"))
    assert "is never closed" in caplog.text


@pytest.mark.parametrize(
    ("text", "root"),
    [
        ("<table><row>a</row></table>", "table"),
        ("<article><body><title><i>a</i></title></body></article>", "article"),
        ('<!DOCTYPE article SYSTEM "a"><article><body>&nbsp;a</body></article>', "article"),
        ('<?xml version="1.0"?><!DOCTYPE html><html><p>a<br>', "html"),
        ("<!-- saved --><table><tr><td>a</table>", "html"),
        ("<banner><html><p>a", "html"),
    ],
)
def test_text_is_html_only_if_it_cannot_be_meant_as_other_xml(text, root):
    assert parse_document(text, html="html5").label == root


@pytest.mark.parametrize("text", ["<book><p>a</book>", '<?xml version="1.0"?><a><body></a>'])
def test_broken_xml_is_not_taken_for_html(text):
    with pytest.raises(InputError, match="malformed XML"):
        parse_document(text, html="html5")


DEEP = "deeper than the limit of 200"
REFUSALS = {
    "deep": (lambda: "<div>" * 199 + "x", DEEP),
    "very-deep": (lambda: "<div>" * 1_000_000, DEEP),
    "deep-late": (lambda: "<p>x" * 50_000 + "<div></span>" * 500_000, DEEP),
    "deep-template": (lambda: "<template>" + "<div>" * 1_000_000, DEEP),
    "reopened": (lambda: "".join(f"<p><font size={n}>x" for n in range(9000)), DEEP),
    "leaves": (lambda: "<p>x</p>" * 200_001, "200,001 leaves, and the limit is 200,000"),
    "tags": (lambda: "<br>" * 2_000_001, "limit of 2,000,000 tags"),
    "long-text": (lambda: "<p>" + "x" * 11_000_000, "longer than the limit"),
    "long-name": (lambda: f"<{'x' * 1001}>a", "limit of 1,000 characters"),
    "picture": (lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
    "unmarked-utf-16": (lambda: "<p>A".encode("utf-16-le"), "--encoding utf-16-le"),
}


@both_routes
@pytest.mark.parametrize("name", REFUSALS)
def test_a_page_past_a_limit_is_refused_quickly(name, read, save):
    make, cause = REFUSALS[name]
    path, began = save(make()), time.process_time()
    with pytest.raises(InputError, match=f"page.html.*{cause}"):
        read(path)
    assert time.process_time() - began < 5


@both_routes
def test_a_page_at_the_limit_of_depth_is_read(read, save):
    assert read(save("<div>" * 198 + "x"))[0].parent.depth == 199


@both_routes
def test_a_page_saved_as_utf8_is_read_as_that_whatever_it_declares(read, save):
    assert read(save("<meta charset=iso-8859-1><p>Café “x”".encode()), None)[0].text == "Café “x”"


@both_routes
def test_a_counter_in_the_head_does_not_end_it(read, save):
    script = "<script>'<noscript>'</script>"
    head = f"<head>{script}<NOSCRIPT><img src=x>Turn it on</noscript><title>T</title></head>"
    leaves = read(save(f"<html>{head}<body><noscript><p>A</p></noscript>".encode()), None)
    assert [(x.text, x.parent.parent.name) for x in leaves] == [("T", "head"), ("A", "noscript")]
