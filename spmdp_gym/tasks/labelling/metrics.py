"""Label accuracy, and span F1 as the CoNLL shared tasks score it."""

import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any

_TAG = re.compile(r"O|[BIESLU](-.+)?")
_BILOU = {"L": "E", "U": "S"}


def accuracy(outputs: Sequence[Sequence[Any]], golds: Sequence[Sequence[Any]]) -> float:
    """The percentage of right labels."""
    right = sum(sum(map(operator.eq, y, gold)) for y, gold in zip(outputs, golds, strict=True))
    return 100 * right / max(1, sum(map(len, golds)))


def marks_spans(labels: Iterable[Any]) -> bool:
    """Whether these labels are a BIO, IOB1, IOBES or BILOU scheme."""
    labels = set(labels)
    if labels == {"O"} or not all(
        isinstance(each, str) and _TAG.fullmatch(each) for each in labels
    ):
        return False
    return any("-" in label for label in labels) or {"B", "I"} <= labels


def spans(labels: Sequence[Any]) -> set[tuple[int, int, str]]:
    """(start, stop, type) of each span. A stray `I` begins one, as in conlleval."""
    found, start, kind = set(), None, ""
    for position, label in enumerate([*labels, "O"]):
        tag, _, label_kind = str(label).partition("-")
        tag = _BILOU.get(tag, tag)
        if start is not None and (tag not in ("I", "E") or label_kind != kind):
            found.add((start, position, kind))
            start = None
        if start is None and tag != "O":
            start, kind = position, label_kind
        if start is not None and tag in ("E", "S"):
            found.add((start, position + 1, kind))
            start = None
    return found


def span_f1(outputs: Sequence[Sequence[Any]], golds: Sequence[Sequence[Any]]) -> float:
    """F1 of exactly matching spans over the whole corpus, as a percentage."""
    pairs = [(spans(y), spans(gold)) for y, gold in zip(outputs, golds, strict=True)]
    total = sum(len(ours) + len(theirs) for ours, theirs in pairs)
    return 200 * sum(len(ours & theirs) for ours, theirs in pairs) / max(1, total)
