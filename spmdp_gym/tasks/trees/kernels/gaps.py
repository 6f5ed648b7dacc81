"""Which actions a state has (the paper's section 6.1), compiled.

A *gap* is a place for a new child: (parent, left sibling, right sibling, leaves to its right).
An action is a gap and an *end*, the label path of the new leaf. Actions are numbered by gap, from
the right, then by end. Skip comes last.
"""

from typing import Any

import numpy as np

from ....features.jit import borrowing
from .arrays import NONE, ROOT, TEXT_LABEL, Rules

Array = np.ndarray
Gap = tuple[int, int, int, int]


@borrowing
def first_gap(nodes: Array) -> Gap:
    """The gap after the root's last child."""
    return np.int64(ROOT), np.int64(nodes[ROOT].last), np.int64(NONE), np.int64(0)  # type: ignore


@borrowing
def next_gap(nodes: Array, gap: Gap, max_move: int) -> Gap:
    """The next gap to the left, in the order of the document. After the last, no parent."""
    parent, left, _, passed = gap
    if left == NONE:
        return nodes[parent].parent, nodes[parent].left, parent, passed
    if nodes[left].label != TEXT_LABEL:
        return left, nodes[left].last, NONE, passed
    return parent if passed < max_move else NONE, nodes[left].left, left, passed + 1


@borrowing
def fits(follows: Array, nodes: Array, gap: Gap, label: int) -> bool:
    """Whether a new node with this label respects the order of siblings."""
    _, left, right, _ = gap
    after_left = left == NONE or follows[nodes[left].label, label]
    return after_left and (right == NONE or follows[label, nodes[right].label])


@borrowing
def survey(rules: Rules, slot: Any, nodes: Array) -> None:
    """Count a state's actions. If the constraints leave none, waive the order of siblings."""
    paths, follows = rules.paths, rules.follows
    slot.n_actions = slot.n_gaps = slot.n_links = 0
    if slot.leaf == slot.stop:
        return
    for ordered in (1, 0):
        n_actions, n_gaps, n_links = int(rules.skip), 0, 0
        gap = first_gap(nodes)
        while gap[0] != NONE:
            path = nodes[gap[0]].path
            child = path + 1
            while child < paths[path].stop:
                if not ordered or fits(follows, nodes, gap, paths[child].label):
                    n_actions += paths[child].n_ends
                    n_links += max(paths[child].n_links, 2)
                child = paths[child].stop
            n_gaps += 1
            gap = next_gap(nodes, gap, rules.max_move)
        slot.n_actions, slot.n_gaps, slot.n_links = n_actions, n_gaps, n_links
        slot.ordered = ordered
        if n_actions:
            return


@borrowing
def decode(rules: Rules, slot: Any, nodes: Array, action: int) -> tuple[Gap, int]:
    """A legal action's gap and end. Skip has no end."""
    paths, follows = rules.paths, rules.follows
    gap = first_gap(nodes)
    while gap[0] != NONE:
        path = nodes[gap[0]].path
        child = path + 1
        while child < paths[path].stop:
            if not slot.ordered or fits(follows, nodes, gap, paths[child].label):
                if action < paths[child].n_ends:
                    return gap, rules.ends[paths[child].first_end + action]
                action -= paths[child].n_ends
            child = paths[child].stop
        gap = next_gap(nodes, gap, rules.max_move)
    return gap, NONE
