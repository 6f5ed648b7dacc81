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
from .text import TextStream, count_lines, in_parts

_OBJECT = re.compile(r'\s*\{\s*"[^"\r\n]+"\s*:')
_ARRAY = re.compile(r'\s*\[\s*(?:\{\s*"|\[\s*["\[])')
_PAIR = re.compile(r'\s*\["(?:[^"\\]|\\.)*+"\s*,\s*[\[{]')  # A line such as ["text", [...]].
_SPACE, _SEPARATOR = re.compile(r"\s*"), re.compile(r"\s*[\[,]?\s*")
_LINE_END = re.compile(r"[ \t]*\r?\n|")
_ADVICE = 'Each example must be one object, such as {"tokens": ["Hi"], "tags": ["O"]}.'

# Some of a file's text, where that is, and the object that it spells, if any.
Piece = tuple[str, str, dict[str, Any] | None]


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
    for part in in_parts(_pieces(stream), size, lambda piece: len(piece[0])):
        objects = {k: found for k, (_, _, found) in enumerate(part) if found is not None}
        places = {k: part[k][1] for k in objects}
        yield Records(stream.source, [text for text, _, _ in part], objects, places)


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


def _pieces(stream: TextStream) -> Iterator[Piece]:
    """Each value and the gap before it, however they are spread over lines."""
    is_array = stream.opening.lstrip().startswith("[") and not _PAIR.match(stream.opening)
    unread, decoder = filter(None, stream.pieces()), json.JSONDecoder()
    text, at, line, item = "", 0, 1, 1

    def error(cause: str) -> InputError:
        return InputError(f"{stream.source}, {place}: {cause}")

    while True:
        start = (_SEPARATOR if is_array else _SPACE).match(text, at).end()  # type: ignore[union-attr]
        gap, mark = text[at:start], ("[" if item == 1 else ",") * is_array
        first = line + count_lines(gap)
        place = f"line {first}, item {item}" if is_array else f"line {first}"
        try:
            if gap.strip() != mark:
                raise json.JSONDecodeError(
                    "Expecting ',', or ']' at the end of the file", text, start
                )
            value, stop = decoder.raw_decode(text, start)
        except json.JSONDecodeError as fault:
            is_end = gap.strip() == mark.strip(",") and text[start:].rstrip() == "]" * is_array
            # With a line end after the fault, the value is not merely cut off.
            if (is_end or "\n" not in text[fault.pos :]) and (more := next(unread, "")):
                if len(text) - at > MAX_LINE:
                    raise error(
                        f"not JSON, or longer than the limit of {MAX_LINE:,} characters."
                    ) from None
                text, at = text[at:] + more, 0
                continue
            if is_end:
                break
            where = f"line {first + count_lines(text[start : fault.pos])}"
            where += f", column {fault.colno}" * (not is_array)
            raise error(
                f"not JSON ({fault.msg.removesuffix(' at')}, in {where}). {_ADVICE}"
            ) from None
        except (ValueError, RecursionError):
            raise error("holds too long a number, or is nested too deep.") from None
        found = {"text": value} if is_array and isinstance(value, str) else as_object(value)
        if found is None:
            raise error(f"not a JSON object. {_ADVICE}")
        at = _LINE_END.match(text, stop).end()  # type: ignore[union-attr]
        yield from ((gap, "", None), (text[start:at], place, found))
        line, item = first + count_lines(text[start:at]), item + 1
    lacks_line_end = not is_array and item > 1 and text[-1] not in "\r\n"
    yield text[at:] + "\n" * lacks_line_end, "", None
