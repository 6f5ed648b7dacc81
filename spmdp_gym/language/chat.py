"""Finds the answer in what a chat model writes: after its reasoning, in a code fence, in quotes."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from ..errors import printable

T = TypeVar("T")

END_OF_THOUGHT = "</think>"

_FENCE = re.compile(r"(?:```|~~~)[\w+-]*")
_LEAD_IN = re.compile(
    r"(?:[:=]|\bis\b|\bbe\b|\bchoose\b|->|→)[*_]*\s+|(?:answer|action|label)[:=][*_]*\s*", re.I
)
_BULLET = re.compile(r"(?:[-*•]|[0-9]{1,5}[.):]?)\s+")
_TAGS = re.compile(r"</?(?:answer|action|label)>|\\boxed", re.I)
_OPENING, _CLOSING = " \t`'\"*_“‘([{<$", " \t`'\"*_”’)]}>$.!,;。"  # noqa: RUF001
_MOST_MARKS = 6  # Around one name.
_MOST_TRIES = 100  # Of places where JSON might begin.


def one_line(value: Any) -> str:
    """A word or a label as a prompt shows it: on one line, and never blank."""
    return " ".join(printable(str(value)).split()) or "(blank)"


def lines_of(text: str) -> list[str]:
    """The lines that are not blank, without the lines of a code fence around them."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    return [line for line in lines if not _FENCE.fullmatch(line)] or lines


def endings(line: str) -> Iterator[str]:
    """The line, and then what follows a bullet or each lead-in, such as `Answer:` or `It is`."""
    yield line
    if (untagged := _TAGS.sub("", line).strip()) != line:
        yield (line := untagged)
    if bullet := _BULLET.match(line):
        yield line[bullet.end() :]
    for found in itertools.islice(_LEAD_IN.finditer(line), _MOST_MARKS):
        yield line[found.end() :]


def undressed(text: str) -> Iterator[str]:
    """The text with ever fewer quotes and marks around it, since a name may itself be a mark."""
    left = min(len(text) - len(text.lstrip(_OPENING)), _MOST_MARKS)
    right = min(len(text) - len(text.rstrip(_CLOSING)), _MOST_MARKS)
    for start, cut in sorted(itertools.product(range(left + 1), range(right + 1)), key=sum):
        if start + cut < len(text):
            yield text[start : len(text) - cut]


def says(text: str, phrase: str) -> bool:
    """Whether the first or the last line is this phrase, which is in lower case."""
    lines = lines_of(text.lower())
    return any(phrase in undressed(end) for x in lines[:1] + lines[-1:] for end in endings(x))


def json_in(text: str, kind: type) -> Any:
    """The longest JSON value of this kind, `dict` or `list`, that stands in the text, or None."""
    best, size, at = None, 0, 0
    for _ in range(_MOST_TRIES):
        if not (opening := re.compile(r"[\[{]").search(text, at)):
            break
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            at = max(error.pos, opening.end())  # A part of a broken value is no answer.
            continue
        except (RecursionError, ValueError):  # Too deep, or a number with too many digits.
            break
        if isinstance(value, kind) and at - opening.start() >= size:
            best, size = value, at - opening.start()
    return best


class Names(Generic[T]):
    """Finds what a name stands for. Its case may differ, if only one name then matches."""

    def __init__(self, meanings: Mapping[str, T]) -> None:
        self.meanings = meanings
        self._folded: dict[str, list[str]] = {}
        for name in meanings:
            self._folded.setdefault(name.casefold(), []).append(name)

    def first(self, readings: Iterable[str]) -> str | None:
        """The name that the earliest of these readings spells, or None."""
        for reading in readings:
            if reading in self.meanings:
                return reading
            if len(alike := self._folded.get(reading.casefold(), [])) == 1:
                return alike[0]
        return None


class Labels(Names[Any]):
    """Gives each label a name of its own that has no spaces, so that it can end a line."""

    def __init__(self, labels: Iterable[Any]) -> None:
        self.name_of: dict[Any, str] = {}
        meanings: dict[str, Any] = {}
        for label in dict.fromkeys(labels):
            name = plain = one_line(label).replace(" ", "_")
            count = 1
            while name in meanings:
                count += 1
                name = f"{plain}#{count}"
            meanings[name], self.name_of[label] = label, name
        super().__init__(meanings)

    def listed(self, labels: Iterable[Any]) -> str:
        """These labels' names, for a prompt."""
        return " ".join(self.name_of[label] for label in dict.fromkeys(labels))

    def read(self, text: str) -> Any:
        """The label that the text names, or None."""
        name = self.first(undressed(text))
        return None if name is None else self.meanings[name]
