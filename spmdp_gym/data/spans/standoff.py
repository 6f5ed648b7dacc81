"""brat and PubTator, two *standoff* formats: they list a text's spans apart from the text.

In brat, `NAME.txt` has the text, and `NAME.ann` its spans. PubTator has a line `ID|t|text` for each
passage of a document, and then a line for each span, which it calls a mention.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError, printable
from ..text import TextStream, in_parts, read_text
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


_OPENING = re.compile(r"\s*[^|\s]+\|(t|title)\|")
_PASSAGE = re.compile(r"([^|\s]+)\|[^|\t]+\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"[0-9]{1,9}")


class Document(NamedTuple):
    """Offsets count one character between passages. Here it is a line end."""

    annotated: Annotated
    lines: list[str]  # Those of its passages, as typed.

    def with_spans(self, spans: Iterable[tuple[int, int, str]]) -> str:
        """The document's passages, with these mentions."""
        text, _, _, id, _ = self.annotated
        cells = ((id, a, b, text[a:b].replace("\n", " "), label) for a, b, label in spans)
        mentions = ["\t".join(printable(str(cell)) for cell in each) for each in cells]
        return "\n".join([*self.lines, *mentions]) + "\n\n"


class Documents(list[Document]):
    """A part of a file."""


def is_pubtator(stream: TextStream) -> bool:
    """Whether the file begins with a title's line."""
    return bool(_OPENING.match(stream.opening))


def stream_pubtator(stream: TextStream, size: float = math.inf) -> Iterator[Documents]:
    """Read a file in parts of whole documents, each with about `size` characters of text."""
    return map(Documents, in_parts(_documents(stream), size, lambda each: len(each.annotated.text)))


def _documents(stream: TextStream) -> Iterator[Document]:
    """Each document. Relations, and the ids of the mentions' concepts, are left out."""
    last: Document | None = None
    for number, typed in enumerate(stream.lines(), 1):
        line, where = typed.rstrip("\r\n"), f"{stream.source}, line {number}"
        id, *cells = map(str.strip, line.split("\t"))
        if passage := _PASSAGE.fullmatch(line):
            if last and last.annotated.id == passage[1] and not _OPENING.match(line):
                text = f"{last.annotated.text}\n{passage[2]}"
                last = Document(last.annotated._replace(text=text), [*last.lines, line])
                continue
            if last:
                yield last
            last = Document(Annotated(passage[2], [], where, passage[1]), [line])
        elif not line.strip():
            continue
        elif len(cells) < 3 or (_OFFSET.fullmatch(cells[0]) and not _is_mention(cells)):
            raise InputError(
                f"{where}: neither a passage, such as 1|t|Title, nor a mention, which has an id, "
                "a start, an end, a text and a type between tabs."
            )
        elif not last or id != last.annotated.id:
            raise InputError(f"{where}: is about {id!r:.40}, which is not the document above it.")
        elif _is_mention(cells):
            start, end, quote, label = cells[:4]
            last.annotated.marks.append(Mark(int(start), int(end), label_name(label), quote))
    if last:
        yield last


def _is_mention(cells: list[str]) -> bool:
    return len(cells) > 3 and all(map(_OFFSET.fullmatch, cells[:2])) and bool(cells[3])
