"""Reads files that give each token a few cells, such as its word and its label.

In CoNLL's column files and their spreadsheet forms, a token is a line, and a blank line ends a
sentence. In tagged text, a token is an item such as `word/TAG`, and a line is a sentence.
"""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...errors import InputError, notice
from ..limits import MAX_TOKENS, check_length
from ..text import TextStream, split_lines
from .column_shape import (
    BLANKS,
    LABEL_NAMES,
    SPAN_TAG,
    WORD_NAMES,
    ColumnShape,
    Dialect,
    commonest,
    label_text,
    spaced,
    whole_label,
)

T = TypeVar("T")

_COMMENT = re.compile(r"# ?[\w.:-]+ = \S")
_ANY_LINE = r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n"


@dataclass
class TokenTable:
    """Whole sentences, and the header, comments and `-DOCSTART-` lines among them."""

    source: str
    shape: ColumnShape
    first: int = 0  # Its first line. All lines are counted from 0, in the file.
    texts: list[str] = field(default_factory=list)  # Joined, they are its part of the file.
    cells: list[str] = field(default_factory=list)  # Token after token, `shape.width` for each.
    lines: list[int] = field(default_factory=list)  # Each token's line.
    starts: list[int] = field(default_factory=list)  # Each sentence's first token.
    header_lines: list[int] = field(default_factory=list)

    def error(self, line: int, cause: str) -> InputError:
        """An error that names the file and the line."""
        return InputError(f"{self.source}, line {line + 1}: {cause}")

    def column(self, number: int) -> list[str]:
        """One cell of every token. Columns are counted from 0."""
        return self.cells[number :: self.shape.width]

    def by_sentence(self, values: T) -> list[T]:
        """A list or an array with a value for each token, cut into sentences."""
        whole: Any = values
        return [whole[a:b] for a, b in itertools.pairwise([*self.starts, len(self.lines)])]

    def with_column(self, column: Iterable[Sequence[object]]) -> str:
        """The text with one more cell on each token's line."""
        dialect = self.shape.dialect
        if self.shape.width == 1 and " " in "".join(self.cells):
            dialect = Dialect("\t")
        values = ["predicted"] * len(self.header_lines) + [*itertools.chain.from_iterable(column)]
        spelled = {value: dialect.with_label(value) for value in set(values)}
        text, ragged = "".join(self.texts), self.shape.width - 1 in self.shape.unused
        added = zip(self.header_lines + self.lines, map(spelled.__getitem__, values), strict=True)
        if ragged or "\r" in text or " \n" in text or "\t\n" in text or text[-1:] != "\n":
            return self._added_with_care(text, added, ragged)
        lines, first = text.split("\n"), self.first
        for number, cell in added:
            lines[number - first] += cell
        return "\n".join(lines)

    def _added_with_care(self, text: str, added: Iterable[tuple[int, str]], ragged: bool) -> str:
        """Add a cell to each line, in place of trailing blanks and before any kind of line end."""
        lines = split_lines(text)
        for number, cell in added:
            line = lines[number - self.first]
            body = line.rstrip("\r\n")
            cells = self._filled_out(body) if ragged else body.rstrip(" \t")
            lines[number - self.first] = cells + cell + (line[len(body) :] or "\n")
        return "".join(lines)

    def _filled_out(self, line: str) -> str:
        """Pad a line to the header's number of separators, so a new cell lands in its column."""
        dialect = self.shape.dialect
        lacking = self.shape.width - len(dialect.cells(line))
        return line.rstrip(BLANKS + dialect.separator) + dialect.separator * lacking


def stream_columns(
    stream: TextStream, size: float = math.inf, shape: ColumnShape | None = None
) -> Iterator[TokenTable]:
    """Read a file as tables of whole sentences, each about `size` characters long."""
    return _Reader(stream.source, shape or ColumnShape.of(stream)).tables(stream, size)


def _scanner(shape: ColumnShape) -> re.Pattern[str]:
    """Matches a run of blank lines, a run of token lines with nothing odd in them, or one line.

    The runs only save time: `_Reader._read_line` would read their lines the same.
    """
    separator = shape.dialect.separator
    if separator == " " and shape.width > 1 and not shape.dialect.always_quoted:
        cell, gap = r"\S++", r"[ \t]++"
    else:
        cell, gap = rf'(?!")[^\s{separator}]++', separator
    odd = "#|-DOCSTART-" + (f"|{re.escape(shape.header_text)}" if shape.header else "")
    more = shape.width - 1  # A few cells are matched faster when they are spelled out.
    cells = cell + ((gap + cell) * more if more < 10 else f"(?:{gap}{cell}){{{more}}}")
    line = rf"(?!{odd}){cells} *+\r?\n"
    line = line if shape.sentence_column is shape.document_column is None else "(?!)"
    return re.compile(rf"(?P<blank>(?:[ \t]*+\r?\n)++)|(?P<plain>(?:{line})++)|{_ANY_LINE}")


