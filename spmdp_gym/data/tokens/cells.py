"""How the lines of a column file divide into cells: at tabs, spaces, commas or semicolons."""

import csv
import functools
import io
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ...errors import printable
from ..files import as_text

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
