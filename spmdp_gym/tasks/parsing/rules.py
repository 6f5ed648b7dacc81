"""The arc-hybrid transition system and its dynamic oracle, compiled.

Words are numbered from 1. Node 0 is the root, which lies under the stack, and it also stands for
"no such word". Labels below L go on arcs between words, and the others on the root's arc.

    0              shift   push the buffer's first word, b0
    1 + label      left    pop the top word, s0, and give it the head b0
    1 + L + label  right   pop s0, and give it the head s1: the word under it, or the root

The root takes only the last word left, so every finished parse is a tree with a single root.
"""

from typing import NamedTuple

import numpy as np

from ...features.jit import inner, kernel, unchecked

Array = np.ndarray

SHIFT, LEFT, RIGHT, ROOT = range(4)
MOVES = ("shift", "left", "right", "root")

FIRST, LENGTH, TOP, NEXT = range(4)  # Columns of `Slots.cursor`.
# Columns of `Slots.tree`. A word's children on a side are its outermost, the one before that,
# their number, and the set of their labels.
HEAD, LABEL, BELOW, LEFT_CHILDREN, RIGHT_CHILDREN, COLUMNS = 0, 1, 2, 3, 7, 11
OUTER, INNER, COUNT, LABELS = range(4)
LAST_BIT = 62  # In a set of labels, the rarest ones share this bit.


class Slots(NamedTuple):
    """The episodes under way."""

    # [N, 4] int64. Word k is token FIRST + k of the corpus. TOP is s0, and NEXT is b0.
    cursor: Array
    tree: Array  # [N, longest + 1, COLUMNS] int64. HEAD and LABEL are -1 until a word has them.
    n_labels: int  # L.
    n_root_labels: int


@unchecked
def begin(
    slots: Slots,
    active: Array,
    loss: Array,
    firsts: Array,
    gold: Array,
    chosen: Array,
    examples: Array,
) -> None:
    """`gold` is [tokens + 1, 2]: each HEAD and LABEL, or -1 for an arc that no action makes."""
    cursor, tree, _, _ = slots
    for i, slot in enumerate(chosen):
        first = firsts[examples[i]]
        length = firsts[examples[i] + 1] - first
        cursor[slot, FIRST], cursor[slot, LENGTH] = first, length
        cursor[slot, TOP], cursor[slot, NEXT] = 0, 1
        active[slot], loss[slot] = length > 0, 0
        for word in range(length + 1):
            for column in range(COLUMNS):
                tree[slot, word, column] = -(column <= LABEL)
            loss[slot] += word > 0 and gold[first + word, HEAD] < 0


@inner
def legal(slots: Slots, slot: int) -> tuple[bool, bool, int, int]:
    """Whether shift and left are legal, and the range of labels with which right is."""
    cursor, tree, n_labels, n_root_labels = slots
    top, waiting = cursor[slot, TOP], cursor[slot, NEXT] <= cursor[slot, LENGTH]
    low = high = 0
    if top and tree[slot, top, BELOW]:
        high = n_labels
    elif top and not waiting:
        low, high = n_labels, n_labels + n_root_labels
    return waiting, waiting and top > 0, low, high


@inner
def _lost_by_shift(slots: Slots, slot: int, gold: Array) -> int:
    """Once pushed, b0 can have no child from the stack, and no head from under s0."""
    cursor, tree, _, _ = slots
    first, word, front = cursor[slot, FIRST], cursor[slot, TOP], cursor[slot, NEXT]
    head = gold[first + front, HEAD]
    lost = int(0 <= head < word and tree[slot, head, HEAD] < 0)
    while word:
        lost += gold[first + word, HEAD] == front
        word = tree[slot, word, BELOW]
    return lost


@inner
def _lost_by_pop(slots: Slots, slot: int, gold: Array) -> int:
    """Once popped, s0 has no child from the buffer. Its own gold arc counts too, if it is open."""
    cursor, tree, _, _ = slots
    first, top, front = cursor[slot, FIRST], cursor[slot, TOP], cursor[slot, NEXT]
    head = gold[first + top, HEAD]
    lost = int(head >= front or head == tree[slot, top, BELOW])
    for word in range(front, cursor[slot, LENGTH] + 1):
        lost += gold[first + word, HEAD] == top
    return lost


