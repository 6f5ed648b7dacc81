"""Folders of documents, and of examples.

An example is `input/NAME.(html|xml|txt)` with `target/NAME.xml`, with `target/NAME.json`, or with
a row of a table beside `input/`.
"""

import unicodedata
from collections.abc import Callable, Collection
from pathlib import Path, PureWindowsPath
from typing import Any

from ...errors import InputError, notice
from ..files import read_bytes, unpacked_suffix
from ..text import is_utf8
from .reading import BY_SUFFIX, name_and_format
from .records import Row, read_table

TARGET_TABLES = ("targets.csv", "targets.jsonl")  # In a folder of examples, beside `input/`.

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def list_documents(
    folder: Path, suffixes: Collection[str] = BY_SUFFIX, tell: Callable[[str], object] = notice
) -> dict[str, Path]:
    """The folder's documents by name, in order. `tell` hears of its other files, but for hidden
    ones and backups."""
    documents: dict[str, Path] = {}
    others = []
    for path in _visible(folder):
        if unpacked_suffix(path) in suffixes and not path.is_dir():
            name = _name(path)
            if documents.setdefault(name, path) != path:
                raise InputError(
                    f"{folder}: {documents[name].name} and {path.name} have the same name. "
                    "Rename or remove one."
                )
        elif path.name.lower() not in _SYSTEM_FILES:
            others.append(path.name)
    if not documents:
        raise InputError(f"{folder}: no documents here. Their names end in {', '.join(suffixes)}.")
    if others:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        tell(f"{folder}: not documents, so ignored: {', '.join(others[:3])}{more}.")
    return dict(sorted(documents.items()))


def list_examples(folder: Path, encoding: str | None = None) -> list[Any]:
    """Each input with its target's file or `Row`, in order of name."""
    if not folder.exists():
        raise InputError(f"{folder}: no such folder.")
    paths = _visible(folder) if folder.is_dir() else []
    tables = [path for path in paths if path.name.lower() in TARGET_TABLES]
    for side in ("input",) if tables else ("input", "target"):
        if not (folder / side).is_dir():
            raise InputError(
                f"{folder}: has no folder {side}/. Examples are input/NAME.html, .xml or .txt, "
                "each with its target/NAME.xml or .json, or its row in targets.csv or "
                "targets.jsonl."
            )
    inputs = list_documents(folder / "input")
    if not tables or ((folder / "target").is_dir() and _visible(folder / "target")):
        for table in tables:
            notice(f"{table}: ignored, because the targets are in {folder / 'target'}.")
        return _with_files(inputs, folder)
    if len(tables) > 1:
        raise InputError(f"{folder}: has both {tables[0].name} and {tables[1].name}. Keep one.")
    return _with_rows(inputs, tables[0], target_encoding(tables[0], encoding))


def target_encoding(path: Path, encoding: str | None) -> str | None:
    """Old pages often have new targets, so `encoding` is only for those that are not UTF-8."""
    return None if encoding and is_utf8(read_bytes(path)) else encoding


def is_of_an_example(path: Path) -> bool:
    """Whether writing this file would replace part of an example, or give it a second target."""
    if path.parent.name == "input" and unpacked_suffix(path) in BY_SUFFIX and path.exists():
        return any(path.parent.with_name(name).exists() for name in ("target", *TARGET_TABLES))
    if path.name.lower() in TARGET_TABLES:
        return path.exists() and path.with_name("input").is_dir()
    if not (path.parent.name == "target" and path.parent.with_name("input").is_dir()):
        return False
    twins = (path.with_name(name_and_format(path)[0] + suffix) for suffix in (".xml", ".json"))
    return path.exists() or any(twin.exists() for twin in twins)


def _visible(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from None
    return [p for p in paths if not (p.name.startswith((".", "~$")) or p.name.endswith("~"))]


def _name(path: Path) -> str:
    return unicodedata.normalize("NFC", name_and_format(path)[0])


def _with_files(inputs: dict[str, Path], folder: Path) -> list[tuple[Path, Path]]:
    """Targets are JSON files if there are some, unless each input has an XML target."""
    paths = _visible(folder / "target")
    is_complete = inputs.keys() <= {
        _name(path) for path in paths if unpacked_suffix(path) in BY_SUFFIX
    }
    has_json = not is_complete and ".json" in map(unpacked_suffix, paths)
    targets = list_documents(folder / "target", [*BY_SUFFIX, ".json"] if has_json else BY_SUFFIX)
    for name, path in inputs.items():
        if name not in targets:
            partner = folder / "target" / (name + (".json" if has_json else ".xml"))
            raise InputError(f"{path}: has no partner. Add {partner}.")
    for name, path in targets.items():
        if name not in inputs:
            raise InputError(
                f"{path}: has no partner. Add {folder / 'input' / name}.html, .xml or .txt."
            )
    return [(path, targets[name]) for name, path in inputs.items()]


def _with_rows(
    inputs: dict[str, Path], table: Path, encoding: str | None
) -> list[tuple[Path, Row]]:
    """A row may name its document with or without the extension, and with a folder in front."""
    known = inputs | {unicodedata.normalize("NFC", path.name): path for path in inputs.values()}
    rows: dict[Path, Row] = {}
    for row in read_table(table, encoding):
        name = unicodedata.normalize("NFC", row.file)
        path = known.get(name) or known.get(PureWindowsPath(name).name)
        if path is None:
            raise InputError(
                f"{row.place}: there is no document {row.file[:200]!r} in "
                f"{table.with_name('input')}. Correct the name, or remove the row."
            )
        if rows.setdefault(path, row) is not row:
            raise InputError(
                f"{row.place}: {path.name} already has a row ({rows[path].place}). "
                'Keep one. Several values go in a list, as ["a", "b"].'
            )
    if lacking := [path for path in inputs.values() if path not in rows]:
        more = f" Nor have {len(lacking) - 1} more documents." * (len(lacking) > 1)
        raise InputError(f"{lacking[0]}: has no row in {table}.{more} Add one, or remove the file.")
    return [(path, rows[path]) for path in inputs.values()]
