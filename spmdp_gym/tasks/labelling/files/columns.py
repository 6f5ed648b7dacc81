"""Which columns of a column file are the inputs, and which is the label."""

import itertools
import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.problem import Examples
from ....data.tokens.column_shape import LABEL_NAMES, WORD_NAMES, ColumnShape, is_number, plain_name
from ....data.tokens.columns import TokenTable
from ....errors import InputError, notice
from ..data_form import ExpectedInput, LabelColumn
from ..lists import looks_like_words
from ..spans.schemes import entity_types, marks_spans


def labelled(
    table: TokenTable, label_column: LabelColumn, expected: ExpectedInput | None
) -> tuple[Examples, tuple[str, ...]]:
    """A table's examples, and each column's role. `expected` is None for the first file."""
    if not table.lines:
        return Examples([], []), ()
    shape = table.shape
    if shape.roles:
        columns, label = _input_columns(shape.roles), shape.roles.index("label")
    else:
        columns, label = _guessed_columns(table, label_column, expected)
    numeric = expected.numeric if expected else _is_numeric(table, columns)
    labels = table.column(label)
    if not (expected or numeric or shape.roles):
        _check_no_leak(table, columns, label, labels)
        if label_column is None:
            _check_label_column(table, columns, label, labels)
        columns = _without_constants(table, columns)
    roles = ["_"] * shape.width
    for column in columns:
        roles[column] = "word" if column == columns[0] and not numeric else "feature"
    keys = {shape.sentence_column: "sentence", shape.document_column: "document", label: "label"}
    found = tuple(keys.get(column, role) for column, role in enumerate(roles))
    return Examples(_inputs(table, columns, numeric), table.by_sentence(labels)), found


def left_out_a_constant(table: TokenTable, roles: Sequence[str]) -> bool:
    """Whether a constant column was left out, which later files cannot be expected to show."""
    left_out = [k for k, role in enumerate(roles) if role == "_" and k not in table.shape.unused]
    return any(len(set(table.column(column))) == 1 for column in left_out)


def described(shape: ColumnShape, roles: Sequence[str]) -> str:
    """How a table was read, in words."""
    if shape.is_tagged_text:
        return f"items of the form {shape.dialect.separator.join(roles)}"
    separator = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons"}
    runs = ((role, len(list(run))) for role, run in itertools.groupby(roles))
    named = ",".join(f"{n} x {role}" if n > 5 else ",".join([role] * n) for role, n in runs)
    header = f", under the header in line {shape.header_line + 1}" * bool(shape.header)
    return f"columns={named}, between {separator[shape.dialect.separator]}{header}"


def _input_columns(roles: Sequence[str]) -> list[int]:
    """The word's column, and then the features'."""
    return [k for wanted in ("word", "feature") for k, role in enumerate(roles) if role == wanted]


def _guessed_columns(
    table: TokenTable, label_column: LabelColumn, expected: ExpectedInput | None
) -> tuple[list[int], int]:
    """The inputs' columns, and the label's."""
    columns = _data_columns(table.shape, expected, spare=2)
    named = table.shape.find(LABEL_NAMES)
    if label_column is None and named is not None and named not in columns:
        raise table.error(table.lines[0], f"column {named + 1} has no labels under its header.")
    # The column that `predict` added is never an input. A user may have made it the labels.
    ours = table.shape.find(["predicted"])
    if ours in columns and _label_column(table, columns, label_column, expected) != ours:
        columns = [column for column in columns if column != ours]
    if len(columns) < 2:
        cause = "one column only. Put a tab or a space, then the label, after each token."
        raise table.error(table.lines[0], cause)
    if expected:
        _check_width(table, len(columns), expected, has_label=True)
    columns.remove(label := _label_column(table, columns, label_column, expected))
    return columns, label


def _without_constants(table: TokenTable, columns: list[int]) -> list[int]:
    """Leave out the constant columns at either end.

    One between two others stays, so that a token's other cells keep their places in Python.
    """
    varied = [k for k, column in enumerate(columns) if len(set(table.column(column))) > 1]
    return columns[varied[0] : varied[-1] + 1] if varied else columns


