"""The arc-hybrid transition system, with its loss and its oracle, compiled.

`plain.py` has the same rules, and is easier to read.

Words are numbered from 1. Node 0 is the root, which lies under the stack, and it also stands for
"no such word". Labels below L go on arcs between words, and the R others on the root's arc.

    0              shift   push the buffer's first word, b0
    1 + label      left    pop the top word, s0, and give it the head b0
    1 + L + label  right   pop s0, and give it the head s1: the word under it, or the root
    1 + 2L + R     swap    put s0 back into the buffer, behind b0. Only if not `projective`.

The root takes only the last word left, so every finished parse is a tree with a single root. Two
words are swapped at most once, so every parse ends.
"""

from typing import NamedTuple

import numpy as np

from ...features.jit import in_place, inner, unchecked

Array = np.ndarray

SHIFT, LEFT, RIGHT, ROOT, SWAP = range(5)
MOVES = ("shift", "left", "right", "root", "swap")

FIRST, LENGTH, TOP, NEXT, POPPED, KEY = range(6)  # Columns of `Slots.cursor`.
# Columns of `Slots.tree`. A word's children on a side are its outermost, the one next to that,
# their number, and the set of their labels.
HEAD, LABEL, LINK, LEFT_CHILDREN, RIGHT_CHILDREN, COLUMNS = 0, 1, 2, 3, 7, 11
OUTER, INNER, COUNT, LABELS = range(4)
RANK = 2  # The third column of `gold`: a word's place in the projective order, from 1.
LAST_BIT = 62  # In a set of labels, the rarest ones share this bit.
_IN_STACK, _IN_BUFFER = -1, -2  # What `_fact` takes for the label of a word that has no head.


class Slots(NamedTuple):
    """The episodes under way.

    Each word is in one of three lists, and its LINK is the next word there. The stack begins at
    TOP, and the words that have a head at POPPED, and both end with 0. The buffer begins at NEXT,
    and ends with LENGTH + 1.
    """

    # [N, 6] int64. Word k is token FIRST + k of the corpus. KEY is a hash of the state.
    cursor: Array
    tree: Array  # [N, longest + 1, COLUMNS] int64. HEAD and LABEL are -1 until a word has them.
    n_labels: int  # L.
    n_root_labels: int  # R.
    projective: bool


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
    """`gold` has each token's HEAD and LABEL, or -1 for an arc that no action makes."""
    cursor, tree = slots.cursor, slots.tree
    for i, slot in enumerate(chosen):
        first = firsts[examples[i]]
        length = firsts[examples[i] + 1] - first
        cursor[slot, FIRST], cursor[slot, LENGTH] = first, length
        cursor[slot, TOP], cursor[slot, NEXT], cursor[slot, POPPED], cursor[slot, KEY] = 0, 1, 0, 0
        active[slot], loss[slot] = length > 0, 0
        for word in range(length + 1):
            for column in range(COLUMNS):
                tree[slot, word, column] = -(column <= LABEL)
            tree[slot, word, LINK] = word + 1 if word else 0
            loss[slot] += word > 0 and gold[first + word, HEAD] < 0


@inner
def legal(slots: Slots, slot: int) -> tuple[bool, bool, int, int, bool]:
    """Whether shift and left are legal, the range of labels with which right is, and whether
    swap is."""
    cursor, tree, n_labels, n_root_labels, projective = slots
    top, waiting = cursor[slot, TOP], cursor[slot, NEXT] <= cursor[slot, LENGTH]
    low = high = 0
    if top and tree[slot, top, LINK]:
        high = n_labels
    elif top and not waiting:
        low, high = n_labels, n_labels + n_root_labels
    swaps = not projective and waiting and 0 < top < cursor[slot, NEXT]
    return waiting, waiting and top > 0, low, high, swaps


@inner
def _decode(slots: Slots, slot: int, action: int) -> tuple[int, int, int]:
    """An action's move, or -1 if it is illegal. For an arc, also its head and label."""
    (shifts, lefts, low, high, swaps), n_labels = legal(slots, slot), slots.n_labels
    if lefts and 1 <= action <= n_labels:
        return LEFT, slots.cursor[slot, NEXT], action - 1
    if low <= action - 1 - n_labels < high:
        return RIGHT, slots.tree[slot, slots.cursor[slot, TOP], LINK], action - 1 - n_labels
    if swaps and action == 1 + 2 * n_labels + slots.n_root_labels:
        return SWAP, 0, 0
    return (SHIFT if shifts and action == 0 else -1), 0, 0


@inner
def lost_by_shift(slots: Slots, slot: int, gold: Array) -> int:
    """Once pushed for good, b0 can have no child from the stack, and no head from under s0."""
    cursor, tree = slots.cursor, slots.tree
    first, word, front = cursor[slot, FIRST], cursor[slot, TOP], cursor[slot, NEXT]
    lost = 0
    while word:
        lost += gold[first + word, HEAD] == front
        word = tree[slot, word, LINK]
        lost += gold[first + front, HEAD] == word
    return lost


@inner
def lost_by_pop(slots: Slots, slot: int, gold: Array) -> int:
    """Once popped, s0 gets no more children. Its own gold arc counts too, if it is still open."""
    cursor, tree = slots.cursor, slots.tree
    first, top, front = cursor[slot, FIRST], cursor[slot, TOP], cursor[slot, NEXT]
    head = gold[first + top, HEAD]
    if slots.projective:
        lost = int(head >= front or head == tree[slot, top, LINK])
        for word in range(front, cursor[slot, LENGTH] + 1):
            lost += gold[first + word, HEAD] == top
    else:
        lost = int(head >= 0 and tree[slot, head, HEAD] < 0)
        for word in range(1, cursor[slot, LENGTH] + 1):
            lost += gold[first + word, HEAD] == top and tree[slot, word, HEAD] < 0
    return lost


