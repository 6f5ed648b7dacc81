"""Which text and which spans the objects of an annotation tool's export hold.

Most tools write one text and one list of spans in an object. Label Studio writes a *task*: any
number of texts, under names that the project chose, with any number of annotations.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from ...errors import InputError
from ..json_lines import Records, as_object
from .annotations import Annotated, Mark, Tally, holds_spans, marks_in

_TEXT_KEYS = ("text", "data", "content", "sentence")
SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations", "annotation", "ents")
_NOT_GOLD = re.compile(r"predict.*|tokens|sentences|relations|versions")
_ABOUT = re.compile(r".*_at|id|annotation_id|annotator|updated_by|lead_time|agreement")
_SKIPPED = "Tasks that were skipped or not annotated, and so left out"


class _Annotation(NamedTuple):
    """One annotation, before it is known which text each group of its spans belongs to."""

    texts: dict[str, str]
    groups: dict[str, list[Mark]]  # By Label Studio's name for them. Other tools have one group.
    where: str
    id: Hashable
    rank: tuple[int, ...] = ()


def texts_of(record: Mapping[str, Any], key: str | None = None) -> dict[str, str]:
    """An object's raw texts by name. `key` comes first, then the usual names, then the longest."""
    task = _task(record)
    inner = task["data"] if task else record
    names = [name for name in (key, *_TEXT_KEYS) if name and isinstance(inner.get(name), str)]
    if task or "annotation_id" in record:
        others = (k for k, v in inner.items() if isinstance(v, str) and not _ABOUT.fullmatch(k))
        names += sorted(others, key=lambda name: -len(inner[name]))
    return {name: inner[name] for name in names}


def text_of(record: Mapping[str, Any], key: str | None = None) -> str | None:
    """The first of `texts_of`."""
    return next(iter(texts_of(record, key).values()), None)


def annotated_texts(
    records: Records, span_key: str | None, text_key: str | None, tally: Tally
) -> tuple[list[Annotated], str | None]:
    """Every annotation in a file, and the name of the text that has most of the spans."""
    found: list[_Annotation] = []
    if not any(span_key in record for record in records.objects.values()):
        span_key = None  # It is a model's, from a file of another form.
    for place, (number, record) in enumerate(records.objects.items()):
        inner: list[Any] = [record]
        if "classes" in record and isinstance(record.get("annotations"), list):  # NER Annotator.
            inner = [as_object(each) or {} for each in record["annotations"] if each]
        for each in inner:
            found += _annotations(each, records.where(number), place, span_key, text_key, tally)
    names = dict.fromkeys(name for each in found for name, marks in each.groups.items() if marks)
    owners = {name: _owner(name, found, text_key) for name in names}
    counts = dict.fromkeys(owners.values(), 0)
    texts = []
    for each in found:
        # A file may have objects of several forms, so one may lack the text that others have.
        first = next(iter(each.texts))
        marks: dict[str, list[Mark]] = {key: [] for key in counts if key in each.texts}
        for name in filter(each.groups.get, each.groups):
            owner = owners[name] if owners[name] in each.texts else first
            marks.setdefault(owner, []).extend(each.groups[name])
            counts[owners[name]] += len(each.groups[name])
        for key, own in (marks or {first: []}).items():
            texts.append(Annotated(each.texts[key], own, each.where, each.id, each.rank))
    return texts, max(counts, key=counts.__getitem__, default=None)


def _task(record: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Label Studio's task, which other tools' objects with a key `data` are not."""
    task = record["task"] if isinstance(record.get("task"), dict) else record
    has_own_text = any(key in record for key in _TEXT_KEYS if key != "data")
    return task if isinstance(task.get("data"), dict) and not has_own_text else None


def _annotations(
    record: Mapping[str, Any],
    where: str,
    place: int,
    span_key: str | None,
    text_key: str | None,
    tally: Tally,
) -> Iterator[_Annotation]:
    """An object with no id is known by its `place`, which is the same in each annotator's file."""
    if not (texts := texts_of(record, text_key)):
        names = ", ".join(map(repr, record)) or "none"
        raise InputError(
            f"{where}: has no key {text_key or 'text'!r} with a string. Its keys: {names:.200}. "
            "Name the text's key with --env text_column=KEY."
        )
    task = _task(record)
    id = str((task or record).get("_input_hash", (task or record).get("id", f"#{place}")))
    if record.get("answer") in ("reject", "ignore"):
        tally.add("Texts that were rejected or ignored, and so left out", where)
    elif task:
        try:
            yield from _of_task(record, _Annotation(texts, {}, where, id), tally)
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{where}: its annotations are not as Label Studio writes them."
            ) from None
    elif "annotation_id" not in record:
        if record.get("_is_binary") is True:
            tally.add("Texts with a yes-or-no answer on one span, read as having no other", where)
            id = where
        for marks in _of_each_user(record, where, next(iter(texts.values())), span_key, tally):
            yield _Annotation(texts, {"": marks}, where, id)
    elif record["annotation_id"] in (None, ""):
        tally.add(_SKIPPED, where)
    else:  # Label Studio's JSON-MIN and CSV: a row for each annotation, with a key for each tag.
        keys = [key for key, value in record.items() if _are_regions(value) and not span_key]
        keys += [span_key] if span_key and record.get(span_key) else []
        if len(keys) > 1:
            tally.add(
                f"Texts with spans under both {keys[0]!r:.40} and {keys[1]!r:.40}, read together",
                where,
            )
        groups = {key: marks_in(record[key], where) for key in keys}
        yield _Annotation(texts, groups, where, id, (0, _number(record["annotation_id"])))


