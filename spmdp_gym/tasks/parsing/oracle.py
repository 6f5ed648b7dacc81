"""The cost of each of the parser's actions, compiled. `plain.py` has the same rules, to read.

Without swaps this is Goldberg and Nivre's dynamic oracle. With them it is static for swaps and
dynamic for the rest, after de Lhoneux, Stymne and Nivre (2017): the words are to be sorted into an
order in which the gold tree is projective, and arcs are judged as if that had been done.
"""

import numpy as np

from ...features.jit import inner, unchecked
from .rules import (
    FIRST,
    HEAD,
    LABEL,
    LENGTH,
    LINK,
    NEXT,
    TOP,
    Slots,
    legal,
    lost_by_pop,
    lost_by_shift,
)

Array = np.ndarray

RANK = 2  # The third column of `gold`: a word's place in the projective order, from 1.


@inner
def _lowest_rank(slots: Slots, slot: int, gold: Array) -> int:
    """Of the buffer's words. Any word on the stack that ranks higher is to be swapped back."""
    first, length = slots.cursor[slot, FIRST], slots.cursor[slot, LENGTH]
    word, lowest = slots.cursor[slot, NEXT], length + 1
    while word <= length:
        lowest, word = min(lowest, gold[first + word, RANK]), slots.tree[slot, word, LINK]
    return lowest


@inner
def _sorting_costs(slots: Slots, slot: int, gold: Array) -> tuple[int, int, int]:
    """The costs of shift, of swap, and of a pop that makes a wrong arc, where swaps are legal."""
    cursor, tree = slots.cursor, slots.tree
    first, top, front = cursor[slot, FIRST], cursor[slot, TOP], cursor[slot, NEXT]
    lowest, waiting = _lowest_rank(slots, slot, gold), front <= cursor[slot, LENGTH]
    shift, swap, pop = 0, 1, 0
    if waiting and 0 < top < front and gold[first + top, RANK] > gold[first + front, RANK]:
        shift, swap = 1, 0
    elif waiting and gold[first + front, RANK] == lowest:
        shift = lost_by_shift(slots, slot, gold)
    if top:
        head = gold[first + top, HEAD]
        returns = gold[first + top, RANK] > lowest
        comes = head > 0 and gold[first + head, RANK] >= lowest
        is_near = head == tree[slot, top, LINK]
        pop = int(head >= 0 and tree[slot, head, HEAD] < 0 and (returns or comes or is_near))
        for word in range(1, cursor[slot, LENGTH] + 1):
            if gold[first + word, HEAD] == top and tree[slot, word, HEAD] < 0:
                pop += returns or gold[first + word, RANK] >= lowest
    return shift, swap, pop


@unchecked
def costs(slots: Slots, gold: Array) -> Array:
    """How many more gold arcs each candidate rules out than the best one does.

    The gold root counts as lost once it is pushed onto another word. With that, the arcs of a
    projective tree that can each be made can all be made, under a single root.
    """
    cursor, tree, n_labels, n_root_labels, projective = slots
    found, at = np.empty(len(cursor) * (2 + 2 * n_labels + n_root_labels), np.float32), 0
    for slot in range(len(cursor)):
        (shifts, lefts, low, high, swaps), top, start = legal(slots, slot), cursor[slot, TOP], at
        if projective:
            shift, swap = lost_by_shift(slots, slot, gold) if shifts else 0, 0
            pop = lost_by_pop(slots, slot, gold) if top else 0
        else:
            shift, swap, pop = _sorting_costs(slots, slot, gold)
        if shifts:
            found[at] = shift
            at += 1
        if top:
            token = cursor[slot, FIRST] + top
            head, wanted = gold[token, HEAD], gold[token, LABEL]
            for label in range(n_labels * lefts):
                found[at + label] = pop - (label == wanted and head == cursor[slot, NEXT])
            at += n_labels * lefts
            for label in range(low, high):
                found[at + label - low] = pop - (label == wanted and head == tree[slot, top, LINK])
            at += high - low
        if swaps:
            found[at] = swap
            at += 1
        least = np.float32(np.inf)
        for k in range(start, at):
            least = min(least, found[k])
        for k in range(start, at):
            found[k] -= least
    return found[:at]
