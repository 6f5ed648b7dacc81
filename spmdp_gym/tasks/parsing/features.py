"""From parser states to factored candidates, compiled.

1. `_read_atoms` finds the value of each *atom* that the `templates` name, such as `s0.tag`.
2. `candidates` hashes each template's atoms to a row of weights. A candidate is its move's term
   plus, for an arc, its label's term. The many move templates are four weights wide, and only the
   few label templates are as wide as there are labels.
3. `with_vectors` adds a pretrained encoder's vectors, if there is one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...features.factors import (
    ENTRIES,
    LINK_TERM,
    LINKS,
    OFFSET,
    PARENT,
    RUNS,
    START,
    STOP,
    TERM,
    WIDTH,
    Factors,
)
from ...features.ids import SLACK
from ...features.intrinsics import count_up
from ...features.jit import inner, kernel, unchecked
from .lexicon import ATTRIBUTES, MORPHOLOGY
from .rules import (
    COUNT,
    FIRST,
    INNER,
    LABEL,
    LABELS,
    LEFT,
    LEFT_CHILDREN,
    LENGTH,
    LINK,
    NEXT,
    OUTER,
    RIGHT,
    RIGHT_CHILDREN,
    ROOT,
    SHIFT,
    SWAP,
    TOP,
    Slots,
    legal,
)
from .templates import SIGHT, Templates, parts

Array = np.ndarray

# The words that an atom can be about. `templates` explains their names.
_NODES = [f"{place}{k}" for place in "sb" for k in range(4)]
_NODES += [a + b for a in ("s0", "s1", "b0") for b in ("l", "l2", "r", "r2", "-", "+")]
_NODES += [a + b for a in ("s0", "s1", "b0") for b in "au"]
_N_NODES = len(_NODES)
_OF_WORD = ATTRIBUTES + MORPHOLOGY
_CASE, _CONCORD = _OF_WORD.index("case"), _OF_WORD.index("concord")
_OF_TREE = {
    "label": LABEL,
    "nl": LEFT_CHILDREN + COUNT,
    "nr": RIGHT_CHILDREN + COUNT,
    "ls": LEFT_CHILDREN + LABELS,
    "rs": RIGHT_CHILDREN + LABELS,
}
_WORD, _TREE, _GAP, _AGREE = range(4)  # Where an atom's value comes from.

N_MOVES = 4
# Each move's offset. A swap and the root's arc are never legal together, so they can share one.
OFFSETS = {SHIFT: SHIFT, LEFT: LEFT, RIGHT: RIGHT, ROOT: ROOT, SWAP: ROOT}

# Each run of candidates reads the vectors of a few words, and each of those has a *role*.
# The first three are for the move, the next two for a left label, and the last for a right one.
ROLES = ("s1", "s0", "b0", "s0", "b0", "s0", "s1")
MOVE_ROLES = range(3)
_N_ROLES = len(ROLES)


def _numbered_atoms(atoms: Sequence[str]) -> Array:
    """[atoms, 3] uint32: each one's source, its node, and its column or its second node."""
    rows = []
    for node, other, attribute in map(parts, atoms):
        if other:
            source, column = (_GAP if attribute == "gap" else _AGREE), _NODES.index(other)
        elif attribute in _OF_TREE:
            source, column = _TREE, _OF_TREE[attribute]
        else:
            source, column = _WORD, _OF_WORD.index(attribute)
        rows.append((source, _NODES.index(node), column))
    return np.array(rows, np.uint32)


@inner
def _agreeing(words: Array, slots: Slots, slot: int, word: int, other: int) -> int:
    """The first word from `other` on, in the stack or the buffer, that agrees with `word`."""
    first, length = slots.cursor[slot, FIRST], slots.cursor[slot, LENGTH]
    if word and words[first + word, _CONCORD] != words[0, _CONCORD]:
        for _ in range(SIGHT):
            if not 0 < other <= length:
                break
            if other != word and words[first + other, _CONCORD] == words[first + word, _CONCORD]:
                return other
            other = slots.tree[slot, other, LINK]
    return 0


@inner
def _find_nodes(words: Array, slots: Slots, slot: int, nodes: Array) -> None:
    """The word at each of `_NODES`, or 0."""
    cursor, tree = slots.cursor, slots.tree
    word, front, length = cursor[slot, TOP], cursor[slot, NEXT], cursor[slot, LENGTH]
    for k in range(4):
        nodes[k], word = word, tree[slot, word, LINK]
        nodes[4 + k] = front if front <= length else 0
        front = tree[slot, nodes[4 + k], LINK]
    for k in range(3):
        word, at = nodes[4 if k == 2 else k], 8 + 6 * k
        nodes[at] = tree[slot, word, LEFT_CHILDREN + OUTER]
        nodes[at + 1] = tree[slot, word, LEFT_CHILDREN + INNER]
        nodes[at + 2] = tree[slot, word, RIGHT_CHILDREN + OUTER]
        nodes[at + 3] = tree[slot, word, RIGHT_CHILDREN + INNER]
        nodes[at + 4] = max(word - 1, 0)
        nodes[at + 5] = word + 1 if 0 < word < length else 0
        if words.shape[1] > _CONCORD:
            nodes[26 + 2 * k] = _agreeing(words, slots, slot, word, nodes[4])
            nodes[27 + 2 * k] = _agreeing(words, slots, slot, word, nodes[0])


