"""Reads and writes bytes. Errors name the file, and a failed write leaves the old file whole."""

import contextlib
import errno
import os
import re
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

from ..errors import InputError

STDIN = Path("-")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

_STALE_SECONDS = 3600
_TEMPORARY = "The folder for temporary files, which TMPDIR can change"
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# Signs alone, such as the label `-`, and signed numbers. Neither can call or refer to anything.
_HARMLESS = re.compile(r"[+\-@]+|[+-][0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?")


def source_name(path: Path) -> str:
    """What errors call this file."""
    return "standard input" if path == STDIN else str(path)


def as_path(given: object, name: str) -> Path:
    """Check that the keyword `name` was given a path."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be the path of a file, not {given!r:.40}.")
    return Path(given)


def unpacked_name(name: Path | str) -> str:
    """A file's name without an extension such as .gz."""
    path = Path(str(name))
    return path.stem if path.suffix.lower() in PACKED_SUFFIXES else path.name


def unpacked_suffix(name: Path | str) -> str:
    """The extension of that name, in lower case."""
    return Path(unpacked_name(name)).suffix.lower()


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file to read, or standard input for `-`."""
    try:
        if path == STDIN:
            yield sys.stdin.buffer
            return
        # The file has no name, or xopen would trust a .gz that a browser has already unpacked.
        with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            yield file
    except OSError as error:
        raise InputError(f"{path!s:.500}: cannot be read ({error.strerror}).") from None


def read_bytes(path: Path) -> bytes:
    """A whole file, or standard input for `-`."""
    with opened(path) as file:
        return file.read()


def read_pieces(path: Path, size: int) -> Iterator[bytes]:
    """The same, `size` bytes at a time."""
    with opened(path) as file:
        yield from iter(lambda: file.read(size), b"")


class WriteError(InputError):
    """A file cannot be written. Unlike one bad input in a folder, it stops the run."""


@contextlib.contextmanager
def replacing(path: Path, later: contextlib.ExitStack | None = None) -> Iterator[BinaryIO]:
    """Open a scratch file that replaces `path` once it is complete and on disk.

    With `later`, that waits until the stack closes without an error.
    """
    with reporting(path), contextlib.ExitStack() as now:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        real = path.resolve()
        scratch = _scratch(real)
        now.callback(scratch.unlink, missing_ok=True)
        with scratch.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if real.exists():
            scratch.chmod(real.stat().st_mode)
        now.push(lambda failure, *_: None if failure else _rename(scratch, real))
        if later:
            later.push(now.pop_all())


def _rename(scratch: Path, path: Path) -> None:
    with reporting(path):
        scratch.replace(path)


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data`, or leave `path` as it was."""
    with replacing(path) as stream:
        stream.write(data)


def check_writable(*paths: Path) -> None:
    """Fail now if any of these cannot be written. Delete the scratch files of killed runs."""
    names: dict[Path, set[str]] = {}  # By folder, which is tried once.
    for path in paths:
        with reporting(path):
            if path.is_dir():
                raise InputError(f"{path}: is a folder. Name a file.")
            if path.is_file() or not path.exists():
                scratch = _scratch(real := path.resolve())
                if real.parent not in names:
                    scratch.touch(exist_ok=False)
                    scratch.unlink()
                names.setdefault(real.parent, set()).add(real.name[:100])
    for folder, own in names.items():
        for old in folder.glob(f".*.{'[0-9a-f]' * 8}.part"):
            with contextlib.suppress(OSError):
                if old.name[1:-14] in own and time.time() - old.stat().st_mtime > _STALE_SECONDS:
                    old.unlink()


def make_folder(path: Path) -> None:
    """Make a folder, unless it exists."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"{path}: cannot be made ({error.strerror}).") from None


@contextlib.contextmanager
def temporary_text(in_memory: int = 2**19) -> Iterator[IO[str]]:
    """A file for ASCII text that must wait. Past `in_memory` characters it goes to the disk."""
    with (
        reporting(_TEMPORARY),
        tempfile.SpooledTemporaryFile(in_memory, "w+", encoding="ascii") as file,
    ):
        yield file


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """A folder that is deleted afterwards."""
    with reporting(_TEMPORARY):
        folder = tempfile.TemporaryDirectory()
    with folder as name:
        yield Path(name)


def _scratch(path: Path) -> Path:
    """A name for a scratch file beside `path`. Refuses a `path` that is read-only."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "it is read-only")
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")


@contextlib.contextmanager
def reporting(place: Path | str) -> Iterator[None]:
    """Turn the system's error into one that names the place that was being written."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"{place}: cannot be written ({error.strerror}).") from None


def as_text(cell: str) -> str:
    """A CSV cell, with a `'` in front if a spreadsheet would take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
