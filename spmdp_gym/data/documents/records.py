"""Records: JSON objects and lists, in files of their own or as the rows of a table.

A table is CSV or JSON Lines, and each row's `file` names the document that it is about.
docs/converters.md describes the form. What is written here reads back as the same records, except
that a CSV cell does not say whether it is text or a number.
"""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, notice
from ..files import as_text, temporary_text
from ..limits import MAX_LEAVES, MAX_NAME
from ..text import decode, split_lines
from ..tree import C1_CONTROL
from .reading import limited_bytes

MAX_NESTING = 32
"""How deep lists and objects may nest. The record itself is the first level."""

Record = dict[str, Any] | list[Any]

_TOO_DEEP = f"lists and objects are nested deeper than the limit of {MAX_NESTING} levels."

FILE = "file"
WHOLE = "."
"""The column that holds a record which is a list, and so has no keys to be columns."""

_RESERVED = re.compile(r"\.*file|\.+")  # A record's own key like this gets one more dot in front.
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20  # Lines. A spreadsheet may have a title above its header.
_MEANT_AS_JSON = re.compile(r"""[\[{]\s*["'\u201c\u201e\[{].*""", re.S)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")  # A terminal obeys these.
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]{2}")  # How Excel saves 9780316125581.


def is_record(value: Any) -> bool:
    """Whether this is an object or a list, and so not a document."""
    return isinstance(value, Mapping | list | tuple)


def read_record(path: Path, encoding: str | None) -> Record:
    """The record of a `.json` file."""
    return parse_record(decode(limited_bytes(path), str(path), encoding), str(path))


def parse_record(text: str, source: str) -> Record:
    """The record that a JSON text holds. `source` names it in errors."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(
                f"{source}: an object has the key {key[:60]!r} twice. Put its values in a list."
            )
        return found

    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " * ("\n" in text.strip())
        found = text[error.pos : error.pos + 20].strip().partition("\n")[0]
        cause = f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'the end'}"
        raise InputError(
            f"{source}, {line}column {error.colno}: not valid JSON ({cause})."
            + ' Use straight quotes: ".' * found.startswith(("“", "”", "„", "'"))
        ) from None
    except RecursionError:
        raise InputError(f"{source}: {_TOO_DEEP}") from None
    except ValueError:
        raise InputError(f"{source}: a number has too many digits. Put it in quotes.") from None
    return checked_record(value, source)


def checked_record(record: Any, source: str) -> Record:
    """A copy made of plain dictionaries and lists. Refuses what JSON cannot hold."""
    values = 0

    def check(value: Any, place: str, depth: int) -> Any:
        nonlocal values
        values += 1
        if values > MAX_LEAVES:
            raise InputError(f"{source}: holds more than the limit of {MAX_LEAVES:,} values.")
        if not is_record(value):
            return _checked_value(value, f"{source}: the value at {place}")
        if depth > MAX_NESTING:
            raise InputError(f"{source}: {_TOO_DEEP}")
        if not isinstance(value, Mapping):
            return [check(item, f"{place}[{n}]", depth + 1) for n, item in enumerate(value)]
        for key in value:
            if not isinstance(key, str) or len(key) > MAX_NAME:
                raise InputError(
                    f"{source}: the key {key!r:.60} is not a string of at most "
                    f"{MAX_NAME:,} characters."
                )
        return {str(k): check(v, f"{place}[{k!r:.60}]", depth + 1) for k, v in value.items()}

    if not is_record(record):
        raise InputError(
            f'{source}: a target is an object such as {{"title": "Emma"}}, or a list, '
            f"not {record!r:.60}."
        )
    checked: Record = check(record, "", 1)
    return checked


def _checked_value(value: Any, what: str) -> Any:
    if isinstance(value, np.generic):  # As a row of a pandas table has.
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(
            f"{what} is {value}, which JSON cannot hold. Use null (None) for no value."
        )
    if isinstance(value, int) and value.bit_length() > 1000:
        raise InputError(f"{what} has too many digits for a number. Put it in quotes.")
    if value is not None and not isinstance(value, str | int | float):
        raise InputError(
            f"{what} is a {type(value).__name__}, which JSON cannot hold. Give it as a string."
        )
    return value


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON text, with accents and other scripts as they are, and all control characters escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return C1_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class Row(NamedTuple):
    """One document's record. `place` names the table and the line."""

    place: str
    file: str
    record: Record
    format: str  # The table's: `csv` or `jsonl`.


def read_table(path: Path, encoding: str | None = None) -> list[Row]:
    """The rows of a `.csv` or `.jsonl` file."""
    format = path.suffix.lower().removeprefix(".")
    text = decode(limited_bytes(path), str(path), encoding)
    rows = (_csv_rows if format == "csv" else _json_rows)(text, str(path))
    return [Row(place, *_file_and_record(cells, place), format) for place, cells in rows]


def json_lines(records: Iterable[tuple[str, Record]]) -> Iterator[str]:
    """A line for each (file name, record)."""
    return (to_json({FILE: file} | _columns(record)) + "\n" for file, record in records)


def csv_lines(records: Iterable[tuple[str, Record]], example: Record) -> Iterator[str]:
    """A header, and a row for each (file name, record). `example` gives the first columns.

    The rows wait in a temporary file, because any of them may add a column to the header.
    """
    columns = dict.fromkeys([FILE, *_columns(example)])
    with temporary_text() as waiting:
        for file, record in records:
            cells = {FILE: file} | _columns(record)
            columns |= dict.fromkeys(cells)
            print(json.dumps(cells), file=waiting)
        waiting.seek(0)
        yield _csv_line(columns)
        for line in waiting:
            yield _csv_line(map(json.loads(line).get, columns))


