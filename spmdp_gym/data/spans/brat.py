"""brat's standoff format: `NAME.txt` has the text, and `NAME.ann` its spans."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from ...errors import InputError, printable
from ..text import read_text
from .annotations import Annotated, Mark, Tally, label_name

_ENTITY = re.compile(r"T\S*\s+(\S+) +(\d{1,9} +\d{1,9}(?: *; *\d{1,9} +\d{1,9})*)(?:\s(.*))?")
# brat leaves the CR of a Windows line end in a span's quote, where it ends no line.
_LINE_END = re.compile(r"\r?\n|\r(?=[\r\n]|[TAEMNR#*]\S*\t)")
_OTHER = re.compile(r"[AEMNR#*]\S*\s")  # Attributes, events, relations and notes.


def read_brat(path: Path, encoding: str | None, tally: Tally) -> Annotated:
    """The text and the entities of the document whose `.ann` file this is."""
    if not (partner := path.with_suffix(".txt")).is_file():
        raise InputError(f"{path}: has no text. Add {partner}.")
    text, marks = read_text(partner, encoding), []
    for number, line in enumerate(map(str.strip, _LINE_END.split(read_text(path, encoding))), 1):
        if found := _ENTITY.fullmatch(line):
            marks += _marks(found, text, f"{path}, line {number}", tally)
        elif line and not _OTHER.match(line):
            raise InputError(
                f"{path}, line {number}: not a brat annotation, such as T1<tab>PER 0 4<tab>Mira."
            )
    return Annotated(text, marks, str(path), path.stem)


def _marks(found: re.Match[str], text: str, where: str, tally: Tally) -> list[Mark]:
    """brat writes a span that crosses a line end as fragments. Those are one span again."""
    label, quote = label_name(found[1]), found[3]
    parts = [(int(a), int(b)) for a, b in map(str.split, found[2].split(";"))]
    gaps = ((end, start) for (_, end), (start, _) in itertools.pairwise(parts))
    if all(0 <= b - a <= 2 or (a < b and text[a:b].isspace()) for a, b in gaps):
        whole = "".join(text[parts[0][0] : parts[-1][1]].split())
        pieces = "".join("".join(text[a:b] for a, b in parts).split())
        if whole == pieces or quote is None or pieces != "".join(quote.split()):
            return [Mark(parts[0][0], parts[-1][1], label, quote)]
    tally.add("Spans with gaps, read as a span for each fragment", where)
    starts = itertools.accumulate((end - start + 1 for start, end in parts), initial=0)
    return [
        Mark(start, end, label, quote and quote[at : at + end - start])
        for (start, end), at in zip(parts, starts, strict=False)
    ]


def brat_lines(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """The `.ann` file for these spans of a text."""
    lines = []
    for number, (start, end, label) in enumerate(spans, 1):
        parts = list(re.compile(r"[^\r\n]+").finditer(text, start, end))
        offsets = ";".join(f"{part.start()} {part.end()}" for part in parts)
        name = "_".join(printable(label).split()) or "span"
        lines.append(f"T{number}\t{name} {offsets}\t{' '.join(part[0] for part in parts)}\n")
    return "".join(lines)
