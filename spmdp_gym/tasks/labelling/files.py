"""Labelled sequences from column files and CoNLL-U files, and predictions back into them."""

import operator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.problem import Examples, Predict
from ...data.columns import LABEL_NAMES, WORD_NAMES, Table, parse_columns, plain_name
from ...data.conllu import is_conllu, parse_conllu
from ...data.files import source_name
from ...data.text import read_text
from ...errors import InputError, check_choice, notice
from .metrics import marks_spans

# A column's number from 1, its name in the header or in CoNLL-U, or None for the usual one.
LabelColumn = int | str | None


class Layout(NamedTuple):
    """What a model expects of a file: `used` input columns, of the `columns` it was trained on."""

    columns: int
    used: int
    numeric: bool

    @classmethod
    def of(cls, element: Any) -> "Layout":
        """The layout of files whose elements are like this one."""
        cells = np.ravel(np.array(element, object))
        return cls(len(cells), len(cells), not (len(cells) and isinstance(cells[0], str)))

    def check(self, table: Table, labelled: bool) -> None:
        """A labelled file has a label beside its inputs. In any other, a label is ignored."""
        width = len(_data_columns(table))
        if table.sentences and not self.used + labelled <= width <= self.columns + 1:
            wanted = f"{self.used} input column{'s' * (self.used > 1)}"
            wanted += ", and the label" if labelled else ", and perhaps a label"
            cause = f"{width} column{'s' * (width > 1)}, but the model reads {wanted}."
            raise table.error(table.numbers[0][0], cause)


def read_labelled(
    path: Path, label_column: LabelColumn = None, layout: Layout | None = None
) -> Examples:
    """A file's sequences and labels. Without a `layout`, the file decides its own."""
    return parse_labelled(read_text(path), source_name(path), label_column, layout)


def parse_labelled(
    text: str, source: str, label_column: LabelColumn = None, layout: Layout | None = None
) -> Examples:
    """`read_labelled`, from a file's text."""
    if is_conllu(text, source):
        examples = _from_conllu(text, source, _field(label_column), layout)
    else:
        examples = _from_table(parse_columns(text, source), label_column, layout)
    if not len(examples):
        raise InputError(f"{source}: has no tokens.")
    return examples


def with_predictions(
    path: Path, predict: Predict, label_column: LabelColumn, layout: Layout
) -> str:
    """The file's text, with labels in a new last column, or in CoNLL-U's `label_column`."""
    text, source = read_text(path), source_name(path)
    if is_conllu(text, source):
        _check_words_only(source, layout)
        treebank, field = parse_conllu(text, source), _field(label_column)
        outputs = predict([sentence.column("form") for sentence in treebank.sentences])
        return treebank.rewritten([{field: list(map(str, labels))} for labels in outputs])
    table = parse_columns(text, source)
    layout.check(table, labelled=False)
    columns = _data_columns(table)
    if len(columns) > layout.columns:
        # A name from CoNLL-U training data says nothing about a file without a header.
        named = isinstance(label_column, str) and not table.header
        columns.remove(_label_column(table, None if named else label_column))
    return table.with_column(predict(_inputs(table, columns[: layout.used], layout.numeric)))


def _field(label_column: LabelColumn) -> str:
    check_choice(
        "label_column for CoNLL-U", label_column or "upos", ("upos", "xpos", "feats", "deprel")
    )
    return str(label_column or "upos")


def _from_conllu(text: str, source: str, field: str, layout: Layout | None) -> Examples:
    _check_words_only(source, layout)
    sentences = parse_conllu(text, source).sentences
    labels = [sentence.column(field) for sentence in sentences]
    if labels and all(set(each) == {"_"} for each in labels):
        raise InputError(f"{source}: the {field.upper()} column is _ throughout.")
    return Examples([sentence.column("form") for sentence in sentences], labels)


def _check_words_only(source: str, layout: Layout | None) -> None:
    if layout and (layout.numeric or layout.used > 1):
        raise InputError(f"{source}: is CoNLL-U, but the model reads {layout.used} input columns.")


