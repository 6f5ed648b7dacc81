"""Records: JSON objects and lists, as files hold them or as Python's dictionaries and lists."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..files import read_pieces, source_name
from ..text import decode, unpack
from ..tree import C1_CONTROL
from .reading import MAX_BYTES, MAX_LEAVES, MAX_NAME

MAX_NESTING = 32
"""How deep lists and objects may nest. The record itself is the first level."""

Record = dict[str, Any] | list[Any]

_TOO_DEEP = f"lists and objects are nested deeper than the limit of {MAX_NESTING} levels."


def is_record(value: Any) -> bool:
    """Whether this is an object or a list, and so not a document."""
    return isinstance(value, Mapping | list | tuple)


def read_limited(path: Path, encoding: str | None = None) -> str:
    """The text of a file of records, which may be as large as a document."""
    source, data = source_name(path), bytearray()
    for piece in read_pieces(path, 2**20):
        data += piece
        if len(data) > MAX_BYTES:
            raise InputError(f"{source}: larger than the limit of {MAX_BYTES:,} bytes.")
    return decode(unpack(bytes(data), source, MAX_BYTES), source, encoding)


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
