"""JSON Lines and JSON arrays, written back with one more key and nothing else changed."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from .limits import MAX_LINE
from .text import TextStream, count_lines

_OBJECT = re.compile(r'\s*\{\s*"[^"\r\n]+"\s*:')
_ARRAY = re.compile(r'\s*\[\s*(?:\{\s*"|\[\s*["\[])')
_PAIR = re.compile(r'\s*\["(?:[^"\\]|\\.)*+"\s*,\s*[\[{]')  # A line such as ["text", [...]].
_INDENTED = re.compile(r"\s*\{[ \t]*[\r\n]")
_SPACE = re.compile(r"\s*")
_ADVICE = 'Each example must be one object, such as {"tokens": ["Hi"], "tags": ["O"]}.'
_TOO_DEEP = "holds too long a number, or is nested too deep."


@dataclass
class Records:
    """A part of a file. `lines` are its lines or, for an array, its items and what lies between."""

    source: str
    first: int = 0  # The number of `lines[0]` in the file, from 0.
    lines: list[str] = field(default_factory=list)  # Joined, they are its part of the file.
    objects: dict[int, dict[str, Any]] = field(default_factory=dict)  # By the same numbers.
    places: dict[int, str] = field(default_factory=dict)  # Where each is, if not on that line.

    def where(self, number: int) -> str:
        """The file and the place of an object, for messages."""
        return f"{self.source}, {self.places.get(number) or f'line {number + 1}'}"

    def error(self, number: int, cause: str) -> InputError:
        """An error that names the file and the place of an object."""
        return InputError(f"{self.where(number)}: {cause}")

    def with_key(self, key: str, values: Iterable[Any]) -> str:
        """The text with a value added to each object. If `key` is in use, a number is added."""
        lines = self.lines.copy()
        for (number, found), value in zip(self.objects.items(), values, strict=True):
            names = itertools.chain([key], (f"{key}_{n}" for n in itertools.count(2)))
            name = next(name for name in names if name not in found)
            line = lines[number - self.first]
            body = line.rstrip()
            after = line[len(body) :]
            if not body.endswith("}"):  # A pair or a string becomes the object that it stands for.
                body = json.dumps(found, ensure_ascii=False)
            added = json.dumps({name: value}, ensure_ascii=False)[1:]
            after += "" if self.places or after.endswith(("\r", "\n")) else "\n"
            lines[number - self.first] = (
                body[:-1].rstrip("\r\n") + ", " * bool(found) + added + after
            )
        return "".join(lines)


def is_json(stream: TextStream) -> bool:
    """Whether the name says so, or the text begins as JSON does."""
    named = stream.suffix in (".jsonl", ".ndjson", ".json")
    return named or any(each.match(stream.opening) for each in (_OBJECT, _ARRAY, _PAIR))


def stream_json(stream: TextStream, size: float = math.inf) -> Iterator[Records]:
    """Read JSON Lines, an array or indented objects, in parts of about `size` characters."""
    is_array = stream.opening.lstrip().startswith("[") and not _PAIR.match(stream.opening)
    if is_array or _INDENTED.match(stream.opening):
        return _ValueReader(stream).parts(is_array, size)
    return stream_json_lines(stream, size)


def stream_json_lines(stream: TextStream, size: float = math.inf) -> Iterator[Records]:
    """Read a file in parts of whole lines, each about `size` characters long."""
    records, held = Records(stream.source), 0
    for number, line in enumerate(stream.lines()):
        if held >= size:
            yield records
            records, held = Records(stream.source, number), 0
        records.lines.append(line)
        held += len(line)
        if line.strip():
            records.objects[number] = _parsed(records, number, line)
    yield records


def as_object(value: Any) -> dict[str, Any] | None:
    """An object as it is, or the one that `[text, spans]` or `[tokens, labels]` stands for."""
    match value:
        case dict():
            return value
        case [str(text), dict(more)]:
            return {**more, "text": text}
        case [str(text), list() | tuple() as spans]:
            return {"text": text, "entities": spans}
        case [list(tokens), list(labels)]:
            return {"tokens": tokens, "tags": labels}
    return None


def _parsed(records: Records, number: int, line: str) -> dict[str, Any]:
    try:
        found = as_object(json.loads(line.rstrip("\r\n")))
    except json.JSONDecodeError as error:
        cause = f"not JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
        raise records.error(number, f"{cause} {_ADVICE}") from None
    except (ValueError, RecursionError):
        raise records.error(number, _TOO_DEEP) from None
    if found is None:
        raise records.error(number, f"not a JSON object. {_ADVICE}")
    return found


class _ValueReader:
    """Reads JSON values one at a time, however they are spread over lines."""

    def __init__(self, stream: TextStream) -> None:
        self.source, self.pieces = stream.source, stream.pieces()
        self.text, self.at, self.line = "", 0, 1
        self.records = Records(stream.source)

    def parts(self, is_array: bool, size: float) -> Iterator[Records]:
        held, end = 0, "]" if is_array else ""
        if is_array:
            self._expect("[")
        for item in itertools.count(1):
            if self._next_character() == end:
                break
            if is_array and item > 1:
                self._expect(",")
            if held >= size:
                yield self.records
                self.records, held = Records(self.source), 0
            held += self._read_value(item)
        self._expect(end)
        self._expect("")
        yield self.records

    def _read_value(self, item: int) -> int:
        self._next_character()
        number = len(self.records.lines)
        self.records.places[number] = f"line {self.line}, item {item}"
        while True:
            try:
                value, stop = json.JSONDecoder().raw_decode(self.text, self.at)
                break
            except json.JSONDecodeError as error:
                line = self.line + count_lines(self.text[self.at : error.pos])
                cause = f"not JSON ({error.msg.removesuffix(' at')})"
                if len(self.text) - self.at > MAX_LINE:
                    cause += f", or an item is longer than the limit of {MAX_LINE:,} characters"
                elif self._read_more():
                    continue
                raise InputError(f"{self.source}, line {line}, item {item}: {cause}.") from None
            except (ValueError, RecursionError):
                raise self.records.error(number, _TOO_DEEP) from None
        found = {"text": value} if isinstance(value, str) else as_object(value)
        if found is None:
            raise self.records.error(number, f"not a JSON object. {_ADVICE}")
        self.records.objects[number] = found
        return self._take(stop)

    def _expect(self, wanted: str) -> None:
        if (found := self._next_character()) != wanted:
            names = [repr(each) if each else "the end of the file" for each in (wanted, found)]
            cause = "not JSON ({} should come next, not {}).".format(*names)
            raise InputError(f"{self.source}, line {self.line}: {cause}")
        self._take(self.at + len(wanted))

    def _next_character(self) -> str:
        """Pass over white space. Gives "" at the end of the file."""
        while (stop := _SPACE.match(self.text, self.at).end()) == len(self.text):  # type: ignore[union-attr]
            if not self._read_more():
                break
        self._take(stop)
        return self.text[self.at : self.at + 1]

    def _take(self, stop: int) -> int:
        taken, self.at = self.text[self.at : stop], stop
        self.records.lines.append(taken)
        self.line += count_lines(taken)
        return len(taken)

    def _read_more(self) -> bool:
        piece = next(filter(None, self.pieces), "")
        if piece:
            self.text, self.at = self.text[self.at :] + piece, 0
        return bool(piece)
