"""How the lines of a column file divide into cells, and what its first lines say of its columns.

A `Dialect` splits a line at tabs, spaces, commas or semicolons. A `ColumnShape` adds the number of
columns and the header.
"""

import csv
import functools
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import InputError, check_choice, printable
from ..files import as_text
from ..text import TextStream, split_lines

BLANKS = " \t\r\n"

_GAP = re.compile(r"[ \t]+")  # Not `str.split`, which would cut a token at a no-break space.
SPAN_TAG = re.compile(r"[BIESLUM][-_].")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')


class Dialect(NamedTuple):
    """`separator` is a tab, a comma, a semicolon, or a space for any run of blanks."""

    separator: str
    always_quoted: bool = False

    @classmethod
    def of(cls, sample: list[str], suffix: str = "") -> "Dialect":
        """Guess the dialect from a file's extension and some token lines, stripped of blanks."""
        tabbed = sum("\t" in line for line in sample)
        if suffix == ".csv" and tabbed < len(sample):
            for each in ";,":
                if _divides(row for line in sample if (row := _csv_cells(line, each))):
                    return cls(each)
        if not tabbed and (delimiter := _delimiter(sample)):
            return cls(delimiter)
        # Tabs win, unless every line has as many spaces and those are not inside the label.
        alike = len({len(spaced(line)) for line in sample}) == 1
        mixed = alike and len(sample) >= 10 and all(" " in line for line in sample)
        lasts = [line.rpartition("\t")[2].split(" ") for line in sample]
        in_label = any(len(y) > 1 and y[-1] != "O" and not SPAN_TAG.match(y[-1]) for y in lasts)
        mixed &= not (in_label or suffix == ".tsv")
        quoted = bool(sample) and all(_QUOTED.fullmatch(spaced(line)[-1]) for line in sample)
        return cls(" " if mixed or 2 * tabbed <= len(sample) else "\t", quoted)

    def cells(self, line: str) -> list[str]:
        """A line's cells, without the empty ones at its end. A blank line has none."""
        if not line.strip():
            return []
        if self.separator in ",;":
            return _csv_cells(line.strip(BLANKS), self.separator)
        if self.separator == "\t":
            cells = [cell.strip(" ") for cell in line.rstrip(BLANKS).split("\t")]
        elif not self.always_quoted:
            return spaced(line)
        else:
            return _csv_cells(line.strip(BLANKS), " ")
        return list(map(self.unquoted, cells)) if '"' in line else cells

    def unquoted(self, cell: str) -> str:
        """Remove a spreadsheet's quotes. Other quotes are part of the token."""
        if _QUOTED.fullmatch(cell) and (self.always_quoted or re.search('[",;]', cell[1:-1])):
            return cell[1:-1].replace('""', '"')
        return cell

    def blank_cell(self, line: str, column: int) -> str:
        """The white space that a line has in a column that `cells` found empty."""
        typed = line.split("\t") if self.separator == "\t" else line.split(self.separator)
        cell = typed[column].strip('"\r\n') if column < len(typed) else ""
        return cell if cell.isspace() else ""

    def with_label(self, label: object) -> str:
        """The text to append to a line to give it this label, which stays one cell of text."""
        cell = label_text(label)
        return self.appended(as_text(cell) if self.separator in ",;" else cell)

    def appended(self, cell: str) -> str:
        """The text to append to a line to give it this last cell."""
        if self.separator in " \t":
            return ("\t" if " " in cell else self.separator) + cell
        stream = io.StringIO()
        csv.writer(stream, delimiter=self.separator, lineterminator="").writerow(["", cell])
        return stream.getvalue()


@functools.lru_cache(maxsize=4096, typed=True)
def label_text(label: object) -> str:
    """A label as a cell. Tabs, line ends and other control characters are spelled out."""
    return printable(str(label)).strip(" ") or "_"


def spaced(line: str) -> list[str]:
    """A line's parts between runs of spaces and tabs."""
    return _GAP.split(line.strip(BLANKS))