def _check_no_leak(table: TokenTable, columns: list[int], label: int, labels: list[str]) -> None:
    """Stop if an input column has the label's entity types, as GermEval's two columns have."""
    types = entity_types(labels) if marks_spans(labels) else set()
    for column in columns[1:]:
        cells = table.column(column)
        only_o = set(labels) == {"O"}  # A second column of entities may well be empty.
        if marks_spans(cells) and (only_o or types & entity_types(cells)):
            first = min(column, label)
            roles = {k: "feature" for k in columns if k != column}
            roles |= {columns[0]: "word", first: "label"}
            example = ",".join(roles.get(k, "_") for k in range(table.shape.width))
            raise InputError(
                f"{table.source}: columns {first + 1} and {max(column, label) + 1} both hold "
                "entities, so one would give the other away. Say what each column is, with _ to "
                f"leave one out, as in --env columns={example:.200}."
            )
        outside = {(cell, y == "O") for cell, y in zip(cells, labels, strict=True)}
        telling = "O" in labels and len(outside) == len(set(cells)) <= len(labels) / 4
        if types and telling:
            notice(
                f"{table.source}: column {column + 1} is an input, but tells exactly which tokens "
                "are entities. If new text will not have it, leave it out with --env columns."
            )
        elif sum(map(operator.eq, cells, labels)) > 0.9 * len(labels):
            notice(
                f"{table.source}: column {column + 1} is an input, but nearly always equals the "
                f"label in column {label + 1}. If either holds predictions, remove it."
            )


def unlabelled(table: TokenTable, label_column: LabelColumn, expected: ExpectedInput) -> list[Any]:
    """A table's sequences, as a model reads them. A label is ignored."""
    if not table.lines:
        return []
    if table.shape.roles:
        return _inputs(table, _input_columns(table.shape.roles), expected.numeric)
    columns = _data_columns(table.shape, expected, spare=1)
    word = table.shape.find(WORD_NAMES)
    if expected.reads_words_only and word is not None and word in columns:
        return _inputs(table, [word], numeric=False)
    if columns == [table.shape.find(LABEL_NAMES)]:
        raise table.error(table.lines[0], "the header names a column of labels, but none of words.")
    _check_width(table, len(columns), expected, has_label=False)
    if len(columns) > expected.columns:
        columns.remove(_label_column(table, columns, label_column, expected))
    return _inputs(table, columns[: expected.used], expected.numeric)


def _check_width(table: TokenTable, width: int, expected: ExpectedInput, has_label: bool) -> None:
    if expected.features or not expected.used + has_label <= width <= expected.columns + 1:
        wanted = expected.wanted + (", and the label" if has_label else ", and perhaps a label")
        cause = f"{width} column{'s' * (width != 1)}, but the model reads {wanted}."
        raise table.error(table.lines[0], cause)


def _data_columns(shape: ColumnShape, expected: ExpectedInput | None, spare: int) -> list[int]:
    """The useful columns, word first. A column of ids is dropped if `spare` others remain."""
    columns = [column for column in range(shape.width) if column not in shape.unused]
    labels = expected.labels if expected else ()
    if not shape.header and len(columns) > spare and shape.counts_tokens(columns[0], labels):
        return columns[1:]
    word = shape.find(WORD_NAMES)
    return sorted(columns, key=lambda column: column != word)


def _label_column(
    table: TokenTable, columns: list[int], wanted: LabelColumn, expected: ExpectedInput | None
) -> int:
    shape = table.shape
    if isinstance(wanted, str) and expected and not shape.header:
        wanted = None  # The name is from a file of another form.
    if wanted is None:
        if (named := shape.find(LABEL_NAMES)) is not None and named in columns:
            return named
        if expected and not expected.numeric:
            return max(reversed(columns), key=lambda k: _mostly_labels(shape, k, expected))
        return columns[-1]
    found = wanted - 1 if isinstance(wanted, int) else shape.find([plain_name(wanted)])
    if found is None or found not in columns:
        valid = ", ".join([*(str(k + 1) for k in sorted(columns)), *filter(None, shape.header)])
        raise InputError(
            f"{table.source}: has no label_column {wanted!r}. Choose from: {valid:.200}."
        )
    if expected and not expected.numeric and not _mostly_labels(shape, found, expected):
        return next((k for k in reversed(columns) if _mostly_labels(shape, k, expected)), found)
    return found