class _Reader:
    """Reads lines in order, and keeps track of where sentences begin."""

    def __init__(self, source: str, shape: ColumnShape) -> None:
        self.shape, self.table = shape, TokenTable(source, shape)
        self.line = 0
        self.inside = False  # Whether the next token continues a sentence.
        self.key = ""  # The latest value of the sentence column.
        self.document = ""  # And of the document column.
        self.paused = False  # Whether a blank line has come since.
        self.sampled_labels = {row[-1] for row in shape.rows}
        self.block = ""
        self.block_labels: set[str] | None = None
        self.noticed = False

    def tables(self, stream: TextStream, size: float) -> Iterator[TokenTable]:
        scanner, held = _scanner(self.shape), 0
        for block in stream:
            self.block, self.block_labels = block, None
            for found in scanner.finditer(block):
                text, kind = found[0], found.lastgroup
                cells, count = self._read(text, kind)
                if held >= size and not self.inside:
                    yield self.table
                    self.table, held = TokenTable(stream.source, self.shape, self.line), 0
                if cells:
                    self._add(cells, count)
                elif cells is None:
                    self.table.header_lines.append(self.line)
                self.table.texts.append(text)
                self.line += count
                held += len(text)
        yield self.table

    def _read(self, text: str, kind: str | None) -> tuple[list[str] | None, int]:
        """The tokens' cells, or None for a header, and how many lines the text has."""
        if kind is None:
            return self._read_line(text), 1
        if kind == "blank":
            self._pause()
            return [], text.count("\n")
        if self.line < self.shape.header_line:
            return [], text.count("\n")
        return text.replace(self.shape.dialect.separator, " ").split(), text.count("\n")

    def _add(self, cells: list[str], count: int) -> None:
        table = self.table
        if not self.inside:
            table.starts.append(len(table.lines))
            self.inside = True
        table.cells += cells
        table.lines += range(self.line, self.line + count)
        if (length := len(table.lines) - table.starts[-1]) > MAX_TOKENS:
            where = f"{table.source}, line {table.lines[table.starts[-1]] + 1}"
            check_length(length, where, "Put a blank line after each sentence.")

    def _read_line(self, line: str) -> list[str] | None:
        shape = self.shape
        if shape.header and line.strip(BLANKS) == shape.header_text:
            self.inside = False
            return None
        row = self._cells(line)
        only_id = 0 in shape.unused and not any(row[1:]) and line[0] != "#"
        if not row or only_id or self.line < shape.header_line or row[0].startswith("-DOCSTART-"):
            self._pause()
            return []
        if row[0].startswith("#") and self._is_comment(line, row):
            return []
        self._check(row, line)
        # The sentence's cell may be filled on its first line only.
        if (column := shape.sentence_column) is not None:
            key = row[column] or (None if self.paused else self.key)
            self.inside &= key == self.key
            self.key, self.paused = key or "", False
        if (column := shape.document_column) is not None and row[column] not in ("", self.document):
            self.inside, self.document, self.paused = False, row[column], False
        return row

    def _pause(self) -> None:
        """A blank line ends a sentence, unless a sentence column says that it goes on."""
        self.paused = True
        self.inside &= self.shape.sentence_column is not None

    def _cells(self, line: str) -> list[str]:
        """Split a line at the file's separator or, if that does not fit, at other blanks."""
        dialect, width = self.shape.dialect, self.shape.width
        row = self.shape.padded(dialect.cells(line))
        if width == 1 and row and "\t" not in (token := line.strip(BLANKS)):
            return row if dialect.separator in ",;" else [dialect.unquoted(token)]
        if len(row) in (0, width):
            return row
        if dialect.separator == " " and len(joined := whole_label(row, width)) == width:
            return joined
        if dialect.separator == " " and "\t" in line:
            other = Dialect("\t").cells(line)
        elif dialect.separator == "\t" and "" not in row and self._is_label(spaced(line)[-1]):
            other = spaced(line)
        else:
            other = row
        other = list(filter(None, other))
        return other if len(other) == width else row

    def _is_label(self, cell: str) -> bool:
        """Whether a line nearby that is surely a token's ends with this cell."""
        if cell in self.sampled_labels or SPAN_TAG.match(cell):
            return True
        if self.block_labels is None:
            separator = self.shape.dialect.separator
            rows = (line.rstrip(BLANKS).rpartition(separator) for line in split_lines(self.block))
            self.block_labels = {last for first, _, last in rows if first[:1] not in "#"}
        return cell in self.block_labels

    def _is_comment(self, line: str, row: list[str]) -> bool:
        """Whether a line that begins with `#` is a comment, and not a token."""
        width = self.shape.width
        if len(row) == width > 1 and " " in row[0]:  # Such as the token `# 1`.
            return not (self._is_label(row[-1]) or (self.inside and "\t" in line))
        if _COMMENT.match(line) or row[0].startswith("# ") or (len(row) == 1 and " " in row[0]):
            return True
        if self.inside and not (
            self.paused and self.key and self.shape.sentence_column is not None
        ):
            return len(row) > width and not self._is_label(row[-1])
        if len(row) == 1 != width:  # A lone `#word` is more likely a hashtag that lacks its label.
            return not row[0].strip("#").isalnum()
        if len(row) != width:
            return len(row) > width or not self._is_label(row[-1])
        if row[0] != "#" or row[-1] == "#" or self.shape.dialect.separator != " ":
            return False
        if self._is_label(row[-1]):
            return False
        if not self.noticed:
            cause = "read as a comment, as no token has its label. With tabs, it would be a token."
            notice(str(self.table.error(self.line, cause)))
            self.noticed = True
        return True

    def _check(self, row: list[str], line: str) -> None:
        """Refuse a ragged row or an empty cell. A word may be white space, which is put back."""
        shape = self.shape
        if len(row) != shape.width:
            count = f"{len(row)} column{'s' * (len(row) != 1)}"
            others = "earlier" if self.table.lines or self.table.first or shape.header else "other"
            hint = "Is a label missing?"
            if shape.width == 1 and "\t" in line:
                hint = "If this file has labels, every token needs one, such as O."
            elif shape.find(LABEL_NAMES) in range(len(row)) and len(row) < shape.width:
                hint = "Write _ for no value, or leave a column out with --env columns."
            elif len(row) > shape.width and shape.dialect.separator == " ":
                hint = "If a token or a label has a space in it, separate the columns with tabs."
            elif len(row) > shape.width:
                hint = "Does a token hold the separator?"
            cause = f"{count}, but {others} lines have {shape.width}. {hint}"
            raise self.table.error(self.line, cause)
        for column, cell in enumerate(row):
            if not cell and column not in shape.unused:
                is_word = column == shape.find(WORD_NAMES) or shape.unused >= set(range(column))
                if is_word and (blank := shape.dialect.blank_cell(line, column)):
                    row[column] = blank
                    continue
                cause = f"column {column + 1} is empty. Write _ for no value."
                raise self.table.error(self.line, cause)


