"""Column files: any tokens in any dialect come back, whole or in parts, and faults name a line."""

import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data.text import TextStream
from spmdp_gym.data.tokens import columns
from spmdp_gym.data.tokens.columns import stream_columns


def parse_columns(text, source):
    return next(stream_columns(TextStream.of(text, source)))


def rows(table):
    cells = zip(*map(table.column, range(table.shape.width)), strict=True)
    return table.by_sentence([list(row) for row in cells])


def sentences(cell):
    return st.lists(st.lists(st.tuples(cell, st.sampled_from("AB")).map(list), min_size=1))


LETTER = st.sampled_from('#",;\xa0é\u2028a1') | st.characters(
    exclude_categories=["Cs"], exclude_characters=" \t\r\n\0"
)
WORD = st.text(LETTER, min_size=1, max_size=5)
PHRASE = st.lists(WORD, min_size=1, max_size=2).map(" ".join)
FIRST = [["x", "A"], ["y", "B"]]
ENDS = st.sampled_from(["\n", "\r\n", "\r"])


@given(sentences(WORD), st.sampled_from([" ", "   "]), ENDS)
def test_any_words_come_back_and_gain_one_column(given, gap, end):
    given = [FIRST, *given]

    def text(extra):
        return "".join("".join(gap.join(r) + extra + end for r in s) + end for s in given)

    table = parse_columns(text(""), "f")
    assert rows(table) == given
    assert table.with_column([["Z"] * len(each) for each in given]) == text(" Z")


@given(sentences(PHRASE), st.sampled_from("\t,;"), ENDS, st.booleans())
def test_what_the_csv_module_writes_comes_back(given, delimiter, end, quote_all):
    given = [FIRST * 8, *given]
    stream = io.StringIO(newline="")
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.writer(stream, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([["word", "label"], *(row for each in given for row in [*each, []])])
    table = parse_columns(stream.getvalue(), "f")
    assert rows(table) == given
    written = table.with_column([["Z, z;"] * len(each) for each in given])
    again = [
        row for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter) if row
    ]
    assert again == [["word", "label", "predicted"], *([*r, "Z, z;"] for s in given for r in s)]


PIECES = ["a", "b", "O", "#", " ", " ", "\t", ",", '"', "\n", "\n", "\r\n", "\xa0", "-DOCSTART-"]
STARTS = ["", "a O\nb O\n" * 4, "a\tO\nb\tO\n" * 4, "word,tag\na,O\n", "a\nb\n" * 4]
ODD_LINES = ["a O\n", "a\tO\n", "a,O\n", "b\n", "# O\n", "# c d\n", "word,tag\n", "a\tO \n"]
ODD_TEXTS = st.tuples(
    st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES + ODD_LINES), max_size=8).map("".join)
).map("".join)


def outcome(text, size=float("inf")):
    try:
        tables = list(stream_columns(TextStream.of(text, "f"), size))
    except InputError as error:
        return str(error)
    written = "".join(t.with_column([["Z"] * len(each) for each in rows(t)]) for t in tables)
    return [each for table in tables for each in rows(table)], written


@given(ODD_TEXTS, st.integers(1, 20))
def test_parts_and_the_fast_path_change_nothing(monkeypatch, text, size):
    whole = outcome(text)
    assert outcome(text, size) == whole
    with monkeypatch.context() as patch:
        patch.setattr(columns, "_scanner", lambda shape: re.compile(columns._ANY_LINE))
        assert outcome(text) == whole


def test_a_sentence_column_holds_a_sentence_together_across_parts():
    text = "sentence,word,tag\n1,a,O\n,b,O\n,,\n1,c,O\n2,d,O\n,e,O\n\n,f,O\n"
    parts = stream_columns(TextStream.of(text, "f"), 1)
    found = [each for part in parts for each in part.by_sentence(part.column(1))]
    assert found == [["a", "b", "c"], ["d", "e"], ["f"]]


def test_a_token_may_begin_like_a_comment():
    table = parse_columns("# a note\n# 2\tO\na\tO\n# 1\tnew\n# a note\nb\tO\n", "f")
    assert table.column(0) == ["# 2", "a", "# 1", "b"]


def test_a_new_cell_lands_under_its_header_past_an_unfilled_column():
    table = parse_columns("word\ttag\na\t\nb\t\nc\n", "f")
    assert table.with_column(["XYZ"]) == "word\ttag\tpredicted\na\t\tX\nb\t\tY\nc\t\tZ\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a N O\nb N O\nc N\n", "f, line 3: 2 columns, but earlier lines have 3. Is a label miss"),
        ("a\nb O\nc O\n", "f, line 1: 1 column, but other lines have 2"),
        ("a O\nb O\nNew York O\n", "f, line 3: 3 columns.*with tabs"),
        ("a\tN\tO\nb\t\tO\nc\tN\tO\n", "f, line 2: column 2 is empty"),
        ("a\tO\nb\tO\nc\tO\nNew York\n", "f, line 4: 1 column"),
        ("a N O\nb N O\n# SYM\n", "f, line 3: 2 columns"),
        ("a N O\nb N O\n\n# O\n", "f, line 4: 2 columns"),
        ("a O\nb O\n\n#tag\nc O\n", "f, line 4: 1 column"),
    ],
)
def test_a_ragged_row_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_columns(text, "f")
