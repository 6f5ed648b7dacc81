"""Reads and writes bytes. Errors name the file, and a failed write leaves the old file whole."""

import contextlib
import errno
import glob
import gzip
import os
import secrets
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from ..errors import InputError

STDIN = Path("-")
TARGET_TABLES = ("targets.csv", "targets.jsonl")  # In a folder of examples, beside `input/`.

_STALE_SECONDS = 3600


def source_name(path: Path) -> str:
    """What errors call this file."""
    return "standard input" if path == STDIN else str(path)


def as_path(given: object, name: str) -> Path:
    """Check that the keyword `name` was given a path."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be the path of a file, not {given!r:.40}.")
    return Path(given)


def read_bytes(path: Path) -> bytes:
    """A whole file, or standard input for `-`."""
    return next(read_pieces(path, size=-1), b"")


def read_pieces(path: Path, size: int) -> Iterator[bytes]:
    """Read a file, or standard input for `-`, `size` bytes at a time. -1 reads it all."""
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            yield from iter(lambda: file.read(size), b"")
    except OSError as error:
        raise InputError(f"{path!s:.500}: cannot be read ({error.strerror}).") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a scratch file that replaces `path` once it is complete and on disk."""
    with _reporting(path):
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        real = path.resolve()
        scratch = _scratch(real)
        try:
            with scratch.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if real.exists():
                scratch.chmod(real.stat().st_mode)
            scratch.replace(real)
        finally:
            scratch.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data`, or leave `path` as it was."""
    with replacing(path) as stream:
        stream.write(data)


def deliver(texts: str | Iterable[str], target: Path | None, stdout: TextIO) -> None:
    """Write a command's result, as it comes, to `target` in UTF-8, or else to `stdout`.

    If `texts` raises an error, `target` is left as it was. A name that ends in .gz is gzipped.
    """
    texts = [texts] if isinstance(texts, str) else texts
    if target is None:
        for text in texts:
            stdout.write(text)
            stdout.flush()
        return
    with replacing(target) as stream:
        parts = (text.encode(errors="backslashreplace") for text in texts)
        if target.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                packed.writelines(parts)
        else:
            stream.writelines(parts)


def check_writable(path: Path) -> None:
    """Fail now, not after a long run, if `path` cannot be written. Delete old scratch files."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file.")
    if path.is_file() or not path.exists():
        with _reporting(path):
            scratch = _scratch(path.resolve())
            scratch.touch(exist_ok=False)
            scratch.unlink()
            _remove_stale_scratch(path.resolve())


def make_folder(path: Path) -> None:
    """Make a folder to write files in, unless it exists."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be made ({error.strerror}).") from None
    check_writable(path / "result.json")


def check_distinct(target: Path | None, *sources: Path | None) -> None:
    """Refuse to write over one of a command's inputs, or over an example in a folder of them."""
    if target is None or (written := _status(target)) is None:
        return
    # An earlier model or result may lie in such a folder, and may be replaced.
    is_example = target.is_file() and (
        target.resolve().parent.name in ("input", "target") or target.name.lower() in TARGET_TABLES
    )
    for source in filter(None, sources):
        inside = is_example and source.resolve() in target.resolve().parents
        if inside or _is_same(written, source):
            raise InputError(f"{target}: writing here would overwrite an input. Name another path.")


def check_not_appended(source: Path, stdout: TextIO) -> None:
    """Refuse `predict FILE >> FILE`, which would go on reading what it wrote."""
    written = _status(stdout)
    if written and stat.S_ISREG(written.st_mode) and _is_same(written, source):
        raise InputError(f"{source_name(source)}: is also the output. Write to another file.")


def _status(file: Path | TextIO) -> os.stat_result | None:
    try:
        return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError, AttributeError):
        return None


def _is_same(written: os.stat_result, source: Path) -> bool:
    read = _status(sys.stdin if source == STDIN else source)
    return bool(read and os.path.samestat(read, written) and not stat.S_ISCHR(read.st_mode))


def _scratch(path: Path) -> Path:
    """A name for a scratch file beside `path`. Refuses a `path` that is read-only."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "it is read-only")
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")


def _remove_stale_scratch(path: Path) -> None:
    """A killed process leaves its scratch file behind."""
    for old in path.parent.glob(f".{glob.escape(path.name[:100])}.{'[0-9a-f]' * 8}.part"):
        with contextlib.suppress(OSError):
            if time.time() - old.stat().st_mtime > _STALE_SECONDS:
                old.unlink()


@contextlib.contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None