def _are_regions(value: Any) -> bool:
    """Whether Label Studio wrote these spans. Others were imported with the task."""
    return isinstance(value, list) and any(isinstance(x, dict) and "labels" in x for x in value)


def _is_gold(key: Any, value: Any) -> bool:
    is_list = isinstance(value, list | tuple) and bool(value)
    is_usual = is_list and key in SPAN_KEYS and not isinstance(value[0], str)
    return is_usual or (is_list and holds_spans(value) and not _NOT_GOLD.fullmatch(str(key)))


def _of_each_user(
    record: Mapping[str, Any], where: str, text: str, key: str | None, tally: Tally
) -> list[list[Mark]]:
    """The object's spans. Early versions of doccano list all its users' spans together."""
    keys = [key] if key and key in record else [each for each in SPAN_KEYS if each in record]
    if "answer" in record and isinstance(record.get("label"), str):  # Prodigy's list of types.
        keys = [each for each in keys if each != "label"]
    elif not keys and "answer" not in record:
        tally.add("Texts with no key for spans, such as 'label', read as having none", where)
    is_chosen = key in keys or not keys
    gold = [] if is_chosen else [k for k, value in record.items() if _is_gold(k, value)]
    if len(gold) > 1:  # Keys with the same spans count as one: the first.
        by_spans = {frozenset(m[:3] for m in marks_in(record[k], where)): k for k in reversed(gold)}
        gold = [*reversed(by_spans.values())]
    if len(gold) > 1 or not set(gold) <= set(keys):
        first, second = [*dict.fromkeys([*gold, *keys])][:2]
        raise InputError(
            f"{where}: its spans could be those of {first!r:.40} or of {second!r:.40}. "
            f"Choose with --env label_column={first:.40} or label_column={second:.40}."
        )
    items: Any = next((record[k] for k in (*gold, *keys) if record[k]), [])
    if isinstance(items, list) and all(isinstance(x, dict) and "user" in x for x in items):
        users = dict.fromkeys(str(item["user"]) for item in items)
        lists = [[item for item in items if str(item["user"]) == user] for user in users]
        return [marks_in(each, where, text) for each in lists or [[]]]
    return [marks_in(items, where, text)]


def _of_task(record: Mapping[str, Any], blank: _Annotation, tally: Tally) -> Iterator[_Annotation]:
    """A task's annotations. From cloud storage, the object is one annotation with its task."""
    given = [record] if "result" in record else record.get("annotations", record.get("completions"))
    kept = [each for each in given or () if not (each.get("was_cancelled") or each.get("skipped"))]
    if not kept:
        tally.add(_SKIPPED, blank.where)
    for each in kept:
        values = [region.get("value", {}) for region in each["result"]]
        for other in {"hypertextlabels", "paragraphlabels"} & {k for v in values for k in v}:
            raise InputError(
                f"{blank.where}: Label Studio's {other} cannot be read. Label plain text."
            )
        labelled = {
            (value.get("start"), value.get("end")) for value in values if value.get("labels")
        }
        groups: dict[str, list[Mark]] = defaultdict(list)
        for region, value in zip(each["result"], values, strict=True):
            if value.get("labels"):
                groups[str(region.get("to_name", ""))] += marks_in([value], blank.where)
            elif "start" in value and (value["start"], value.get("end")) not in labelled:
                tally.add("Regions with no label from a Labels tag, left out", blank.where)
        rank = bool(each.get("ground_truth")), _number(each.get("id"))
        yield blank._replace(groups=dict(groups), rank=rank)


def _number(id: Any) -> int:
    """An annotation's id, which is higher for a later one. A spreadsheet may have added `.0`."""
    return int(found[0]) if (found := re.match(r"[0-9]{1,18}", str(id))) else 0


def _owner(group: str, found: list[_Annotation], key: str | None) -> str:
    """The text that a group's spans belong to: the one that has their quotes, over the whole file.

    The group's name is that of a tag in the project's settings, which need not be the text's.
    """
    fits: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    marked = [each for each in found if each.groups.get(group)]
    if len(names := {name for each in marked for name in each.texts}) == 1:
        return names.pop()
    for each in marked:
        for name, text in each.texts.items():
            for start, end, _, quote in each.groups[group]:
                fits[name][0] += quote is not None and text[start:end] == quote
                fits[name][1] += quote is not None and quote in text
                fits[name][2] += end <= len(text)
    best = max(fits.values())
    tied = [name for name in fits if fits[name] == best or not (group or best[0])]
    if key in tied:
        return str(key)
    is_same = all(len({each.texts.get(name) for name in tied}) == 1 for each in marked)
    if (
        group in tied
        or is_same
        or not group
        or (not best[0] and (tied[0] in _TEXT_KEYS or not best[2]))
    ):
        return group if group in tied else tied[0]
    raise InputError(
        f"{marked[0].where}: its spans fit both {tied[0]!r:.40} and {tied[1]!r:.40}. "
        f"Choose with --env text_column={tied[0]:.40} or text_column={tied[1]:.40}."
    )
