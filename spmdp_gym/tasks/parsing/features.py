"""From parser states to factored candidates, compiled.

A candidate is its move's term plus, for an arc, its label's term. The many move templates are
four weights wide, and only the few label templates are as wide as there are labels.
"""

from typing import NamedTuple

import numpy as np

from ...features.factors import ENTRIES, LINK_TERM, LINKS, PARENT, RUNS
from ...features.ids import FeatureSpace
from ...features.jit import inner, kernel, unchecked
from . import templates
from .lexicon import ATTRIBUTES
from .rules import (
    BELOW,
    COUNT,
    FIRST,
    INNER,
    LABEL,
    LABELS,
    LEFT,
    LEFT_CHILDREN,
    LENGTH,
    NEXT,
    OUTER,
    RIGHT,
    RIGHT_CHILDREN,
    ROOT,
    SHIFT,
    TOP,
    Slots,
    legal,
)

Array = np.ndarray

TEMPLATES = [*templates.MOVE, *templates.LEFT_LABEL, *templates.RIGHT_LABEL]
ATOMS = sorted({atom for template in TEMPLATES for atom in template})

_RELATIVES = ("l", "l2", "r", "r2", "-", "+")
_NODES = [f"{place}{k}" for place in "sb" for k in range(4)]
_NODES += [node + relative for node in ("s0", "s1", "b0") for relative in _RELATIVES]
_OF_TREE = {
    "label": LABEL,
    "nl": LEFT_CHILDREN + COUNT,
    "nr": RIGHT_CHILDREN + COUNT,
    "ls": LEFT_CHILDREN + LABELS,
    "rs": RIGHT_CHILDREN + LABELS,
}
_WORD, _TREE, _GAP = range(3)  # Where an atom's value comes from.
_N_NODES, _N_MOVES = len(_NODES), ROOT + 1


class Tables(NamedTuple):
    """The templates as the kernels read them."""

    atoms: Array  # [atoms, 3] uint32. Each one's source, node and column.
    templates: Array  # [templates, 4] uint32. Atoms, padded with one whose value is 0.
    n_move: int  # The first templates. The rest are half for left labels and half for right.
    n_label: int
    # Move rows lie below `split` and label rows above it, so that neither blurs the other.
    split: int
    limit: int


