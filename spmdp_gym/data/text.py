"""From a file's bytes to text. Every reader decodes through here."""

import codecs
import functools
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError, notice
from .files import read_bytes, read_pieces, source_name
from .limits import MAX_LINE, MAX_UNPACKED_BYTES

BLOCK = 2**18
"""About how many bytes are decoded at a time."""

# Five bytes mean nothing in Windows-1252. Like browsers, we read them as Latin-1.
WINDOWS_1252 = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))

_GZIP = b"\x1f\x8b"
_MARKED = ("utf-16", "utf-32")  # What chardet calls files with their byte-order marks.
_DETECTED = (*_MARKED, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xfd7zXZ", b"BZh91AY", b"\x28\xb5\x2f\xfd")
_NUL = "holds a NUL, so it is not a text file. For UTF-16, pass --encoding utf-16-le or utf-16-be."
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_LIKE_UTF8 = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}")


class TextStream:
    """A file's text in blocks of whole lines. It can be read once."""

    def __init__(self, source: str, pieces: Iterable[str]) -> None:
        self.source, pieces = source, iter(pieces)
        self.suffix = Path(source.lower().removesuffix(".gz")).suffix
        self.opening = next(pieces, "")  # The first piece, which may end within a line.
        self._pieces = itertools.chain([self.opening], pieces)
        self._rest = _whole_lines(self._pieces, source)

    @functools.cached_property
    def head(self) -> str:
        """The first block."""
        return next(self._rest, "")

    def pieces(self) -> Iterator[str]:
        """The text in pieces of any length, for a format whose lines may be very long."""
        return iter(self) if "head" in vars(self) else self._pieces

    @classmethod
    def open(cls, path: Path, encoding: str | None = None) -> "TextStream":
        """A file of any size, or standard input for `-`."""
        source = source_name(path)
        return cls(source, _decoded(_unpacked(read_pieces(path, BLOCK), source), source, encoding))

    @classmethod
    def of(cls, text: str, source: str) -> "TextStream":
        """Text that is already in memory."""
        return cls(source, (text[at : at + BLOCK] for at in range(0, len(text), BLOCK)))

    def __iter__(self) -> Iterator[str]:
        return itertools.chain([self.head], self._rest)

    def lines(self) -> Iterator[str]:
        """Every line, with its end."""
        return itertools.chain.from_iterable(map(split_lines, self))


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with its line ends as they are."""
    return decode(read_bytes(path), source_name(path), encoding)


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only LF, CRLF and CR end one."""
    return io.StringIO(text, newline="").readlines()


def count_lines(text: str) -> int:
    """How many line ends the text has."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """Unpack gzip and decode. Without a byte-order mark or `encoding`, the encoding is detected."""
    return "".join(_decoded(_bounded(data, source, MAX_UNPACKED_BYTES), source, encoding))


def unpack(data: bytes, source: str, limit: int) -> bytes:
    """Unpack `data` if it is gzip, to at most `limit` bytes."""
    return b"".join(_bounded(data, source, limit))


def is_utf8(data: bytes, whole: bool = True) -> bool:
    """Whether these bytes are valid UTF-8. Unless `whole`, they may end inside a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, whole)
    except UnicodeDecodeError:
        return False
    return True


def check_encoding(name: object) -> str:
    """Python's own name for a text encoding."""
    try:
        "a".encode(str(name))
        codecs.getincrementaldecoder(str(name))
        return codecs.lookup(str(name)).name
    except (LookupError, ValueError):
        raise InputError(
            f"Unknown encoding {name!r}. Give one such as utf-8, cp1252, cp1251 or shift_jis."
        ) from None


def _sliced(data: bytes) -> Iterator[bytes]:
    return (data[at : at + BLOCK] for at in range(0, len(data), BLOCK))


def _bounded(data: bytes, source: str, limit: int) -> Iterator[bytes]:
    """Gzip is unpacked twice, so that its size is checked before any of it is kept."""
    sizes = itertools.accumulate(map(len, _unpacked(_sliced(data), source)))
    if data.startswith(_GZIP) and any(size > limit for size in sizes):
        raise InputError(f"{source}: unpacks to more than the limit of {limit:,} bytes. Split it.")
    return _unpacked(_sliced(data), source)


