"""Texts with spans by character offsets, from the JSON of doccano, Prodigy and Label Studio."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import InputError, notice
from .json_lines import Records, as_object

_TEXT_KEYS = ("text", "data", "content", "sentence")
_SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations", "ents")
_START_KEYS = ("start", "start_offset", "startOffset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "endOffset", "end_char")
_TYPE_KEYS = ("label", "labels", "type", "entity", "entity_group", "tag")
_ABOUT = re.compile(r".*_at|annotator|updated_by")  # Label Studio's own keys in JSON-MIN.


class Mark(NamedTuple):
    """A span as a file gives it. `quote` is its text, where the file repeats that."""

    start: int
    end: int
    label: str
    quote: str | None = None


class Annotated(NamedTuple):
    """A text with its spans. `where` names its file and place."""

    text: str
    marks: list[Mark]
    where: str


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


def text_of(record: Mapping[str, Any]) -> str | None:
    """An object's raw text. In Label Studio, the project names it, so it may have any key."""
    task = record.get("task")
    data = (task if isinstance(task, dict) else record).get("data")
    inner = data if isinstance(data, dict) else record
    named = [inner[key] for key in _TEXT_KEYS if isinstance(inner.get(key), str)]
    if not (inner is data or "annotation_id" in record):
        return next(iter(named), None)
    others = (v for k, v in inner.items() if isinstance(v, str) and not _ABOUT.fullmatch(k))
    texts = named + sorted(others, key=len, reverse=True)
    quotes = list(_quotes(record)) if len(set(texts)) > 1 else []
    return max(texts, key=lambda text: sum(quote in text for quote in quotes), default=None)


def _quotes(value: Any, depth: int = 5) -> Iterator[str]:
    """The texts of a task's regions, which show which of its fields was labelled."""
    if isinstance(value, dict) and "start" in value and isinstance(value.get("text"), str):
        yield value["text"]
    elif isinstance(value, dict | list) and depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _quotes(item, depth - 1)


def annotated_texts(records: Records, key: str | None, tally: Tally) -> Iterator[Annotated]:
    """The objects' texts and spans. `key` names the spans' key, if it is not a usual one."""
    for number, record in records.objects.items():
        found: list[Any] = [record]
        if "classes" in record and isinstance(record.get("annotations"), list):  # NER Annotator.
            found = [as_object(each) or {} for each in record["annotations"] if each]
        for each in found:
            if text := annotated(each, records.where(number), key, tally):
                yield text


def annotated(
    record: Mapping[str, Any], where: str, key: str | None, tally: Tally
) -> Annotated | None:
    """One object's text and spans, or None if the tool says that it was not annotated."""
    text = text_of(record)
    if text is None:
        keys = ", ".join(map(repr, record)) or "none"
        raise InputError(f"{where}: has no key 'text' with a string. Its keys: {keys:.200}.")
    if record.get("answer") in ("reject", "ignore"):
        tally.add("Texts that were rejected or ignored, and so left out", where)
        return None
    if record.get("_is_binary") is True:
        tally.add("Texts with a yes-or-no answer on one span, read as having no other", where)
    if isinstance(record.get("data"), dict) or isinstance(record.get("task"), dict):
        items = _label_studio_items(record, where, tally)
    else:
        items = _items(record, where, key, tally)
    if items is None:
        tally.add("Tasks that were skipped or not annotated, and so left out", where)
        return None
    return Annotated(text, [mark for item in items for mark in _marks(item, where)], where)


def _items(record: Mapping[str, Any], where: str, key: str | None, tally: Tally) -> Any:
    keys = [key] if key and key in record else [each for each in _SPAN_KEYS if each in record]
    if "annotation_id" in record:  # Label Studio's JSON-MIN, where the project names the key.
        keys += [k for k, value in record.items() if _holds_spans(value) and k not in keys]
        if record["annotation_id"] in (None, ""):
            return None
    elif "answer" in record and isinstance(record.get("label"), str):  # Prodigy's list of types.
        keys = [each for each in keys if each != "label"]
    elif not keys and "answer" not in record:
        tally.add("Texts with no key for spans, such as 'label', read as having none", where)
    values = [record[k] for k in keys if record[k]]
    items: Any = next(filter(_holds_spans, values), values[0] if values else [])
    if not isinstance(items, list | tuple) or any(isinstance(item, str) for item in items):
        raise InputError(
            f"{where}: {items!r:.40} is neither spans, such as [[0, 4, 'PER']], nor a label for "
            "each word. Labels for whole texts (text classification) cannot be learned."
        )
    return items


def _holds_spans(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else None
    return isinstance(first, list | tuple) or (
        isinstance(first, dict) and any(key in first for key in _START_KEYS)
    )


def _label_studio_items(record: Mapping[str, Any], where: str, tally: Tally) -> list[Any] | None:
    """The regions of a task's ground truth, or else of its last annotation."""
    given = [record] if "result" in record else record.get("annotations", record.get("completions"))
    try:
        kept = [
            each for each in given or () if not (each.get("was_cancelled") or each.get("skipped"))
        ]
        if not kept:
            return None
        if len(kept) > 1:
            tally.add("Tasks with several annotations, read by their ground truth or last", where)
        chosen = next((each for each in kept if each.get("ground_truth")), kept[-1])
        values = [region.get("value", {}) for region in chosen["result"]]
        for other in {"hypertextlabels", "paragraphlabels"} & {k for v in values for k in v}:
            raise InputError(f"{where}: Label Studio's {other} cannot be read. Label plain text.")
        spans = [value for value in values if value.get("labels")]
        labelled = {(span.get("start"), span.get("end")) for span in spans}
        for value in values:
            if "start" in value and (value["start"], value.get("end")) not in labelled:
                tally.add("Regions with no label from a Labels tag, left out", where)
        return spans
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{where}: its annotations are not as Label Studio writes them.") from None


def _marks(item: Any, where: str) -> list[Mark]:
    start = end = labels = quote = None
    if isinstance(item, Mapping):
        if item.get("answer") in ("reject", "ignore"):
            return []
        start, end, labels = (_first(item, keys) for keys in (_START_KEYS, _END_KEYS, _TYPE_KEYS))
        quote = item["text"] if isinstance(item.get("text"), str) else None
    elif isinstance(item, list | tuple) and len(item) >= 3:
        start, end, labels = item[:3]
    labels = labels if isinstance(labels, list) else [labels]
    named = all(isinstance(each, str | int) and str(each).strip() for each in labels)
    if not (_is_offset(start) and _is_offset(end) and named):
        raise InputError(f"{where}: {item!r:.60} is not a span with a start, an end and a label.")
    return [Mark(int(start), int(end), str(label).strip(), quote) for label in labels]  # type: ignore[arg-type]


def _first(item: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((item[key] for key in keys if key in item), None)


def _is_offset(value: Any) -> bool:
    if isinstance(value, str):
        return value.isdecimal() and len(value) < 10
    is_whole = hasattr(value, "__index__") or (isinstance(value, float) and value.is_integer())
    return is_whole and not isinstance(value, bool)
