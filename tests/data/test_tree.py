from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from spmdp_gym.data.documents.reading import parse_document
from spmdp_gym.data.tree import Tree

NAMES = st.sampled_from(["a", "é", "{urn:x}a", "{urn:y}b"])
TEXTS = st.text("<>&\"' \n\r\t]xé\u00a0😀;#", min_size=1) | st.sampled_from(["&nbsp;", "<!--"])


@st.composite
def trees(draw, depth=3):
    children = []
    for _ in range(draw(st.integers(0, 2)) if depth else 0):
        children += [*draw(st.lists(TEXTS, max_size=1)), draw(trees(depth - 1))]
    children += draw(st.lists(TEXTS, max_size=1))
    attributes = tuple(sorted(draw(st.dictionaries(NAMES, TEXTS, max_size=2)).items()))
    return Tree(draw(NAMES), tuple(children), attributes, (("", "urn:x"), ("y", "urn:y")))


@given(trees())
def test_writing_then_reading_gives_the_same_tree(tree):
    assert parse_document(tree.to_xml(), "xml") == tree


def test_characters_that_xml_cannot_hold_never_reach_the_file():
    written = Tree("a", ("page\x0cbreak\x00\x1b",), (("k", "\x01"),)).to_xml()
    assert etree.fromstring(written).text == "page break\ufffd\ufffd"


def test_elements_and_texts_come_in_document_order():
    tree = parse_document("<a>1<b>2<c>3</c></b>4<d/></a>")
    assert [element.label for element in tree.elements()] == ["a", "b", "c", "d"]
    assert list(tree.texts()) == ["1", "2", "3", "4"]
