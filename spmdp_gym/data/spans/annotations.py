"""Texts with spans by character offsets: how a span may be spelled, and how its offsets count.

Tools do not all count alike: in a browser an emoji is two characters, and CRLF may be one. A file
is read as Python counts, unless another way fits its spans far better. Some tools' ends are
*inclusive*: the offset of a span's last character, not of the one after it.
"""

import itertools
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import InputError, notice
from ...features.word_shapes import character_kind

_START_KEYS = ("start", "start_offset", "startOffset", "start_char", "start_idx", "begin")
_END_KEYS = ("end", "end_offset", "endOffset", "end_char", "end_idx")
_PAIR_KEYS = ("span", "offsets", "offset", "char_span", "position", "pos", "range", "points")
_TYPE_KEYS = ("label", "labels", "type", "entity_type", "entity_group", "tag", "entity")
_NAME_KEYS = ("name", "mention", "entity", "word", "value", "surface")  # May quote the span.


class Mark(NamedTuple):
    """A span as a file gives it. `quote` is its text, where the file repeats that."""

    start: int
    end: int
    label: str
    quote: str | None = None


class Annotated(NamedTuple):
    """One annotation of a text. `where` names its file and place."""

    text: str
    marks: list[Mark]
    where: str
    id: Hashable = None  # Annotations with the same id and text are alternatives.
    rank: tuple[int, ...] = ()  # Of the alternatives, the highest counts.


class Tally:
    """Counts what reading had to change or leave out, to report each kind once."""

    def __init__(self) -> None:
        self._kinds: dict[str, tuple[int, str]] = {}

    def add(self, what: str, where: str) -> None:
        """Count one case. `what` says what was found, and what was done about it."""
        count, first = self._kinds.get(what, (0, where))
        self._kinds[what] = count + 1, first

    def report(self) -> None:
        """Give a notice for each kind."""
        for what, (count, first) in self._kinds.items():
            notice(f"{what}: {count:,}. The first is in {first}.")


def one_annotation_each(texts: Iterable[Annotated], tally: Tally) -> list[Annotated]:
    """One annotation of each text: the highest in rank, and then the last that has spans."""
    groups: dict[Hashable, list[Annotated]] = {}
    for number, each in enumerate(texts):
        key = number if each.id is None else (each.id, *each.text.split())
        groups.setdefault(key, []).append(each)
    chosen = []
    for group in groups.values():
        chosen.append(best := max(reversed(group), key=lambda each: (each.rank, bool(each.marks))))
        if (
            len({frozenset(m[:3] for m in each.marks) for each in group if each.marks or best.rank})
            > 1
        ):
            rule = "their ground truth or last" if best.rank else "the last that has spans"
            tally.add(f"Texts with several annotations that differ, read by {rule}", best.where)
        elif len(group) > 1:
            tally.add("Texts that come again, as for each annotator, read once", best.where)
    return chosen


def holds_spans(value: Any) -> bool:
    """Whether this is a list of spans with labels, going by its first."""
    try:
        return bool(marks_in(value[:1] if isinstance(value, list | tuple) else value, ""))
    except InputError:
        return False


def marks_in(value: Any, where: str, text: str = "") -> list[Mark]:
    """The spans in a list of them, or in a dictionary by type, as CLUENER has."""
    if isinstance(value, Mapping):
        value = [item for label, found in value.items() for item in _of_type(label, found)]
    if not isinstance(value, list | tuple) or any(isinstance(item, str) for item in value):
        raise InputError(
            f"{where}: {value!r:.40} is neither spans, such as [[0, 4, 'PER']], nor a label for "
            "each word. Labels for whole texts (text classification) cannot be learned."
        )
    return [mark for item in value for mark in _marks(item, where, text)]


def _of_type(label: Any, found: Any) -> list[Any]:
    """`found` is `{quote: pairs}`, or just the pairs."""
    quoted = found.items() if isinstance(found, Mapping) else [(None, found)]
    return [
        {"label": label, "text": quote, "span": pairs} for quote, pairs in quoted if pairs != []
    ]


def _marks(item: Any, where: str, text: str) -> list[Mark]:
    """A mark for each of the item's labels and places."""
    match item:
        case [[_, _] as pair, label] | [str(label), [_, _] as pair]:
            fields = {"span": pair, "label": label}
        case [start, end, label, *rest]:
            fields = {"start": start, "end": end, "label": label, "name": next(iter(rest), None)}
        case Mapping():
            fields = dict(item)
        case _:
            fields = {}
    if fields.get("answer") in ("reject", "ignore"):
        return []
    labels, places = _first(fields, _TYPE_KEYS), _places(fields)
    labels = labels if isinstance(labels, list) else [labels]
    named = all(isinstance(each, str | int) and str(each).strip() for each in labels)
    if not (named and places and all(_is_offset(a) and _is_offset(b) for a, b, _ in places)):
        raise InputError(f"{where}: {item!r:.60} is not a span with a start, an end and a label.")
    others = [fields[key] for key in _NAME_KEYS if fields.get(key) not in (None, *labels)]
    marks = []
    for start, end, quote in places:
        if not isinstance(quote, str):  # A name is no quote if it is another word for the thing.
            lengths = (int(end) - int(start), int(end) - int(start) + 1)
            names = (x for x in others if isinstance(x, str) and len(x) in lengths and x in text)
            quote = next(names, None)
        marks += [Mark(int(start), int(end), label_name(label), quote) for label in labels]
    return marks


def _places(fields: Mapping[str, Any]) -> list[tuple[Any, Any, Any]]:
    """The item's (start, end, quote)s. They are empty if it has none."""
    quote = fields.get("text")
    if any(key in fields for key in _START_KEYS):
        return [(_first(fields, _START_KEYS), _first(fields, _END_KEYS), quote)]
    match _first(fields, _PAIR_KEYS):
        case [int() | float() | str() as start, end]:
            return [(start, end, quote)]
        case Mapping() as inner:
            return _places({"text": quote, **inner})
        case [*parts] if all(isinstance(part, Mapping | list | tuple) for part in parts):
            is_each = isinstance(quote, list) and len(quote) == len(parts)
            pairs = zip(parts, quote if is_each else [quote] * len(parts), strict=True)  # type: ignore[arg-type]
            found = [_places({"span": part, "text": own}) for part, own in pairs]
            return [place for each in found for place in each] if all(found) else []
    return []


def label_name(label: object) -> str:
    """A label with its accents composed, so that two spellings of it are one."""
    return unicodedata.normalize("NFC", str(label).strip())


def _first(item: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((item[key] for key in keys if key in item), None)


def _is_offset(value: Any) -> bool:
    if isinstance(value, str):
        return value.isdecimal() and len(value) < 10
    is_whole = hasattr(value, "__index__") or (isinstance(value, float) and value.is_integer())
    return is_whole and not isinstance(value, bool)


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


def with_python_offsets(
    texts: Sequence[Annotated], tally: Tally, ends: str | None = None
) -> list[Annotated]:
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
