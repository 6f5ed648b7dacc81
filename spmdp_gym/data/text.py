"""From a file's bytes to text. Every reader decodes through here."""

import codecs
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO, TypeVar

from w3lib.encoding import read_bom
from xopen import xopen

from ..errors import InputError, notice
from .files import opened, read_bytes, source_name, unpacked_suffix
from .limits import MAX_LINE, MAX_UNPACKED_BYTES

Item = TypeVar("Item")

BLOCK = 2**18
"""About how many bytes are decoded at a time."""

NOT_TEXT = (
    "holds a NUL, so it is not a text file. For UTF-16, pass --encoding utf-16-le or utf-16-be."
)

_LIKE_UTF8 = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}")

_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Zip files, and Excel's old format.
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class TextStream:
    """A file's text in blocks of whole lines. It can be read once."""

    def __init__(self, source: str, pieces: Iterable[str]) -> None:
        self.source, pieces = source, iter(pieces)
        self.suffix = unpacked_suffix(source)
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
        return cls(source, _decoded(_unpacked(opened(path), source), source, encoding))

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


def in_parts(
    items: Iterable[Item], size: float, length: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Gather items until their lengths add up to `size`. The last part may be empty."""
    part, held = [], 0
    for item in items:
        part.append(item)
        held += length(item)
        if held >= size:
            yield part
            part, held = [], 0
    yield part


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """Unpack and decode. Without a byte-order mark or `encoding`, the encoding is detected."""
    data = unpack(data, source, MAX_UNPACKED_BYTES)
    blocks = (data[at : at + BLOCK] for at in range(0, len(data), BLOCK))
    return "".join(_decoded(blocks, source, encoding))


def unpack(data: bytes, source: str, limit: int) -> bytes:
    """Unpack `data` if it is compressed, to at most `limit` bytes."""
    unpacked = io.BytesIO()
    for block in _unpacked(io.BytesIO(data), source):
        unpacked.write(block)
        if unpacked.tell() > max(limit, len(data)):
            raise InputError(
                f"{source}: unpacks to more than the limit of {limit:,} bytes. Split it."
            )
    return unpacked.getvalue()


def is_utf8(data: bytes, whole: bool = True) -> bool:
    """Whether these bytes are valid UTF-8. Unless `whole`, they may end inside a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=whole)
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


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark names. w3lib, like a browser, knows no UTF-32."""
    is_wide = data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
    return "utf-32" if is_wide else read_bom(data)[0]


def display_name(encoding: str) -> str:
    """An encoding's name as people know it, such as Windows-1252 for cp1252."""
    return encoding.upper().removesuffix("-SIG").replace("CP125", "Windows-125")


def telling_word(text: str, at: int | None = None) -> tuple[int, str]:
    """The place and the word of `text[at]`, by which a user can check an encoding.

    The default is the first character that is not ASCII.
    """
    if at is None:
        found = _NOT_ASCII.search(text)
        at = found.start() if found else 0
    before = re.split(r'[\s<>"]', text[max(0, at - 20) : at])[-1]
    after = re.split(r'[\s<>"]', text[at + 1 : at + 20])[0]
    return at, before + text[at : at + 1] + after


def _unpacked(file: AbstractContextManager[BinaryIO], source: str) -> Iterator[bytes]:
    with file as packed:
        try:
            stream = xopen(packed, "rb", threads=0)
            yield from iter(lambda: stream.read(BLOCK), b"")
        except Exception as error:  # The libraries of gzip, bzip2, xz and zstd share no class.
            raise InputError(f"{source}: a damaged file ({error}).") from None


def _decoded(blocks: Iterator[bytes], source: str, given: str | None) -> Iterator[str]:
    """Plain ASCII fits every encoding, so the first other block decides, however late it comes.

    A later block that does not fit is an error, because the text before it has already been used.
    """
    first, given = next(blocks, b""), None if given is None else check_encoding(given)
    if first.startswith(_ARCHIVES):
        raise InputError(f"{source}: is not a text file. Unpack it, or save a spreadsheet as CSV.")
    encoding = marked_encoding(first) or given
    if encoding and not (encoding.startswith("utf") or first.isascii()) and is_utf8(first):
        notice(f"{source}: looks like UTF-8, but is read as {encoding}, as you asked.")
    decoder = codecs.getincrementaldecoder(encoding or "ascii")()
    line, last = 1, "\n"  # Where the text so far ends, and its last character.
    is_told, is_told_of_mix = bool(given), bool(given)

    def line_after(text: str) -> int:
        return line + count_lines(last + text) - count_lines(last)

    def tell(text: str, at: int | None, advice: str = "") -> None:
        at, word = telling_word(text, at)
        notice(
            f"{source}, line {line_after(text[:at])}: not UTF-8, so it is read as {name}, which "
            f'gives "{word}". If that is wrong, pass --encoding.{advice}'
        )

    for data, following in itertools.pairwise(itertools.chain([first], blocks, [b""])):
        if not (encoding or data.isascii()):
            # A guess among more encodings takes "5 µg" for Chinese, and "5 €" for Russian.
            # UTF-8 that was cut short still counts as that, and so gives an error.
            whole = not following and data[:-3].isascii()
            encoding = "utf-8" if is_utf8(data + following[:3], whole) else "cp1252"
            decoder = codecs.getincrementaldecoder(encoding)()
        name = display_name(encoding or "utf-8")
        try:
            text = decoder.decode(data, final=not following)
        except UnicodeDecodeError as error:
            before = bytes(error.object[: error.start]).decode(encoding or "ascii", "replace")
            raise InputError(
                f"{source}, line {line_after(before)}: invalid bytes in a file that is read as "
                f"{name}. Save all of it in one encoding, or name that with --encoding."
            ) from None
        except UnicodeError as error:
            raise InputError(f"{source}, line {line}: not {name} ({error}).") from None
        if (nul := text.find("\0")) >= 0:
            raise InputError(f"{source}, line {line_after(text[:nul])}: {NOT_TEXT}")
        # Nearly any bytes are valid Windows-1252, so a part that is UTF-8 gives no error.
        if encoding == "cp1252" and not is_told_of_mix and (garbled := _LIKE_UTF8.search(data)):
            tell(text, garbled.start(), " If it is partly UTF-8, save it all as one.")
            is_told = is_told_of_mix = True
        elif name != "UTF-8" and not is_told:
            tell(text.removeprefix("\ufeff"), None)
            is_told = True
        # Drop the byte-order mark. Files that were joined end to end have one each.
        yield (last + text).replace("\n\ufeff", "\n")[1:]
        line, last = line_after(text), text[-1:] or last


def _whole_lines(pieces: Iterable[str], source: str) -> Iterator[str]:
    """A last line with no end stays in its block, so that the `head` of a short file has it."""
    rest, line = "", 1
    for piece, following in itertools.pairwise(itertools.chain(filter(None, pieces), [""])):
        rest += piece
        # A final CR may be the first half of a CRLF.
        end = max(rest.rfind("\n"), rest.rfind("\r", 0, -1)) + 1
        if len(rest) - end > MAX_LINE:
            raise InputError(
                f"{source}, line {line + count_lines(rest[:end])}: longer than the limit of "
                f"{MAX_LINE:,} characters."
            )
        if end := end if following else len(rest):
            block, rest = rest[:end], rest[end:]
            line += count_lines(block)
            yield block
