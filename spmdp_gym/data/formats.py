"""The formats of files of sentences: how each is recognised, and what reads it.

To add a format, write a reader under `tokens/` or `spans/`, and give it a row in `FORMATS`,
above `columns`, which takes any labelled file. If `_check_opening` refuses the format by name, take
it out there. A reader yields a file in *parts* of whole sentences, so that memory stays flat.

Taggers take every class in `Part`, and parsers a `Treebank`, a `TokenTable` or plain text. To write
predictions in the format's own way, subclass one and override its writer, as `Records.with_key`.

brat has no row, since each of its documents is a pair of files. `documents/` reads HTML and XML.
"""

import csv
import dataclasses
import functools
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, check_choice, notice
from .files import unpacked_suffix
from .json_lines import Records, is_json, stream_json
from .spans.standoff import Documents, is_pubtator, stream_pubtator
from .text import TextStream, split_lines
from .tokens.column_shape import WORD_NAMES, ColumnShape, commonest
from .tokens.columns import TokenTable, find_tagged, stream_columns, stream_tagged
from .tokens.conllu import FIELDS, Treebank, is_conllu, stream_conllu
from .tokens.sentence_rows import RowShape, find_rows, stream_rows

CHUNK = 2**19
"""About how many characters of a file are predicted at once."""

# Plain text stays a `TextStream`, because each model cuts it into tokens in its own way.
Part = TokenTable | Treebank | Records | Documents | TextStream

_UNSPACED_SENTENCE = re.compile(r"\w[\u3001\u3002\uff01\uff0c\uff1f]")  # Chinese or Japanese stops.
_SHEET_SUFFIXES = (".csv", ".tsv", ".conll")
_HOUSEKEEPING = {"thumbs", "desktop", "readme", "license", "licence"}


class Hints(NamedTuple):
    """What the keywords and the model say about a file, which helps to tell formats apart."""

    labelled: bool = False  # Whether it must have labels, as a file to train or score on must.
    label_column: int | str | None = None
    roles: Sequence[str] = ()  # Each column's, as in the keyword `columns`.
    columns: int | None = None  # How many input columns training had. None for its first file.
    labels: Collection[str] = ()  # The model's.
    reads_text: bool = True  # Whether words alone are enough for the model.
    of_texts: bool = False  # Whether the model learned from texts with spans.
    of_trees: bool = False  # Whether it is a parser, which also takes CoNLL-X's fewer fields.


@dataclasses.dataclass
class SentenceFile:
    """An open file. `given` is the format that the user named, if any."""

    stream: TextStream
    hints: Hints
    given: str | None = None

    @functools.cached_property
    def format(self) -> str:
        """The first of `FORMATS` that fits. If none clearly does, the user has to choose."""
        if self.given is not None:
            check_choice("format", self.given, sorted(FORMATS))
            return self.given
        _check_opening(self)
        for name, format in FORMATS.items():
            if format.fits(self):
                return name
        raise InputError(
            f"{self.stream.source}: its lines could be tokens or sentences. Pass --format columns "
            "for a token a line, or --format text for a sentence a line."
        )

    def parts(self, size: float = math.inf) -> Iterator[Part]:
        """Read the file in one or more parts, each of about `size` characters."""
        return FORMATS[self.format].read(self, size)

    @functools.cached_property
    def as_columns(self) -> ColumnShape:
        """The shape that the file has if each line is a token."""
        return ColumnShape.of(self.stream)

    @functools.cached_property
    def as_rows(self) -> RowShape | None:
        """The shape that it has if each row is a sentence, or None if they cannot be."""
        hints = self.hints
        of_texts = not hints.labelled and (hints.of_texts or self.given == "rows")
        return find_rows(self.stream, hints.label_column, hints.roles, of_texts)


def _fits_conllu(file: SentenceFile) -> bool:
    """A role for each of its ten columns makes it a column file, unless its name says otherwise."""
    stream, hints = file.stream, file.hints
    has_roles = len(hints.roles) == len(FIELDS) and not stream.suffix.startswith(".conllu")
    return is_conllu(stream, short=hints.of_trees) and not has_roles


def _fits_rows(file: SentenceFile) -> bool:
    if not (shape := file.as_rows):
        return False
    if file.hints.labelled:
        return shape.labels is not None
    # Prose has commas too. Without a sheet's extension, a header has no spaces.
    is_headed = shape.skipped and " " not in split_lines(file.stream.head.lstrip())[0]
    return bool(is_headed) or _is_sheet_or_labelled(file)


