"""Finds a column file's separator, number of columns and header from its first lines."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..text import split_lines
from .cells import BLANKS, Dialect, commonest

# What header rows call columns, in lower case and without spaces or punctuation.
WORD_NAMES = ("word", "words", "token", "tokens", "form", "text")
LABEL_NAMES = ("label", "labels", "ner", "nertag", "nertags", "tag", "tags", "class", "entity")
_OTHER_NAMES = ("pos", "upos", "postag", "chunk", "lemma", "predicted")
_SENTENCE_NAMES = ("sentence", "sentenceid", "sentid", "sentenceidx", "sentenceno", "sent")
_ID_NAMES = ("", "id", "idx", "index", "unnamed0", "tokenid", "wordid", "docid", "documentid")

_SAMPLE = 500
_MOST_TITLES = 5


@dataclass(frozen=True)
class Shape:
    """A column file's layout. `sample` has the cells of its first token lines, of any width."""

    dialect: Dialect
    width: int
    sample: list[list[str]]
    header: Sequence[str] = ()  # The columns' names, as `plain_name` has them.
    header_line: int = -1  # From 0. Only titles and comments come before it.
    header_text: str = ""

    @classmethod
    def of(cls, head: str) -> "Shape":
        """Guess the layout from the beginning of a file."""
        lines = split_lines(head)
        filled = ((n, line) for n, line in enumerate(lines) if line.strip())
        plain = dict(itertools.islice((p for p in filled if not _may_be_markup(p[1])), _SAMPLE))
        texts = [line.strip(BLANKS) for line in plain.values()]
        dialect = Dialect.of(texts)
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
        hashed = [dialect.cells(line) for line in lines[:_SAMPLE] if line.startswith("#")]
        return cls(dialect, _width(sample) or min(map(len, hashed), default=1), sample)

    def find(self, names: Sequence[str]) -> int | None:
        """The column, from 0, of the first of these names that the header has."""
        return next((self.header.index(name) for name in names if name in self.header), None)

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
        return self.find(_SENTENCE_NAMES)

    @functools.cached_property
    def unused(self) -> set[int]:
        """The columns that the header calls an id of something, or that have nothing under it."""
        filled = {k for row in self.sample for k, cell in enumerate(row) if cell}
        return {
            k
            for k, name in enumerate(self.header)
            if name in _ID_NAMES + _SENTENCE_NAMES or (self.sample and k not in filled)
        }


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
    in_sheet = dialect.separator in ",;" and bool(known & {"word", "token"})
    named = len(row) > 1 and (len(known) > 1 or names[-1] in LABEL_NAMES or in_sheet)
    return named and not any(other[-1] == row[-1] and other != row for other in rest)


def _is_title(row: list[str], rest: list[list[str]]) -> bool:
    """Whether a first row could be a title, although it is as wide as the others."""
    return all(other[-1] != row[-1] for other in rest)
