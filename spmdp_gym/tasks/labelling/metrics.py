"""Label accuracy, and span F1 as the CoNLL shared tasks score it."""

import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ...task_files import Breakdown
from .spans.schemes import Span, TextLabels, in_characters, spans

_MOST_CONFUSIONS = 5

Labels = Sequence[Any]


def accuracy(outputs: Sequence[Labels], golds: Sequence[Labels]) -> float:
    """The percentage of right labels."""
    right = sum(sum(map(operator.eq, y, gold)) for y, gold in zip(outputs, golds, strict=True))
    return 100 * right / max(1, sum(map(len, golds)))


def span_f1(outputs: Sequence[Labels], golds: Sequence[Labels]) -> float:
    """F1 of exactly matching spans over the whole corpus, as a percentage."""
    pairs = list(_span_sets(outputs, golds))
    total = sum(len(ours) + len(theirs) for ours, theirs in pairs)
    return 200 * sum(len(ours & theirs) for ours, theirs in pairs) / max(1, total)


def by_type(outputs: Sequence[Labels], golds: Sequence[Labels], of_spans: bool) -> Breakdown:
    """The scores of each type of span, or else of each label, and the commonest confusions."""
    pairs = _span_sets(outputs, golds) if of_spans else map(_token_sets, outputs, golds)
    right, found, wanted = Counter[str](), Counter[str](), Counter[str]()
    confusions = Counter[str]()
    for ours, theirs in pairs:
        right.update(kind for _, _, kind in ours & theirs)
        found.update(kind for _, _, kind in ours)
        wanted.update(kind for _, _, kind in theirs)
        confusions.update(_confusions(ours - theirs, theirs - ours))
    rows: list[dict[str, str | int | float]] = [
        {
            "type" if of_spans else "label": kind or "span",
            "precision": 100 * right[kind] / max(1, found[kind]),
            "recall": 100 * right[kind] / max(1, wanted[kind]),
            "f1": 200 * right[kind] / (found[kind] + wanted[kind]),
            "gold": wanted[kind],
            "predicted": found[kind],
        }
        for kind in sorted(found | wanted, key=lambda kind: (-wanted[kind], kind))
    ]
    commonest = sorted(confusions.items(), key=lambda item: (-item[1], item[0]))[:_MOST_CONFUSIONS]
    notes = [f"{count:>6,}  {what}" for what, count in commonest]
    return Breakdown(rows, ["Commonest confusions:", *notes] if notes else [])


def _span_sets(
    outputs: Sequence[Labels], golds: Sequence[Labels]
) -> Iterator[tuple[set[Span], set[Span]]]:
    for labels, gold in zip(outputs, golds, strict=True):
        if isinstance(gold, TextLabels):
            yield set(in_characters(labels, gold.offsets)), set(gold.spans)
        else:
            yield spans(labels), spans(gold)


def _token_sets(labels: Labels, gold: Labels) -> tuple[set[Span], set[Span]]:
    ours, theirs = ({(k, k + 1, str(y)) for k, y in enumerate(each)} for each in (labels, gold))
    return ours, theirs


def _confusions(wrong: set[Span], missed: set[Span]) -> Iterator[str]:
    """Each mistake in words. A missed span is compared with a wrong one that overlaps it."""
    covering = {at: span for span in wrong for at in range(span[0], span[1])}
    explained = set()
    for start, stop, kind in missed:
        others = sorted({covering[at] for at in range(start, stop) if at in covering})
        explained.update(others)
        if not others:
            yield f"{kind or 'span'} missed"
        elif any(other[2] == kind for other in others):
            yield f"{kind or 'span'} with wrong boundaries"
        else:
            yield f"{kind} taken for {others[0][2]}"
    for _, _, kind in wrong - explained:
        yield f"{kind or 'span'} found where there is none"
