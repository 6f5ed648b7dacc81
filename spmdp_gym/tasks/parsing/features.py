"""From parser states to factored candidates, compiled.

A candidate is its move's term plus, for an arc, its label's term. The many move templates are
four weights wide, and only the few label templates are as wide as there are labels.
"""

from typing import NamedTuple

import numpy as np

from ...features.factors import ENTRIES, LINK_TERM, LINKS, PARENT, RUNS
from ...features.ids import SLACK
from ...features.intrinsics import count_up
from ...features.jit import inner, kernel, unchecked
from . import atoms
from .atoms import N_NODES, read_atoms
from .rules import LEFT, RIGHT, ROOT, SHIFT, SWAP, Slots, legal
from .templates import Templates

Array = np.ndarray

N_MOVES = 4
# Each move's offset. A swap and the root's arc are never legal together, so they can share one.
OFFSETS = {SHIFT: SHIFT, LEFT: LEFT, RIGHT: RIGHT, ROOT: ROOT, SWAP: ROOT}


class Tables(NamedTuple):
    """The templates as the kernels read them."""

    atoms: Array  # From `atoms.table`.
    templates: Array  # [4, templates] uint32. Atoms, padded with one whose value is 0.
    n_move: int  # The first templates. The rest are half for left labels and half for right.
    n_label: int
    # Move rows lie below `split` and label rows above it, so that neither blurs the other.
    split: int
    limit: int


def tables(templates: Templates, n_weights: int, limit: int) -> Tables:
    """The tables for this many weights, with every row below `limit`."""
    numbers = {atom: number for number, atom in enumerate(templates.atoms)}
    padded = [
        [*map(numbers.get, each), *[len(numbers)] * (4 - len(each))] for each in templates.all
    ]
    arrays = atoms.table(templates.atoms), np.array(padded, np.uint32).T.copy()
    return Tables(*arrays, len(templates.move), len(templates.left), n_weights // 8 * 7, limit)


@inner
def _hash_templates(templates: Array, values: Array, room: Array) -> None:
    """Put each template's hash in the last row of `room`, which is [5, templates] uint64.

    The atoms' values are gathered first, so that the second loop takes whole vectors.
    """
    u, count = np.uint64, np.uint64(templates.shape[1])
    for atom in range(4):
        for k in range(count):
            room[atom, k] = values[templates[atom, k]]
    for k in range(count):
        mixed = (k + u(1)) * u(0xD6E8FEB86659FD93)
        for atom in range(4):
            mixed = (mixed ^ room[atom, k]) * u(0x9E3779B97F4A7C15)
            mixed ^= mixed >> u(29)
        room[4, k] = mixed >> u(32)


@inner
def _place_rows(hashes: Array, room: tuple[int, int, int], rows: Array) -> None:
    """Spread 32-bit hashes over the multiples of `step` from `low` up to `high`."""
    (low, high, step), u = room, np.uint64
    places = u(np.uint32((high - low) // step))
    for k in range(len(hashes)):
        rows[k] = u(low) + (hashes[k] * places >> u(32)) * u(step)


@inner
def _write_run(runs: Array, run: int, fields: tuple[int, int, int, int, int]) -> None:
    for column in range(5):
        runs[run, column] = fields[column]


@kernel
def _bounds(table: Tables, slots: Slots) -> tuple[Array, Array]:
    """The `bounds` and `offsets` of `Factors`."""
    size = len(slots.cursor)
    bounds, offsets = np.zeros((size + 1, 3), np.int32), np.zeros(size + 1, np.int32)
    for slot in range(size):
        shifts, lefts, low, high, swaps = legal(slots, slot)
        sides, arcs = int(lefts) + int(high > low), lefts * slots.n_labels + high - low
        alive = int(shifts or sides > 0)
        entries = alive * table.n_move + sides * table.n_label
        bounds[slot + 1, ENTRIES] = bounds[slot, ENTRIES] + entries
        bounds[slot + 1, RUNS] = bounds[slot, RUNS] + alive + sides
        bounds[slot + 1, LINKS] = bounds[slot, LINKS] + alive * N_MOVES + arcs
        offsets[slot + 1] = offsets[slot] + shifts + arcs + swaps
    return bounds, offsets


@unchecked
def candidates(table: Tables, words: Array, slots: Slots) -> tuple[Array, ...]:
    """The arrays of `Factors` but `values`, and the actions. In each state, link k names term k."""
    named, templates, n_move, n_label, split, limit = table
    bounds, offsets = _bounds(table, slots)
    rows, runs = np.empty(bounds[-1, ENTRIES], np.int32), np.empty((bounds[-1, RUNS], 5), np.int32)
    links = np.empty((bounds[-1, LINKS], 2), np.int32)
    ends = np.empty(offsets[-1] + SLACK, np.int32)[: offsets[-1]]
    actions = np.empty(offsets[-1] + SLACK, np.int32)[: offsets[-1]]
    nodes, values, u = np.empty(N_NODES, np.int64), np.zeros(len(named) + 1, np.int64), np.uint64
    room = np.empty((5, templates.shape[1]), np.uint64)
    for slot in range(len(offsets) - 1):
        if offsets[slot] == offsets[slot + 1]:
            continue
        shifts, lefts, low, high, swaps = legal(slots, slot)
        base, run, link = bounds[slot, ENTRIES], bounds[slot, RUNS], bounds[slot, LINKS]
        read_atoms(named, words, slots, slot, nodes, values)
        _hash_templates(templates, values, room)
        _place_rows(room[4, :n_move], (0, split, N_MOVES), rows[base:])
        _write_run(runs, run, (0, n_move, 0, N_MOVES, 0))
        for move in range(N_MOVES):
            links[link + move, LINK_TERM], links[link + move, PARENT] = move, -1
        ends[offsets[slot]], actions[offsets[slot]] = SHIFT, 0
        at, term, entry = offsets[slot] + shifts, N_MOVES, n_move
        for side in range(2):
            first, count = (low, high - low) if side else (0, lefts * slots.n_labels)
            if not count:
                continue
            hashes = room[4, n_move + side * n_label : n_move + (side + 1) * n_label]
            _place_rows(hashes, (split, limit, 8), rows[base + entry :])
            run += 1
            _write_run(runs, run, (entry, entry + n_label, first, count, term))
            move = ROOT if first else RIGHT if side else LEFT
            for k in range(u(count)):
                links[u(link + term) + k, LINK_TERM] = u(term) + k
                links[u(link + term) + k, PARENT] = move
            for k in range(0, count, SLACK):
                count_up(ends, at + k, term + k)
                count_up(actions, at + k, 1 + side * slots.n_labels + first + k)
            at, term, entry = at + count, term + count, entry + n_label
        if swaps:
            ends[at], actions[at] = ROOT, 1 + 2 * slots.n_labels + slots.n_root_labels
    return rows, runs, links, ends, bounds, offsets, actions