@inner
def _agreement(words: Array, token: int, other: int) -> int:
    """A digit for each of case, number and gender: 1 if a word lacks it, 2 if equal, else 3."""
    value = 0
    for column in range(_CASE, _CASE + 3):
        one, two, none = words[token, column], words[other, column], words[0, column]
        value = 10 * value + (1 if one == none or two == none else 2 if one == two else 3)
    return value


@inner
def _read_atoms(
    atoms: Array, words: Array, slots: Slots, slot: int, nodes: Array, values: Array
) -> None:
    """Fill in `values`. `nodes` is scratch."""
    _find_nodes(words, slots, slot, nodes)
    first = slots.cursor[slot, FIRST]
    for k in range(len(atoms)):
        source, word, column = atoms[k, 0], nodes[atoms[k, 1]], atoms[k, 2]
        if source == _WORD:
            values[k] = words[first + word if word else 0, column]
        elif source == _TREE:
            values[k] = slots.tree[slot, word, column]
        elif not (word and nodes[column]):
            values[k] = 0
        elif source == _GAP:
            gap = abs(nodes[column] - word)
            values[k] = (min(gap, 5) + (gap > 7) + (gap > 12)) * np.sign(nodes[column] - word)
        else:
            values[k] = _agreement(words, first + word, first + nodes[column])


@kernel
def atom_values(atoms: Array, words: Array, slots: Slots, slot: int) -> Array:
    """The value of each atom in one slot."""
    values = np.zeros(len(atoms), np.int64)
    _read_atoms(atoms, words, slots, slot, np.empty(_N_NODES, np.int64), values)
    return values


class TemplateArrays(NamedTuple):
    """The templates as the kernels read them."""

    atoms: Array  # From `_numbered_atoms`.
    templates: Array  # [4, templates] uint32. Atoms, padded with one whose value is 0.
    n_move: int  # The first templates. The rest are half for left labels and half for right.
    n_label: int
    # Move rows lie below `split` and label rows above it, so that neither blurs the other.
    split: int
    limit: int


