"""Folders of documents, and of examples: `input/NAME.(html|xml|txt)` with `target/NAME.xml`."""

from __future__ import annotations

import unicodedata
from pathlib import Path

from ...errors import InputError, notice
from .documents import FORMATS, name_and_format

__all__ = ["list_documents", "list_examples"]

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def list_documents(folder: Path) -> dict[str, Path]:
    """The folder's documents by name, in order. Hidden files and backups do not count."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from None
    documents: dict[str, Path] = {}
    others = []
    for path in paths:
        if path.name.startswith((".", "~$")) or path.name.endswith("~"):
            continue
        name, format = name_and_format(path)
        if format and not path.is_dir():
            name = unicodedata.normalize("NFC", name)
            if documents.setdefault(name, path) != path:
                raise InputError(
                    f"{folder}: {documents[name].name} and {path.name} have the same name. "
                    "Rename or remove one."
                )
        elif path.name.lower() not in _SYSTEM_FILES:
            others.append(path.name)
    if not documents:
        raise InputError(f"{folder}: no documents here. Their names end in {', '.join(FORMATS)}.")
    if others:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        notice(f"{folder}: not documents, so ignored: {', '.join(others[:3])}{more}.")
    return dict(sorted(documents.items()))


def list_examples(folder: Path) -> list[tuple[Path, Path]]:
    """The (input, target) files of a folder of examples, in order of name."""
    if not folder.exists():
        raise InputError(f"{folder}: no such folder.")
    for side in ("input", "target"):
        if not (folder / side).is_dir():
            raise InputError(
                f"{folder}: has no folder {side}/. Examples are input/NAME.html, .xml or .txt, "
                "each with its target/NAME.xml."
            )
    inputs, targets = list_documents(folder / "input"), list_documents(folder / "target")
    for name, path in inputs.items():
        if name not in targets:
            raise InputError(f"{path}: has no partner. Add {folder / 'target' / name}.xml.")
    for name, path in targets.items():
        if name not in inputs:
            raise InputError(
                f"{path}: has no partner. Add {folder / 'input' / name}.html, .xml or .txt."
            )
    return [(path, targets[name]) for name, path in inputs.items()]
