"""The labelling SP-MDP (the paper's sections 5.1 and 5.2), compiled.

With L labels, a place holds a label below L, or L while it is unlabelled, or L + 1 outside the
sequence. An action is a label, or position * L + label where the order is free.
"""

import heapq
from typing import NamedTuple

import numpy as np

from ....features.factors import ENTRIES, OFFSET, RUNS, START, STOP, TERM, WIDTH
from ....features.ids import SLACK
from ....features.intrinsics import copy_items, count_up, prefetch
from ....features.jit import in_place, inner, kernel, unchecked
from ....features.kernels import score_run
from .transitions import is_allowed, rows_at

Array = np.ndarray

ORDERS = ("left-to-right", "right-to-left", "free")
FORWARDS, BACKWARDS, FREE = range(3)
FIRST, LENGTH, DONE = range(3)  # Columns of `Slots.cursor`.
NEAR, FAR, BASE = range(3)  # Columns of `Features.templates`.
_NO_VALUES = np.empty(0, np.float32)


class Features(NamedTuple):
    """Where the features of all tokens of a corpus come from."""

    starts: Array  # [tokens + 1] int64. Where each token's content entries begin.
    rows: Array  # [entries] int32. Each row as its id with label 0, from `FeatureSpace.place`.
    values: Array  # [entries] float32. Empty when every value is 1.
    # [templates, 3] int32. A structural template reads the places NEAR and (unless 0) FAR away.
    # Its row is context[BASE + near + (L + 2) * far].
    templates: Array
    context: Array  # int32 ids, like `rows`. Those for the columns of `dense` come last.
    dense: Array  # [tokens, width] float32. An encoder's vectors; without one, width is 0.


class Slots(NamedTuple):
    """The episodes under way."""

    cursor: Array  # [N, 3] int64. The example's FIRST token, its LENGTH, and the steps DONE.
    places: Array  # [N, longest + 2 * margin] int16. The output, between two margins of L + 1.
    n_labels: int
    order: int
    margin: int


@unchecked
def begin(
    slots: Slots, active: Array, loss: Array, firsts: Array, chosen: Array, examples: Array
) -> None:
    """Unlabelled places count as errors, so a right label earns 1 and a wrong one 0."""
    cursor, places, n_labels, _, margin = slots
    for i, slot in enumerate(chosen):
        length = firsts[examples[i] + 1] - firsts[examples[i]]
        cursor[slot, FIRST], cursor[slot, LENGTH] = firsts[examples[i]], length
        cursor[slot, DONE], active[slot], loss[slot] = 0, length > 0, length
        for place in range(length + 2 * margin):
            places[slot, place] = n_labels + (place < margin or place >= margin + length)


@inner
def reach(cursor: Array, order: int, slot: int) -> tuple[int, int]:
    """The range of positions among which the unlabelled ones may be labelled now."""
    length, done = cursor[slot, LENGTH], cursor[slot, DONE]
    if done == length:
        return 0, 0
    if order == FREE:
        return 0, length
    position = done if order == FORWARDS else length - 1 - done
    return position, position + 1


@unchecked
def advance(
    slots: Slots, fits: Array, active: Array, loss: Array, gold: Array, actions: Array
) -> int:
    """Play each active slot's action. Gives the first slot whose action is illegal, or -1."""
    cursor, places, n_labels, order, margin = slots
    for slot in range(len(actions)):
        if not active[slot]:
            continue
        (position, stop), label = reach(cursor, order, slot), actions[slot]
        if order == FREE:
            position, label = divmod(label, n_labels)
        if not (0 <= label < n_labels and 0 <= position < stop):
            return slot
        place = margin + position
        if places[slot, place] != n_labels:
            return slot
        if fits.size and not is_allowed(fits, rows_at(places, slot, place, n_labels), label):
            return slot
        places[slot, place] = label
        loss[slot] -= gold[cursor[slot, FIRST] + position] == label
        cursor[slot, DONE] += 1
        active[slot] = cursor[slot, DONE] < cursor[slot, LENGTH]
    return -1


