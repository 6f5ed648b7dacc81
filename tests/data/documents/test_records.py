import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data.documents.records import (
    MAX_NESTING,
    checked_record,
    csv_lines,
    json_lines,
    parse_record,
    read_table,
)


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


ODD = ["file", ".file", "File", ".", "..", "=1", "'=1", "'", "[1]", '["a', "{}", "1E+12", "a;b"]
TEXTS = st.sampled_from(ODD) | st.text("a'=-1[]{},;\"é\n.", min_size=1).map(str.strip).filter(bool)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)
CELLS = st.none() | TEXTS | st.lists(JSON, max_size=2) | st.dictionaries(TEXTS, JSON, max_size=2)


def read(tmp_path, content, name="targets.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(row.file, row.record) for row in read_table(tmp_path / name)]


@given(st.dictionaries(TEXTS, CELLS, min_size=1) | st.lists(JSON, max_size=3), TEXTS)
def test_a_csv_table_reads_back_as_it_was_written(tmp_path, record, file):
    assert read(tmp_path, "".join(csv_lines([(file, record)], record))) == [(file, record)]


@given(st.dictionaries(TEXTS, JSON) | st.lists(JSON, max_size=3))
def test_json_lines_read_back_as_they_were_written(tmp_path, record):
    text = "".join(json_lines([("a.html", record)]))
    assert read(tmp_path, text, "targets.jsonl") == [("a.html", record)]


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    rows = [("=a.html", {"@x": "=1+1", "n": -5.5, "by": ["-A"]}), ("b", {"n": "-3", "new": "x"})]
    assert "".join(csv_lines(rows, {"n": None})).splitlines() == [
        "file,n,'@x,by,new",
        '\'=a.html,-5.5,\'=1+1,"[""-A""]",',
        "b,-3,,,x",
    ]


@pytest.mark.parametrize(
    "content",
    [
        'file,title,by\na,"Zoë, 1","[""x""]"\nb,007,\n',
        '\ufeffFile;title;by;;\r\na;Zoë, 1;"[""x""]";;\r\n;;;;\r\nb;007;;;\r\n',
        'sep=;\nfile;title;by\na;Zoë, 1;["x"]\nb;007;'.encode("cp1252"),
        'My books\n\ntitle\tby\tfile\nZoë, 1\t["x"]\ta\n007\t\tb\n'.encode("utf-16"),
        'file, title, by\ra, "Zoë, 1", ["x"]\rfile, title, by\rb, 007\r',
    ],
)
def test_a_table_reads_the_same_however_a_spreadsheet_saved_it(tmp_path, content):
    assert read(tmp_path, content) == [
        ("a", {"title": "Zoë, 1", "by": ["x"]}),
        ("b", {"title": "007", "by": None}),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("csv", "page,title\na,x", 'no header with a column "file"'),
        ("csv", "file,by,by\na,x,y", "line 1: two columns are named 'by'"),
        ("csv", 'file,title\na,"x\ny"\nb,Oslo, Norway', "line 4: column 3 holds 'Norway'"),
        ("csv", 'file,title\na,"x\nb,y', "line 2: not valid CSV"),
        ("csv", "file,title\n,x", "line 2: names no document"),
        (
            "csv",
            "file;by\na;[\u201cx\u201d]",
            "line 2, cell 'by', column 2: .* Use straight quotes",
        ),
        ("csv", "file,isbn\na,9.78032E+12", "cell 'isbn': 9.78032E.12 looks like a long number"),
        ("jsonl", '{"file": "a"}\n\n{"file": "b",}', "line 3, column 14: not valid JSON"),
        ("jsonl", '{"title": "x"}', "line 1: names no document"),
        ("jsonl", '[{"file": "a"}]', "line 1: each line must be one object"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, f"targets.{name}")
