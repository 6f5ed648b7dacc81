"""CoNLL column files and their spreadsheet forms: a token a line, a blank line after a sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import InputError, notice
from .cells import Rows, split_cells, written
from .text import split_lines

# What header rows call columns, in lower case and without spaces or punctuation.
WORD_NAMES = ("word", "words", "token", "tokens", "form", "text")
LABEL_NAMES = ("label", "labels", "ner", "nertag", "nertags", "tag", "tags", "class", "entity")
_OTHER_NAMES = ("pos", "upos", "postag", "chunk", "lemma")
_SENTENCE_NAMES = ("sentence", "sentenceid", "sentid", "sentenceidx", "sentenceno", "sent")

_BLANKS = " \t\r\n"
_METADATA = re.compile(r"# ?[\w.:-]+ = \S")


@dataclass
class Table:
    """A whole file. Its header, comments and `-DOCSTART-` lines belong to no sentence."""

    source: str
    lines: list[str]  # With their ends.
    separator: str
    width: int
    header: list[str] = field(default_factory=list)  # The columns' names, as `plain_name` has them.
    header_line: int | None = None
    sentences: list[Rows] = field(default_factory=list)  # The cells of each token.
    numbers: list[list[int]] = field(default_factory=list)  # Each token's line, from 0.

    def error(self, line: int, cause: str) -> InputError:
        """An error that names the file and the line (given from 0)."""
        return InputError(f"{self.source}, line {line + 1}: {cause}")

    def find(self, names: Sequence[str]) -> int | None:
        """The column, from 0, of the first of these names that the header has."""
        return next((self.header.index(name) for name in names if name in self.header), None)

    @property
    def sentence_column(self) -> int | None:
        """The column whose value changes with each sentence, where a header names one."""
        return self.find(_SENTENCE_NAMES)

    def with_column(self, column: Sequence[Sequence[object]]) -> str:
        """The file's text with one more cell on each token's line."""
        lines, added = self.lines.copy(), {}
        if self.header_line is not None:
            added[self.header_line] = "predicted"
        for numbers, cells in zip(self.numbers, column, strict=True):
            added.update(zip(numbers, map(str, cells), strict=True))
        for number, cell in added.items():
            line, cell = lines[number], written(cell, self.separator)
            ending = line[len(line.rstrip("\r\n")) :] or "\n"
            lines[number] = f"{line.rstrip(_BLANKS)}{self.separator}{cell}{ending}"
        return "".join(lines)


def plain_name(name: str) -> str:
    """A column's name, as it is compared."""
    return re.sub(r"[\W_]", "", name.lower())


def parse_columns(text: str, source: str) -> Table:
    """Split a file into sentences of rows, which must all have the same number of cells."""
    lines = split_lines(text)
    stripped = [line.strip(_BLANKS) for line in lines]
    plain = [n for n, line in enumerate(stripped) if line and not _may_be_markup(line)]
    separator, cells = split_cells(stripped, plain)
    plain = [number for number in plain if cells[number]]
    counted = plain or [n for n, line in enumerate(stripped) if line.startswith("#")]
    widths = Counter(len(cells[n]) for n in counted)
    table = Table(source, lines, separator, max(widths, key=widths.__getitem__, default=0))
    labels = {cells[number][-1] for number in plain}
    if plain and _is_header(cells[plain[0]], [cells[number] for number in plain[1:]]):
        table.header, table.header_line = list(map(plain_name, cells[plain[0]])), plain[0]
        table.width, cells[plain[0]] = len(table.header), []
    inside, key, sentence = False, table.sentence_column, ""
    for number, row in enumerate(cells):
        if not row or row[0].startswith("-DOCSTART-"):
            inside = False
        elif inside or row[0][:1] != "#" or not _is_comment(table, number, row, labels):
            if key is not None:  # Its cell may be filled on a sentence's first line only.
                row = [""] * (
                    key == 0 and len(row) < table.width and lines[number][0] == "\t"
                ) + row
                if row[key : key + 1] not in ([""], [sentence], []):
                    inside, sentence = False, row[key]
                row[key : key + 1] = [sentence or "_"]
            _check(table, number, row)
            if not inside:
                table.sentences.append([])
                table.numbers.append([])
            table.sentences[-1].append(row)
            table.numbers[-1].append(number)
            inside = True
    return table


def _may_be_markup(line: str) -> bool:
    return line.startswith(("#", "-DOCSTART-"))


def _is_header(row: list[str], rest: Rows) -> bool:
    """Whether the first row has two names of columns, and no later row ends as it does."""
    known = {*WORD_NAMES, *LABEL_NAMES, *_OTHER_NAMES, *_SENTENCE_NAMES}
    names = list(map(plain_name, row))
    named = len(known.intersection(names)) > 1 or (len(row) > 1 and names[-1] in LABEL_NAMES)
    return named and not any(other[-1] == row[-1] for other in rest)


def _is_comment(table: Table, number: int, row: list[str], labels: set[str]) -> bool:
    """Whether a `#` line before a sentence's first token is a comment, and not that token."""
    if _METADATA.match(table.lines[number]):
        return True
    if len(row) != table.width:  # A lone `#word` is more likely a hashtag that lacks its label.
        return len(row) > 1 or not row[0].strip("#").isalnum()
    if row[0] != "#" or row[-1] == "#" or row[-1] in labels or table.separator != " ":
        return False
    notice(f"{table.source}, line {number + 1}: read as a comment, as no token has its label.")
    return True


def _check(table: Table, number: int, row: list[str]) -> None:
    if len(row) != table.width:
        count = f"{len(row)} column{'s' * (len(row) != 1)}"
        others = "earlier" if table.sentences or table.header else "other"
        hint = "Is a label missing?"
        if len(row) > table.width and table.separator == " ":
            hint = "If a token has a space in it, separate the columns with tabs."
        elif len(row) > table.width:
            hint = "Does a token hold the separator?"
        raise table.error(number, f"{count}, but {others} lines have {table.width}. {hint}")
    if "" in row:
        raise table.error(number, f"column {row.index('') + 1} is empty. Write _ for no value.")
