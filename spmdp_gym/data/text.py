"""From a file's bytes to text. Every reader decodes through here."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path

from ..errors import InputError, notice
from .files import read_bytes, source_name

MAX_UNPACKED_BYTES = 2**29

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def read_text(path: Path) -> str:
    """A file's text, with its line ends as they are."""
    return decode(read_bytes(path), source_name(path))


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only LF, CRLF and CR end one."""
    return _LINE.findall(text)


def decode(data: bytes, source: str) -> str:
    """Unpack gzip, then read UTF-8, UTF-16 or UTF-32, or else Windows-1252 with a notice."""
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, source)
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    encoding = encoding or _unmarked_utf16(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        text = _legacy(data, source, error, encoding)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{source}, line {line}: holds a NUL byte. Is this a text file?")
    return text


def _gunzip(data: bytes, source: str) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source}: a damaged gzip file ({error}).") from None
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise InputError(f"{source}: unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Split it.")
    return unpacked


def _unmarked_utf16(data: bytes) -> str | None:
    """Spaces, line ends and Latin letters leave zeros on one side of each byte pair."""
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) * 8 > min(len(data), 4096) and min(even, odd) * 10 < max(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _legacy(data: bytes, source: str, error: UnicodeDecodeError, declared: str | None) -> str:
    """Windows-1252, unless the file is partly Unicode: then either reading would garble it."""
    line = data.count(b"\n", 0, error.start) + 1
    lenient = data.decode("utf-8", "replace")
    invalid = lenient.count("\ufffd")
    valid = len(lenient) - len(lenient.encode("ascii", "ignore")) - invalid
    if b"\0" in data and not declared:
        raise InputError(f"{source}: is not a text file.")
    if declared or valid * 20 > invalid:
        name = (declared or "utf-8").removesuffix("-sig").upper()
        raise InputError(
            f"{source}, line {line}: invalid bytes in a file that is otherwise {name}. "
            "Save all of it in one encoding."
        )
    notice(f"{source}, line {line}: not UTF-8, so the file is read as Windows-1252 (Latin-1).")
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return data.decode("latin-1")
