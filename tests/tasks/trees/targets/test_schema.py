import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.targets.schema import Schema

KEYS = st.sampled_from(["a b", "a_b", "@a", "#text", "", "1", "item", "record", "{x}y"]) | st.text()
VALUES = st.booleans() | st.integers() | st.sampled_from(["x", "Zoë & <Co>", "007"])


def nested(inner):
    return st.lists(inner, min_size=1, max_size=3) | st.dictionaries(
        KEYS, inner, min_size=1, max_size=3
    )


def through(examples, record):
    """A record after the way to a tree and back, with a schema that was saved and loaded."""
    state = json.dumps(Schema.fit(examples).to_state(), sort_keys=True)
    schema = Schema.from_state(json.loads(state))
    tree = schema.to_tree(record)
    tree.to_xml()  # Raises if a label is not an XML name.
    return schema.to_record(tree)


@given(nested(st.recursive(VALUES, nested, max_leaves=8)))
def test_any_record_gives_the_same_tree_after_the_way_back(record):
    schema = Schema.fit([record])
    assert schema.to_tree(through([record], record)) == schema.to_tree(record)


@pytest.mark.parametrize(
    "record",
    [
        {"a b": "x", "a_b": ["y"], "@a": {"#text": 1, "": 2.0, "x:y": True}, "item": [[1], [2, 3]]},
        {"a": "x", "none": None, "list": [], "text": "", "object": {}, "deep": {"b": None}},
        [{"name": "x", "tags": ["t"]}, {"name": "y", "tags": []}],
        {"name": ["x", "y"], "shop": {"name": "z"}},
        {"id": 2**70, "tiny": 1e-07, "code": "12", "word": "true", "verse": "a\n  b"},
        ["x"],
    ],
)
def test_a_record_comes_back_as_it_was_typed(record):
    assert repr(through([record], record)) == repr(record)


def test_every_character_of_a_key_gives_an_xml_name():
    record = {chr(code) + "x": 1 for code in [*range(0x3100), *range(0x3100, 0x20000, 97)]}
    assert through([record], record) == record


def test_the_order_of_keys_means_nothing():
    first, second = {"a": "1", "c": "3"}, {"c": "3", "a": "1", "b": "2"}
    tree = Schema.fit([first, second]).to_tree(second)
    assert tree.to_xml() == "<record><a>1</a><b>2</b><c>3</c></record>"


def test_a_missing_value_is_written_as_the_examples_wrote_it():
    examples = [
        {"always": "x", "null": "x", "list": ["x"], "absent": "x"},
        {"always": "x", "null": None, "list": ["y"]},
    ]
    assert through(examples, {"always": "z"}) == {"always": "z", "null": None, "list": []}
    assert through(examples, {"null": "z"}) == {"null": "z", "list": []}
    assert through(examples, {}) == {"null": None, "list": []}
    assert through([["x"]], []) == []


@pytest.mark.parametrize(
    ("examples", "text", "value"),
    [
        ([1.5], "129", 129.0),
        ([1], "129.00", 129),
        ([1], "-0.5", -0.5),
        ([1, 1.5], "2.50", 2.5),
        ([1.5], "call us", "call us"),
        ([1.5], "1e999", "1e999"),
        ([1, "A1"], "007", "007"),
        (["1"], "129", "129"),
        ([True], "false", False),
        (["x"], " a\n  b\xa0c", "a b c"),
    ],
)
def test_text_takes_the_type_of_the_examples(examples, text, value):
    schema = Schema.fit([{"n": each} for each in examples])
    assert repr(schema.to_record(Tree("record", (Tree("n", (text,)),)))) == repr({"n": value})


def test_number_paths_are_label_paths():
    schema = Schema.fit([{"list price": 1.0, "ok": True, "isbn": "1", "box": {"sizes": [1]}}])
    assert schema.number_paths == {("record", "list_price"), ("record", "box", "sizes")}


def test_one_value_is_a_list_only_where_the_examples_made_it_one():
    assert through([{"by": "x"}, {"by": ["y", "z"]}], {"by": ["w"]}) == {"by": "w"}
    assert through([{"by": ["y", "z"]}], {"by": "w"}) == {"by": ["w"]}
    assert through([{"by": "x"}], {"by": ["v", "w"]}) == {"by": ["v", "w"]}


def test_a_key_that_training_lacked_is_not_taken_for_another():
    tree = Schema.fit([{"a b": "x"}]).to_tree({"a_b": "y"})
    assert tree.to_xml() == "<record><a_b_2>y</a_b_2></record>"
