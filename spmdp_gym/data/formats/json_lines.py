"""JSON Lines: an object on each line, written back with one more key and nothing else changed."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...errors import InputError
from ..text import TextStream

_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\s]+"\s*:')


@dataclass
class Records:
    """Lines of a file, from the line `first` on. Blank ones hold no object."""

    source: str
    first: int = 0
    lines: list[str] = field(default_factory=list)  # With their ends.
    objects: dict[int, dict[str, Any]] = field(default_factory=dict)  # By line, from 0.

    def error(self, line: int, cause: str) -> InputError:
        """An error that names the file and the line (given from 0)."""
        return InputError(f"{self.source}, line {line + 1}: {cause}")

    def with_key(self, key: str, values: Iterable[Any]) -> str:
        """The text with a value added to each object. If `key` is in use, a number is added."""
        lines = self.lines.copy()
        for (number, found), value in zip(self.objects.items(), values, strict=True):
            names = itertools.chain([key], (f"{key}_{n}" for n in itertools.count(2)))
            name = next(name for name in names if name not in found)
            before, _, after = lines[number - self.first].rpartition("}")
            added = json.dumps({name: value}, ensure_ascii=False)[1:]
            ending = after if after.endswith(("\r", "\n")) else after + "\n"
            lines[number - self.first] = before + ", " * bool(found) + added + ending
        return "".join(lines)


def is_json_lines(stream: TextStream) -> bool:
    """Whether the name says so, or the text begins as a JSON object does."""
    named = stream.source.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
    return named or bool(_OPENING.match(stream.head))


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


def _parsed(records: Records, number: int, line: str) -> dict[str, Any]:
    advice = 'Each line must be one object, such as {"tokens": ["Hi"], "tags": ["O"]}.'
    try:
        found = json.loads(line.rstrip("\r\n"))
    except json.JSONDecodeError as error:
        cause = f"not JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
        raise records.error(number, f"{cause} {advice}") from None
    except (ValueError, RecursionError):
        raise records.error(number, "holds too long a number, or is nested too deep.") from None
    if not isinstance(found, dict):
        raise records.error(number, f"not a JSON object. {advice}")
    return found