def tables(space: FeatureSpace) -> Tables:
    """The tables for weight vectors of this size."""
    atoms = []
    for node, attribute in (atom.split(".") for atom in ATOMS):
        if attribute == "gap":
            source, column = _GAP, _NODES.index({"s0": "b0", "s1": "s0"}[node])
        elif attribute in _OF_TREE:
            source, column = _TREE, _OF_TREE[attribute]
        else:
            source, column = _WORD, ATTRIBUTES.index(attribute)
        atoms.append((source, _NODES.index(node), column))
    padded = [[*map(ATOMS.index, each), *[len(ATOMS)] * (4 - len(each))] for each in TEMPLATES]
    sizes = len(templates.MOVE), len(templates.LEFT_LABEL)
    arrays = np.array(atoms, np.uint32), np.array(padded, np.uint32)
    return Tables(*arrays, *sizes, space.n_features // 8 * 7, space.row_limit)


@inner
def _find_nodes(slots: Slots, slot: int, nodes: Array) -> None:
    """The word at each of `_NODES`, or 0."""
    cursor, tree, _, _ = slots
    word, front, length = cursor[slot, TOP], cursor[slot, NEXT], cursor[slot, LENGTH]
    for k in range(4):
        nodes[k], word = word, tree[slot, word, BELOW]
        nodes[4 + k] = front + k if front + k <= length else 0
    for k in range(3):
        word, at = nodes[4 if k == 2 else k], 8 + 6 * k
        nodes[at] = tree[slot, word, LEFT_CHILDREN + OUTER]
        nodes[at + 1] = tree[slot, word, LEFT_CHILDREN + INNER]
        nodes[at + 2] = tree[slot, word, RIGHT_CHILDREN + OUTER]
        nodes[at + 3] = tree[slot, word, RIGHT_CHILDREN + INNER]
        nodes[at + 4] = max(word - 1, 0)
        nodes[at + 5] = word + 1 if 0 < word < length else 0


@inner
def _read_atoms(
    atoms: Array, words: Array, slots: Slots, slot: int, nodes: Array, values: Array
) -> None:
    _find_nodes(slots, slot, nodes)
    for k in range(len(atoms)):
        source, word, column = atoms[k, 0], nodes[atoms[k, 1]], atoms[k, 2]
        if source == _WORD:
            values[k] = words[slots.cursor[slot, FIRST] + word if word else 0, column]
        elif source == _TREE:
            values[k] = slots.tree[slot, word, column]
        else:
            gap = nodes[column] - word if word and nodes[column] else 0
            values[k] = min(gap, 5) + (gap > 7) + (gap > 12)


@kernel
def atom_values(table: Tables, words: Array, slots: Slots, slot: int) -> Array:
    """The value of each of `ATOMS` in one slot."""
    values = np.zeros(len(table.atoms), np.int64)
    _read_atoms(table.atoms, words, slots, slot, np.empty(_N_NODES, np.int64), values)
    return values


@inner
def _hash_rows(
    templates: Array, values: Array, span: tuple[int, int], room: tuple[int, int, int], rows: Array
) -> None:
    """Hash the templates in `span` to multiples of `step` from `low` up to `high`."""
    (low, high, step), u = room, np.uint64
    for k in range(span[1] - span[0]):
        template = u(span[0] + k)
        mixed = (template + u(1)) * u(0xD6E8FEB86659FD93)
        for atom in range(4):
            mixed = (mixed ^ u(values[templates[template, atom]])) * u(0x9E3779B97F4A7C15)
            mixed ^= mixed >> u(29)
        rows[u(k)] = u(low) + ((mixed >> u(32)) * u((high - low) // step) >> u(32)) * u(step)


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
        shifts, lefts, low, high = legal(slots, slot)
        sides, arcs = int(lefts) + int(high > low), lefts * slots.n_labels + high - low
        alive = int(shifts or sides > 0)
        entries = alive * table.n_move + sides * table.n_label
        bounds[slot + 1, ENTRIES] = bounds[slot, ENTRIES] + entries
        bounds[slot + 1, RUNS] = bounds[slot, RUNS] + alive + sides
        bounds[slot + 1, LINKS] = bounds[slot, LINKS] + alive * _N_MOVES + arcs
        offsets[slot + 1] = offsets[slot] + shifts + arcs
    return bounds, offsets


@unchecked
def candidates(table: Tables, words: Array, slots: Slots) -> tuple[Array, ...]:
    """The arrays of `Factors` but `values`, and the actions. In each state, link k names term k."""
    atoms, templates, n_move, n_label, split, limit = table
    bounds, offsets = _bounds(table, slots)
    rows, runs = np.empty(bounds[-1, ENTRIES], np.int32), np.empty((bounds[-1, RUNS], 5), np.int32)
    links = np.empty((bounds[-1, LINKS], 2), np.int32)
    ends, actions = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32)
    nodes, values, u = np.empty(_N_NODES, np.int64), np.zeros(len(atoms) + 1, np.int64), np.uint64
    for slot in range(len(offsets) - 1):
        if offsets[slot] == offsets[slot + 1]:
            continue
        shifts, lefts, low, high = legal(slots, slot)
        base, run, link = bounds[slot, ENTRIES], bounds[slot, RUNS], bounds[slot, LINKS]
        _read_atoms(atoms, words, slots, slot, nodes, values)
        _hash_rows(templates, values, (0, n_move), (0, split, _N_MOVES), rows[base:])
        _write_run(runs, run, (0, n_move, 0, _N_MOVES, 0))
        for move in range(_N_MOVES):
            links[link + move, LINK_TERM], links[link + move, PARENT] = move, -1
        ends[offsets[slot]], actions[offsets[slot]] = SHIFT, 0
        at, term, entry = offsets[slot] + shifts, _N_MOVES, n_move
        for side in range(2):
            first, count = (low, high - low) if side else (0, lefts * slots.n_labels)
            if not count:
                continue
            span = (n_move + side * n_label, n_move + (side + 1) * n_label)
            _hash_rows(templates, values, span, (split, limit, 8), rows[base + entry :])
            run += 1
            _write_run(runs, run, (entry, entry + n_label, first, count, term))
            move = ROOT if first else RIGHT if side else LEFT
            for k in range(count):
                links[u(link + term + k), LINK_TERM] = ends[u(at + k)] = term + k
                links[u(link + term + k), PARENT] = move
                actions[u(at + k)] = 1 + side * slots.n_labels + first + k
            at, term, entry = at + count, term + count, entry + n_label
    return rows, runs, links, ends, bounds, offsets, actions
