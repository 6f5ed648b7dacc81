"""Which actions a state has (the paper's section 6.1), compiled.

A *gap* is a place for a new child: (parent, left sibling, right sibling, leaves to its right).
An action is a gap and an *end*, the label path of the new leaf. Actions are numbered by gap, from
the right, then by end. Skip comes last.
"""

from typing import Any

import numpy as np

from ....features.jit import inner, unchecked
from .arrays import NONE, ROOT, TEXT_LABEL, Rules

Array = np.ndarray
Gap = tuple[int, int, int, int]


@inner
def first_gap(nodes: Array) -> Gap:
    """The gap after the root's last child."""
    return np.int64(ROOT), np.int64(nodes[ROOT].last), np.int64(NONE), np.int64(0)  # type: ignore


@inner
def next_gap(rules: Rules, slot: Any, nodes: Array, gap: Gap) -> Gap:
    """The next gap to the left, in the order of the document. After the last, no parent."""
    parent, left, _, passed = gap
    if left == NONE:
        return nodes[parent].parent, nodes[parent].left, parent, passed
    node = nodes[left]
    if rules.learned and slot.ordered:  # Names leave nothing to do in most nodes.
        path = rules.paths[node.path]
        if slot.named == ROOT and rules.paths[nodes[parent].path].reserved:
            return nodes[parent].parent, nodes[parent].left, parent, passed
        is_shut = path.reserved if slot.named == ROOT else not node.path <= slot.named < path.stop
        if is_shut and nodes[node.head].length <= rules.furthest + 1:
            return parent, node.left, left, passed
    if rules.learned and node.right != NONE:
        to_right, to_left = _in_list(nodes, left)
        if min(to_right, to_left) > rules.furthest:  # Leap over the middle of a long list.
            left = node.head
            for _ in range(rules.furthest):
                left = nodes[left].right
            return parent, left, nodes[left].right, passed
        path = rules.paths[node.path]
        if to_right > path.max_right and to_left > path.max_left:
            return parent, node.left, left, passed
    if node.label != TEXT_LABEL:
        return left, node.last, NONE, passed
    return parent if passed < rules.max_move else NONE, node.left, left, passed + 1


@inner
def _in_list(nodes: Array, node: int) -> tuple[int, int]:
    """How many items of its list lie to a node's right, and to its left."""
    head = nodes[nodes[node].head]
    to_left = nodes[node].position - head.position
    return head.length - 1 - to_left, to_left


@inner
def choices(rules: Rules, slot: Any, nodes: Array, gap: Gap, path: int) -> tuple[int, int]:
    """The range of `rules.ends` that the leaf may reach by creating one of `children` here."""
    new = rules.paths[path]
    first, count = new.first_end, new.n_ends
    if slot.ordered and slot.named != ROOT:
        end = rules.paths[slot.named]
        first, count = end.first_end, int(new.depth <= end.depth - slot.fresh)
    elif slot.ordered and new.reserved:
        count = 0
    return first, first + (count if count and _allows(rules, nodes, gap, path, slot.ordered) else 0)


@inner
def children(rules: Rules, slot: Any, path: int) -> tuple[int, int]:
    """The first of a label path's children that the leaf may go below, and where those stop."""
    paths, child = rules.paths, slot.named
    if not slot.ordered or child == ROOT:
        return path + 1, path + 1 if slot.ordered and paths[path].reserved else paths[path].stop
    if not path < child < paths[path].stop:
        return path, path
    while paths[child].parent != path:
        child = paths[child].parent
    return child, child + 1


@inner
def _allows(rules: Rules, nodes: Array, gap: Gap, path: int, ordered: int) -> bool:
    """Whether a node with this label path may be created in this gap."""
    _, left, right, _ = gap
    new, paths, follows = rules.paths[path], rules.paths, rules.follows
    if not ordered:
        return not rules.learned or right == NONE
    if left != NONE and not follows[nodes[left].label, new.label]:
        return False
    if right == NONE:
        return True
    if not follows[new.label, nodes[right].label]:
        return False
    if not rules.learned:
        return True
    to_right = to_left = 0
    if paths[nodes[right].path].list == new.list:
        to_right = _in_list(nodes, right)[0] + 1
    if left != NONE and paths[nodes[left].path].list == new.list:
        to_left = _in_list(nodes, left)[1] + 1
    return to_right <= new.max_right or to_left <= new.max_left


@inner
def mark_lists(paths: Array, nodes: Array, node: int) -> None:
    """Bring `head` and `length` up to date for a new node and the siblings to its right."""
    while node != NONE:
        own, left = nodes[node], nodes[node].left
        joins = left != NONE and paths[nodes[left].path].list == paths[own.path].list
        own.head = nodes[left].head if joins else node
        nodes[own.head].length = own.position - nodes[own.head].position + 1
        node = own.right


@unchecked
def survey(rules: Rules, slots: Array, all_nodes: Array, chosen: Array) -> tuple[int, int]:
    """Count these slots' actions. If the constraints leave none, waive order and names.

    Gives the most nodes and actions that any of them has.
    """
    paths, most_nodes, most_actions = rules.paths, 0, 0
    for index in chosen:
        slot, nodes, ordered = slots[index], all_nodes[index], 1
        slot.n_actions = slot.n_gaps = slot.n_links = 0
        while slot.leaf < slot.stop and ordered >= 0 and not slot.n_actions:
            n_actions, n_gaps, n_links = np.int64(rules.skip), 0, 0
            gap, slot.ordered = first_gap(nodes), ordered
            while gap[0] != NONE:
                child, stop = children(rules, slot, nodes[gap[0]].path)
                while child < stop:
                    first, last = choices(rules, slot, nodes, gap, child)
                    if first < last:
                        n_actions += last - first
                        n_links += max(paths[child].n_links, 2)
                    child = paths[child].stop
                n_gaps += 1
                gap = next_gap(rules, slot, nodes, gap)
            slot.n_actions, slot.n_gaps, slot.n_links = n_actions, n_gaps, n_links
            ordered -= 1
        most_nodes, most_actions = max(most_nodes, slot.n_nodes), max(most_actions, slot.n_actions)
    return most_nodes, most_actions


@unchecked
def decode(
    rules: Rules, slots: Array, all_nodes: Array, chosen: Array, actions: Array, moves: Array
) -> int:
    """Put the gap and the end of slot `chosen[i]`'s action, `actions[i]`, in `moves[i]`.

    Skip has no end, and nor has an illegal action. Gives the first illegal one's i, or -1.
    """
    paths, illegal = rules.paths, -1
    for i in range(len(chosen)):
        slot, nodes, action, move = slots[chosen[i]], all_nodes[chosen[i]], actions[i], moves[i]
        move.end, gap = NONE, first_gap(nodes)
        if not 0 <= action < slot.n_actions:
            illegal = i if illegal < 0 else illegal
            continue
        while action >= 0 and gap[0] != NONE:
            child, stop = children(rules, slot, nodes[gap[0]].path)
            while action >= 0 and child < stop:
                first, last = choices(rules, slot, nodes, gap, child)
                if action < last - first:
                    move.parent, move.left, move.right, _ = gap
                    move.end = rules.ends[first + action]
                action -= last - first
                child = paths[child].stop
            gap = next_gap(rules, slot, nodes, gap)
    return illegal


@inner
def gap_of(move: Any) -> Gap:
    """A decoded action's gap. What lies to its right no longer matters."""
    return np.int64(move.parent), np.int64(move.left), np.int64(move.right), np.int64(0)  # type: ignore