class _Joined(io.RawIOBase):
    """Presents pieces of bytes as a file for `gzip`, since a pipe cannot be opened again."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = pieces, io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        data = self._piece.read(size)
        while len(data) < size and (piece := next(self._pieces, b"")):
            self._piece = io.BytesIO(piece)
            data += self._piece.read(size - len(data))
        return data


def _unpacked(pieces: Iterator[bytes], source: str) -> Iterator[bytes]:
    first = next(pieces, b"")
    pieces = itertools.chain([first], pieces)
    if not first.startswith(_GZIP):
        yield from pieces
        return
    try:
        with gzip.GzipFile(fileobj=_Joined(pieces), mode="rb") as stream:
            yield from iter(lambda: stream.read(BLOCK), b"")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source}: a damaged gzip file ({error}).") from None


def _decoded(pieces: Iterator[bytes], source: str, encoding: str | None) -> Iterator[str]:
    first = next(pieces, b"")
    if first.startswith(_ARCHIVES):
        raise InputError(
            f"{source}: is not a text file. Unpack it, or save a spreadsheet as CSV. "
            "Only gzip is read as it is."
        )
    stated = None if encoding is None else _stated_encoding(first, source, encoding)
    decoder = _Decoder(source, stated)
    for piece in itertools.chain([first], pieces):
        yield decoder.decode(piece)
    yield decoder.decode(b"", final=True)


def _detect(data: bytes, whole: bool = False) -> str:
    """The encoding of these bytes. Unless `whole`, they may end inside a character."""
    if data.startswith(codecs.BOM_UTF8) or (b"\0" not in data and is_utf8(data, whole)):
        return "utf-8"
    import chardet  # Here, so that UTF-8 files do not wait for it to load.

    found = chardet.detect(
        data, include_encodings=_DETECTED, max_bytes=len(data), compat_names=False
    )
    # chardet names none for what it takes to be binary, as it does any text that starts "BMW".
    return found["encoding"] or "cp1252"


def _stated_encoding(first: bytes, source: str, given: str) -> str:
    """The encoding that the user named. A byte-order mark overrules it."""
    given, found = check_encoding(given), _detect(first)
    is_marked = first.startswith(codecs.BOM_UTF8) or found in _MARKED
    if is_marked or (given in _MARKED and found.startswith(given)):
        return found
    if found == "utf-8" and not (given.startswith("utf") or first.isascii()):
        notice(f"{source}: looks like UTF-8, but is read as {given}, as you asked.")
    return given


class _Decoder:
    """Decodes one file, piece by piece.

    With no `encoding`, the first piece that is not plain ASCII decides, however late it comes. A
    later piece that does not fit is an error, because the text before it has already been used.
    """

    def __init__(self, source: str, encoding: str | None) -> None:
        self._source, self._is_named = source, encoding is not None
        self._undecided = not self._is_named
        self._use(encoding or "utf-8")
        self._may_be_mixed = False  # Any bytes are valid Windows-1252, so UTF-8 gives no error.
        self._line = 1
        self._last = "\n"  # The last character so far.

    def decode(self, data: bytes, final: bool = False) -> str:
        if deciding := self._undecided:
            data = self._decoder.getstate()[0] + data  # The last piece may have split a character.
            self._use(_detect(data, final))
            self._may_be_mixed = self._encoding == "cp1252"
        text = self._text(data, final)
        if "\0" in text:
            raise InputError(self._message(text[: text.index("\0")], _NUL))
        if self._may_be_mixed and (garbled := _LIKE_UTF8.search(data)):
            self._may_be_mixed = False
            self._show(text, garbled.start(), " If it is partly UTF-8, save it all as one.")
        elif deciding and self._encoding != "utf-8":
            found = _NOT_ASCII.search(text) or re.search(r"\S", text)
            self._show(text, found.start() if found else 0)
        self._undecided = deciding and self._encoding == "utf-8" and text.isascii()
        self._line = self._line_after(text)
        # Drop the byte-order mark. Files that were joined end to end have one each.
        unmarked = (self._last + text).replace("\n\ufeff", "\n")[1:]
        self._last = text[-1:] or self._last
        return unmarked

    def _use(self, encoding: str) -> None:
        self._encoding, self._decoder = encoding, codecs.getincrementaldecoder(encoding)()
        self._name = encoding.upper().removesuffix("-SIG").replace("CP125", "Windows-125")

    def _text(self, data: bytes, final: bool) -> str:
        if self._encoding == "cp1252" and not self._is_named:
            return codecs.charmap_decode(data, "strict", WINDOWS_1252)[0]
        try:
            return self._decoder.decode(data, final)
        except UnicodeDecodeError as error:
            before = bytes(error.object[: error.start]).decode(self._encoding, "replace")
            cause = (
                f"invalid bytes in a file that is read as {self._name}. "
                "Save all of it in one encoding, or name that with --encoding."
            )
        except UnicodeError as error:
            before, cause = "", f"not {self._encoding} ({error})."
        raise InputError(self._message(before, cause))

    def _show(self, text: str, at: int, advice: str = "") -> None:
        """Name the encoding in a notice, with the word at `text[at]` for the user to check."""
        start = re.split(r"[ \t\r\n]", text[max(0, at - 20) : at])[-1]
        word = start + re.split(r"[ \t\r\n]", text[at : at + 20])[0]
        cause = f'not UTF-8, so it is read as {self._name}, which gives "{word}".'
        notice(self._message(text[:at], f"{cause} If that is wrong, pass --encoding.{advice}"))

    def _line_after(self, text: str) -> int:
        return self._line + count_lines(self._last + text) - count_lines(self._last)

    def _message(self, before: str, cause: str) -> str:
        return f"{self._source}, line {self._line_after(before)}: {cause}"


def _whole_lines(pieces: Iterable[str], source: str) -> Iterator[str]:
    rest, line = "", 1
    for piece in pieces:
        rest += piece
        # A final CR may be the first half of a CRLF.
        if end := max(rest.rfind("\n"), rest.rfind("\r", 0, -1)) + 1:
            block, rest = rest[:end], rest[end:]
            line += count_lines(block)
            yield block
        if len(rest) > MAX_LINE:
            raise InputError(
                f"{source}, line {line}: longer than the limit of {MAX_LINE:,} characters."
            )
    if rest:
        yield rest
