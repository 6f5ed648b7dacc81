"""The one way in which commands write. It never costs the user an input or labelled data.

A prediction looks just like labelled data, and becomes that once somebody corrects it. So the cache
keeps a *receipt* for what we write: an empty file, named by a hash of the output's path, size and
time. A file that may hold labels is replaced only while it has one. A converter's table needs none,
since a nightly job may start with an empty cache. But it gets a second receipt, for its path alone,
which tells a table that was corrected here from one that was written elsewhere.
"""

import contextlib
import hashlib
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TextIO

from xopen import xopen

from ..cache import cache_folders, writable_cache
from ..errors import InputError
from .documents.folders import is_of_an_example
from .files import (
    PACKED_SUFFIXES,
    STDIN,
    check_writable,
    make_folder,
    read_pieces,
    replacing,
    reporting,
)

_RECEIPTS = "receipts"
_MANY = 100  # Among more outputs than this, only those that look labelled get a receipt.
_MODEL = re.compile(rb"PK\x03\x04.{26}model\.json", re.DOTALL)
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x1a]")
_JSON_LABELS = re.compile(
    rb'.\[|"(text|data|content|sentence|tokens|words|annotation_id)"\s*:', re.DOTALL
)
# Two lines of several cells, or one with tabs, a pair of sentences, or word/TAG items.
_TEXT_LABELS = re.compile(rb"\S[ ,;|]+\S.*\s*[\r\n].*\S[ ,;|]+\S|\S\t|\|\|\||\S[/|_][A-Z]")
# What only results begin with: a page, a picture, XML, or a converter's table of pages.
_RESULT = re.compile(
    rb"<(\?xml|!doctype|html|svg)\b|file,(?![^\n]*(word|token|form|sent))[^\n]*\n[^,]*\.(html?|xml),",
    re.IGNORECASE,
)
_TABLE = re.compile(rb'\W*file[,"]')  # A converter's CSV or JSON Lines, perhaps saved by a user.


class Outputs:
    """The files that one command writes. `inputs` are the files and folders that it reads."""

    def __init__(self, *inputs: Path | None) -> None:
        self._files: set[tuple[int, int]] = set()
        self._folders: list[Path] = []
        self._claimed: dict[Path, bool] = {}  # Whether each was there already.
        self._waiting: contextlib.ExitStack | None = None
        self.reads(*inputs)

    def reads(self, *inputs: Path | None) -> None:
        """Add inputs. Call this before `claim`."""
        for path in filter(None, inputs):
            if path != STDIN and path.is_dir():
                self._folders.append(path)
            elif found := identity(path):
                self._files.add(found)

    def claim(self, *paths: Path | None, in_folder: bool = False, fixed: bool = False) -> None:
        """Refuse now, and not after a long run, any of these that must not or cannot be written.

        `in_folder` makes their folders. Names that are `fixed`, such as `runs.csv`, hold results.
        """
        wanted = list(filter(None, paths))
        for path in wanted:
            if (real := _real(path)) in self._claimed:
                raise InputError(f"{path}: two outputs would have this name. Rename one.")
            if path.is_file():
                self._check_replaceable(path, fixed and not path.is_symlink())
            elif is_of_an_example(real):
                raise _refusal(path, "an example")
            self._claimed[real] = path.exists()
        for folder in dict.fromkeys(path.parent for path in wanted if in_folder):
            make_folder(folder)
        check_writable(*wanted)

    def _check_replaceable(self, path: Path, is_result: bool) -> None:
        head, own = _head(path), identity(path)
        is_ours = _MODEL.match(head) or is_own_result(path)
        inside = (identity(each) for folder in self._folders for each in _files_in(folder))
        if own in self._files or (not is_ours and own in inside):
            raise _refusal(path, "an input")
        if is_of_an_example(_real(path)):
            raise _refusal(path, "an example")
        if is_ours or is_result:
            return
        if _may_be_labelled(_real(path), head) or (_TABLE.match(head) and _has(_receipt(path, ""))):
            raise InputError(
                f"{path}: may hold labelled data, and is not an unchanged result of spmdp's, so it "
                "is not overwritten. Name another path, or delete it."
            )

    def write(self, path: Path, content: bytes | str | Iterable[str]) -> None:
        """Write a file as its parts come, in UTF-8. A name such as NAME.gz gets it compressed.

        If `content` raises an error, `path` is left as it was.
        """
        if (real := _real(path)) not in self._claimed:
            self.claim(path)
        if path.is_file() and not self._claimed[real]:  # As where the case of names is ignored.
            raise InputError(f"{path}: was made by something else during this run, and is kept.")
        texts = [content] if isinstance(content, str | bytes) else content
        parts = (x if isinstance(x, bytes) else x.encode(errors="backslashreplace") for x in texts)
        with contextlib.ExitStack() as now:
            finish = self._waiting if self._waiting and self._claimed[real] else now
            finish.push(lambda failure, *_: None if failure else self._note(path))
            with replacing(path, finish) as stream:
                if (suffix := path.suffix.lower()) in PACKED_SUFFIXES:
                    with xopen(stream, "wb", threads=0, format=suffix[1:]) as packed:
                        packed.writelines(parts)
                else:
                    stream.writelines(parts)

    def write_folder(self, folder: Path, contents: Mapping[str, bytes | str]) -> None:
        """Write several files `together`, by their names in `folder`."""
        with self.together():
            for name, content in contents.items():
                self.write(folder / name, content)

    def deliver(self, texts: str | Iterable[str], target: Path | None, stdout: TextIO) -> None:
        """Write a command's result to `target`, or else to `stdout`, as it comes."""
        if target:
            self.write(target, texts)
            return
        if identity(stdout) in self._files and stat.S_ISREG(os.fstat(stdout.fileno()).st_mode):
            raise InputError("Standard output goes to one of the inputs. Write to another file.")
        for text in [texts] if isinstance(texts, str) else texts:
            stdout.write(text)
            stdout.flush()

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """New files appear as they are written, but none is replaced unless all goes well."""
        try:
            with contextlib.ExitStack() as self._waiting:
                yield
        finally:
            self._waiting = None

    def _note(self, path: Path) -> None:
        self._claimed[_real(path)] = True
        if path.is_file() and (len(self._claimed) < _MANY or _may_be_labelled(path, _head(path))):
            with contextlib.suppress(OSError):  # A cache that cannot be written stops no command.
                if folder := writable_cache(_RECEIPTS):
                    (folder / _receipt(path, _version(path))).touch()
                    if _TABLE.match(_head(path)):
                        (folder / _receipt(path, "")).touch()