@inner
def _write_block(
    features: Features, slots: Slots, slot: int, position: int, rows: Array, values: Array, at: int
) -> int:
    """Write one position's entries from `at` on. Gives where they end.

    Unsigned indices spare numba's test for negative ones, which would halve the speed.
    """
    starts, content, content_values, templates, context, dense = features
    token, u = slots.cursor[slot, FIRST] + position, np.uint64
    first, count = starts[u(token)], starts[u(token + 1)] - starts[u(token)]
    copy_items(rows, at, content, first, count)
    if len(content_values):
        copy_items(values, at, content_values, first, count)
    centre, places = slots.margin + position, slots.places[u(slot)]
    for k in range(u(len(templates))):
        value = templates[k, BASE] + places[u(centre + templates[k, NEAR])]
        if templates[k, FAR]:
            value += (slots.n_labels + 2) * places[u(centre + templates[k, FAR])]
        rows[u(at + count) + k] = context[u(value)]
    at, width = at + count + len(templates), dense.shape[1]
    if width:
        copy_items(rows, at, context, len(context) - width, width)
        copy_items(values, at, dense, token * width, width)
    return at + width


@inner
def is_open(slots: Slots, slot: int, position: int) -> bool:
    """Whether a position within `reach` may be labelled now."""
    place = np.uint64(slots.margin + position)
    return slots.order != FREE or slots.places[np.uint64(slot), place] == slots.n_labels


def _has_values(features: Features) -> bool:
    return len(features.values) > 0 or features.dense.shape[1] > 0


@unchecked
def _sizes(features: Features, slots: Slots) -> tuple[int, int]:
    """How many positions are open in all slots, and how many entries they have.

    Each slot reads another part of the corpus, so this also asks for the entries that come next.
    """
    cursor, starts, order, u = slots.cursor, features.starts, slots.order, np.uint64
    n_runs = n_entries = 0
    for slot in range(len(cursor)):
        low, high = reach(cursor, order, slot)
        for position in range(low, high):
            token, counts = cursor[slot, FIRST] + position, is_open(slots, slot, position)
            n_runs += counts
            n_entries += counts * (starts[u(token + 1)] - starts[u(token)])
        if low < high:
            for line in range(4):
                prefetch(features.rows, starts[u(cursor[slot, FIRST] + low)] + 16 * line)
            prefetch(slots.places, slot * slots.places.shape[1] + low)
    return n_runs, n_entries + n_runs * (len(features.templates) + features.dense.shape[1])


@unchecked
def _fill(features: Features, slots: Slots, found: tuple[Array, ...]) -> None:
    cursor, _, n_labels, order, _ = slots
    rows, values, runs, bounds, offsets, actions = found
    run = at = 0
    for slot in range(len(cursor)):
        (low, high), base, first_run = reach(cursor, order, slot), at, run
        for position in range(low, high):
            if is_open(slots, slot, position):
                fields, first = runs[np.uint64(run)], position * n_labels if order == FREE else 0
                fields[START], fields[OFFSET], fields[WIDTH] = at - base, 0, n_labels
                at = _write_block(features, slots, slot, position, rows, values, at)
                fields[STOP], fields[TERM] = at - base, (run - first_run) * n_labels
                for label in range(0, n_labels, SLACK):
                    count_up(actions, run * n_labels + label, first + label)
                run += 1
        bounds[slot + 1, ENTRIES], bounds[slot + 1, RUNS] = at, run
        offsets[slot + 1] = run * n_labels