_ITEM = re.compile(r"[^ \t\r\n]+")
_UNDERSCORED = re.compile(r".+_[^_a-z0-9][^_a-z]*")
_SAMPLE = 500


@dataclass
class TaggedText(TokenTable):
    """`texts` are its lines. Each of the shape's rows is an item, cut at the shape's separator."""

    def with_column(self, column: Iterable[Sequence[object]]) -> str:
        """The text with one more part on each item."""
        mark, labels = self.shape.dialect.separator, itertools.chain.from_iterable(column)
        cells = (label_text(label).replace(" ", "_") for label in labels)
        return _ITEM.sub(lambda item: item[0] + mark + next(cells), "".join(self.texts))


def find_tagged(stream: TextStream, labels: Collection[str] | None = None) -> ColumnShape | None:
    """The items' shape, if nearly all words have a tag, and most tags are among the `labels`."""
    items = [found[0] for found in itertools.islice(_ITEM.finditer(stream.head), _SAMPLE)]
    for mark in "/|_":
        counts = [item.count(mark, 1, -1) for item in items]
        if mark == "_":  # Names hold it too, but tags are in capitals.
            counts = [int(bool(_UNDERSCORED.fullmatch(item))) for item in items]
        if items and 4 * counts.count(0) <= len(items) and not _has_label_column(stream, mark):
            usual, share = commonest(counts)
            width = 1 + (usual if share >= 0.75 else 1)
            rows = [item.rsplit(mark, width - 1) for item in items]
            if labels is None or 2 * sum(row[-1] in labels for row in rows) > len(rows):
                return ColumnShape(Dialect(mark), width, rows, is_tagged_text=True)
    return None


def _has_label_column(stream: TextStream, mark: str) -> bool:
    """Whether lines end in a plain label, as in a column file of paths or dates."""
    lasts = [items[-1] for line in split_lines(stream.head)[:_SAMPLE] if (items := line.split())]
    return 2 * sum(mark not in last for last in lasts) > len(lasts) > 1


def stream_tagged(
    stream: TextStream, shape: ColumnShape, size: float = math.inf
) -> Iterator[TokenTable]:
    """A line is a sentence. If each line has just one item, a blank line ends a sentence."""
    by_line = any(len(line.split()) > 1 for line in split_lines(stream.head))
    table, mark, held, inside = TaggedText(stream.source, shape), shape.dialect.separator, 0, False
    for number, line in enumerate(stream.lines()):
        items = _ITEM.findall(line)
        inside &= bool(items) and not by_line
        if held >= size and not inside:
            yield table
            table, held = TaggedText(stream.source, shape, number), 0
        table.texts.append(line)
        held += len(line)
        if items and not inside:
            table.starts.append(len(table.lines))
            inside = True
        for item in items:
            cells = item.rsplit(mark, shape.width - 1)
            if len(cells) != shape.width or not all(cells):
                form = mark.join(["word", *["TAG"] * (shape.width - 1)])
                raise table.error(number, f"{item!r:.40} is not {form}, as the other items are.")
            table.cells += [cells[0].replace("\\" + mark, mark), *cells[1:]]
            table.lines.append(number)
        if items:
            check_length(len(table.lines) - table.starts[-1], f"{stream.source}, line {number + 1}")
    yield table
