"""Bytes to text, whole and in blocks."""

import bz2
import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data import text as module
from spmdp_gym.data.documents.markup_encoding import decode_markup
from spmdp_gym.data.text import TextStream, decode, read_text, split_lines

TEXT = st.text(
    st.sampled_from("\r\n é€") | st.characters(codec="utf-8", exclude_characters="\0\ufeff")
)


@given(TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]), st.booleans())
def test_text_comes_back_wherever_the_blocks_end(tmp_path, monkeypatch, text, encoding, packed):
    monkeypatch.setattr(module, "BLOCK", 8)
    data = gzip.compress(text.encode(encoding)) if packed else text.encode(encoding)
    (tmp_path / "f").write_bytes(data)
    assert decode(data, "f") == text
    assert list(TextStream.open(tmp_path / "f").lines()) == split_lines(text)


def test_only_line_feeds_and_returns_end_a_line():
    assert split_lines("a\u2028b\x0c\x85\r\nc\rd\ne") == ["a\u2028b\x0c\x85\r\n", "c\r", "d\n", "e"]


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        ("é\r".encode() + b"a\r" * 300_000 + b"\xe9\r", None, "f, line 300002: invalid bytes"),
        (b"\xef\xbb\xbfa\ncaf\xe9\n", None, r"line 2: invalid bytes.*as UTF-8\. "),
        ("a O\n".encode("utf-16-le"), None, "NUL.*--encoding utf-16-le"),
        ("café O\n".encode("utf-16-be"), None, "NUL.*--encoding utf-16-le or utf-16-be"),
        ("東京 O\n".encode("utf-16-be"), "utf-16", "line 1: not UTF-16 .*BOM"),
        (b"caf\xe9 O\n" * 99_999 + b"\x81", None, "line 100000: invalid bytes.*Windows-1252"),
        ("é é".encode()[:-1], None, "line 1: invalid bytes"),
        (b"a\ncaf\xe9", "utf-8", "f, line 2: invalid bytes in a file that is read as UTF-8"),
        (b"a", "klingon", "Unknown encoding 'klingon'"),
        (b"a", "base64", "Unknown encoding 'base64'"),
        (b"\x89PNG\0\0\0\xff" * 9, None, "not a text file"),
        (b"PK\x03\x04\x14\0", None, "save a spreadsheet as CSV"),
        (gzip.compress(b"a O\n" * 99)[:-9], None, "a damaged file"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_cannot_be_decoded_is_refused(data, encoding, message):
    with pytest.raises(InputError, match=message):
        decode(data, "f", encoding)


@pytest.mark.parametrize("start", ["", "BMW B-ORG\n", "ID3 O\n", "MZ O\n", "\x1b[1m\x01 O\n"])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", None),
        ("utf-8-sig", None),
        ("cp1252", "Windows-1252"),
        ("utf-16", "UTF-16-LE"),
        ("utf-32", "UTF-32"),
    ],
)
def test_any_encoding_but_utf8_is_named_with_a_word_as_it_was_read(start, encoding, name, caplog):
    text = start + "un O\ncafé O\nde O\n5€ O\n"
    assert decode(text.encode(encoding), "f") == text
    said = f'f, line {2 + bool(start)}: not UTF-8, so it is read as {name}, which gives "café".'
    assert [message[: len(said)] for message in caplog.messages] == [said] * bool(name)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [module.BLOCK - 2, module.BLOCK - 1, module.BLOCK, 10**6])
@pytest.mark.parametrize("end", ["é\n", "€ O\n"])
def test_the_first_accent_decides_however_late_it_comes(encoding, before, end, caplog):
    text = "\n" * before + end
    assert decode(text.encode(encoding), "f") == text
    assert (f"f, line {before + 1}: not UTF-8" in caplog.text) == (encoding == "cp1252")


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, bytes])
@pytest.mark.parametrize("name", ["f", "f.gz"])
def test_the_bytes_and_not_the_name_say_how_a_file_is_packed(pack, name, tmp_path):
    (path := tmp_path / name).write_bytes(pack("café O\n".encode()))
    assert read_text(path) == "".join(TextStream.open(path)) == "café O\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("CAFÉ\u2019S O\ncafé €\n", "cp1252"),
        ("Logroñés B-ORG\n", "cp1252"),
        ("½ ¼ § ©\n", "cp1252"),
        ("Give 5 µg daily.\n" * 50, "cp1252"),
        ("Chair 5,5\xa0€\n" * 50, "cp1252"),
        ("It O\n\xb4s O\n" * 30, "cp1252"),
        ('{"text": "<meta charset=koi8-r> café"}\n', "utf-8"),
        ("→ ← ≤ ≥\n", "utf-8"),
    ],
)
def test_a_short_file_that_could_mislead_a_guess_is_read_right(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("between", [0, 200_000])
def test_the_notice_for_a_mixed_file_shows_a_garbled_word(between, caplog):
    decode(b"caf\xe9\n" + b"a\n" * between + "niño O\n".encode() * 99_999, "f")
    assert len(caplog.messages) == 1 + bool(between)
    assert caplog.messages[-1].startswith(f"f, line {between + 2}: ")
    assert '"niÃ±o"' in caplog.messages[-1] and "partly UTF-8" in caplog.messages[-1]


@pytest.mark.parametrize(
    ("text", "written", "named"),
    [
        ("Москва", "cp1251", "Windows-1251"),
        ("東京", "shift_jis", "sjis"),
        ("東京 O\n大阪 O\n", "utf-16-be", "utf-16-be"),
        ("café", "utf-8-sig", "latin-1"),
    ],
)
def test_a_named_encoding_is_used_unless_there_is_a_mark(text, written, named, caplog):
    assert (decode(text.encode(written), "f", named), caplog.text) == (text, "")


def test_naming_another_encoding_for_utf8_is_obeyed_with_a_notice(caplog):
    assert decode("é".encode(), "f", "latin-1") == "Ã©"
    assert "looks like UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('<?xml version="1.0"?><a>' + "Die Größe der Häuser. " * 50 + "„Gruß“</a>", "cp1252"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><a>東京\u301c\u2212</a>', "shift_jis"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>5 €</a>', "cp1252"),
    ],
)
def test_xml_in_one_old_encoding_is_read_as_it_was_written(text, encoding):
    assert decode_markup(text.encode(encoding), "f") == text
