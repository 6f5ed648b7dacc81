"""Detects the format of a file of sentences. If it could be two, the user has to choose."""

import csv
import re
from collections.abc import Collection
from pathlib import Path

from ..errors import InputError, check_choice
from .json_lines import is_json
from .spans.pubtator import is_pubtator
from .text import TextStream, split_lines
from .tokens.cells import commonest
from .tokens.column_shape import Shape
from .tokens.conllu import FIELDS, is_conllu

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


# MERGED: Forms of labelled text that we know and do not read, so that the error can name them.


_TO_JSON = "Convert it to JSON Lines"
_BY_SUFFIX = {
    ".spacy": ("a spaCy DocBin", f"{_TO_JSON} of each Doc's text and entities"),
    ".parquet": ("a Parquet file", f"{_TO_JSON}, as with Dataset.to_json"),
    ".arrow": ("an Arrow file", f"{_TO_JSON}, as with Dataset.to_json"),
    ".pkl": ("a Python pickle", "Load it in Python, and pass the list as train="),
    ".pickle": ("a Python pickle", "Load it in Python, and pass the list as train="),
}
# (how a file begins, the form's name, what to do)
_BY_OPENING = [
    (r"#FORMAT=WebAnno", "WebAnno TSV", "Export it as CoNLL 2002 or CoNLL-U"),
    (r"(<\?xml[^>]*>\s*)?<xmi:XMI", "UIMA XMI", "Export it as CoNLL 2002 or CoNLL-U"),
    (r"<\?xml\s|<!DOCTYPE\s", "XML", f"{_TO_JSON}, or learn it with TreeTransform-v1"),
    (r"[^\t]{0,2000}?<(ENAMEX |START:)\w", "text with inline entity tags", _TO_JSON),
    (r"\( ?\(?(ROOT|TOP|S[A-Z]*)\s+\(\w", "a treebank in Penn brackets", "Convert it to word/TAG"),
    (r"(version: .*\s+)?nlu:\s+- |## intent:", "Rasa training data", _TO_JSON),
    (r'\[\s*\{\s*("id":[^,]*,\s*)?"paragraphs"\s*:', "spaCy 2 training JSON", _TO_JSON),
    (
        r"\S+(\t(\S*\w\]?=\S*|__[BE]OS__)){3,}\r?\n\S+(\t(\S*\w\]?=\S*|__[BE]OS__)){3,}\r?\n",
        "a CRFsuite data file",
        f'{_TO_JSON} whose "tokens" are lists of feature strings',
    ),
    (
        r"(?i)(?=.*\|(label|tag|ner)s?\b)([\w #]*\|)*(word|token)s?(\|[\w #]+)+\s*\n",
        "a table with bars between its columns",
        "Save it with commas or tabs",
    ),
    (r"T\d+\t\S+ \d+ \d+[\t;]", "brat's annotations", "Name it NAME.ann, beside its NAME.txt"),
]


def check_suffix(path: Path) -> None:
    """Refuse a binary form that its file's name gives away."""
    if path.suffix.lower() in _BY_SUFFIX:
        raise _refusal(str(path), *_BY_SUFFIX[path.suffix.lower()])


def check_opening(stream: TextStream) -> None:
    """Refuse a form that its first characters give away."""
    opening = stream.opening.lstrip()[:5000]
    for pattern, name, advice in _BY_OPENING:
        if re.match(pattern, opening):
            raise _refusal(stream.source, name, advice)


def _refusal(source: str, name: str, advice: str) -> InputError:
    return InputError(f"{source}: is {name}, which cannot be read as it is. {advice}.")
