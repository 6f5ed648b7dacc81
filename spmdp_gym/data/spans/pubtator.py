"""PubTator: a line for each passage of a document, `ID|t|text`, and then one for each mention."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...errors import InputError, printable
from ..text import TextStream
from .annotations import Annotated, Mark, label_name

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
    part, held = Documents(), 0
    for document in _documents(stream):
        if held >= size:
            yield part
            part, held = Documents(), 0
        part.append(document)
        held += len(document.annotated.text)
    yield part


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