def commonest(values: Iterable[int]) -> tuple[int, float]:
    """The most frequent value, and its share of them all."""
    counts = Counter(values)
    value, count = counts.most_common(1)[0] if counts else (0, 0)
    return value, count / max(counts.total(), 1)


def _delimiter(sample: list[str]) -> str | None:
    """The comma or semicolon that gives nearly all lines the same width, if spaces do not."""
    if len(sample) < 2:
        return None
    for delimiter in ";,":
        rows = [row for line in sample if (row := _csv_cells(line, delimiter))]
        # "1,5 2,5 up" is divided by spaces, but "New York, LOC" and "word, O" are not.
        padded = sum(f"{delimiter} " in line for line in sample) >= len(rows)
        if _divides(rows) and (padded or not _divides(map(spaced, sample))):
            return delimiter
    return None


def _divides(rows: Iterable[list[str]]) -> bool:
    width, share = commonest(map(len, rows))
    return width > 1 and share >= 0.75


def _csv_cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # A cell over the module's size limit. The line is then ragged.
        return [line]
    cells = [cell.strip(" ") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


# What header rows call columns, in lower case and without spaces or punctuation.
WORD_NAMES = ("word", "words", "token", "tokens", "form", "text")
LABEL_NAMES = ("label", "labels", "ner", "nertag", "nertags", "tag", "tags", "class", "entity")
_OTHER_NAMES = ("pos", "upos", "postag", "chunk", "lemma", "predicted")
_SENTENCE_NAMES = tuple(
    name + ending
    for ending in ("id", "idx", "index", "no", "nr", "num", "number", "")
    for name in ("sentence", "sent")
)
_ID_NAMES = ("", "id", "idx", "index", "unnamed0", "tokenid", "wordid", "docid", "documentid")

# What `columns=` may call a column. A new value of `sentence` or `document` starts a sequence, but
# blank lines do too only with `document`.
ROLES = ("word", "label", "feature", "sentence", "document", "_")

_SAMPLE = 500
_MOST_TITLES = 5


@dataclass(frozen=True)
class ColumnShape:
    """A column file's layout. `sample` has the cells of its first token lines, of any width."""

    dialect: Dialect
    width: int
    sample: list[list[str]]
    header: Sequence[str] = ()  # The columns' names, as `plain_name` has them.
    header_line: int = -1  # From 0. Only titles and comments come before it.
    header_text: str = ""
    roles: Sequence[str] = ()  # One of `ROLES` for each column, if they are known.
    is_tagged_text: bool = False  # Whether rows are `word/TAG` items rather than lines.

    @classmethod
    def of(cls, stream: TextStream) -> "ColumnShape":
        """Guess the layout from the name and the beginning of a file."""
        lines = split_lines(stream.head)
        filled = ((n, line) for n, line in enumerate(lines) if line.strip())
        plain = dict(itertools.islice((p for p in filled if not _may_be_markup(p[1])), _SAMPLE))
        texts = [line.strip(BLANKS) for line in plain.values()]
        dialect = Dialect.of(texts, stream.suffix)
        if dialect.separator == " ":  # A short file may have more title lines than rows.
            headed = (Dialect(each) for each in "\t;,")
            dialect = next((each for each in headed if _has_header(each, texts)), dialect)
        rows = {n: row for n, line in plain.items() if (row := dialect.cells(line))}
        sample, is_sheet = list(rows.values()), dialect.separator in ",;"
        for k, (number, row) in enumerate(itertools.islice(rows.items(), _MOST_TITLES + 1)):
            width = _width(sample[k + 1 :])
            if _is_header(row, sample[k + 1 :], dialect):
                names = list(
                    map(plain_name, row if is_sheet or width > _width([row]) else filter(None, row))
                )
                text = lines[number].strip(BLANKS)
                return cls(dialect, len(names), sample[k + 1 :], names, number, text)
            if len(row) == width and (k or not _is_title(row, sample[1:])):
                break
        sample = _with_whole_labels(sample) if dialect.separator == " " else sample
        hashed = [dialect.cells(line) for line in lines[:_SAMPLE] if line.startswith("#")]
        return cls(dialect, _width(sample) or min(map(len, hashed), default=1), sample)

    def find(self, names: Sequence[str]) -> int | None:
        """The column, from 0, of the first of these names that the header has."""
        return next((self.header.index(name) for name in names if name in self.header), None)

    def counts_tokens(self, column: int, labels: Collection[str]) -> bool:
        """Whether a column numbers the words of the next. A model's `labels` are no words."""
        rows = [row[column:] for row in self.rows]
        if not all(row[0].isdecimal() and len(row[0]) < 10 for row in rows):
            return False
        words = sum(not (is_number(row[1].replace(",", ".")) or row[1] in labels) for row in rows)
        steps = sum(int(b[0]) == int(a[0]) + 1 for a, b in itertools.pairwise(rows))
        return 2 * words > len(rows) and 2 * steps >= len(rows)

    @functools.cached_property
    def rows(self) -> list[list[str]]:
        """The part of the `sample` that has all the columns."""
        return [row for row in map(self.padded, self.sample) if len(row) == self.width]

    def padded(self, row: list[str]) -> list[str]:
        """A row with the empty cells that it lacks at its end, if their columns are `unused`."""
        lacking = range(len(row), self.width)
        return row + [""] * len(lacking) if row and self.unused.issuperset(lacking) else row

    @functools.cached_property
    def sentence_column(self) -> int | None:
        """The column whose value changes with each sentence, where a header names one."""
        if self.roles:
            return self.roles.index("sentence") if "sentence" in self.roles else None
        return self.find(_SENTENCE_NAMES)

    @functools.cached_property
    def document_column(self) -> int | None:
        """A column of ids, each on a run of lines, such as `41, 41, 41, 42, 42`."""
        if self.roles:
            return self.roles.index("document") if "document" in self.roles else None
        rows = [row for row in self.sample if len(row) == self.width > 2]
        if not rows or self.is_tagged_text:
            return None
        named = self.find(["docid", "documentid", "doc", "document"])
        if named is not None or self.sentence_column is not None:
            return named
        ids = [k for k, name in enumerate(self.header) if name.endswith("id")]
        first_is_data = self.find(WORD_NAMES) == 0 or self.find(LABEL_NAMES) == 0
        return next((k for k in ids + [0] * (not first_is_data) if self._groups(rows, k)), None)

    def _groups(self, rows: list[list[str]], column: int) -> bool:
        runs = [value for value, _ in itertools.groupby(row[column] for row in rows)]
        is_id = bool(self.header) or all(re.search("[0-9]", value) for value in runs)
        has_words = 2 * sum(any(map(str.isalpha, "".join(row[1:-1]))) for row in rows) > len(rows)
        return is_id and has_words and len(set(runs)) == len(runs) and 2 * len(runs) <= len(rows)

    @functools.cached_property
    def unused(self) -> set[int]:
        """The columns that the header calls an id of something, or that have nothing under it."""
        if self.roles:
            return {k for k, role in enumerate(self.roles) if role not in ROLES[:3]}
        filled = {k for row in self.sample for k, cell in enumerate(row) if cell}
        return {
            k
            for k, name in enumerate(self.header)
            if name in _ID_NAMES + _SENTENCE_NAMES or (self.sample and k not in filled)
        } | ({self.document_column} - {None})  # type: ignore[return-value]


def parse_roles(given: object) -> tuple[str, ...]:
    """The keyword `columns`, such as "word,_,label"."""
    names = given.split(",") if isinstance(given, str) else given
    if not isinstance(names, list | tuple):
        raise InputError(f"columns must be text such as 'word,_,label', not {given!r:.40}.")
    roles = tuple(str(name).strip().lower() for name in names)
    for role in roles:
        check_choice("role in columns,", role, ROLES)
    if roles.count("label") != 1 or max(map(roles.count, ("word", "sentence", "document"))) > 1:
        raise InputError("columns needs one label, and at most one word, sentence and document.")
    if not {"word", "feature"} & set(roles):
        raise InputError("columns needs a word or a feature to predict the label from.")
    return roles


def whole_label(row: list[str], width: int) -> list[str]:
    """Join the end of a row that was split inside a label, such as `B-First Name`."""
    is_split = len(row) > width > 1 and SPAN_TAG.match(row[width - 1])
    if not is_split or any(cell == "O" or SPAN_TAG.match(cell) for cell in row[width:]):
        return row
    return [*row[: width - 1], " ".join(row[width - 1 :])]


def _with_whole_labels(sample: list[list[str]]) -> list[list[str]]:
    width = _width([row for row in sample if row[-1] == "O"])
    return [whole_label(row, width) for row in sample]


def is_number(cell: str) -> bool:
    """Whether a cell is a finite number."""
    try:
        return math.isfinite(float(cell))
    except ValueError:
        return False


def plain_name(name: str) -> str:
    """A column's name, as it is compared."""
    return re.sub(r"[\W_]", "", name.lower())


def _may_be_markup(line: str) -> bool:
    return line.lstrip(' \t"').startswith(("#", "-DOCSTART-"))


def _width(rows: list[list[str]]) -> int:
    """The number of columns. Empty cells do not count, as extra tabs may only align them."""
    return commonest(len(row) - row.count("") for row in rows)[0]


def _has_header(dialect: Dialect, texts: list[str]) -> bool:
    for k, text in enumerate(texts[: _MOST_TITLES + 1]):
        row = dialect.cells(text)
        if _is_header(row, [], dialect):
            unspaced = not any(" " in other or "\t" in other for other in texts[k + 1 :])
            return unspaced or Dialect.of(texts[k:]).separator == dialect.separator
    return False


def _is_header(row: list[str], rest: list[list[str]], dialect: Dialect) -> bool:
    """Whether a row names columns, and no other row ends as it does."""
    names = list(map(plain_name, row[:_SAMPLE]))
    known = {*WORD_NAMES, *LABEL_NAMES, *_OTHER_NAMES, *_SENTENCE_NAMES}.intersection(names)
    all_names = len(row) > 2 and row[-1] != "O" and not SPAN_TAG.match(row[-1])
    spanned = all_names and any(SPAN_TAG.match(cell) for other in rest for cell in other[1:])
    in_sheet = bool(known & {"word", "token"}) and (dialect.separator in ",;" or spanned)
    named = len(row) > 1 and (len(known) > 1 or names[-1] in LABEL_NAMES or in_sheet)
    if not named and _heads_span_tags(row, rest):
        return True
    if not named or any(other[-1] == row[-1] and other != row for other in rest):
        return False
    # `Acme ENTITY` above `ran VERB` is a token: its label is cased like the rest, unlike its word.
    below = {_case(other[-1]) for other in rest if not SPAN_TAG.match(other[-1])}
    has_spans = any(SPAN_TAG.match(other[-1]) for other in rest)
    like_a_token = _case(row[-1]) in below and _case(row[0]) != _case(row[-1]) and not has_spans
    return len(known) > 1 or in_sheet or not like_a_token


def _heads_span_tags(row: list[str], rest: list[list[str]]) -> bool:
    """Whether a word of any language, such as `Etikett`, stands above nothing but span tags."""
    lasts = {other[-1] for other in rest if len(other) == len(row)}
    is_word = len(row) > 1 and len(row[-1]) > 3 and row[-1].isalpha() and not row[-1].isupper()
    tagged = "O" in lasts and len(lasts) > 1 and all(map(SPAN_TAG.match, lasts - {"O"}))
    return is_word and tagged and all(len(other) == len(row) for other in rest[:5])


def _case(cell: str) -> tuple[bool, bool]:
    return cell.isupper(), cell.islower()


def _is_title(row: list[str], rest: list[list[str]]) -> bool:
    """Whether a first row could be a title, although it is as wide as the others."""
    return all(other[-1] != row[-1] for other in rest)