def _mostly_labels(shape: ColumnShape, column: int, expected: ExpectedInput) -> bool:
    """Whether a column holds the model's labels, wherever the training file had them."""
    cells = [row[column] for row in shape.rows]
    return 3 * sum(cell in expected.labels for cell in cells) > 2 * len(cells)


def _check_label_column(
    table: TokenTable, columns: list[int], label: int, labels: list[str]
) -> None:
    """Raise an error if the guessed column looks like words, or another looks more like labels."""
    counts = Counter(labels)
    if table.shape.find(LABEL_NAMES) is None and not marks_spans(counts):
        wordy = looks_like_words(counts)
        for column in columns:
            values = set(table.column(column))
            fewer = len(counts) > max(20, 2 * len(values)) and (wordy or column == columns[0])
            if fewer or marks_spans(values):
                raise InputError(
                    f"{table.source}: column {column + 1} looks more like labels than column "
                    f"{label + 1} does. Say which it is, as in --env label_column={column + 1}."
                )
        if wordy:
            raise InputError(
                f"{table.source}: column {label + 1} looks like words, not labels: it has "
                f"{len(counts):,} different values in {len(labels):,} lines. If they are the "
                f"labels, pass --env label_column={label + 1}."
            )
    phrases = sum(cell.count(" ") > 2 for cell in table.column(columns[0]))
    if 2 * phrases > len(labels):
        if {"start", "end"} <= set(table.shape.header):
            raise InputError(
                f"{table.source}: has a span on each row, which cannot be read as it is. Give each "
                'text one row, with a column `spans` such as [[0, 4, "PER"], [9, 13, "LOC"]].'
            )
        notice(
            f"{table.source}: most rows hold a whole sentence with one label, so each is read as "
            "one token. To tag words, give a label for each word."
        )
    if not table.shape.header and len(labels) > 10 * len(counts) and counts[labels[0]] == 1:
        notice(
            f"{table.source}, line {table.lines[0] + 1}: no other token has the label "
            f"{labels[0]!r:.40}. If this line is a title or a header, remove it."
        )


def _inputs(table: TokenTable, columns: list[int], numeric: bool) -> list[Any]:
    cells = list(map(table.column, columns))
    if numeric:
        return table.by_sentence(_numbers(table, columns, cells))
    return table.by_sentence(cells[0] if len(cells) == 1 else list(zip(*cells, strict=True)))


def _is_numeric(table: TokenTable, columns: list[int]) -> bool:
    """Whether most rows are all numbers. The rest are then mistakes, not text."""
    rows, roles = table.shape.rows, table.shape.roles
    if "word" in roles or (len(columns) < 2 and not roles):
        return False
    numbers = sum(all(is_number(row[k].replace(",", ".")) for k in columns) for row in rows)
    return 2 * numbers > len(rows)


def _numbers(table: TokenTable, columns: list[int], cells: Sequence[list[str]]) -> np.ndarray:
    try:
        if np.isfinite(numbers := np.array([list(map(float, each)) for each in cells])).all():
            return np.ascontiguousarray(numbers.T)
    except ValueError:
        pass
    rows = zip(table.lines, zip(*cells, strict=True), strict=True)
    line, column, cell = next(
        (line, column, cell)
        for line, row in rows
        for column, cell in zip(columns, row, strict=True)
        if not is_number(cell)
    )
    cause = f"column {column + 1} is {cell!r:.40}, but a number such as 1.5 is needed."
    raise table.error(line, cause)