def _fits_tagged(file: SentenceFile) -> bool:
    return bool(find_tagged(file.stream, None if file.hints.labelled else file.hints.labels))


def _fits_columns(file: SentenceFile) -> bool:
    hints, shape = file.hints, file.as_columns
    if hints.labelled:
        _check_not_plain_text(file)
        return True
    if _is_document(file):
        return False
    if shape.header and file.stream.suffix in _SHEET_SUFFIXES:
        return True
    widest = (hints.columns or 1) + 1
    if _is_table(shape, hints.labels, max(widest, len(hints.roles))):
        return True
    return not (hints.reads_text or _is_prose(shape, widest))


def _fits_text(file: SentenceFile) -> bool:
    if fits := _is_document(file) or _is_prose(file.as_columns, (file.hints.columns or 1) + 1):
        _check_not_a_sheet(file.stream)
    return fits


def _read_rows(file: SentenceFile, size: float) -> Iterator[Part]:
    if not file.as_rows:
        raise InputError(f"{file.stream.source}: has no column of sentences headed text or tokens.")
    return stream_rows(file.stream, file.as_rows, size)


def _read_tagged(file: SentenceFile, size: float) -> Iterator[Part]:
    if not (shape := find_tagged(file.stream)):
        raise InputError(f"{file.stream.source}: its words are not written as word/TAG.")
    return stream_tagged(file.stream, _with_roles(shape, file), size)


def _read_columns(file: SentenceFile, size: float) -> Iterator[Part]:
    return stream_columns(file.stream, size, _with_roles(file.as_columns, file))


class Format(NamedTuple):
    """A row of `FORMATS`."""

    suffixes: Sequence[str]  # Files with these count as data when a whole folder is read.
    fits: Callable[[SentenceFile], bool]  # It may look at the name, `opening` and `head`.
    read: Callable[[SentenceFile, float], Iterator[Part]]  # In parts of about so many characters.


# By the names that `--format` takes. The first that fits wins, so the vaguest come last.
FORMATS = {
    "jsonl": Format(
        (".jsonl", ".ndjson", ".json"),
        lambda file: is_json(file.stream),
        lambda file, size: stream_json(file.stream, size),
    ),
    "pubtator": Format(
        (".pubtator",),
        lambda file: is_pubtator(file.stream),
        lambda file, size: stream_pubtator(file.stream, size),
    ),
    "conllu": Format(
        (".conllu", ".conllup"), _fits_conllu, lambda file, size: stream_conllu(file.stream, size)
    ),
    "rows": Format((".csv", ".tsv"), _fits_rows, _read_rows),
    "tagged": Format((), _fits_tagged, _read_tagged),
    "columns": Format((".conll", ".iob", ".bio", ".bmes"), _fits_columns, _read_columns),
    "text": Format((".txt",), _fits_text, lambda file, size: iter([file.stream])),
}


def _with_roles(shape: ColumnShape, file: SentenceFile) -> ColumnShape:
    """The shape with the hints' roles. Training data must fit them; a later file may differ."""
    hints, roles = file.hints, file.hints.roles
    if hints.columns is None:
        if roles and shape.sample and shape.width != len(roles):
            raise InputError(
                f"{file.stream.source}: has {shape.width} columns, but columns names {len(roles)}."
            )
        return dataclasses.replace(shape, roles=roles)
    if not hints.labelled and shape.width == len(roles) - 1:
        roles = [role for role in roles if role != "label"]
    if shape.width != len(roles):
        return shape
    word = shape.find(WORD_NAMES)
    numbered = roles[0] == "word" and shape.width > 1 and shape.counts_tokens(0, hints.labels)
    if numbered or (word is not None and roles[word] != "word" and "word" in roles):
        return shape
    return dataclasses.replace(shape, roles=roles)


def _is_sheet_or_labelled(file: SentenceFile) -> bool:
    """Whether the name is a spreadsheet's, or most lines end in one of the model's labels."""
    if file.stream.suffix in _SHEET_SUFFIXES:
        return True
    lasts = [row[-1].split()[-1:] for row in file.as_columns.sample]
    return 2 * sum(bool(last) and last[0] in file.hints.labels for last in lasts) > len(lasts)


def _is_document(file: SentenceFile) -> bool:
    """A model that learned from texts takes a file for a text, however short its lines are."""
    return file.hints.of_texts and not _is_sheet_or_labelled(file)


