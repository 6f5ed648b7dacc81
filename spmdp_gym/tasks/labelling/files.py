"""Labelled sequences from column files and CoNLL-U files, and predictions back into them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.problem import Examples, Predict
from ...data.columns import Table, parse_columns
from ...data.conllu import is_conllu, parse_conllu
from ...data.files import source_name
from ...data.text import read_text
from ...errors import InputError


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
        """A labelled file has a label after its inputs. In any other, a label is ignored."""
        low = self.used + labelled
        if table.sentences and not low <= table.width <= self.columns + 1:
            wanted = f"{self.used} input column{'s' * (self.used > 1)}"
            wanted += ", then the label" if labelled else ", and perhaps a label"
            cause = f"{table.width} column{'s' * (table.width > 1)}, but the model reads {wanted}."
            raise table.error(table.numbers[0][0], cause)


def read_labelled(path: Path, label_column: str, layout: Layout | None = None) -> Examples:
    """A file's sequences and labels. Without a `layout`, the file decides its own."""
    return parse_labelled(read_text(path), source_name(path), label_column, layout)


def parse_labelled(
    text: str, source: str, label_column: str = "upos", layout: Layout | None = None
) -> Examples:
    """`read_labelled`, from a file's text."""
    if is_conllu(text, source):
        examples = _from_conllu(text, source, label_column, layout)
    else:
        table = parse_columns(text, source)
        if table.width == 1:
            cause = "one column only. Put a tab or a space, then the label, after each token."
            raise table.error(table.numbers[0][0], cause)
        if layout:
            layout.check(table, labelled=True)
        numeric = layout.numeric if layout else table.width > 2 and _is_numeric(table)
        labels = [[row[-1] for row in rows] for rows in table.sentences]
        examples = Examples(_inputs(table, table.width - 1, numeric), labels)
    if not len(examples):
        raise InputError(f"{source}: has no tokens.")
    return examples


def with_predictions(path: Path, predict: Predict, label_column: str, layout: Layout) -> str:
    """The file's text, with labels in a new last column, or in CoNLL-U's `label_column`."""
    text, source = read_text(path), source_name(path)
    if not is_conllu(text, source):
        table = parse_columns(text, source)
        layout.check(table, labelled=False)
        return table.with_column(predict(_inputs(table, layout.used, layout.numeric)))
    _check_words_only(source, layout)
    treebank = parse_conllu(text, source)
    outputs = predict([sentence.column("form") for sentence in treebank.sentences])
    return treebank.rewritten([{label_column: list(map(str, labels))} for labels in outputs])


def _from_conllu(text: str, source: str, label_column: str, layout: Layout | None) -> Examples:
    _check_words_only(source, layout)
    sentences = parse_conllu(text, source).sentences
    labels = [sentence.column(label_column) for sentence in sentences]
    if labels and all(set(each) == {"_"} for each in labels):
        raise InputError(f"{source}: the {label_column.upper()} column is _ throughout.")
    return Examples([sentence.column("form") for sentence in sentences], labels)


def _check_words_only(source: str, layout: Layout | None) -> None:
    if layout and (layout.numeric or layout.used > 1):
        raise InputError(f"{source}: is CoNLL-U, but the model reads {layout.used} input columns.")


def _inputs(table: Table, columns: int, numeric: bool) -> list[Any]:
    if numeric:
        return [
            np.array([_numbers(table, line, row[:columns]) for line, row in zip(*s, strict=True)])
            for s in zip(table.numbers, table.sentences, strict=True)
        ]
    if columns == 1:
        return [[row[0] for row in rows] for rows in table.sentences]
    return [[tuple(row[:columns]) for row in rows] for rows in table.sentences]


def _is_numeric(table: Table) -> bool:
    """Whether most rows are all numbers. The rest are then mistakes, not text."""
    sample = [row for rows in table.sentences[:50] for row in rows]
    return 2 * sum(all(map(_is_number, row[:-1])) for row in sample) > len(sample)


def _is_number(cell: str) -> bool:
    try:
        return bool(np.isfinite(float(cell)))
    except ValueError:
        return False


def _numbers(table: Table, line: int, cells: list[str]) -> np.ndarray:
    try:
        if np.isfinite(row := np.array(cells, float)).all():
            return row
    except ValueError:
        pass
    column = [*map(_is_number, cells), False].index(False)
    raise table.error(line, f"column {column + 1} is {cells[column]!r}, but a number is needed.")
