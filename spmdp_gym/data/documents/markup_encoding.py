"""From the bytes of HTML or XML, which may declare their encoding, to text that XML can hold."""

import contextlib
import re

import numpy as np
from w3lib.encoding import html_to_unicode, to_unicode

from ...errors import InputError, notice
from ..text import (
    NOT_TEXT,
    check_encoding,
    decode,
    display_name,
    is_utf8,
    marked_encoding,
    telling_word,
)
from ..tree import NOT_IN_XML

# w3lib and lxml pass over names that Python knows and XML files use, such as latin-1 and IBM437.
_DECLARED = re.compile(
    rb"""<!--.*?(?:-->|\Z)|(?:<\?xml\s[^>]*?encoding|<meta\s[^>]*?charset)\s*=\s*["']?([\w.:-]+)""",
    re.S | re.I,
)
_BINARY = re.compile(r"[^<\0]*+<?\0")  # A NUL before the first tag's name.
_CONTROL_BUT_NUL = re.compile(NOT_IN_XML.pattern.replace("\x00", "\x01"))


def as_browsers_decode(data: bytes) -> tuple[str, str]:
    """A page's encoding and its text, with no checks and no notices."""
    # w3lib 2.6 crashes on a page that was cut off just after this tag's name.
    return html_to_unicode(None, data + b" " * (data[-5:].lower() == b"<meta"))


def decode_page(data: bytes, source: str, encoding: str | None = None) -> str:
    """Decode HTML as a browser does, unless it is valid UTF-8.

    `encoding` overrules all but a byte-order mark.
    """
    if encoding is not None and not marked_encoding(data):
        used = check_encoding(encoding)
        text = to_unicode(data, used)
    elif not data.isascii() and b"\0" not in data and is_utf8(data):
        return data.decode("utf-8-sig")  # A saved page keeps the declaration that it had.
    else:
        used, text = as_browsers_decode(data)
    if _BINARY.match(text):
        raise InputError(f"{source}: {NOT_TEXT}")
    if "\ufffd" in text and "\ufffd".encode() not in data:
        cause = f'read as {display_name(used)}, but "{{}}" has invalid bytes'
        _tell(source, cause, text, text.index("\ufffd"))
    elif encoding is None and used != "utf-8" and not (text.isascii() and data.isascii()):
        _tell(source, f'read as {display_name(used)}, which gives "{{}}"', text)
    return text


def decode_markup(data: bytes, source: str) -> str:
    """Decode for libxml2: by the byte-order mark, the declared encoding, or else as plain text."""
    declared = next((m[1] for m in _DECLARED.finditer(data[:8192]) if m[1]), b"utf-8").decode()
    if marked_encoding(data) or b"\0" in data or (data.isascii() and b"\x1b" not in data):
        return decode(data, source)
    try:
        codec = check_encoding(declared)
    except InputError:
        raise InputError(
            f"{source}: declares the unknown encoding {declared}. Name it with --encoding."
        ) from None
    if codec.startswith("utf"):
        return decode(data, source, "utf-8" if _is_partly_utf8(data) else None)
    if not data.isascii() and is_utf8(data):
        notice(f"{source}: declares {declared} but holds UTF-8, so it is read as UTF-8.")
        return decode(data, source)
    # Like browsers, w3lib takes Latin-1 for Windows-1252, as most such files are.
    is_western = codec in ("ascii", "iso8859-1", "cp1252")
    text = to_unicode(data, "cp1252") if is_western else data.decode(codec, "replace")
    if "\ufffd" in text:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(
            f"{source}, line {line}: not in its declared encoding, {declared}. "
            "Name the right one with --encoding."
        )
    _tell(source, f'read as {declared}, which gives "{{}}"', text)
    return text


def _is_partly_utf8(data: bytes) -> bool:
    """Whether valid UTF-8 is mixed with other bytes. A stray pair, as in `ß“`, does not count."""
    lenient = data.decode("utf-8", "replace")
    invalid = lenient.count("\ufffd")
    return 20 * (len(lenient) - len(lenient.encode("ascii", "ignore")) - invalid) > invalid > 0


def _tell(source: str, cause: str, text: str, at: int | None = None) -> None:
    """Give a notice, with a word of the text in the braces of `cause`."""
    at, word = telling_word(text, at)
    line = text.count("\n", 0, at) + 1
    notice(f"{source}, line {line}: {cause.format(word)}. If that is wrong, pass --encoding.")


def page_bytes(text: str, source: str) -> bytes:
    """A page in UTF-8, without control characters. NUL stays, since HTML has rules for it."""
    with contextlib.suppress(UnicodeEncodeError):  # Half of a surrogate pair.
        # These tests take a small part of the time that a search with `NOT_IN_XML` does.
        codes = np.frombuffer(data := text.encode(), np.uint8)
        ordinary = sum(np.count_nonzero(codes == code) for code in b"\t\n\r")
        if not (np.count_nonzero(codes < 32) > ordinary or "\ufffe" in text or "\uffff" in text):
            return data
    return without_controls(text, source, _CONTROL_BUT_NUL).encode()


def without_controls(text: str, source: str, controls: re.Pattern[str] = NOT_IN_XML) -> str:
    """Replace the characters that XML forbids: white space by a space, and others by U+FFFD."""
    odd = next((found for found in controls.finditer(text) if not found[0].isspace()), None)
    if odd:
        line = text.count("\n", 0, odd.start()) + 1
        notice(
            f"{source}, line {line}: XML cannot hold U+{ord(odd[0]):04X}. "
            "Such control characters are read as U+FFFD."
        )
    return controls.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
