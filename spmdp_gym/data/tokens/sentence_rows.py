"""Spreadsheets with a whole sentence on each row: its words in one cell, its labels in another."""

import ast
import csv
import io
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...errors import InputError
from ..files import as_text
from ..json_lines import Records
from ..text import TextStream, split_lines
from .column_shape import LABEL_NAMES, label_text, plain_name

_TEXT_NAMES = ("tokens", "words", "text", "sentence", "sentences", "utterance", "data", "content")
_LABEL_NAMES = (*LABEL_NAMES, "entities", "spans")
_STUDIO_NAMES = {  # Label Studio's own columns, however a spreadsheet's user respelled them.
    plain_name(name): name
    for name in ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time")
}
_SAMPLE = 200
_MOST_TITLES = 5

_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[0-9]++""")
_FLAT_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})[\s,]*+)*+\]")  # NumPy writes no commas.
_SPANS = re.compile(r"""\s*(\{\W*entities\W*)?\[\s*(\{\s*["']|[\[(]\s*\d+\s*,)""")
_QUOTED_CELL = re.compile(r'(?:^|\t)"(?! )(?:[^"\t]|"")++"(?:\t|\r|$)', re.MULTILINE)


class RowShape(NamedTuple):
    """Where the sentences are. Columns are counted from 0."""

    delimiter: str
    quoting: Any
    width: int
    skipped: int  # How many filled rows are titles or the header.
    words: int
    labels: int | None
    padded: bool = False  # Whether spaces follow the separators. If not, they are a cell's own.
    names: Sequence[str] = ()  # The header, if the rows are an export of texts with spans.
    of_spans: Sequence[int] = ()  # The columns of such an export that hold spans.


@dataclass
class Rows(Records):
    """Rows as objects with `tokens` and `tags`, or with `text` and `spans`."""

    shape: RowShape | None = None
    header: int | None = None  # Its place in `lines`.

    def with_key(self, key: str, values: Iterable[Any]) -> str:
        """The text with one more cell in each row: a list if the words were one, else words."""
        lines = self.lines.copy()
        cells = {} if self.header is None else {self.header: key}
        for (number, found), value in zip(self.objects.items(), values, strict=True):
            as_words = all(isinstance(y, str | int) and " " not in str(y) for y in value)
            if "text" in found and value and as_words:
                cells[number] = as_text(" ".join(map(label_text, value)))
            else:
                cells[number] = json.dumps(value, ensure_ascii=False)
        assert self.shape
        delimiter = self.shape.delimiter
        for number, cell in cells.items():
            body = lines[number].rstrip("\r\n")
            lacking = self.shape.width - len(next(_reader(split_lines(body), self.shape)))
            csv.writer(added := io.StringIO(), delimiter=delimiter).writerow([cell])
            ending = lines[number][len(body) :] or "\n"
            lines[number] = body + delimiter * (lacking + 1) + added.getvalue()[:-2] + ending
        return "".join(lines)


def find_rows(
    stream: TextStream,
    label_column: int | str | None = None,
    roles: Sequence[str] = (),
    of_texts: bool = False,
) -> RowShape | None:
    """The file's shape, if most of its first rows hold a sentence.

    With `of_texts`, a column with no labels beside it needs only a name such as `text`.
    """
    lines = split_lines(stream.head)[: 20 * _SAMPLE]
    for delimiter in "\t;,":
        is_bare = delimiter == "\t" and not _QUOTED_CELL.search(stream.head)
        shape = RowShape(delimiter, csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL, 0, 0, 0, None)
        rows: list[list[str]] = []
        try:
            rows += _sample(lines, shape)
            padded = _sample(lines, shape._replace(padded=True))
        except csv.Error:
            continue
        if [*map(len, rows)] != [*map(len, padded)] or rows[:1] != padded[:1]:
            shape, rows = shape._replace(padded=True), padded
        alone = delimiter == "," and stream.suffix == ".csv"
        if rows and (found := _shape_of(rows, shape, label_column, roles, alone)):
            return found
        names = list(map(plain_name, rows[0] if rows and of_texts else ()))
        if "text" in names and (alone or len(names) > 1) and not set(names) & set(_LABEL_NAMES):
            return shape._replace(width=len(names), skipped=1, words=names.index("text"))
    return None


def stream_rows(stream: TextStream, shape: RowShape, size: float = math.inf) -> Iterator[Rows]:
    """Read a file in parts of whole rows, each about `size` characters long."""
    pending: list[str] = []
    reader = _reader((pending.append(line) or line for line in stream.lines()), shape)  # type: ignore[func-returns-value]
    rows, held, filled = Rows(stream.source, shape=shape), 0, 0
    try:
        for cells in reader:
            if held >= size:
                yield rows
                rows, held = Rows(stream.source, shape=shape), 0
            number = len(rows.lines)
            rows.lines.append("".join(pending))
            rows.places[number] = f"line {reader.line_num - len(pending) + 1}"
            held += len(rows.lines[-1])
            pending.clear()
            if _is_filled(cells):
                filled += 1
                if _is_filled(cells[shape.width :]):
                    cause = f"{len(cells)} cells, but other rows have {shape.width}."
                    raise rows.error(number, f"{cause} Put quotes around a cell with a separator.")
                if filled > shape.skipped:
                    found = rows.objects[number] = _as_object(cells + [""] * shape.width, shape)
                    for name in (shape.names[column] for column in shape.of_spans):
                        if isinstance(found[name], str) and found[name].strip():
                            cause = f"{name!r:.40} is {found[name]!r:.40}, not a list of spans."
                            raise rows.error(number, cause)
                elif filled == shape.skipped:
                    rows.header = number
    except csv.Error as error:
        line = reader.line_num - len(pending) + 1
        raise InputError(f"{stream.source}, line {line}: not valid CSV ({error}).") from None
    yield rows


def _sample(lines: Iterable[str], shape: RowShape) -> list[list[str]]:
    return list(itertools.islice(filter(_is_filled, _reader(lines, shape, False)), _SAMPLE))


def _reader(lines: Iterable[str], shape: RowShape, strict: bool = True) -> Any:
    options = {"delimiter": shape.delimiter, "quoting": shape.quoting}
    return csv.reader(_trimmed(lines), skipinitialspace=shape.padded, strict=strict, **options)


def _trimmed(lines: Iterable[str]) -> Iterator[str]:
    """Drop the spaces after a row's last quote, which `csv` refuses. Those in a cell stay."""
    quotes = 0
    for line in lines:
        quotes += line.count('"')
        yield line if quotes % 2 else re.sub(r'(?<=") +(?=[\r\n]*\Z)', "", line)


def _is_filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _shape_of(
    rows: list[list[str]],
    shape: RowShape,
    label_column: int | str | None,
    roles: Sequence[str],
    may_be_alone: bool,
) -> RowShape | None:
    """`may_be_alone` says whether a single column under a header such as `text` counts."""
    heads = ([*map(plain_name, row)] for row in rows[: _MOST_TITLES + 1])
    for skipped, row in enumerate(rows[: _MOST_TITLES + 1], 1):
        if {"annotationid", "annotator"} <= set(map(plain_name, row)):
            own = [_STUDIO_NAMES.get(plain_name(cell), cell.strip()) for cell in row]
            shape = shape._replace(
                width=len(row), skipped=skipped, labels=own.index("annotation_id")
            )
            return _as_export(shape, own, rows[skipped:])
    skipped, names = next(
        ((k, row) for k, row in enumerate(heads, 1) if set(row) & set(_TEXT_NAMES)), (0, [])
    )
    width, body = len(names or rows[0]), rows[skipped:]
    body = [row + [""] * (width - len(row)) for row in body if not _is_filled(row[width:])]
    if 2 * len(body) <= len(rows) - skipped or {"word", "token"} & set(names):
        return None
    wordy = [k for k in range(width) if _is_wordy([row[k] for row in body])]
    by_name = [names.index(name) for name in _TEXT_NAMES if name in names]
    labels: int | None
    if len(roles) == width and "word" in roles:
        words, labels = roles.index("word"), roles.index("label")
    else:
        words = next((k for k in by_name or wordy if k in wordy), -1)
        labels = _label_column(names, label_column, width, [k for k in wordy if k != words])
        if words in wordy and (label_column is None or labels is None):
            given = [k for k in wordy if names[k : k + 1] != ["predicted"]]
            labels = _fitting_column(body, shape._replace(words=words), labels, given)
    if words not in wordy or words == labels:
        return None
    shape = shape._replace(width=width, skipped=skipped, words=words, labels=labels)
    if labels is None or not any(row[labels].strip() for row in body):
        return shape if names and (width > 1 or may_be_alone) else None
    found = [_as_object(row, shape) for row in body]
    if any("spans" in each for each in found):
        typed = [cell.strip() for cell in rows[skipped - 1]] if names else [""] * width
        typed[words], typed[labels] = "text", typed[labels] or "spans"
        return _as_export(shape, typed, body)
    sizes = [(len(each["tokens"]), len(each["tags"])) for each in found]
    if len(set(sizes)) == 1 and len(sizes) >= 10 and not names:  # Columns with mixed separators.
        return None
    fitting = sum(b > 1 and (a == b or bool(names)) for a, b in sizes)
    if not (2 * fitting >= len(sizes) or all(_listed(row[words]) for row in body)):
        return None
    later = {label for each in found[1:] for label in each["tags"]}
    is_header = not names and sizes[0][1] == 1 and found[0]["tags"][0] not in later
    return shape._replace(skipped=1) if is_header else shape


def _as_export(shape: RowShape, names: list[str], body: list[list[str]]) -> RowShape:
    listed = {k for row in body for k, cell in enumerate(row) if _SPANS.match(cell)}
    return shape._replace(names=names, of_spans=sorted(listed & {*range(shape.width)}))


def _label_column(
    names: list[str], wanted: int | str | None, width: int, others: list[int]
) -> int | None:
    if isinstance(wanted, int) and 1 <= wanted <= width:
        return wanted - 1
    known = [
        names.index(name) for name in (plain_name(str(wanted)), *_LABEL_NAMES) if name in names
    ]
    alike = [k for k, name in enumerate(names) if name.endswith(("labels", "tags"))]
    if names:
        return next(iter(known + alike[::-1]), None)
    return others[-1] if others else width - 1


def _fitting_column(
    body: list[list[str]], shape: RowShape, named: int | None, wordy: list[int]
) -> int | None:
    """Unless the `named` column has several labels in a row, one with a label for each word."""
    if named in wordy or not body:
        return named
    for column in reversed([k for k in wordy if k != shape.words]):
        found = [_as_object(row, shape._replace(labels=column)) for row in body]
        tags = [str(tag) for each in found for tag in each.get("tags", ())]
        fitting = sum(len(each["tokens"]) == len(each.get("tags", ())) for each in found)
        if 10 * fitting >= 9 * len(body) and 3 * len(set(tags)) <= 2 * len(tags):
            return column
    return named


def _is_wordy(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return 2 * sum(map(_is_many, filled)) >= len(filled) and 4 * len(filled) >= len(cells)


def _is_many(cell: str) -> bool:
    return bool(re.search(r"\S[\s;|]+\S", cell) or _listed(cell)) or len(cell) > 20


def _as_object(cells: list[str], shape: RowShape) -> dict[str, Any]:
    if shape.names:
        return {name: _value(name, cell) for name, cell in zip(shape.names, cells, strict=False)}
    text = cells[shape.words]
    tokens = _listed(text)
    found: dict[str, Any] = {"tokens": tokens}
    if not (tokens and all(isinstance(token, str) for token in tokens)):
        found = {"text": text, "tokens": re.findall(r"[^ \t\r\n]+", text)}
    if shape.labels is not None:
        cell = cells[shape.labels]
        labels = _listed(cell)
        if labels is None:
            ways = cell.split(), [each.strip() for each in re.split("[,;|]", cell)]
            separated = len(ways[1]) == len(found["tokens"]) > 1 and all(ways[1])
            labels = ways[separated]
        if "text" in found and len(found["tokens"]) != len(labels):
            found["tokens"] = text.split()  # No-break spaces may separate words too.
        is_spans = any(isinstance(each, list | tuple | dict) for each in labels)
        found["spans" if is_spans else "tags"] = labels
    return found


def _value(name: str, cell: str) -> Any:
    """A cell of an export: its list of spans if it has one, or else its text."""
    spans = None if name == "text" else _listed(cell) or _listed(cell.replace("\xa0", " "))
    return (
        cell
        if spans is None or not all(isinstance(x, list | tuple | dict) for x in spans)
        else spans
    )


def _listed(cell: str) -> list[Any] | None:
    """The list that a cell spells in JSON, Python or NumPy's way, if it does."""
    cell = cell.strip()
    if not (cell[:1] in ("[", "{") and cell[-1] in "]}"):
        return None
    for read in json.loads, _flat_list, ast.literal_eval:
        try:
            value = read(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        value = value.get("entities") if isinstance(value, dict) else value
        return value if isinstance(value, list) else None
    return None


def _flat_list(cell: str) -> list[Any]:
    if not _FLAT_LIST.fullmatch(cell):
        raise ValueError("not a flat list")
    return list(map(ast.literal_eval, _ITEM.findall(cell)))
