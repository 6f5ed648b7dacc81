"""Texts with spans by character offsets: how a span may be spelled, and whose spans count."""

import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import InputError, notice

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


def one_of_each(texts: Iterable[Annotated], tally: Tally) -> list[Annotated]:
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