def template_arrays(templates: Templates, n_weights: int, limit: int) -> TemplateArrays:
    """The arrays for this many weights, with every row below `limit`."""
    numbers = {atom: number for number, atom in enumerate(templates.atoms)}
    padded = [
        [*map(numbers.get, each), *[len(numbers)] * (4 - len(each))] for each in templates.all
    ]
    numbered = _numbered_atoms(templates.atoms), np.array(padded, np.uint32).T.copy()
    return TemplateArrays(
        *numbered, len(templates.move), len(templates.left), n_weights // 8 * 7, limit
    )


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
def _place_rows(hashes: Array, low: int, high: int, step: int, rows: Array) -> None:
    """Spread 32-bit hashes over the multiples of `step` from `low` up to `high`."""
    u = np.uint64
    places = u(np.uint32((high - low) // step))
    for k in range(len(hashes)):
        rows[k] = u(low) + (hashes[k] * places >> u(32)) * u(step)


@inner
def _write_run(run: Array, start: int, stop: int, offset: int, width: int, term: int) -> None:
    run[START], run[STOP], run[OFFSET], run[WIDTH], run[TERM] = start, stop, offset, width, term


@unchecked
def _count(arrays: TemplateArrays, slots: Slots, bounds: Array, offsets: Array) -> None:
    """Fill in the `bounds` and `offsets` of `Factors`, which are zeros."""
    for slot in range(len(slots.cursor)):
        shifts, lefts, low, high, swaps = legal(slots, slot)
        sides, arcs = int(lefts) + int(high > low), lefts * slots.n_labels + high - low
        alive = int(shifts or sides > 0)
        entries = alive * arrays.n_move + sides * arrays.n_label
        bounds[slot + 1, ENTRIES] = bounds[slot, ENTRIES] + entries
        bounds[slot + 1, RUNS] = bounds[slot, RUNS] + alive + sides
        bounds[slot + 1, LINKS] = bounds[slot, LINKS] + alive * N_MOVES + arcs
        offsets[slot + 1] = offsets[slot] + shifts + arcs + swaps


def candidates(arrays: TemplateArrays, words: Array, slots: Slots) -> tuple[Array, ...]:
    """The arrays of `Factors` but `values`, and the actions. In each state, link k names term k."""
    size = len(slots.cursor)
    bounds, offsets = np.zeros((size + 1, 3), np.int32), np.zeros(size + 1, np.int32)
    _count(arrays, slots, bounds, offsets)
    (n_entries, n_runs, n_links), count = bounds[size].tolist(), offsets.item(size)
    rows, runs = np.empty(n_entries, np.int32), np.empty((n_runs, 5), np.int32)
    links, ends = np.empty((n_links, 2), np.int32), np.empty(count + SLACK, np.int32)[:count]
    found = rows, runs, links, ends, bounds, offsets, np.empty(count + SLACK, np.int32)[:count]
    atoms = np.zeros(_N_NODES + len(arrays.atoms) + 1, np.int64)
    _fill(arrays, words, slots, found, atoms, np.empty((5, arrays.templates.shape[1]), np.uint64))
    return found


@unchecked
def _fill(
    arrays: TemplateArrays, words: Array, slots: Slots, found: tuple, atoms: Array, room: Array
) -> None:
    """`atoms` is scratch for `_read_atoms`, and `room` for `_hash_templates`."""
    named, templates, n_move, n_label, split, limit = arrays
    rows, runs, links, ends, bounds, offsets, actions = found
    nodes, values, u = atoms[:_N_NODES], atoms[_N_NODES:], np.uint64
    for slot in range(len(offsets) - 1):
        if offsets[slot] == offsets[slot + 1]:
            continue
        shifts, lefts, low, high, swaps = legal(slots, slot)
        base, run, link = bounds[slot, ENTRIES], bounds[slot, RUNS], bounds[slot, LINKS]
        _read_atoms(named, words, slots, slot, nodes, values)
        _hash_templates(templates, values, room)
        _place_rows(room[4, :n_move], 0, split, N_MOVES, rows[base:])
        _write_run(runs[run], 0, n_move, 0, N_MOVES, 0)
        for move in range(N_MOVES):
            links[link + move, LINK_TERM], links[link + move, PARENT] = move, -1
        ends[offsets[slot]], actions[offsets[slot]] = SHIFT, 0
        at, term, entry = offsets[slot] + shifts, N_MOVES, n_move
        for side in range(2):
            first, count = (low, high - low) if side else (0, lefts * slots.n_labels)
            if not count:
                continue
            hashes = room[4, n_move + side * n_label : n_move + (side + 1) * n_label]
            _place_rows(hashes, split, limit, 8, rows[base + entry :])
            run += 1
            _write_run(runs[run], entry, entry + n_label, first, count, term)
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


def vector_rows(first: int, width: int, stride: int) -> Array:
    """[roles, width] int32: the row of each of a vector's numbers, from the id `first` on.

    The next id after them is `first + n_vector_weights(width, stride)`.
    """
    strides = np.repeat([N_MOVES if k in MOVE_ROLES else stride for k in range(_N_ROLES)], width)
    return (first + strides.cumsum() - strides).astype(np.int32).reshape(_N_ROLES, width)


def n_vector_weights(width: int, stride: int) -> int:
    """How many weights the vectors take, if there are `stride` for the labels."""
    return width * (len(MOVE_ROLES) * N_MOVES + (_N_ROLES - len(MOVE_ROLES)) * stride)


@kernel
def focus(slots: Slots) -> Array:
    """[runs, roles]: the position, from 0, of the word in each role, or -1."""
    found, run = np.full((3 * len(slots.cursor), _N_ROLES), -1, np.int64), 0
    for slot in range(len(slots.cursor)):
        shifts, lefts, low, high, _ = legal(slots, slot)
        s0, b0 = slots.cursor[slot, TOP], slots.cursor[slot, NEXT] * shifts
        s1 = slots.tree[slot, s0, LINK]
        if shifts or s0:
            found[run, 0], found[run, 1], found[run, 2] = s1 - 1, s0 - 1, b0 - 1
            run += 1
        if lefts:
            found[run, 3], found[run, 4] = s0 - 1, b0 - 1
            run += 1
        if high > low:
            found[run, 5], found[run, 6] = s0 - 1, s1 - 1
            run += 1
    return found[:run]


@kernel
def with_vectors(f: Factors, slots: Slots, dense: Array, placed: Array) -> tuple[Array, ...]:
    """The `rows`, `values`, `runs` and `bounds` of `f`, with its words' vectors after each run's
    entries. `dense` is [tokens, width], and `placed` is from `vector_rows`."""
    words, width, u = focus(slots), dense.shape[1], np.uint64
    size = len(f.rows) + width * np.count_nonzero(words >= 0)
    ids, values = np.empty(size, np.int32), np.empty(size, np.float32)
    runs, bounds, at = f.runs.copy(), f.bounds.copy(), 0
    for slot in range(len(bounds) - 1):
        base, first = f.bounds[slot, ENTRIES], slots.cursor[slot, FIRST]
        for run in range(bounds[slot, RUNS], bounds[slot + 1, RUNS]):
            runs[run, START] = at - bounds[slot, ENTRIES]
            for entry in range(base + f.runs[run, START], base + f.runs[run, STOP]):
                ids[at], values[at] = f.rows[entry], 1
                at += 1
            for role in range(_N_ROLES):
                if words[run, role] >= 0:
                    row, vector = placed[role], dense[first + words[run, role]]
                    for k in range(u(width)):
                        ids[u(at) + k], values[u(at) + k] = row[k], vector[k]
                    at += width
            runs[run, STOP] = at - bounds[slot, ENTRIES]
        bounds[slot + 1, ENTRIES] = at
    return ids, values, runs, bounds
