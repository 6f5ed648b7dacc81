"""Turns a file's offsets into indices of Python strings.

Tools do not all count alike: in a browser an emoji is two characters, and CRLF may be one. A file
is read as Python counts, unless another way fits its spans far better. Some tools' ends are
*inclusive*: the offset of a span's last character, not of the one after it.
"""

import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...errors import InputError
from ...features.shapes import character_kind
from .annotations import Annotated, Mark, Tally

ENDS = ("exclusive", "inclusive")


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


def resolved(texts: Sequence[Annotated], tally: Tally, ends: str | None = None) -> list[Annotated]:
    """One file's texts, with offsets that index them and that agree with any quotes.

    `ends` is one of `ENDS`, for a file whose spans do not quote their text.
    """
    as_given = texts
    if _has_inclusive_ends(texts, ends):
        texts = [_with_last(each) for each in texts]
        for each in texts:
            if each.marks and not ends:
                tally.add("Texts whose spans' ends are inclusive, and are read so", each.where)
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
    for typed, old, new in zip(as_given, texts, best, strict=True):
        if old != new:
            tally.add(f"Texts whose offsets count {chosen.name}, and are read so", old.where)
        for given, mark in zip(typed.marks, new.marks, strict=True):
            if fault := _fault(new.text, mark):
                span = f"{given.label!r:.40} from {given.start} to {given.end}"
                raise InputError(f"{new.where}: the span {span} {fault}")
    return best


def _with_last(annotated: Annotated) -> Annotated:
    return annotated._replace(marks=[m._replace(end=m.end + 1) for m in annotated.marks])


def _has_inclusive_ends(texts: Sequence[Annotated], ends: str | None) -> bool:
    """Quotes settle it, and else `ends`. If the spans fit only as inclusive, the user must say."""
    spans = [(each, mark) for each in texts for mark in each.marks]
    if quoted := [(each.text, mark) for each, mark in spans if mark.quote]:
        faults = [
            sum(bool(_fault(text, m._replace(end=m.end + more))) for text, m in quoted)
            for more in (0, 1)
        ]
        return faults[0] > 2 * faults[1]
    if ends or any(mark.end >= len(each.text) for each, mark in spans):
        return ends == "inclusive"
    exclusive = sum(_ends_a_word(each.text, mark.end) for each, mark in spans)
    # A Korean name is often followed by a particle of one syllable.
    fitting = [
        (each, mark)
        for each, mark in spans
        if _ends_a_word(each.text, mark.end + 1)
        and character_kind(each.text[mark.end]) != "HANGUL"
        and (mark.start == mark.end or each.text[mark.end - 1].isalnum())
    ]
    if len(fitting) > 4 * exclusive and len(fitting) >= (2 if len(fitting) == len(spans) else 3):
        each, (start, end, *_) = fitting[0]
        raise InputError(
            f"{each.where}: the span from {start} to {end} is {each.text[start:end]!r:.40} if its "
            f"end is exclusive, as in Python, or {each.text[start : end + 1]!r:.40} if it is "
            "inclusive. Train with --env ends=exclusive or --env ends=inclusive."
        )
    return False


def _ends_a_word(text: str, at: int) -> bool:
    """Whether a letter or a digit comes before `at`, and another kind of character after it."""
    before, after = text[max(at - 1, 0) : at], text[at : at + 1] or " "
    kinds = {character_kind(c).rstrip("+") for c in before + after}
    return before.isalnum() and len(kinds) > 1


def _recounted(annotated: Annotated, counting: _Counting) -> Annotated:
    text, marks = annotated.text, annotated.marks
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
    """Whether two characters are of one word, in a script whose names are whole words."""
    return pair.isalnum() and "Lo" not in map(unicodedata.category, pair)