def is_own_result(path: Path) -> bool:
    """Whether a command wrote this file, and nothing has changed it since."""
    return _has(_receipt(path, _version(path)))


def identity(file: Path | TextIO) -> tuple[int, int] | None:
    """What all names of one file share. A terminal has none, nor has a file that is missing."""
    file = sys.stdin if file == STDIN else file
    try:
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError, AttributeError):
        return None
    return None if stat.S_ISCHR(status.st_mode) else (status.st_dev, status.st_ino)


def _real(path: Path) -> Path:
    with reporting(path):
        return Path(os.path.realpath(path))


def _files_in(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (own := identity(Path(parent))) in seen:
            folders.clear()
        seen.add(own)
        yield from (Path(parent, name) for name in names)


def _version(path: Path) -> str:
    status = path.stat()
    return f" {status.st_size} {status.st_mtime_ns}"


def _receipt(path: Path, version: str) -> str:
    return hashlib.sha256(os.fsencode(f"{_real(path)}{version}")).hexdigest()[:32]


def _has(receipt: str) -> bool:
    return any((folder / _RECEIPTS / receipt).exists() for folder in cache_folders())


def _head(path: Path) -> bytes:
    head = next(read_pieces(path, 2**16), b"")
    with contextlib.suppress(zlib.error):
        return zlib.decompressobj(31).decompress(head, 2**16) or head
    return head


def _may_be_labelled(path: Path, head: bytes) -> bool:
    """A guess that errs towards yes. It looks at ASCII alone, so any encoding will do."""
    if path.suffix.lower() in (".ann", ".txt") and path.with_suffix(".ann").exists():
        return True
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if _RESULT.match(text):
        return False
    if re.match(rb'[\[{]\s*["\[\]{}]', text):
        return bool(_JSON_LABELS.search(text))
    return bool(_BINARY.search(text) or _TEXT_LABELS.search(text[:2000]))


def _refusal(path: Path, what: str) -> InputError:
    return InputError(f"{path}: writing here would overwrite {what}. Name another path.")
