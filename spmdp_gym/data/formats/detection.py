"""Detects the format of a file of sentences. If it could be two, the user has to choose."""

import csv
import re
from collections.abc import Collection

from ...errors import InputError, check_choice
from ..text import TextStream, split_lines
from .cells import commonest
from .column_shape import Shape
from .conllu import FIELDS, is_conllu
from .json_lines import is_json
from .pubtator import is_pubtator

FORMATS = ("columns", "conllu", "jsonl", "pubtator", "rows", "tagged", "text")

CHUNK = 2**19
"""About how many characters of a file are predicted at once."""

_UNSPACED_SENTENCE = re.compile(r"\w[\u3001\u3002\uff01\uff0c\uff1f]")  # Chinese or Japanese stops.


def labelled_format(stream: TextStream) -> str:
    """The format of a file that cannot be plain text."""
    if is_json(stream):
        return "jsonl"
    if is_pubtator(stream):
        return "pubtator"
    return "conllu" if is_conllu(stream) else "columns"


def check_not_plain_text(stream: TextStream) -> None:
    """Refuse plain text where labelled columns are needed, with an error that says so."""
    shape = Shape.of(stream)
    ragged = 2 * len(shape.rows) <= len(shape.sample) or len(shape.sample) == 1
    if ragged and not shape.header and sum(map(len, shape.sample)) > 5 * len(shape.sample):
        raise InputError(
            f"{stream.source}: looks like plain text, which has no labels. Put each token on its "
            "own line, with a tab and its label, or see docs/files.md for the other forms."
        )


def check_not_a_sheet(stream: TextStream) -> None:
    """Refuse to read a spreadsheet as plain text, where its separators would pass for words."""
    lines = [line[:10_000] for line in split_lines(stream.head)[:10] if line.strip()]
    for delimiter in {".csv": ",;", ".tsv": "\t"}.get(stream.suffix, ""):
        rows = list(csv.reader(lines, delimiter=delimiter))
        if len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows):
            raise InputError(
                f"{stream.source}: is a table, but none of its columns is headed text or tokens. "
                "Rename the one to label, or pass --format text to read each line whole."
            )


def input_format(
    stream: TextStream,
    given: str | None,
    labels: Collection[str],
    widest: int,
    reads_text: bool = True,
    left_out: int = 0,
) -> str:
    """The format of a file for a model with these `labels`, and rows of up to `widest` cells.

    If the model does not read plain text (`reads_text`), an ambiguous file is read as columns.
    `left_out` is how many more columns its training file had, which it does not read.
    """
    if given is not None:
        check_choice("format", given, FORMATS)
        return given
    if (found := labelled_format(stream)) != "columns":
        return found
    shape = Shape.of(stream)
    if _is_table(shape, labels, widest + left_out):
        return "columns"
    if _is_prose(shape, widest):
        return "text"
    if not reads_text:
        return "columns"
    raise InputError(
        f"{stream.source}: its lines could be tokens or sentences. Pass --format columns for a "
        "token a line, or --format text for a sentence a line."
    )


def _is_table(shape: Shape, labels: Collection[str], widest: int) -> bool:
    rows = shape.rows
    if not shape.sample:  # All lines begin with #, or there is only a header.
        return shape.width <= widest
    if shape.dialect.separator == "\t" or (shape.header and shape.dialect.separator != " "):
        return True
    if shape.width == 1:
        unspaced = sum(bool(_UNSPACED_SENTENCE.search(row[0])) for row in rows)
        return len(rows) == len(shape.sample) and 2 * unspaced < len(rows)
    if 3 * len(rows) < 2 * len(shape.sample):
        return False
    numbers = [int(row[0]) for row in rows if row[0].isdecimal() and len(row[0]) < 10]
    if len(numbers) == len(rows) > 2 and numbers[1] == numbers[0] + 1 and shape.width <= widest + 1:
        return True
    for column in zip(*rows, strict=True):
        # Punctuation is some models' label, and also ends the sentences of any text.
        cells = [cell for cell in column if re.search(r"\w", cell)]
        if 2 * sum(cell in labels for cell in cells) > len(cells) > len(rows) / 3:
            return True
    last = [row[-1] for row in rows]
    repeats = 2 * len(set(last)) <= len(last) and any(map(re.compile(r"\w|-").search, last))
    return (repeats or bool(shape.header)) and shape.width <= widest


def _is_prose(shape: Shape, widest: int) -> bool:
    lengths = [sum(len(cell.split()) for cell in row) for row in shape.sample]
    usual, share = commonest(lengths)
    if len(lengths) <= 1:
        return True
    if share >= 0.9:  # Many short lines of one length may be columns that the model lacks.
        return usual > widest and (len(lengths) < 10 or usual > len(FIELDS))
    too_long = sum(length > widest for length in lengths)
    return 2 * lengths.count(1) <= len(lengths) and 4 * too_long >= len(lengths)
