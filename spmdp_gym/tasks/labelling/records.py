"""Which keys of JSON Lines hold the tokens and their labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.problem import Examples
from ...data.formats.json_lines import Records
from ...data.limits import check_length
from .tables import LabelColumn, Layout

_TOKEN_KEYS = ("tokens", "words")
_LABEL_KEYS = ("tags", "labels", "ner_tags")


def labelled(records: Records, label_column: LabelColumn, layout: Layout | None) -> Examples:
    """The objects' sequences and labels. Without a `layout`, the first token decides it."""
    keys: Sequence[str] = _LABEL_KEYS
    if label_column is not None:  # A model's label_column may be from a file of another form.
        keys = [str(label_column), *(keys if layout else ())]
    inputs, golds = [], []
    for line in records.objects:
        tokens = _listed(records, line, _TOKEN_KEYS, "")
        labels = _listed(records, line, keys, " Name the labels' key with --env label_column=KEY.")
        if len(tokens) != len(labels):
            raise records.error(line, f"{len(tokens)} tokens but {len(labels)} labels.")
        for label in labels:
            if type(label) is not int and not (type(label) is str and _fits_a_cell(label)):
                raise records.error(line, f"the label {label!r:.40} is not a name or an integer.")
        if tokens:
            layout = layout or Layout.of(tokens[0] if _is_flat(tokens[0]) else "")
            inputs.append(_elements(records, line, tokens, layout))
            golds.append(labels)
    return Examples(inputs, golds)


def unlabelled(records: Records, layout: Layout) -> list[Any]:
    """Every object's sequence, as a model reads it."""
    return [
        _elements(records, line, _listed(records, line, _TOKEN_KEYS, ""), layout)
        for line in records.objects
    ]


def _listed(records: Records, line: int, keys: Sequence[str], advice: str) -> list[Any]:
    found = records.objects[line]
    key = next((key for key in keys if key in found), None)
    if key is None:
        others = ", ".join(map(repr, found)) or "none"
        raise records.error(line, f"has no key {keys[0]!r}. Its keys: {others:.200}.{advice}")
    if not isinstance(found[key], list):
        raise records.error(line, f"{key!r} is {found[key]!r:.40}, but a list is needed.")
    check_length(len(found[key]), f"{records.source}, line {line + 1}")
    return list(found[key])


def _elements(records: Records, line: int, tokens: list[Any], layout: Layout) -> Any:
    """A token is a string, a list of strings, or a list of numbers."""
    if layout.reads_words_only and set(map(type, tokens)) <= {str}:
        return tokens
    rows = [token if isinstance(token, list) else [token] for token in tokens]
    for number, (token, row) in enumerate(zip(tokens, rows, strict=True), 1):
        fits = layout.used <= len(row) <= layout.columns
        if not (fits and all(map(_is_number if layout.numeric else _is_text, row))):
            kind = "numbers" if layout.numeric else "strings"
            wanted = "a string" if layout.reads_words_only else f"a list of {layout.used} {kind}"
            raise records.error(line, f"token {number} is {token!r:.40}, but {wanted} is needed.")
    if layout.numeric:
        return np.array(rows, float).reshape(len(rows), layout.used)
    return [row[0] if layout.reads_words_only else tuple(row) for row in rows]


def _fits_a_cell(label: str) -> bool:
    return bool(label.strip()) and label.isprintable()


def _is_flat(token: Any) -> bool:
    return isinstance(token, list) and bool(token) and all(map(np.isscalar, token))


def _is_text(cell: Any) -> bool:
    return type(cell) is str


def _is_number(cell: Any) -> bool:
    return type(cell) in (int, float) and abs(cell) < 1e300
