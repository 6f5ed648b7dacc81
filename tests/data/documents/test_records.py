import numpy as np
import pytest

from spmdp_gym import InputError
from spmdp_gym.data.documents.records import MAX_NESTING, checked_record, parse_record


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": 1\n"b": 2}', "a.json, line 3, column 1: not valid JSON"),
        ("{'a': 1}", r"a.json, column 2: not valid JSON .* at \"'a': 1}"),
        ("", "not valid JSON"),
        ('{"a": 1, "a": 2}', "has the key 'a' twice"),
        ('{"a": [1, NaN]}', r"the value at \['a'\]\[1\] is nan"),
        ('{"a": 1e999}', "is inf"),
        ('"Emma"', "a target is an object"),
        ("[" + "9" * 400 + "]", "too many digits"),
        ("[" + "9" * 5000 + "]", "too many digits"),
        ("[" * 33 + "]" * 33, "deeper than the limit of 32"),
        ("[" * 100_000, "deeper than the limit of 32"),
        ("[" + "0," * 200_000 + "0]", "limit of 200,000 values"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_record_is_named_with_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        parse_record(text, "a.json")


def test_lists_may_nest_up_to_the_limit():
    text = "[" * MAX_NESTING + "1" + "]" * MAX_NESTING
    assert repr(parse_record(text, "a.json")) == text


def test_python_values_become_plain_ones():
    given = {"a": (np.int64(1), np.float64(1.5), np.bool_(True))}
    assert repr(checked_record(given, "x")) == "{'a': [1, 1.5, True]}"


def test_what_json_cannot_hold_is_refused():
    circle = []
    circle.append(circle)
    for record, message in [({1: "a"}, "key 1"), ({"a": {2}}, "is a set"), (circle, "deeper")]:
        with pytest.raises(InputError, match=message):
            checked_record(record, "x")
