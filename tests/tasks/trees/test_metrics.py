import pytest

from spmdp_gym.data.documents.reading import parse_document as xml
from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.metrics import field_scores, fields_of, mean_similarities, similarities

GOLD = xml("<r><s><a>x</a><a>x</a></s><b>y</b></r>")


def test_the_three_scores_of_an_example_worked_on_paper():
    # Subtrees: a(x) twice and b(y), of 5 and 5. Paths: one r/s/a x and r/b y, of 3 and 3.
    scores = similarities(xml("<r><s><a>x</a></s><a>x</a><b>y</b></r>"), GOLD)
    assert scores == pytest.approx({"f_structure": 3 / 5, "f_path": 2 / 3, "f_content": 1})


def test_parts_are_multisets():
    scores = similarities(xml("<r><s><a>x</a></s><b>y</b><b>y</b></r>"), GOLD)
    assert scores["f_content"] == pytest.approx(2 / 3)


def test_only_structure_sees_order():
    scores = similarities(xml("<r><b>y</b><s><a>x</a><a>x</a></s></r>"), GOLD)
    assert scores == pytest.approx({"f_structure": 4 / 5, "f_path": 1, "f_content": 1})


def test_documents_count_equally():
    assert set(mean_similarities([GOLD, xml("<r/>")], [GOLD, GOLD]).values()) == {50}


def element(label, *children):
    return Tree(label, children)


def test_a_field_is_all_the_text_of_an_element_or_an_attribute():
    title = element("title", element("@lang", "en"), "The", element("i", "Old"), "Man")
    assert list(fields_of(element("book", element("head", title)))) == [
        (("book", "head", "title", "@lang"), "en"),
        (("book", "head", "title"), "The Old Man"),
    ]


def test_fields_are_scored_by_their_whole_text():
    gold = element("b", element("title", "Old Man"), element("by", "A"), element("by", "B"))
    good = element("b", element("title", "Old", "Man"), element("by", "B"), element("by", "A"))
    bad = element("b", element("title", "Old"), element("by", "A"))
    rows, notes = field_scores([("one", good, gold), ("two", bad, gold)], None)
    assert [list(row.values()) for row in rows] == [
        ["title", 50, 50, 50, 2],
        ["by", 100, 75, pytest.approx(600 / 7), 4],
        ["(all)", 80, pytest.approx(400 / 6), pytest.approx(800 / 11), 6],
    ]
    assert notes == [
        "two: for 'title', expected 'Old Man', but got 'Old'.",
        "two: for 'by', expected 'B', but got nothing.",
    ]
