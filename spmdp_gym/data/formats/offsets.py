"""Turns a file's offsets into indices of Python strings.

Tools do not all count alike: in a browser an emoji is two characters, and CRLF may be one. A file
is read as Python counts, unless another way fits its spans far better.
"""

import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...errors import InputError
from .annotations import Annotated, Mark, Tally


class _Counting(NamedTuple):
    name: str
    width: Callable[[str, str], int]  # How much a character counts, given the next one.
    needs_quotes: bool = False  # Whether it is only tried where the file repeats the spans' text.
    first: int = 0  # The offset of the first character.


def _units(character: str, _: str) -> int:
    return 1 + (character > "\uffff")


_COUNTINGS = [
    _Counting("an emoji as two characters (UTF-16)", _units),
    _Counting("CRLF as one character", lambda c, after: c + after != "\r\n"),
    _Counting("emoji as two and CRLF as one", lambda c, a: _units(c, a) - (c + a == "\r\n")),
    _Counting("each line end as CRLF", lambda c, _: 1 + (c in "\r\n"), True),
    _Counting("a byte-order mark", lambda c, _: 1, True, 1),
    _Counting("UTF-8 bytes", lambda c, _: len(c.encode(errors="replace")), True),
]


def resolved(texts: Sequence[Annotated], tally: Tally) -> list[Annotated]:
    """One file's texts, with offsets that index them and that agree with any quotes."""
    best, most_gained = list(texts), 0
    quoted = any(mark.quote for each in texts for mark in each.marks)
    for counting in _COUNTINGS:
        if counting.needs_quotes and not (quoted and any(map(misfits, texts))):
            continue
        other = [_recounted(each, counting) for each in texts]
        changed = [(old, new) for old, new in zip(texts, other, strict=True) if old != new]
        before, after = (sum(misfits(pair[side]) for pair in changed) for side in (0, 1))
        if before > 2 * after and before - after > most_gained:
            best, most_gained, chosen = other, before - after, counting
        elif changed and before == after and counting is _COUNTINGS[0]:
            doubt = "Files whose offsets may count an emoji as one character or two, read as one"
            tally.add(doubt, changed[0][0].where)
    for old, new in zip(texts, best, strict=True):
        if old != new:
            tally.add(f"Texts whose offsets count {chosen.name}, and are read so", old.where)
        for given, mark in zip(old.marks, new.marks, strict=True):
            if fault := _fault(new.text, mark):
                span = f"{given.label!r:.40} from {given.start} to {given.end}"
                raise InputError(f"{new.where}: the span {span} {fault}")
    return best


def _recounted(annotated: Annotated, counting: _Counting) -> Annotated:
    text, marks, _ = annotated
    is_plain = not counting.needs_quotes and "\r" not in text and max(text, default="") <= "\uffff"
    if is_plain or not marks:
        return annotated
    widths = map(counting.width, text, text[1:] + " ")
    index: dict[int, int] = {}
    for at, offset in enumerate(itertools.accumulate(widths, initial=counting.first)):
        index.setdefault(offset, at)
    moved = [m._replace(start=index.get(m.start, -1), end=index.get(m.end, -1)) for m in marks]
    return annotated._replace(marks=moved)


def _fault(text: str, mark: Mark) -> str | None:
    if not 0 <= mark.start <= mark.end <= len(text):
        return f"does not lie within the text, which has {len(text):,} characters."
    found = text[mark.start : mark.end]
    if mark.quote is not None and _letters(found) != _letters(mark.quote):
        return (
            f"should be {mark.quote!r:.40}, but the text there is {found!r:.40}. "
            "Was the text changed after it was annotated?"
        )
    return None


def _letters(text: str) -> str:
    """A quote as it is compared. Tools change its white space, and may spell a line end out."""
    return "".join(unicodedata.normalize("NFC", text).replace("\\n", "").split())


def misfits(annotated: Annotated) -> int:
    """How many spans are plainly wrong, or have an end that is not at the edge of a word."""
    text, count = annotated.text, 0
    for mark in annotated.marks:
        start, end = mark.start, mark.end
        if _fault(text, mark):
            count += 3
        elif mark.quote is None and start < end:
            cuts = (0 < at < len(text) and _is_cut(text[at - 1 : at + 1]) for at in (start, end))
            count += text[start].isspace() or text[end - 1].isspace() or any(cuts)
    return count


def _is_cut(pair: str) -> bool:
    """Whether two characters are of one word, in a script that puts spaces between words."""
    return pair.isalnum() and max(pair) < "\u2e80"