@inner
def _fact(word: int, other: int, label: int) -> np.int64:
    """A hash of a word's head and label, or of its LINK in the stack or the buffer."""
    mixed = np.uint64((word << 40) + (other << 16) + label + 2)
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mixed ^ (mixed >> np.uint64(32)))


@inner
def _key_after(slots: Slots, slot: int, move: int, head: int, label: int) -> int:
    """KEY is the exclusive or of the facts that differ from those of the initial state."""
    cursor, tree = slots.cursor, slots.tree
    top, front, key = cursor[slot, TOP], cursor[slot, NEXT], cursor[slot, KEY]
    if move != SHIFT:
        key ^= _fact(top, tree[slot, top, LINK], _IN_STACK)
    if move in (LEFT, RIGHT):
        return key ^ _fact(top, head, label)
    second = tree[slot, front, LINK]
    key ^= _fact(front, second, _IN_BUFFER)
    if move == SHIFT:
        return key ^ _fact(front, top, _IN_STACK)
    return key ^ _fact(front, top, _IN_BUFFER) ^ _fact(top, second, _IN_BUFFER)


@inner
def _attach(tree: Array, slot: int, word: int, head: int, label: int) -> None:
    tree[slot, word, HEAD], tree[slot, word, LABEL] = head, label
    if head:
        side, distance = LEFT_CHILDREN if word < head else RIGHT_CHILDREN, abs(word - head)
        outer, second = tree[slot, head, side + OUTER], tree[slot, head, side + INNER]
        if not outer or distance > abs(outer - head):
            tree[slot, head, side + OUTER], tree[slot, head, side + INNER] = word, outer
        elif not second or distance > abs(second - head):
            tree[slot, head, side + INNER] = word
        tree[slot, head, side + COUNT] += 1
        tree[slot, head, side + LABELS] |= 1 << min(label, LAST_BIT)


@unchecked
def advance(slots: Slots, active: Array, loss: Array, gold: Array, actions: Array) -> int:
    """Play each active slot's action. Gives the first slot whose action is illegal, or -1.

    With an empty `gold` it counts no loss, which takes time in proportion to the sentence.
    """
    cursor, tree = slots.cursor, slots.tree
    for slot in range(len(actions)):
        if not active[slot]:
            continue
        move, head, label = _decode(slots, slot, actions[slot])
        if move < 0:
            return slot
        top, front = cursor[slot, TOP], cursor[slot, NEXT]
        cursor[slot, KEY] = _key_after(slots, slot, move, head, label)
        if move == SHIFT:
            loss[slot] += lost_by_shift(slots, slot, gold) if len(gold) and slots.projective else 0
            cursor[slot, TOP], cursor[slot, NEXT] = front, tree[slot, front, LINK]
            tree[slot, front, LINK] = top
        elif move == SWAP:
            cursor[slot, TOP] = tree[slot, top, LINK]
            tree[slot, top, LINK], tree[slot, front, LINK] = tree[slot, front, LINK], top
        else:
            if len(gold):
                token = cursor[slot, FIRST] + top
                is_gold = gold[token, HEAD] == head and gold[token, LABEL] == label
                loss[slot] += lost_by_pop(slots, slot, gold) - is_gold
            _attach(tree, slot, top, head, label)
            cursor[slot, TOP], active[slot] = tree[slot, top, LINK], head > 0
            tree[slot, top, LINK], cursor[slot, POPPED] = cursor[slot, POPPED], top
    return -1


@in_place
def keys_after(slots: Slots, chosen: Array, actions: Array, keys: Array) -> None:
    """The KEY that each chosen slot would have after its action. A finished one keeps its own."""
    for i, slot in enumerate(chosen):
        move, head, label = _decode(slots, slot, actions[i])
        keys[i] = (
            slots.cursor[slot, KEY] if move < 0 else _key_after(slots, slot, move, head, label)
        )


@in_place
def overwrite(slots: Slots, targets: Array, sources: Array, steps: Array) -> None:
    """Copy the words that either slot changed in its last `steps`.

    A step changes only the first two words of a list, and pushes the others at most one place on.
    """
    cursor, tree = slots.cursor, slots.tree
    for i, target in enumerate(targets):
        source = sources[i]
        for slot in (target, source):
            for start in (TOP, NEXT, POPPED):
                word, left = cursor[slot, start], steps[i] + 1
                while left and 0 < word <= cursor[slot, LENGTH]:
                    following = tree[slot, word, LINK]
                    for column in range(COLUMNS):
                        tree[target, word, column] = tree[source, word, column]
                    word, left = following, left - 1
        for column in range(cursor.shape[1]):
            cursor[target, column] = cursor[source, column]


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
def oracle_costs(slots: Slots, gold: Array, found: Array) -> int:
    """How many more gold arcs each candidate rules out than the best one does.

    Without swaps this is Goldberg and Nivre's dynamic oracle. With them it is static for swaps and
    dynamic for the rest, after de Lhoneux, Stymne and Nivre (2017): the words are to be sorted into
    an order in which the gold tree is projective, and arcs are judged as if that had been done.

    The gold root counts as lost once it is pushed onto another word. With that, the arcs of a
    projective tree that can each be made can all be made, under a single root.

    The costs go in `found`. Gives how many there are.
    """
    (cursor, tree, n_labels, _, projective), at = slots, 0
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
    return at