def _is_table(shape: ColumnShape, labels: Collection[str], widest: int) -> bool:
    """Whether the lines look like tokens with their cells, of which there are up to `widest`."""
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


def _is_prose(shape: ColumnShape, widest: int) -> bool:
    """Whether the lines look like sentences: too long or too uneven to be a token's cells."""
    lengths = [sum(len(cell.split()) for cell in row) for row in shape.sample]
    usual, share = commonest(lengths)
    if len(lengths) <= 1:
        return True
    if share >= 0.9:  # Many short lines of one length may be columns that the model lacks.
        return usual > widest and (len(lengths) < 10 or usual > len(FIELDS))
    too_long = sum(length > widest for length in lengths)
    return 2 * lengths.count(1) <= len(lengths) and 4 * too_long >= len(lengths)


def _check_not_plain_text(file: SentenceFile) -> None:
    """Refuse plain text where labelled columns are needed, with an error that says so."""
    shape = file.as_columns
    ragged = 2 * len(shape.rows) <= len(shape.sample) or len(shape.sample) == 1
    if ragged and not shape.header and sum(map(len, shape.sample)) > 5 * len(shape.sample):
        raise InputError(
            f"{file.stream.source}: looks like plain text, which has no labels. Put each token on "
            "its own line, with a tab and its label, or see docs/files.md for the other forms."
        )


def _check_not_a_sheet(stream: TextStream) -> None:
    """Refuse to read a spreadsheet as plain text, where its separators would pass for words."""
    lines = [line[:10_000] for line in split_lines(stream.head)[:10] if line.strip()]
    for delimiter in {".csv": ",;", ".tsv": "\t"}.get(stream.suffix, ""):
        rows = list(csv.reader(lines, delimiter=delimiter))
        if len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows):
            raise InputError(
                f"{stream.source}: is a table, but none of its columns is headed text or tokens. "
                "Rename the one to label, or pass --format text to read each line whole."
            )


# Formats that we know and do not read, so that the error can name them.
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
    """Refuse a binary format that its file's name gives away. Call this before opening it."""
    if path.suffix.lower() in _BY_SUFFIX:
        raise _refusal(str(path), *_BY_SUFFIX[path.suffix.lower()])


def _check_opening(file: SentenceFile) -> None:
    """Refuse a format that its first characters give away, unless the user named its columns."""
    hints, opening = file.hints, file.stream.opening.lstrip()[:5000]
    has_roles = hints.roles and hints.columns is None
    if hints.labelled and (has_roles or isinstance(hints.label_column, int)):
        return
    for pattern, name, advice in _BY_OPENING:
        if re.match(pattern, opening):
            raise _refusal(file.stream.source, name, advice)


def _refusal(source: str, name: str, advice: str) -> InputError:
    return InputError(f"{source}: is {name}, which cannot be read as it is. {advice}.")


def data_files(folder: Path, labelled: bool) -> list[Path]:
    """The files in a folder and below it, in order. A notice names those that are left out.

    A brat document counts once: by its `.ann` file if `labelled`, and otherwise by its text.
    """
    paths = sorted(path for path in folder.rglob("*") if _is_data(path, folder))
    suffixes = {path: unpacked_suffix(path) for path in paths}
    present = set(suffixes.values())
    known = {".ann", *(suffix for format in FORMATS.values() for suffix in format.suffixes)}
    wanted = present & known or present
    if not labelled:
        wanted -= {".ann"}
    elif present & {".ann", *FORMATS["jsonl"].suffixes}:
        wanted -= {".txt"}  # Those are the texts, or notes.
    kept = [path for path in paths if suffixes[path] in wanted]
    if not kept:
        raise InputError(f"{folder}: this folder has no data files.")
    used = {*kept, *(p.with_suffix(other) for p in kept for other in _partners(suffixes[p]))}
    if others := [str(path.relative_to(folder)) for path in paths if path not in used]:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        notice(f"{folder}: not data of the same kind, so ignored: {', '.join(others[:3])}{more}.")
    return kept


def _partners(suffix: str) -> list[str]:
    return {".ann": [".txt"], ".txt": [".ann"]}.get(suffix, [])


def _is_data(path: Path, folder: Path) -> bool:
    """Hidden files, backups, a README and brat's settings are not."""
    hidden = any(p.startswith((".", "~$", "__MACOSX")) for p in path.relative_to(folder).parts)
    beside = path.stem.lower() in _HOUSEKEEPING or path.name.endswith(("~", ".conf"))
    return path.is_file() and not (hidden or beside)
