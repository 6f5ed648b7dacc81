"""CoNLL column files: a token a line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError, notice
from .text import split_lines

_BLANKS = " \t\r\n"
_GAP = re.compile(r"[ \t]+")  # Not `str.split`, which would cut a token at a no-break space.
_METADATA = re.compile(r"# ?[\w.:-]+ = \S")


@dataclass
class Table:
    """A whole file. Its comments and `-DOCSTART-` lines belong to no sentence."""

    source: str
    lines: list[str]  # With their ends.
    separator: str
    width: int
    sentences: list[list[list[str]]]  # The cells of each token.
    numbers: list[list[int]]  # Each token's line, from 0.

    def error(self, line: int, cause: str) -> InputError:
        """An error that names the file and the line (given from 0)."""
        return InputError(f"{self.source}, line {line + 1}: {cause}")

    def with_column(self, column: Sequence[Sequence[object]]) -> str:
        """The file's text with one more cell on each token's line."""
        lines = self.lines.copy()
        for numbers, cells in zip(self.numbers, column, strict=True):
            for number, cell in zip(numbers, cells, strict=True):
                line = lines[number]
                ending = line[len(line.rstrip("\r\n")) :] or "\n"
                lines[number] = f"{line.rstrip(_BLANKS)}{self.separator}{cell}{ending}"
        return "".join(lines)


def parse_columns(text: str, source: str) -> Table:
    """Cells are split at tabs if the tokens' lines have them, and otherwise at spaces."""
    lines = split_lines(text)
    stripped = [line.strip(_BLANKS) for line in lines]
    plain = [n for n, line in enumerate(stripped) if line and not _may_be_markup(line)]
    separator, cells = _cells(stripped, plain)
    counted = plain or [n for n, line in enumerate(stripped) if line.startswith("#")]
    widths = Counter(len(cells[n]) for n in counted)
    table = Table(source, lines, separator, max(widths, key=widths.__getitem__, default=0), [], [])
    labels = {cells[n][-1] for n in plain}
    inside = False
    for number, row in enumerate(cells):
        if not row or row[0].startswith("-DOCSTART-"):
            inside = False
        elif inside or row[0][:1] != "#" or not _is_comment(table, number, row, labels):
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


def _cells(lines: list[str], plain: list[int]) -> tuple[str, list[list[str]]]:
    """The separator, and every line's cells."""
    tabbed = sum("\t" in lines[n] for n in plain)
    if not plain or tabbed < len(plain):
        spaced = [_GAP.split(line) if line else [] for line in lines]
        if 2 * tabbed <= len(plain) or len({len(spaced[n]) for n in plain}) == 1:
            return " ", spaced
    split = [[cell.strip(" ") for cell in line.split("\t")] if line else [] for line in lines]
    if any("" in row for row in split):  # Runs of tabs may just line the columns up.
        squeezed = [[cell for cell in row if cell] for row in split]
        if len({len(squeezed[n]) for n in plain}) == 1:
            return "\t", squeezed
    return "\t", split


def _is_comment(table: Table, number: int, row: list[str], labels: set[str]) -> bool:
    """Whether a `#` line before a sentence's first token is a comment, and not that token."""
    if _METADATA.match(table.lines[number]):
        return True
    if len(row) != table.width:  # A lone `#word` is more likely a hashtag that lacks its label.
        return len(row) > 1 or not row[0].strip("#").isalnum()
    if row[0] != "#" or row[-1] == "#" or row[-1] in labels or table.separator == "\t":
        return False
    notice(f"{table.source}, line {number + 1}: read as a comment, as no token has its label.")
    return True


def _check(table: Table, number: int, row: list[str]) -> None:
    if len(row) != table.width:
        count = f"{len(row)} column{'s' * (len(row) != 1)}"
        others = "earlier" if table.sentences else "other"
        hint = "Is a label missing?"
        if len(row) > table.width:
            hint = "If a token has a space in it, separate the columns with tabs."
        raise table.error(number, f"{count}, but {others} lines have {table.width}. {hint}")
    if "" in row:
        raise table.error(number, f"column {row.index('') + 1} is empty. Write _ for no value.")
