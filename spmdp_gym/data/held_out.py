"""Keeps the files of `dev` and `test` out of a folder of training data."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError, notice, silenced
from .files import STDIN
from .outputs import identity

Item = TypeVar("Item")
Files = Sequence[Path]  # Those of one document, such as brat's text and its annotations.


class HeldOut:
    """The paths among an env's keywords `dev` and `test`."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        given = {name: keywords.get(name) for name in ("test", "dev")}
        self.paths = {k: Path(v) for k, v in given.items() if isinstance(v, str | os.PathLike)}

    def removed_from(
        self,
        train: Path,
        items_of: Callable[[Path], list[Item]],
        files_of: Callable[[Item], Files],
    ) -> list[Item]:
        """The items of `train`, but for those that are held out, by any name or as a copy."""
        kept = items_of(train)
        for split, path in self.paths.items() if train.is_dir() else ():
            by_size = defaultdict(list)
            with silenced():
                for files in map(files_of, items_of(path)):
                    by_size[_sizes(files)].append(files)
            shared = [
                any(all(map(_is_copy, files, other)) for other in by_size[_sizes(files)])
                for files in map(files_of, kept)
            ]
            if all(shared) and not path.is_dir():
                raise InputError(f"{train}: has no data but the {split} data, {path}. Add more.")
            if all(shared):
                _notice_same_data(train, split, path)
            elif any(shared):
                first = files_of(kept[shared.index(True)])[0]
                more = f" and {sum(shared) - 1:,} more" * (sum(shared) > 1)
                notice(f"{first}{more}: also in the {split} data, so left out of training.")
                kept = [item for item, is_shared in zip(kept, shared, strict=True) if not is_shared]
        return kept

    def check_file(self, train: Any) -> None:
        """Say so if `train` is one file, and that is also held out."""
        if isinstance(train, str | os.PathLike) and not Path(train).is_dir():
            for split, path in self.paths.items():
                inside = path.rglob("*") if path.is_dir() else [path]
                if any(_is_copy(Path(train), each) for each in inside):
                    _notice_same_data(Path(train), split, path)


def _notice_same_data(train: Path, split: str, path: Path) -> None:
    """Nothing would be left to learn from, so the user must have meant it."""
    notice(
        f"{train}: all of it is also the {split} data, {path}. That score is of what the model "
        "learned from, and says nothing about new data."
    )


def _sizes(files: Files) -> tuple[int, ...]:
    if list(files) == [STDIN]:
        return (os.fstat(0).st_size,)
    return tuple(file.stat().st_size if file.is_file() else -1 for file in files)


def _is_copy(file: Path, other: Path) -> bool:
    if identity(file) == identity(other):
        return identity(file) is not None
    try:
        return file.is_file() and other.is_file() and filecmp.cmp(file, other, shallow=False)
    except OSError:  # Reading it will say why.
        return False
