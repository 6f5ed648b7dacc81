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
_SPACE, _SEPARATOR = re.compile(r"\s*"), re.compile(r"\s*[\[,]?\s*")
_LINE_END = re.compile(r"[ \t]*\r?\n|")
_ADVICE = 'Each example must be one object, such as {"tokens": ["Hi"], "tags": ["O"]}.'
_NO_COMMA = "Expecting ',', or ']' and the end of the file,"
_TOO_LONG = f"not JSON, or longer than the limit of {MAX_LINE:,} characters."


@dataclass
class Records:
    """A part of a file. Joined, `lines` are its text: the objects, and what lies between them."""

    source: str
    lines: list[str] = field(default_factory=list)
    objects: dict[int, dict[str, Any]] = field(default_factory=dict)  # By their index in `lines`.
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
            body = lines[number].rstrip()
            after = lines[number][len(body) :]
            if not body.endswith("}"):  # A pair or a string becomes the object that it stands for.
                body = json.dumps(found, ensure_ascii=False)
            added = json.dumps({name: value}, ensure_ascii=False)[1:]
            lines[number] = body[:-1].rstrip("\r\n") + ", " * bool(found) + added + after
        return "".join(lines)


def is_json(stream: TextStream) -> bool:
    """Whether the name says so, or the text begins as JSON does."""
    named = stream.suffix in (".jsonl", ".ndjson", ".json")
    return named or any(each.match(stream.opening) for each in (_OBJECT, _ARRAY, _PAIR))


def stream_json(stream: TextStream, size: float = math.inf) -> Iterator[Records]:
    """Read JSON Lines, an array or indented objects, in parts of about `size` characters."""
    is_array = stream.opening.lstrip().startswith("[") and not _PAIR.match(stream.opening)
    between, decoder = _SEPARATOR if is_array else _SPACE, json.JSONDecoder()
    unread, text, at, line, item = filter(None, stream.pieces()), "", 0, 1, 1
    records, held = Records(stream.source), 0

    def error(cause: str) -> InputError:
        return InputError(f"{stream.source}, {place}: {cause}")

    while True:
        start = between.match(text, at).end()  # type: ignore[union-attr]
        gap, mark = text[at:start], ("[" if item == 1 else ",") * is_array
        first = line + count_lines(gap) if gap else line
        place = f"line {first}, item {item}" if is_array else f"line {first}"
        try:
            if gap.strip() != mark:
                raise json.JSONDecodeError(_NO_COMMA, text, start)
            value, stop = decoder.raw_decode(text, start)
        except json.JSONDecodeError as fault:
            is_end = gap.strip() == mark.strip(",") and text[start:].rstrip() == "]" * is_array
            # Unless a line end follows the fault, the value may only be cut off.
            if (is_end or "\n" not in text[fault.pos :]) and (more := next(unread, "")):
                if len(text) - at > MAX_LINE:
                    raise error(_TOO_LONG) from None
                text, at = text[at:] + more, 0
                continue
            if is_end:
                break
            cause = f"{fault.msg.removesuffix(' at')} at line "
            cause += str(first + count_lines(text[start : fault.pos]))
            column = "" if is_array else f", column {fault.colno}"
            raise error(f"not JSON ({cause}{column}). {_ADVICE}") from None
        except (ValueError, RecursionError):
            raise error("holds too long a number, or is nested too deep.") from None
        found = {"text": value} if is_array and isinstance(value, str) else as_object(value)
        if found is None:
            raise error(f"not a JSON object. {_ADVICE}")
        if held >= size:
            yield records
            records, held = Records(stream.source), 0
        at = _LINE_END.match(text, stop).end()  # type: ignore[union-attr]
        number, typed = len(records.lines) + 1, text[start:at]
        records.lines += gap, typed
        records.objects[number], records.places[number] = found, place
        line, item, held = first + count_lines(typed), item + 1, held + len(typed)
    lacks_line_end = not is_array and item > 1 and text[-1] not in "\r\n"
    records.lines.append(text[at:] + "\n" * lacks_line_end)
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
