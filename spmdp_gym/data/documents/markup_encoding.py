"""From the bytes of HTML or XML to text."""

import codecs
import re

import numpy as np
from w3lib.encoding import html_to_unicode, read_bom, to_unicode

from ...errors import InputError, notice
from ..text import WINDOWS_1252, check_encoding, decode, is_utf8
from ..tree import NOT_IN_XML

_DECLARED = re.compile(
    rb"""<!--.*?(?:-->|\Z)|(?:<\?xml\s[^>]*?encoding|<meta\s[^>]*?charset)\s*=\s*["']?([\w.:-]+)""",
    re.S | re.I,
)
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ADVICE = "If that is wrong, pass --encoding."
_BINARY = re.compile(r"[^<\0]*+<?\0")  # A NUL before the first tag's name.
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_CONTROL_BUT_NUL = re.compile(NOT_IN_XML.pattern.replace("\x00", "\x01"))


def as_browsers_decode(data: bytes) -> tuple[str, str]:
    """A page's encoding and its text, with no checks and no notices."""
    # w3lib 2.6 crashes on a page that was cut off just after this tag's name.
    return html_to_unicode(None, data + b" " * (data[-5:].lower() == b"<meta"))


def decode_page(data: bytes, source: str, encoding: str | None = None) -> str:
    """Decode HTML as a browser does, unless it is valid UTF-8.

    `encoding` overrules all but a byte-order mark.
    """
    if encoding is None or read_bom(data)[0]:
        used, text = as_browsers_decode(data)
        if used != "utf-8" and not data.isascii() and b"\0" not in data and is_utf8(data):
            used, text = "utf-8", data.decode()  # A saved page keeps the declaration that it had.
    else:
        used = check_encoding(encoding)
        text = to_unicode(data, used)
    if _BINARY.match(text):
        raise InputError(
            f"{source}: holds a NUL, so it is not a text file. "
            "For UTF-16, pass --encoding utf-16-le or utf-16-be."
        )
    name = used.upper().replace("CP125", "Windows-125")
    if "\ufffd" in text and "\ufffd".encode() not in data:
        line, word = _place(text, text.index("\ufffd"))
        notice(f'{source}, line {line}: read as {name}, but "{word}" has invalid bytes. {_ADVICE}')
    elif encoding is None and used != "utf-8" and not (text.isascii() and data.isascii()):
        _name_encoding(text, source, name)
    return text


def _place(text: str, at: int) -> tuple[int, str]:
    """The line of `text[at]`, and the word around it."""
    before = re.split(r'[\s<>"]', text[max(0, at - 20) : at])[-1]
    after = re.split(r'[\s<>"]', text[at + 1 : at + 20])[0]
    return text.count("\n", 0, at) + 1, before + text[at : at + 1] + after


def decode_markup(data: bytes, source: str) -> str:
    """Decode for libxml2: by the byte-order mark, the declared encoding, or else as plain text."""
    declared = next((m[1] for m in _DECLARED.finditer(data[:8192]) if m[1]), b"utf-8").decode()
    if data.startswith(_MARKS) or b"\0" in data or (data.isascii() and b"\x1b" not in data):
        return decode(data, source)
    try:
        codec = codecs.lookup(declared).name
        if codec.startswith("utf"):
            return decode(data, source, "utf-8" if _has_stray_bytes(data) else None)
        if not data.isascii() and is_utf8(data):
            notice(f"{source}: declares {declared} but holds UTF-8, so it is read as UTF-8.")
            return decode(data, source)
        if codec in ("ascii", "iso8859-1", "cp1252"):  # Browsers take all three for the last.
            text = data.decode("latin-1").translate(WINDOWS_1252)
        else:
            text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}, line {line}: not in its declared encoding, {declared}. "
            "Name the right one with --encoding."
        ) from None
    except (LookupError, UnicodeError):
        raise InputError(
            f"{source}: declares the unknown encoding {declared}. Name it with --encoding."
        ) from None
    _name_encoding(text, source, declared)
    return text


def _name_encoding(text: str, source: str, name: str) -> None:
    found = _NOT_ASCII.search(text)
    line, word = _place(text, found.start() if found else 0)
    notice(f'{source}, line {line}: read as {name}, which gives "{word}". {_ADVICE}')


def _has_stray_bytes(data: bytes) -> bool:
    """Whether valid UTF-8 is mixed with other bytes, so that Windows-1252 would garble it."""
    lenient = data.decode("utf-8", "replace")
    invalid = lenient.count("\ufffd")
    return 20 * (len(lenient) - len(lenient.encode("ascii", "ignore")) - invalid) > invalid > 0


def page_bytes(text: str, source: str) -> bytes:
    """A page in UTF-8, without control characters. NUL stays, since HTML has rules for it."""
    try:
        data = text.encode()
    except UnicodeEncodeError:  # Half of a surrogate pair.
        return _replace_controls(text, source, _CONTROL_BUT_NUL).encode()
    # These tests take a small part of the time that a search with `NOT_IN_XML` does.
    codes = np.frombuffer(data, np.uint8)
    ordinary = sum(np.count_nonzero(codes == code) for code in b"\t\n\r")
    if np.count_nonzero(codes < 32) > ordinary or "\ufffe" in text or "\uffff" in text:
        return _replace_controls(text, source, _CONTROL_BUT_NUL).encode()
    return data


def without_controls(text: str, source: str) -> str:
    """Replace the characters that XML forbids: white space by a space, and others by U+FFFD."""
    return _replace_controls(text, source, NOT_IN_XML)


def _replace_controls(text: str, source: str, controls: re.Pattern[str]) -> str:
    odd = next((found for found in controls.finditer(text) if not found[0].isspace()), None)
    if odd:
        line = text.count("\n", 0, odd.start()) + 1
        notice(
            f"{source}, line {line}: XML cannot hold U+{ord(odd[0]):04X}. "
            "Such control characters are read as U+FFFD."
        )
    return controls.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
