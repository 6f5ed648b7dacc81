"""The values of the atoms that `templates` names, compiled."""

from collections.abc import Sequence

import numpy as np

from ...features.jit import inner, kernel
from .lexicon import ATTRIBUTES, MORPHOLOGY
from .rules import (
    COUNT,
    FIRST,
    INNER,
    LABEL,
    LABELS,
    LEFT_CHILDREN,
    LENGTH,
    LINK,
    NEXT,
    OUTER,
    RIGHT_CHILDREN,
    TOP,
    Slots,
)
from .templates import SIGHT, parts

Array = np.ndarray

_NODES = [f"{place}{k}" for place in "sb" for k in range(4)]
_NODES += [a + b for a in ("s0", "s1", "b0") for b in ("l", "l2", "r", "r2", "-", "+")]
_NODES += [a + b for a in ("s0", "s1", "b0") for b in "au"]
N_NODES = len(_NODES)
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


def table(atoms: Sequence[str]) -> Array:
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
def read_atoms(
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
def values_in(atoms: Array, words: Array, slots: Slots, slot: int) -> Array:
    """The value of each atom in one slot."""
    values = np.zeros(len(atoms), np.int64)
    read_atoms(atoms, words, slots, slot, np.empty(N_NODES, np.int64), values)
    return values
