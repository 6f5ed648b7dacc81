"""The user's examples, from a folder or from Python objects, as documents and their targets."""

import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ....core.problem import Examples
from ....data.documents.folders import list_examples, target_encoding
from ....data.documents.reading import HtmlParser
from ....data.documents.records import (
    Record,
    Row,
    checked_record,
    is_record,
    parse_record,
    read_record,
    to_json,
)
from ....data.tree import Tree
from ....errors import InputError
from ..inputs.leaves import content_elements, holds_text
from ..inputs.reading import as_document
from .mismatches import drop_missing, split_joined
from .schema import Schema

RECORDS = "#record"
"""Stands for the root of targets that are records. No XML element has this name."""

_JSON_FILE = re.compile(r"[^<\n]*\.json(\.(gz|bz2|xz|zst))?", re.I)


@dataclass(frozen=True)
class NamedExamples(Examples):
    """`names` says what messages call each example's target. See `read_examples` for `root`."""

    names: tuple[str, ...] = ()
    root: str | None = None
    table: str | None = None  # `csv` or `jsonl`, if the targets were the rows of such a file.

    def take(self, chosen: Sequence[int] | np.ndarray) -> "NamedExamples":
        some, names = super().take(chosen), tuple(self.names[at] for at in chosen)
        return NamedExamples(some.inputs, some.golds, names, self.root, self.table)


def read_examples(
    given: Any,
    what: str,
    root: str | None,
    encoding: str | None,
    html: HtmlParser,
    prune: bool,
    cut: bool,
) -> NamedExamples:
    """A folder of examples, or (input, target) pairs. Messages call them `what`.

    All targets must have one `root`. With `prune`, a target loses the text that its input lacks.
    """
    if isinstance(given, str | os.PathLike):
        given = list_examples(Path(given), encoding)
    if not isinstance(given, Iterable):
        raise InputError(f"{what} must be a folder, or (input, target) pairs.")
    inputs, targets, names, table = [], [], [], None
    for number, pair in enumerate(given):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"{what}[{number}] is not an (input, target) pair.")
        source_name, name = (
            str(part) if isinstance(part, os.PathLike) else f"{what}[{number}][{side}]"
            for side, part in enumerate(pair)
        )
        if isinstance(row := pair[1], Row):
            pair, name, table = (pair[0], row.record), row.place, row.format
        source = as_document(pair[0], source_name, encoding=encoding, html=html)
        target = _target(pair[1], name, encoding)
        # Until training has chosen the attributes that are leaves, any might be one.
        if not any(holds_text(each) or each.attributes for each in content_elements(source)):
            raise InputError(f"{source_name}: holds no text.")
        root = _same_root(target, root, name)
        if isinstance(target, Tree):
            target = split_joined(source, target)
            target = drop_missing(source, target, cut) if prune else target
        elif prune:
            target = _without_missing(source, target, cut)
        inputs.append(source)
        targets.append(target)
        names.append(name)
    if not inputs:
        raise InputError(f"{what} has no examples.")
    return NamedExamples(inputs, targets, tuple(names), root, table)


def _without_missing(source: Tree, record: Record, cut: bool) -> Record:
    """The record with null for each value that its input cannot supply in full."""
    values: list[Tree] = []
    _map_values(record, lambda text: values.append(Tree("value", (text,))))
    split = split_joined(source, Tree("values", tuple(values)))
    kept = map(operator.eq, split.children, drop_missing(source, split, cut).children)
    pruned: Record = _map_values(record, lambda _: next(kept))
    return pruned


def _map_values(value: Any, keeps: Callable[[str], object]) -> Any:
    """A copy with null in place of each value whose text `keeps` refuses."""
    if isinstance(value, dict):
        return {key: _map_values(member, keeps) for key, member in value.items()}
    if isinstance(value, list):
        return [item for each in value if (item := _map_values(each, keeps)) is not None]
    text = value if isinstance(value, str) else to_json(value)
    return value if value is not None and keeps(text) else None


def _same_root(target: Tree | Record, root: str | None, name: str) -> str:
    own = target.label if isinstance(target, Tree) else RECORDS
    if root in (None, own):
        return own
    if RECORDS in (root, own):
        kinds = ("XML", "records") if root == RECORDS else ("a record", "XML")
        raise InputError(
            f"{name}: is {kinds[0]}, but other targets are {kinds[1]}. All must be of one kind."
        )
    raise InputError(
        f"{name}: its root is <{own}>, but other targets have <{root}>. "
        "All must have the same root."
    )


def target_tree(target: Any, schema: Schema | None) -> Tree:
    """A target or an output as a document. A model of records has a `schema`."""
    if is_record(target) != bool(schema):
        theirs, ours = ("XML", "records") if schema else ("records", "XML")
        raise InputError(f"These targets are {theirs}, but the model learned from {ours}.")
    return schema.to_tree(target) if schema else as_document(target, "target", "xml")


def target_trees(examples: Examples, schema: Schema | None) -> list[Tree]:
    """The targets as documents to learn from, with text that joins several leaves cut into them."""
    trees = [target_tree(target, schema) for target in examples.golds or ()]
    if schema is None:  # `read_examples` has cut these already.
        return trees
    pairs = zip(examples.inputs, trees, strict=True)
    return [split_joined(as_document(source, "input"), tree) for source, tree in pairs]


def _target(given: Any, name: str, encoding: str | None) -> Tree | Record:
    if isinstance(given, os.PathLike):
        encoding = target_encoding(Path(given), encoding)
    if is_record(given):
        return checked_record(given, name)
    if isinstance(given, str | os.PathLike) and _JSON_FILE.fullmatch(os.fspath(given)):
        return read_record(Path(given), encoding)
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        return parse_record(given, name)
    return as_document(given, name, "xml", encoding)
