import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data.columns import parse_columns
from spmdp_gym.data.text import decode

CLEAN = "José B-PER\nvive O\n\n# O\n5 O\n"
ROWS = [[["José", "B-PER"], ["vive", "O"]], [["#", "O"], ["5", "O"]]]


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.replace(" ", "   ").encode(),
        CLEAN.replace(" ", "\t", 1).encode(),
        CLEAN.replace(" ", "\t\t", 1).replace(" ", "\t").encode(),
        CLEAN.replace("\n\n", "\n \t\n\n").encode(),
        CLEAN.rstrip().encode(),
        f"-DOCSTART- O\n{CLEAN}".encode(),
        f"-DOCSTART- -X- O\n\n{CLEAN}".encode(),
        f"# sent_id = 1\n# comment\n#a longer comment\n{CLEAN}".encode(),
    ],
)
def test_ordinary_forms_read_as_the_clean_file(data):
    assert parse_columns(decode(data, "f"), "f").sentences == ROWS


CELL = st.text(st.characters(exclude_categories=["Cs"], exclude_characters=" \t\r\n"), min_size=1)
SENTENCES = st.lists(st.lists(st.tuples(CELL, st.sampled_from("AB")).map(list), min_size=1))


@given(SENTENCES, st.sampled_from(" \t"), st.sampled_from(["\n", "\r\n"]))
def test_any_tokens_come_back_and_gain_one_column(sentences, gap, end):
    sentences = [[["x", "A"], ["y", "B"]], *sentences]

    def text(extra):
        return "".join("".join(gap.join(r + extra) + end for r in s) + end for s in sentences)

    table = parse_columns(text([]), "f")
    assert table.sentences == sentences
    assert table.with_column([["Z"] * len(each) for each in sentences]) == text(["Z"])


def test_tabs_let_a_token_hold_spaces():
    assert parse_columns("New York\tLOC\nis\tO\n", "f").sentences[0][0] == ["New York", "LOC"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a N O\nb N O\nc N\n", "f, line 3: 2 columns, but earlier lines have 3. Is a label miss"),
        ("a\nb O\nc O\n", "f, line 1: 1 column, but other lines have 2"),
        ("a O\nb O\nNew York O\n", "f, line 3: 3 columns.*with tabs"),
        ("a\tN\tO\nb\t\tO\nc\tN\tO\n", "f, line 2: column 2 is empty"),
        ("a O\nb O\n\n#tag\nc O\n", "f, line 4: 1 column"),
    ],
)
def test_a_ragged_row_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_columns(text, "f")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("é O\n".encode() + "é O\n".encode("latin-1"), "f, line 2: invalid bytes"),
        (b"\x89PNG\0\0\0\xff" * 9, "not a text file"),
        (gzip.compress(b"a O\n" * 99)[:-9], "damaged gzip"),
    ],
)
def test_what_cannot_be_decoded_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        decode(data, "f")


def test_a_guessed_encoding_is_announced(caplog):
    assert decode(b"a\ncaf\xe9 \x80", "f") == "a\ncafé €"
    assert "f, line 2: not UTF-8" in caplog.text
