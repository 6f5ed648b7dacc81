import pytest

from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.documents.fields import field_scores, fields_of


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
