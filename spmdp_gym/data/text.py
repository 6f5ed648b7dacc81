"""From a file's bytes to text. Every reader decodes through here."""

import codecs
import gzip
import io
import itertools
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError, notice
from .files import read_bytes, read_pieces, source_name
from .limits import MAX_LINE, MAX_UNPACKED_BYTES

BLOCK = 2**18
"""About how many bytes are decoded at a time."""

# Latin-1 fills the five gaps, as in browsers.
WINDOWS_1252 = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))

_GZIP = b"\x1f\x8b"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xfd7zXZ", b"BZh91AY", b"\x28\xb5\x2f\xfd")
_NUL = "holds a NUL, so this is not a text file. Or is it UTF-16? Then pass --encoding utf-16."
_MIXED = "Save all of it in one encoding, or name that with --encoding."


class TextStream:
    """A file's text in blocks of whole lines, to be read once. `head` is the first block."""

    def __init__(self, source: str, pieces: Iterable[str]) -> None:
        self.source = source
        self._rest = _whole_lines(pieces, source)
        self.head = next(self._rest, "")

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
    """Unpack gzip. Then go by a byte-order mark, else `encoding`, else UTF-8, else Windows-1252."""
    return "".join(_decoded(_bounded(data, source, MAX_UNPACKED_BYTES), source, encoding))


def unpack(data: bytes, source: str, limit: int) -> bytes:
    """The data, out of gzip if it is in it."""
    return b"".join(_bounded(data, source, limit))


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
    """Pieces of bytes as the file that `gzip` wants. A pipe cannot be peeked at and read again."""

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
    decoder = _Decoder(source, _known_encoding(first, source, encoding))
    for piece in itertools.chain([first], pieces):
        yield decoder.decode(piece)
    yield decoder.decode(b"", final=True)


def _known_encoding(first: bytes, source: str, given: str | None) -> str | None:
    """The encoding that the file's first bytes or the user state."""
    given = None if given is None else check_encoding(given)
    if marked := next((name for mark, name in _MARKS if first.startswith(mark)), None):
        return marked
    if given in (None, "utf-16"):
        # Spaces, line ends and Latin letters leave zeros on one side of each byte pair.
        even, odd = first[:4096:2].count(0), first[1:4096:2].count(0)
        many = max(even, odd) * 8 > min(len(first), 4096) and min(even, odd) * 10 < max(even, odd)
        return ("utf-16-be" if even > odd else "utf-16-le") if many or given else None
    if not given.startswith("utf") and _is_mostly_utf8(first, odds=0.1):
        notice(f"{source}: looks like UTF-8, but is read as {given}, as you asked.")
    return given


def _is_mostly_utf8(data: bytes, odds: float) -> bool:
    """Whether UTF-8 reads more than one character beyond ASCII for every `odds` that it cannot."""
    lenient = data.decode("utf-8", "replace")
    invalid = lenient.count("\ufffd")
    return (len(lenient) - len(lenient.encode("ascii", "ignore")) - invalid) * odds > invalid


class _Decoder:
    """Without a known encoding, the first piece that is not ASCII decides: UTF-8 or Windows-1252.

    A file that is partly each is refused, since either reading would garble it.
    """

    def __init__(self, source: str, encoding: str | None) -> None:
        self._source, self._encoding, self._guessing = source, encoding, encoding is None
        self._decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
        self._legacy = False
        self._line = 1
        self._last = "\n"  # The last character so far.

    def decode(self, data: bytes, final: bool = False) -> str:
        if self._encoding is None and b"\0" in data:
            raise self._error(data[: data.index(0)].decode("latin-1"), _NUL)
        try:
            text = self._decode_legacy(data) if self._legacy else self._decoder.decode(data, final)
        except UnicodeDecodeError as error:
            text = self._fall_back(error)
        except UnicodeError as error:
            raise self._error("", f"not {self._encoding} ({error}).") from None
        if "\0" in text:
            raise self._error(text[: text.index("\0")], _NUL)
        self._guessing = self._guessing and text.isascii()
        self._line = self._line_after(text)
        # Files that were joined end to end keep a byte-order mark each.
        text, self._last = (
            (self._last + text).replace("\n\ufeff", "\n")[1:],
            text[-1:] or self._last,
        )
        return text

    def _fall_back(self, error: UnicodeDecodeError) -> str:
        data = bytes(error.object)
        before = data[: error.start].decode(self._encoding or "utf-8", "replace")
        if not self._guessing or _is_mostly_utf8(data, odds=20):
            name = (self._encoding or "utf-8").upper()
            raise self._error(before, f"invalid bytes in a file that is read as {name}. {_MIXED}")
        cause = "not UTF-8, so the file is read as Windows-1252 (Latin-1)."
        notice(str(self._error(before, f"{cause} If that is wrong, pass --encoding.")))
        self._legacy = True
        return self._decode_legacy(data)

    def _decode_legacy(self, data: bytes) -> str:
        if _is_mostly_utf8(data, odds=20):
            raise self._error("", f"UTF-8 follows in a file that began as Windows-1252. {_MIXED}")
        return data.decode("latin-1").translate(WINDOWS_1252)

    def _line_after(self, text: str) -> int:
        return self._line + count_lines(self._last + text) - count_lines(self._last)

    def _error(self, before: str, cause: str) -> InputError:
        return InputError(f"{self._source}, line {self._line_after(before)}: {cause}")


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
