"""Sentence pairs, one a line: `source words ||| target words`, and perhaps `||| links`.

A link is `i-j`, or `i?j` if it is only possible, between source word i and target word j, from 0.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..files import source_name
from ..text import TextStream, in_parts, read_text

Link = tuple[int, int]
Pair = tuple[list[str], list[str]]

_BAR = re.compile(r"(?<![^ \t])\|\|\|(?![^ \t])")
_WORD = re.compile(r"[^ \t]+")
_LINK = re.compile(r"([0-9]{1,6})([-?p])([0-9]{1,6})")


class Links(NamedTuple):
    """A gold alignment. Every sure link is also possible."""

    sure: frozenset[Link]
    possible: frozenset[Link]


class Bitext:
    """Lines of a file, with their ends, by their numbers from 0. Blank ones hold no pair."""

    def __init__(self, source: str, lines: Iterable[tuple[int, str]]) -> None:
        self.source, self.lines = source, dict(lines)
        self.fields = {n: _BAR.split(x.rstrip("\r\n")) for n, x in self.lines.items() if x.strip()}
        for number, fields in self.fields.items():
            if len(fields) not in (2, 3):
                raise self.error(number, "expected `source ||| target`, and perhaps `||| links`.")

    def pairs(self) -> list[Pair]:
        """The words of each pair."""
        return [(_WORD.findall(each[0]), _WORD.findall(each[1])) for each in self.fields.values()]

    def links(self) -> list[Links]:
        """The links of each pair, checked."""
        return list(map(self._links, self.fields, self.pairs()))

    def with_links(self, links: Sequence[Iterable[Link]]) -> str:
        """The file's text with these links in each pair's third field."""
        lines = self.lines.copy()
        for (number, fields), found in zip(self.fields.items(), links, strict=True):
            ending = lines[number][len(lines[number].rstrip("\r\n")) :] or "\n"
            pair = "|||".join(fields[:2]).rstrip(" \t")
            lines[number] = " ".join([pair, "|||", *(f"{i}-{j}" for i, j in found)]) + ending
        return "".join(lines.values())

    def error(self, line: int, cause: str) -> InputError:
        """An error that names the file and the line (given from 0)."""
        return InputError(f"{self.source}, line {line + 1}: {cause}")

    def _links(self, line: int, pair: Pair) -> Links:
        if len(self.fields[line]) < 3:
            raise self.error(line, "there are no links. Add them after a second |||.")
        sure, possible = set(), set()
        for text in self.fields[line][2].split():
            if not (match := _LINK.fullmatch(text)):
                raise self.error(line, f"{text!r:.40} is not a link such as 0-1 or 0?1.")
            link = int(match[1]), int(match[3])
            if link[0] >= len(pair[0]) or link[1] >= len(pair[1]):
                sizes = f"{len(pair[0])} and {len(pair[1])} words, numbered from 0"
                raise self.error(line, f"the link {text} is out of range for {sizes}.")
            possible.add(link)
            if match[2] == "-":
                sure.add(link)
        return Links(frozenset(sure), frozenset(possible))


def read_bitext(path: Path, encoding: str | None = None) -> Bitext:
    """A file, or standard input for `-`."""
    return next(stream_bitext(TextStream.of(read_text(path, encoding), source_name(path))))


def stream_bitext(stream: TextStream, most_lines: float = math.inf) -> Iterator[Bitext]:
    """A file in one or more parts."""
    parts = in_parts(enumerate(stream.lines()), most_lines, lambda line: 1)
    return (Bitext(stream.source, part) for part in parts)
