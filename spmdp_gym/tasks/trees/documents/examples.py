"""The user's documents, from folders or from Python objects."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....core.problem import Examples
from ....data.files import read_bytes
from ....data.formats.document_folders import list_examples
from ....data.formats.documents import (
    HtmlParser,
    is_utf8,
)
from ....data.tree import Tree
from ....errors import InputError
from .alignment import drop_missing, split_joined
from .inputs import as_document
from .leaves import InputReading, content_elements, holds_text, leaves_of


@dataclass(frozen=True)
class NamedExamples(Examples):
    """`names` says what messages call each example's target."""

    names: tuple[str, ...] = ()


def read_examples(
    given: Any,
    what: str,
    prune: bool,
    root: str | None = None,
    encoding: str | None = None,
    html: HtmlParser = "libxml2",
) -> NamedExamples:
    """A folder of examples, or (input, target) pairs. All targets must have one `root`.

    With `prune`, a target loses the text that its input lacks.
    """
    if isinstance(given, str | os.PathLike):
        given = list_examples(Path(given))
    if not isinstance(given, Iterable):
        raise InputError(f"{what} must be a folder, or (input, target) pairs.")
    inputs, targets, names = [], [], []
    for number, pair in enumerate(given):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"{what}[{number}] is not an (input, target) pair.")
        source_name, name = (
            str(part) if isinstance(part, os.PathLike) else f"{what}[{number}][{side}]"
            for side, part in enumerate(pair)
        )
        source = as_document(pair[0], source_name, encoding=encoding, html=html)
        target = _target(pair[1], name, encoding)
        check_has_text(source, source_name)
        root = root or target.label
        if target.label != root:
            raise InputError(
                f"{name}: its root is <{target.label}>, but other targets have <{root}>. "
                "All must have the same root."
            )
        target = split_joined(source, target)
        inputs.append(source)
        targets.append(drop_missing(source, target) if prune else target)
        names.append(name)
    if not inputs:
        raise InputError(f"{what} has no examples.")
    return NamedExamples(inputs, targets, tuple(names))


def _target(given: Any, name: str, encoding: str | None) -> Tree:
    """Old pages often have new targets, so `encoding` is only for those that are not UTF-8."""
    if encoding and isinstance(given, os.PathLike) and is_utf8(read_bytes(Path(given))):
        encoding = None
    return as_document(given, name, "xml", encoding)


def check_has_text(document: Tree, source: str, reading: InputReading | None = None) -> None:
    """Refuse an input with no leaf. Until there is a `reading`, any attribute might be one."""
    if any(holds_text(e) or (e.attributes and not reading) for e in content_elements(document)):
        return
    if not leaves_of(document, reading):
        raise InputError(f"{source}: holds no text.")
