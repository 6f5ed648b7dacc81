"""How the lines of a column file divide into cells: at tabs, spaces, commas or semicolons."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable

Rows = list[list[str]]

_GAP = re.compile(r"[ \t]+")  # Not `str.split`, which would cut a token at a no-break space.
_QUOTED = re.compile(r'"(?:[^"]|"")+"')
_SAMPLE = 500


def split_cells(lines: list[str], plain: list[int]) -> tuple[str, Rows]:
    """The separator and every line's cells, judged by the `plain` lines, which surely are tokens.

    Lines come stripped of blanks. One that holds only separators has no cells.
    """
    sample = [lines[number] for number in plain[:_SAMPLE]]
    tabbed = sum("\t" in lines[number] for number in plain)
    if not tabbed and (delimiter := _delimiter(sample)):
        return delimiter, [_csv_cells(line, delimiter) for line in lines]
    if not plain or tabbed < len(plain):
        spaced = [_GAP.split(line) if line else [] for line in lines]
        if 2 * tabbed <= len(plain) or len({len(spaced[number]) for number in plain}) == 1:
            return " ", spaced
    rows = [[cell.strip(" ") for cell in line.split("\t")] if line else [] for line in lines]
    if any("" in row for row in rows):  # Runs of tabs may just line the columns up.
        squeezed = [[cell for cell in row if cell] for row in rows]
        rows = squeezed if len({len(squeezed[number]) for number in plain}) == 1 else rows
    return "\t", _unquoted(rows, plain) if any('"' in line for line in lines) else rows


def written(cell: str, separator: str) -> str:
    """A cell as a file with this separator must hold it."""
    if separator in " \t":
        return cell
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="").writerow([cell])
    return stream.getvalue()


def _delimiter(sample: list[str]) -> str | None:
    """A spreadsheet's delimiter divides nearly all lines alike, where spaces do not."""
    if len(sample) < 2:
        return None
    for delimiter in ";,":
        rows = [row for line in sample if (row := _csv_cells(line, delimiter))]
        # "1,5 2,5 up" is divided by spaces, but "New York, LOC" and "word, O" are not.
        by_spaces = _divides(_GAP.split(line) for line in sample)
        padded = sum(f"{delimiter} " in line for line in sample) >= len(rows)
        if _divides(rows) and (padded or not by_spaces):
            return delimiter
    return None


def _divides(rows: Iterable[list[str]]) -> bool:
    widths = Counter(map(len, rows))
    return any(width > 1 and count >= 0.75 * widths.total() for width, count in widths.items())


def _csv_cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # A cell over the module's size limit. The line is then ragged.
        return [line]
    cells = [cell.strip(" ") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquoted(rows: Rows, plain: list[int]) -> Rows:
    """Spreadsheets quote all cells, or those with a quote inside. Other quotes are the token's."""
    always = all(_QUOTED.fullmatch(rows[number][-1]) for number in plain[:_SAMPLE])

    def bare(cell: str) -> str:
        if _QUOTED.fullmatch(cell) and (always or '""' in cell):
            return cell[1:-1].replace('""', '"')
        return cell

    return [[bare(cell) if cell[:1] == '"' else cell for cell in row] for row in rows]
