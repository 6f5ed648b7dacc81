"""Which keys of JSON objects hold the tokens and their labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.problem import Examples
from ....data.json_lines import Records
from ....data.limits import check_length
from ....data.spans.annotations import holds_spans
from ....data.spans.exports import text_of
from ..data_form import ExpectedInput, LabelColumn
from ..features.content import holds_features

_TOKEN_KEYS = ("tokens", "words")
_LABEL_KEYS = ("tags", "labels", "ner_tags", "label", "ner")


def tokens_of(record: Mapping[str, Any]) -> list[Any] | None:
    """An object's tokens. Prodigy's are objects with offsets, and do not count."""
    tokens = next((record[key] for key in _TOKEN_KEYS if key in record), None)
    if not isinstance(tokens, list):
        return None
    return None if tokens and isinstance(tokens[0], dict) and "start" in tokens[0] else tokens


def has_texts(records: Records, label_column: LabelColumn, text_key: str | None) -> bool:
    """Whether the objects are texts with spans, rather than tokens with a label each."""
    for record in records.objects.values():
        if "classes" in record and "annotations" in record:
            return True
        if (text := text_of(record, text_key)) is None:
            return tokens_of(record) is None and any(map(holds_spans, record.values()))
        if "annotation_id" in record and tokens_of(record) is None:
            return True
        if "answer" in record and tokens_of(record) is None:  # Prodigy's `label` lists the types.
            return True
        labels = next((record[k] for k in (str(label_column), *_LABEL_KEYS) if k in record), None)
        labels = labels.split() if isinstance(labels, str) else labels
        if isinstance(labels, list) and labels and np.isscalar(labels[0]):
            return tokens_of(record) is None and len(labels) != len(text.split())
        if labels or record.get("spans"):
            return True
    return bool(records.objects)


def labelled(
    records: Records, label_column: LabelColumn, expected: ExpectedInput | None
) -> tuple[Examples, list[str]]:
    """The objects' sequences and labels, and each token's place. `expected` may be unknown."""
    keys: Sequence[str] = _LABEL_KEYS
    if label_column is not None:  # A model's label_column may be from a file of another form.
        keys = [str(label_column), *(keys if expected else ())]
    sequences = {line: _tokens(records, line) for line in records.objects}
    if not expected and holds_features(list(sequences.values())):
        expected = ExpectedInput(1, 1, False, features=True)
    inputs, golds, places = [], [], []
    for line, tokens in sequences.items():
        advice = " Name the labels' key with --env label_column=KEY."
        labels = _listed(records, line, keys, advice, "text" in records.objects[line])
        if len(tokens) != len(labels):
            raise records.error(line, f"{len(tokens)} tokens but {len(labels)} labels.")
        for label in labels:
            if type(label) is not int and not (type(label) is str and _fits_a_cell(label)):
                raise records.error(line, f"the label {label!r:.40} is not a name or an integer.")
        if tokens:
            expected = expected or ExpectedInput.of(tokens[0] if _is_flat(tokens[0]) else "")
            inputs.append(_elements(records, line, tokens, expected))
            golds.append(labels)
            places += [records.where(line)] * len(labels)
    return Examples(inputs, golds), places


def elements(records: Records, line: int, expected: ExpectedInput) -> Any:
    """An object's sequence, as a model reads it."""
    return _elements(records, line, _tokens(records, line), expected)


def _tokens(records: Records, line: int) -> list[Any]:
    """Without a list of tokens, the text is split at spaces."""
    has_list = any(key in records.objects[line] for key in _TOKEN_KEYS)
    advice = " A raw text must have the key 'text'."
    return _listed(records, line, (*_TOKEN_KEYS, "text"), advice, not has_list)


def _listed(
    records: Records, line: int, keys: Sequence[str], advice: str, may_split: bool
) -> list[Any]:
    found = records.objects[line]
    key = next((key for key in keys if key in found), None)
    if key is None:
        others = ", ".join(map(repr, found)) or "none"
        raise records.error(line, f"has no key {keys[0]!r}. Its keys: {others:.200}.{advice}")
    items = found[key].split() if may_split and isinstance(found[key], str) else found[key]
    if not isinstance(items, list):
        wanted = "a string" if key == "text" else "a list"
        raise records.error(line, f"{key!r} is {items!r:.40}, but {wanted} is needed.")
    check_length(len(items), records.where(line))
    return list(items)


def _elements(records: Records, line: int, tokens: list[Any], expected: ExpectedInput) -> Any:
    """A token is a string, a list of strings or of numbers, or else its features."""
    if expected.features or (expected.reads_words_only and set(map(type, tokens)) <= {str}):
        return tokens
    rows = [token if isinstance(token, list) else [token] for token in tokens]
    for number, (token, row) in enumerate(zip(tokens, rows, strict=True), 1):
        fits = expected.used <= len(row) <= expected.columns
        if not (fits and all(map(_is_number if expected.numeric else _is_text, row))):
            kind = "numbers" if expected.numeric else "strings"
            wanted = (
                "a string" if expected.reads_words_only else f"a list of {expected.used} {kind}"
            )
            raise records.error(line, f"token {number} is {token!r:.40}, but {wanted} is needed.")
    if expected.numeric:
        return np.array(rows, float).reshape(len(rows), expected.used)
    return [row[0] if expected.reads_words_only else tuple(row) for row in rows]


def _fits_a_cell(label: str) -> bool:
    return bool(label.strip()) and label.isprintable()


def _is_flat(token: Any) -> bool:
    return isinstance(token, list) and bool(token) and all(map(np.isscalar, token))


def _is_text(cell: Any) -> bool:
    return type(cell) is str


def _is_number(cell: Any) -> bool:
    return type(cell) in (int, float) and abs(cell) < 1e300