def _from_table(table: Table, label_column: LabelColumn, layout: Layout | None) -> Examples:
    if not table.sentences:
        return Examples([], [])
    columns = _data_columns(table)
    if len(columns) == 1:
        cause = "one column only. Put a tab or a space, then the label, after each token."
        raise table.error(table.numbers[0][0], cause)
    if layout:
        layout.check(table, labelled=True)
    columns.remove(label := _label_column(table, label_column))
    numeric = layout.numeric if layout else len(columns) > 1 and _is_numeric(table, columns)
    if label_column is None and not (layout or numeric):
        _doubt_labels(table, columns, label)
    labels = [[row[label] for row in rows] for rows in table.sentences]
    return Examples(_inputs(table, columns, numeric), labels)


def _data_columns(table: Table) -> list[int]:
    """All columns but a sentence's id, with the one that a header calls the word first."""
    columns = [column for column in range(table.width) if column != table.sentence_column]
    return sorted(columns, key=lambda column: column != table.find(WORD_NAMES))


def _label_column(table: Table, wanted: LabelColumn) -> int:
    columns = _data_columns(table)
    if wanted is None:
        named = table.find(LABEL_NAMES)
        return columns[-1] if named is None else named
    found = wanted - 1 if isinstance(wanted, int) else table.find([plain_name(wanted)])
    if found is None or found not in columns:
        valid = ", ".join([*(str(column + 1) for column in sorted(columns)), *table.header])
        raise InputError(f"{table.source}: has no label_column {wanted!r}. Choose from: {valid}.")
    return found


def _doubt_labels(table: Table, columns: list[int], label: int) -> None:
    """Stop where another column looks more like the labels than the one that was guessed."""
    rows = [row for rows in table.sentences for row in rows]
    labels = [row[label] for row in rows]
    distinct = set(labels)
    if table.find(LABEL_NAMES) is None and not marks_spans(distinct):
        for column in columns:
            values = {row[column] for row in rows}
            swapped = column == columns[0] and len(distinct) > max(20, 2 * len(values))
            if swapped or marks_spans(values):
                raise InputError(
                    f"{table.source}: column {column + 1} looks more like labels than column "
                    f"{label + 1} does. Say which it is, as in --env label_column={column + 1}."
                )
    if not table.header and len(labels) > 10 * len(distinct) and labels.count(labels[0]) == 1:
        line = table.numbers[0][0] + 1
        notice(
            f"{table.source}, line {line}: no other token has the label {labels[0]!r}. "
            "If this line is a title or a header, remove it."
        )


def _inputs(table: Table, columns: list[int], numeric: bool) -> list[Any]:
    if numeric:
        return [
            np.array([_numbers(table, line, row, columns) for line, row in zip(*s, strict=True)])
            for s in zip(table.numbers, table.sentences, strict=True)
        ]
    cells = operator.itemgetter(*columns or [0])  # One column gives a string, and more a tuple.
    return [list(map(cells, rows)) for rows in table.sentences]


def _is_numeric(table: Table, columns: list[int]) -> bool:
    """Whether most rows are all numbers. The rest are then mistakes, not text."""
    sample = [[row[k] for k in columns] for rows in table.sentences[:50] for row in rows]
    return 2 * sum(all(_is_number(c.replace(",", ".")) for c in row) for row in sample) > len(
        sample
    )


def _is_number(cell: str) -> bool:
    try:
        return bool(np.isfinite(float(cell)))
    except ValueError:
        return False


def _numbers(table: Table, line: int, row: list[str], columns: list[int]) -> np.ndarray:
    try:
        if np.isfinite(numbers := np.array([row[k] for k in columns], float)).all():
            return numbers
    except ValueError:
        pass
    column = next((k for k in columns if not _is_number(row[k])), columns[0])
    cause = f"column {column + 1} is {row[column]!r}, but a number such as 1.5 is needed."
    raise table.error(line, cause)