@inner
def _attach(tree: Array, slot: int, word: int, head: int, label: int) -> None:
    tree[slot, word, HEAD], tree[slot, word, LABEL] = head, label
    if head:
        side = LEFT_CHILDREN if word < head else RIGHT_CHILDREN
        tree[slot, head, side + INNER] = tree[slot, head, side + OUTER]
        tree[slot, head, side + OUTER] = word
        tree[slot, head, side + COUNT] += 1
        tree[slot, head, side + LABELS] |= 1 << min(label, LAST_BIT)


@unchecked
def advance(slots: Slots, active: Array, loss: Array, gold: Array, actions: Array) -> int:
    """Play each active slot's action. Gives the first slot whose action is illegal, or -1.

    With an empty `gold` it counts no loss, which takes time in proportion to the sentence.
    """
    cursor, tree, n_labels, _ = slots
    for slot in range(len(actions)):
        if not active[slot]:
            continue
        shifts, lefts, low, high = legal(slots, slot)
        action, top, front = actions[slot], cursor[slot, TOP], cursor[slot, NEXT]
        if action == 0 and shifts:
            loss[slot] += _lost_by_shift(slots, slot, gold) if len(gold) else 0
            tree[slot, front, BELOW], cursor[slot, TOP], cursor[slot, NEXT] = top, front, front + 1
            continue
        if lefts and 1 <= action <= n_labels:
            head, label = front, action - 1
        elif low <= action - 1 - n_labels < high:
            head, label = tree[slot, top, BELOW], action - 1 - n_labels
        else:
            return slot
        if len(gold):
            token = cursor[slot, FIRST] + top
            is_gold = gold[token, HEAD] == head and gold[token, LABEL] == label
            loss[slot] += _lost_by_pop(slots, slot, gold) - is_gold
        _attach(tree, slot, top, head, label)
        cursor[slot, TOP], active[slot] = tree[slot, top, BELOW], head > 0
    return -1


@unchecked
def oracle_costs(slots: Slots, gold: Array) -> Array:
    """How many more gold arcs each candidate rules out than the best one does.

    The gold root counts as lost once it is pushed onto another word. With that, the arcs of a
    projective tree that can each be made can all be made, under a single root.
    """
    cursor, tree, n_labels, n_root_labels = slots
    costs, at = np.empty(len(cursor) * (1 + 2 * n_labels + n_root_labels), np.float32), 0
    for slot in range(len(cursor)):
        (shifts, lefts, low, high), start = legal(slots, slot), at
        if shifts:
            costs[at] = _lost_by_shift(slots, slot, gold)
            at += 1
        top = cursor[slot, TOP]
        if top > 0:
            token, lost = cursor[slot, FIRST] + top, _lost_by_pop(slots, slot, gold)
            head, wanted = gold[token, HEAD], gold[token, LABEL]
            for label in range(n_labels * lefts):
                costs[at + label] = lost - (label == wanted and head == cursor[slot, NEXT])
            at += n_labels * lefts
            for label in range(low, high):
                costs[at + label - low] = lost - (
                    label == wanted and head == tree[slot, top, BELOW]
                )
            at += high - low
        least = np.float32(np.inf)
        for k in range(start, at):
            least = min(least, costs[k])
        for k in range(start, at):
            costs[k] -= least
    return costs[:at]


@kernel
def copied_trees(slots: Slots, chosen: Array) -> Array:
    """The chosen slots' rows of `tree`, copying only what their sentences use."""
    trees = np.empty((len(chosen), slots.tree.shape[1], COLUMNS), np.int64)
    for i, slot in enumerate(chosen):
        for word in range(slots.cursor[slot, LENGTH] + 1):
            for column in range(COLUMNS):
                trees[i, word, column] = slots.tree[slot, word, column]
    return trees


@kernel
def keys(slots: Slots) -> Array:
    """A hash of the arcs of the words that have left the buffer, which fix the stack too."""
    out = np.full(len(slots.cursor), 0xCBF29CE484222325, np.uint64)
    for slot in range(len(out)):
        for word in range(1, slots.cursor[slot, NEXT]):
            arc = (slots.tree[slot, word, HEAD] + 1 << 16) + slots.tree[slot, word, LABEL] + 2
            mixed = (out[slot] ^ np.uint64(arc)) * np.uint64(0x9E3779B97F4A7C15)
            out[slot] = mixed ^ (mixed >> np.uint64(32))
    return out