def _columns(record: Record) -> dict[str, Any]:
    if not isinstance(record, Mapping):
        return {WHOLE: record}
    return {"." * bool(_RESERVED.fullmatch(key)) + key: value for key, value in record.items()}


def _file_and_record(cells: Mapping[str, Any], place: str) -> tuple[str, Record]:
    """The inverse of `_columns`."""
    column = FILE if FILE in cells else next(filter(_is_file_column, cells), FILE)
    file = cells.get(column)
    if isinstance(file, bool) or not isinstance(file, str | int) or not str(file).strip():
        raise InputError(f'{place}: names no document. Its "file" must be a name in input/.')
    rest = {key: value for key, value in cells.items() if key != column}
    if WHOLE in rest and all(rest[key] is None for key in rest.keys() - {WHOLE}):
        record = [] if rest[WHOLE] is None else rest[WHOLE]
    else:
        record = {
            key.removeprefix(".") if _RESERVED.fullmatch(key) else key: value
            for key, value in rest.items()
            if key != WHOLE or value is not None
        }
    return str(file).strip(), checked_record(record, place)


def _is_file_column(name: str) -> bool:
    return name.strip().lower() == FILE


def _json_rows(text: str, source: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for number, line in enumerate(split_lines(text), 1):
        if line.strip():
            place = f"{source}, line {number}"
            cells = parse_record(line.rstrip(), place)
            if not isinstance(cells, dict):
                raise InputError(
                    f'{place}: each line must be one object, such as {{"file": "a.html", ...}}.'
                )
            yield place, cells


def _csv_rows(text: str, source: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    lines = split_lines(text)
    first, separator = _find_header(lines, source)
    rows = _split_rows(lines, first, separator, source)
    place, header = next(rows)
    keys = list(map(_unguarded, header))
    for key, count in Counter(filter(None, keys)).most_common(1):
        if count > 1:
            raise InputError(
                f"{place}: two columns are named {key[:60]!r}. Rename one, or put a list in one "
                'cell, as ["a", "b"].'
            )
    width = max(number for number, key in enumerate(keys, 1) if key)
    short = []
    for place, cells in rows:
        if cells == header:  # Tables that were joined end to end.
            continue
        for number, cell in enumerate(cells):
            if cell and not (number < width and keys[number]):
                raise InputError(
                    f"{place}: column {number + 1} holds {cell[:60]!r} but has no name in the "
                    f"header. Name it, or put quotes round text that has {separator!r} in it."
                )
        if len(cells) < width:
            short.append(place)
        pairs = zip(keys, cells + [""] * width, strict=False)
        yield place, {key: _value(cell, f"{place}, cell {key!r}") for key, cell in pairs if key}
    if short:
        more = f" So have {len(short) - 1} more rows." * (len(short) > 1)
        notice(f"{short[0]}: has fewer cells than the header, so the last are read as empty.{more}")


def _find_header(lines: Sequence[str], source: str) -> tuple[int, str]:
    """The header's line, from 0, and its separator: the one that makes `file` a cell."""
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            cells = [cell.strip().strip('"') for cell in line.split(separator)]
            if len(cells) > 1 and any(map(_is_file_column, cells)):
                return number, separator
    raise InputError(
        f'{source}: has no header with a column "file", which names each row\'s document. '
        "Begin with a line such as: file,title,price"
    )


def _split_rows(
    lines: Sequence[str], first: int, separator: str, source: str
) -> Iterator[tuple[str, list[str]]]:
    """The place and the cells of each row that is not empty."""
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=True)
    place = f"{source}, line {first + 1}"
    try:
        for row in reader:
            if any(cells := [cell.strip().replace("\r\n", "\n") for cell in row]):
                yield place, cells
            place = f"{source}, line {first + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(
            f"{place}: not valid CSV ({error}). Close each quote, and double those inside a cell."
        ) from None


def _value(cell: str, place: str) -> Any:
    if _ROUNDED.fullmatch(cell):
        raise InputError(
            f"{place}: {cell} looks like a long number that a spreadsheet has rounded. "
            "Format the column as text, and type the number again."
        )
    return parse_record(cell, place) if _is_json(cell) else _unguarded(cell) or None


def _is_json(cell: str) -> bool:
    """Whether the cell is a list or an object, perhaps a mistyped one. `[sic]` is neither."""
    if _MEANT_AS_JSON.fullmatch(cell) or not cell.startswith(("[", "{")):
        return cell.startswith(("[", "{"))
    try:
        json.loads(cell)
    except (ValueError, RecursionError):
        return False
    return True


def _needs_guard(text: str) -> bool:
    """Whether a spreadsheet, or `_value`, would take this text for something else."""
    text = text.lstrip("'")
    return as_text(text) != text or _is_json(text) or bool(_ROUNDED.fullmatch(text))


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _needs_guard(cell) else cell


def _csv_line(values: Iterable[Any]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, str):
            return "'" * _needs_guard(value) + _CONTROL.sub("\ufffd", value)
        return "" if value is None else to_json(value)

    line = io.StringIO()
    csv.writer(line).writerow(map(cell, values))
    return line.getvalue()