def candidates(features: Features, slots: Slots) -> tuple[Array, ...]:
    """The arrays of `Factors`, and the actions: a run of all labels for each open position.

    `values` is empty where every one is 1.
    """
    (n_runs, n_entries), size = _sizes(features, slots), len(slots.cursor)
    rows, runs = np.empty(n_entries, np.int32), np.empty((n_runs, 5), np.int32)
    values = np.ones(n_entries, np.float32) if _has_values(features) else _NO_VALUES
    bounds, offsets = np.zeros((size + 1, 3), np.int32), np.zeros(size + 1, np.int32)
    actions = np.empty(n_runs * slots.n_labels + SLACK, np.int32)[: n_runs * slots.n_labels]
    found = rows, values, runs, bounds, offsets, actions
    _fill(features, slots, found)
    return found


def oracle_costs(slots: Slots, gold: Array) -> Array:
    """1 for a wrong label. Where training never saw the gold label, no action does any harm."""
    costs = np.empty(_most_open(slots) * slots.n_labels, np.float32)
    return costs[: _write_costs(slots, gold, costs)]


@unchecked
def _write_costs(slots: Slots, gold: Array, costs: Array) -> int:
    (cursor, _, n_labels, order, _), at = slots, 0
    for slot in range(len(cursor)):
        low, high = reach(cursor, order, slot)
        for position in range(low, high):
            if is_open(slots, slot, position):
                label = gold[cursor[slot, FIRST] + position]
                costs[at : at + n_labels] = label >= 0
                if label >= 0:
                    costs[at + label] = 0
                at += n_labels
    return at


def _most_open(slots: Slots) -> int:
    """At least as many as there are open positions in all slots."""
    cursor = slots.cursor
    return (cursor[:, LENGTH] - cursor[:, DONE]).sum() if slots.order == FREE else len(cursor)


def open_positions(slots: Slots, shift: int) -> Array:
    """The position of each run of `candidates`, plus `shift`."""
    found = np.empty(_most_open(slots), np.int64)
    return found[: _list_open(slots, shift, found)]


@unchecked
def _list_open(slots: Slots, shift: int, found: Array) -> int:
    count = 0
    for slot in range(len(slots.cursor)):
        low, high = reach(slots.cursor, slots.order, slot)
        for position in range(low, high):
            if is_open(slots, slot, position):
                found[count] = position + shift
                count += 1
    return count


def regrets(slots: Slots, fits: Array, costs: Array) -> Array:
    """Given a cost for every label of every open position: the allowed ones, less their least."""
    out = np.empty_like(costs)
    return out[: _write_regrets(slots, fits, costs, out)]


@in_place
def _write_regrets(slots: Slots, fits: Array, costs: Array, out: Array) -> int:
    cursor, places, n_labels, order, margin = slots
    at = count = 0
    for slot in range(len(cursor)):
        (low, high), first, least = reach(cursor, order, slot), count, np.float32(np.inf)
        for position in range(low, high):
            if is_open(slots, slot, position):
                rows = rows_at(places, slot, margin + position, n_labels) if fits.size else (0, 0)
                for label in range(n_labels):
                    if not fits.size or is_allowed(fits, rows, label):
                        out[count], least = costs[at + label], min(least, costs[at + label])
                        count += 1
                at += n_labels
        for k in range(first, count):
            out[k] -= least
    return count


@inner
def _best_label(
    slots: Slots, slot: int, position: int, fits: Array | None, room: tuple, stop: int
) -> tuple[float, int]:
    """Score the `stop` entries that `_write_block` has put in `room`."""
    rows, values, scores, theta, has_values = room
    score_run(
        theta, rows, values, scores, (np.int64(0), stop, np.int32(0), np.int32(slots.n_labels)), 0
    )
    if has_values:
        values[:stop] = 1
    best = 0
    if fits is not None:
        around = rows_at(slots.places, slot, slots.margin + position, slots.n_labels)
        for label in range(1, slots.n_labels):
            is_better = scores[label] > scores[best] or not is_allowed(fits, around, best)
            best = label if is_better and is_allowed(fits, around, label) else best
    else:
        for label in range(1, slots.n_labels):
            best = label if scores[label] > scores[best] else best
    return scores[best], best


