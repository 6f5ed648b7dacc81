"""`loss="span_f1"`: 1 minus the F1 of a sequence's spans, compiled.

In a partial output, each unlabelled position is read as its gold label. So in every order, the
loss changes at the very step that breaks a gold span or adds a wrong one. `batch.SpanLossBatch`
adds a share for the unlabelled positions, so that a right label earns something too.

A label's *code* is -1 for O, and otherwise 4 * (its type's number) + OPENS + CLOSES as they apply.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ....features.jit import in_place, inner
from ..spans.schemes import span_tag
from .rules import BACKWARDS, DONE, FIRST, FREE, LENGTH, Slots, is_open, reach

Array = np.ndarray

CLOSES, OPENS = 1, 2
RIGHT, FOUND, WANTED, STEPS = range(4)  # Columns of `Spans.counts`.
_FLAGS = {"B": OPENS, "I": 0, "E": CLOSES, "S": OPENS + CLOSES}


class Spans(NamedTuple):
    """What the loss needs besides the `Slots`."""

    codes: Array  # [L] int32. Each label's code.
    gold: Array  # [tokens] int32. The gold labels' codes, also of those that training never saw.
    # [N, 4] int64. The output's RIGHT spans, all that it has FOUND, those WANTED by the gold
    # output, and how many STEPS these counts include.
    counts: Array


def codes_of(labels: Iterable[Any], types: dict[str, int]) -> Array:
    """These labels' codes. New types are added to `types`."""
    tags = map(span_tag, labels)
    found = [
        -1 if role == "O" else 4 * types.setdefault(kind, len(types)) + _FLAGS[role]
        for role, kind in tags
    ]
    return np.array(found, np.int32)


@inner
def _continues(before: int, after: int) -> bool:
    """Whether two neighbours are in one span."""
    return after >= 0 and before >> 2 == after >> 2 and not (before & CLOSES or after & OPENS)


@inner
def _gold(spans: Spans, slots: Slots, slot: int, position: int) -> int:
    inside = 0 <= position < slots.cursor[slot, LENGTH]
    return spans.gold[slots.cursor[slot, FIRST] + position] if inside else -1


@inner
def _code(spans: Spans, slots: Slots, slot: int, position: int, trial: tuple[int, int]) -> int:
    """The output's code at a position, if the position `trial[0]` had the code `trial[1]`."""
    if position == trial[0]:
        return trial[1]
    if 0 <= position < slots.cursor[slot, LENGTH]:
        label = slots.places[slot, slots.margin + position]
        if label < slots.n_labels:
            return spans.codes[label]
    return _gold(spans, slots, slot, position)


@inner
def _joined(spans: Spans, slots: Slots, slot: int, position: int, trial: tuple[int, int]) -> bool:
    """Whether the output has a position in one span with the position before."""
    before = _code(spans, slots, slot, position - 1, trial)
    return _continues(before, _code(spans, slots, slot, position, trial))


@inner
def _joined_in_gold(spans: Spans, slots: Slots, slot: int, position: int) -> bool:
    return _continues(_gold(spans, slots, slot, position - 1), _gold(spans, slots, slot, position))


@inner
def _count(
    spans: Spans, slots: Slots, slot: int, low: int, high: int, trial: tuple[int, int]
) -> tuple[int, int]:
    """How many gold spans that touch low..high-1 are right, and how many spans begin there."""
    right = found = 0
    for position in range(low, high):
        if _code(spans, slots, slot, position, trial) >= 0:
            found += not _joined(spans, slots, slot, position, trial)
    position = low
    while _joined_in_gold(spans, slots, slot, position):
        position -= 1
    while position < high:
        wanted = _gold(spans, slots, slot, position)
        same = wanted >= 0 and wanted >> 2 == _code(spans, slots, slot, position, trial) >> 2
        same &= not _joined(spans, slots, slot, position, trial)
        position += 1
        while _joined_in_gold(spans, slots, slot, position):
            same &= _joined(spans, slots, slot, position, trial)
            position += 1
        right += same and not _joined(spans, slots, slot, position, trial)
    return right, found


@inner
def _near(spans: Spans, slots: Slots, slot: int, position: int, code: int) -> tuple[int, int]:
    """`_count` of all that a code at this position can change."""
    return _count(spans, slots, slot, position - 1, position + 2, (position, int(code)))


@inner
def _loss(right: int, found: int, wanted: int) -> float:
    return 1 - 2 * right / (found + wanted) if found + wanted else 0.0


@in_place
def recount(spans: Spans, slots: Slots, chosen: Array) -> None:
    """Count the spans of these slots from scratch."""
    for slot in chosen:
        length, counts = slots.cursor[slot, LENGTH], spans.counts[slot]
        counts[RIGHT], counts[FOUND] = _count(spans, slots, slot, 0, length, (-2, -1))
        counts[WANTED], counts[STEPS] = 0, slots.cursor[slot, DONE]
        for position in range(length):
            begins = not _joined_in_gold(spans, slots, slot, position)
            counts[WANTED] += begins and _gold(spans, slots, slot, position) >= 0


@in_place
def count_step(spans: Spans, slots: Slots, actions: Array) -> None:
    """Update the counts of each slot that has just played its action."""
    for slot in range(len(actions)):
        counts, done = spans.counts[slot], slots.cursor[slot, DONE]
        if counts[STEPS] < done:
            position = slots.cursor[slot, LENGTH] - done if slots.order == BACKWARDS else done - 1
            position = actions[slot] // slots.n_labels if slots.order == FREE else position
            before = _near(spans, slots, slot, position, _gold(spans, slots, slot, position))
            after = _near(spans, slots, slot, position, spans.codes[actions[slot] % slots.n_labels])
            counts[RIGHT] += after[0] - before[0]
            counts[FOUND] += after[1] - before[1]
            counts[STEPS] = done


@in_place
def write_losses(spans: Spans, slots: Slots, scale: Array, loss: Array) -> None:
    """Each slot's 1 - F1, plus 1 / `scale` for each unlabelled position."""
    for slot in range(len(loss)):
        counts, left = spans.counts[slot], slots.cursor[slot, LENGTH] - slots.cursor[slot, DONE]
        loss[slot] = _loss(counts[RIGHT], counts[FOUND], counts[WANTED]) + left / scale[slot]


@in_place
def losses_after(spans: Spans, slots: Slots, scale: Array, out: Array) -> None:
    """For every label of every open position, the 1 - F1 that it leads to, times `scale`."""
    at = 0
    for slot in range(len(scale)):
        counts, (low, high) = spans.counts[slot], reach(slots.cursor, slots.order, slot)
        for position in range(low, high):
            if is_open(slots, slot, position):
                now = _near(spans, slots, slot, position, _gold(spans, slots, slot, position))
                for code in spans.codes:
                    right, found = _near(spans, slots, slot, position, code)
                    right, found = counts[RIGHT] + right - now[0], counts[FOUND] + found - now[1]
                    out[at] = scale[slot] * _loss(right, found, counts[WANTED])
                    at += 1
