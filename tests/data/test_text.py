"""Bytes to text, whole and in blocks."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data import text as module
from spmdp_gym.data.text import TextStream, decode, split_lines

TEXT = st.text(
    st.sampled_from("\r\n é€") | st.characters(codec="utf-8", exclude_characters="\0\ufeff")
)


@given(TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]), st.booleans())
def test_text_comes_back_wherever_the_blocks_end(tmp_path, monkeypatch, text, encoding, packed):
    monkeypatch.setattr(module, "BLOCK", 5)
    data = gzip.compress(text.encode(encoding)) if packed else text.encode(encoding)
    (tmp_path / "f").write_bytes(data)
    assert decode(data, "f") == text
    assert list(TextStream.open(tmp_path / "f").lines()) == split_lines(text)


def test_only_line_feeds_and_returns_end_a_line():
    assert split_lines("a\u2028b\x0c\x85\r\nc\rd\ne") == ["a\u2028b\x0c\x85\r\n", "c\r", "d\n", "e"]


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        ("é O\n".encode() + "é O\n".encode("latin-1"), None, "f, line 2: invalid.*--encoding"),
        ("é\r".encode() + b"a\r" * 200_000 + b"\xe9\r", None, "f, line 200002: invalid bytes"),
        (b"\xe9\n" + b"a\n" * 200_000 + "é\n".encode(), None, "UTF-8 follows.*--encoding"),
        ("é é".encode()[:-1], None, "line 1: invalid bytes"),
        (b"a\ncaf\xe9", "utf-8", "f, line 2: invalid bytes in a file that is read as UTF-8"),
        (b"a", "klingon", "Unknown encoding 'klingon'"),
        (b"a", "base64", "Unknown encoding 'base64'"),
        (b"\x89PNG\0\0\0\xff" * 9, None, "not a text file"),
        (b"PK\x03\x04\x14\0", None, "save a spreadsheet as CSV"),
        (gzip.compress(b"a O\n" * 99)[:-9], None, "damaged gzip"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_cannot_be_decoded_is_refused(data, encoding, message):
    with pytest.raises(InputError, match=message):
        decode(data, "f", encoding)


def test_a_guessed_encoding_is_announced_even_late_in_a_file(caplog):
    assert decode(b"a\n" * 200_000 + b"caf\xe9 \x80\x81", "f").endswith("a\ncafé €\x81")
    assert "f, line 200001: not UTF-8" in caplog.text and "--encoding" in caplog.text


@pytest.mark.parametrize(
    ("text", "written", "named"),
    [
        ("Москва", "cp1251", "Windows-1251"),
        ("東京", "shift_jis", "sjis"),
        ("東京 O", "utf-16-be", "utf-16"),
        ("café", "utf-8-sig", "latin-1"),
    ],
)
def test_a_named_encoding_is_used_unless_there_is_a_mark(text, written, named, caplog):
    assert (decode(text.encode(written), "f", named), caplog.text) == (text, "")


def test_naming_another_encoding_for_utf8_is_obeyed_with_a_notice(caplog):
    assert decode("é".encode(), "f", "latin-1") == "Ã©"
    assert "looks like UTF-8" in caplog.text