@kernel
def _play_one_freely(
    features: Features, slots: Slots, slot: int, fits: Array | None, room: tuple
) -> None:
    """Label the best-scoring position first. Only nearby scores change, so it takes O(T log T)."""
    cursor, places, n_labels, _, margin = slots
    length = cursor[slot, LENGTH]
    version = np.zeros(length, np.int64)
    heap = [(np.float32(0), 0, 0, 0) for _ in range(0)]
    low, high = 0, length
    for _ in range(length - cursor[slot, DONE]):
        for position in range(max(low, 0), min(high, length)):
            if places[slot, margin + position] == n_labels:
                stop = _write_block(features, slots, slot, position, room[0], room[1], 0)
                score, label = _best_label(slots, slot, position, fits, room, stop)
                version[position] += 1
                heapq.heappush(heap, (np.float32(-score), position, label, version[position]))
        _, position, label, seen = heapq.heappop(heap)
        while seen != version[position]:
            _, position, label, seen = heapq.heappop(heap)
        places[slot, margin + position] = label
        low, high = position - margin, position + margin + 1


@kernel
def _play_freely(features: Features, slots: Slots, fits: Array | None, room: tuple) -> None:
    for slot in range(len(slots.cursor)):
        _play_one_freely(features, slots, slot, fits, room)
        slots.cursor[slot, DONE] = slots.cursor[slot, LENGTH]


@in_place
def _play_in_order(features: Features, slots: Slots, fits: Array | None, room: tuple) -> None:
    cursor, places, _, order, margin = slots
    for slot in range(len(cursor)):
        while cursor[slot, DONE] < cursor[slot, LENGTH]:
            position = reach(cursor, order, slot)[0]
            stop = _write_block(features, slots, slot, position, room[0], room[1], 0)
            _, label = _best_label(slots, slot, position, fits, room, stop)
            places[slot, margin + position] = label
            cursor[slot, DONE] += 1


def play_greedily(features: Features, slots: Slots, fits: Array, theta: Array, widest: int) -> None:
    """Give every open position its best label. `widest` is the most entries that a token has."""
    size = widest + len(features.templates) + features.dense.shape[1]
    rows, scores = np.empty(size, np.int32), np.empty(slots.n_labels + SLACK, np.float32)
    room = rows, np.ones(size, np.float32), scores, theta, _has_values(features)
    play = _play_freely if slots.order == FREE else _play_in_order
    play(features, slots, fits if fits.size else None, room)


@in_place
def count_errors(slots: Slots, loss: Array, gold: Array) -> None:
    """The Hamming loss of every slot, from scratch."""
    for slot in range(len(loss)):
        first, length = slots.cursor[slot, FIRST], slots.cursor[slot, LENGTH]
        loss[slot] = 0
        for position in range(length):
            loss[slot] += slots.places[slot, slots.margin + position] != gold[first + position]


# Beams and roll-outs copy and compare states.


@kernel
def keys(slots: Slots) -> Array:
    """FNV-1a of each slot's output."""
    out = np.full(len(slots.cursor), 0xCBF29CE484222325, np.uint64)
    for slot in range(len(out)):
        for position in range(slots.cursor[slot, LENGTH]):
            label = np.uint64(slots.places[slot, slots.margin + position])
            out[slot] = (out[slot] ^ label) * np.uint64(0x100000001B3)
    return out


@in_place
def overwrite(slots: Slots, targets: Array, sources: Array, steps: Array) -> None:
    """Copy the labels of the last `steps`. In a free order those may be anywhere."""
    cursor, places, order, margin = slots.cursor, slots.places, slots.order, slots.margin
    for i, target in enumerate(targets):
        length, done = cursor[sources[i], LENGTH], cursor[sources[i], DONE]
        low, high = (0, length) if order == FREE else (max(0, done - steps[i]), done)
        for step in range(low, high):
            place = margin + (step if order == FORWARDS else length - 1 - step)
            places[target, place] = places[sources[i], place]
