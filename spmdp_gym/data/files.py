"""Reading and writing bytes, with errors that name the file and writes that lose nothing."""

import contextlib
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from ..errors import InputError

STDIN = Path("-")


def source_name(path: Path) -> str:
    """What errors call this file."""
    return "standard input" if path == STDIN else str(path)


def read_bytes(path: Path) -> bytes:
    """A whole file, or standard input for `-`."""
    try:
        return sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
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


def deliver(text: str, target: Path | None, stdout: TextIO) -> None:
    """Write a command's result to `target` in UTF-8, or else to `stdout`."""
    if target:
        write_atomically(target, text.encode())
    else:
        stdout.write(text)


def check_writable(path: Path) -> None:
    """Fail now, not after a long run, if `path` cannot be written."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file.")
    if path.is_file() or not path.exists():
        with _reporting(path):
            scratch = _scratch(path.resolve())
            scratch.touch(exist_ok=False)
            scratch.unlink()


def check_distinct(target: Path | None, *sources: Path | None) -> None:
    """Refuse to write over one of a command's own inputs."""
    for source in sources:
        if target and source and target.exists() and source.exists() and target.samefile(source):
            raise InputError(f"{target}: writing here would overwrite an input. Name another path.")


def _scratch(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")


@contextlib.contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None
