"""A reference policy that sees past the next step: keep the output a part of the gold tree.

One step of F_structure cannot tell where a moved leaf belongs, nor that clutter is clutter while
the score is still 0. So each output node is *bound* to the gold node that it stands for, if any,
and an action is right if the new leaf and all its ancestors can be bound, in order.
"""

from typing import Any

import numpy as np

from ....features.jit import in_place, inner, unchecked
from .arrays import NONE, Documents, Episodes, Rules
from .gaps import Gap, children, choices, first_gap, gap_of, next_gap

Array = np.ndarray

# How many gold leaves with the right text are tried in one gap. It keeps a step's cost constant.
_TRIES = 8


@inner
def floor(nodes: Array, gap: Gap) -> int:
    """The first gold node that one in this gap may stand for."""
    parent, left, _, _ = gap
    if left != NONE:
        return nodes[left].floor
    return nodes[parent].floor if nodes[parent].gold == NONE else nodes[parent].gold


@inner
def _nearby(docs: Documents, leaf: Any, low: int) -> tuple[int, int]:
    """The range of `twins` with the first few gold leaves from `low` on that have this text."""
    first, last = leaf.first_twin, leaf.stop_twin
    while first < last:
        middle = (first + last) // 2
        first, last = (middle + 1, last) if docs.twins[middle] < low else (first, middle)
    return first, min(first + _TRIES, leaf.stop_twin)


@inner
def _embeds(paths: Array, gold: Array, bound: Array, nodes: Array, gap: Gap, leaf: int) -> bool:
    """Whether creating the gold `leaf`, and its missing ancestors, in this gap is right."""
    parent, _, right, _ = gap
    depth = paths[nodes[parent].path].depth
    node = top = leaf
    for _ in range(paths[gold[leaf].path].depth - depth):
        if bound[node]:
            return False
        top, node = node, gold[node].parent
    if gold[node].path != nodes[parent].path or top < floor(nodes, gap):
        return False
    if right != NONE and NONE < nodes[right].gold < top:
        return False
    # A node that a wrong action made can still become the right one.
    while nodes[parent].gold == NONE:
        if bound[node] or node < nodes[parent].floor:
            return False
        parent, node = nodes[parent].parent, gold[node].parent
    return nodes[parent].gold == node


@unchecked
def bind(rules: Rules, docs: Documents, episodes: Episodes, chosen: Array, moves: Array) -> None:
    """After these moves, bind each new leaf that is right, and its ancestors, to gold nodes."""
    for i in range(len(chosen)):
        slot, nodes = episodes.slots[chosen[i]], episodes.nodes[chosen[i]]
        gap, end, bound = gap_of(moves[i]), moves[i].end, episodes.bound[chosen[i]]
        if end == NONE:
            continue
        gold, node = docs.gold[docs.examples[slot.example].first_gold :], slot.n_nodes - 1
        first, stop = _nearby(docs, docs.leaves[slot.leaf - 1], floor(nodes, gap))
        for twin in range(first, stop):
            leaf = docs.twins[twin]
            if gold[leaf].path == end and _embeds(rules.paths, gold, bound, nodes, gap, leaf):
                while nodes[node].gold == NONE:
                    nodes[node].gold, nodes[node].floor, bound[leaf] = leaf, gold[leaf].stop, True
                    node, leaf = nodes[node].parent, gold[leaf].parent
                break


@in_place
def mark_right(rules: Rules, docs: Documents, episodes: Episodes, out: Array) -> None:
    """Set `out`, which is zeros, to 1 for each right candidate.

    Skip is right if nothing else is, or if the input has this text often enough further on.
    """
    paths, at = rules.paths, 0
    for index in range(len(episodes.slots)):
        if not episodes.active[index]:
            continue
        slot, nodes, bound = episodes.slots[index], episodes.nodes[index], episodes.bound[index]
        gold = docs.gold[docs.examples[slot.example].first_gold :]
        done, any_right, gap = at, False, first_gap(nodes)
        while gap[0] != NONE:
            first, stop = _nearby(docs, docs.leaves[slot.leaf], floor(nodes, gap))
            child, last_child = children(rules, slot, nodes[gap[0]].path)
            while child < last_child:
                low, high = choices(rules, slot, nodes, gap, child)
                for twin in range(first, stop if low < high else first):
                    leaf = docs.twins[twin]
                    end = paths[gold[leaf].path].first_end
                    if low <= end < high and _embeds(paths, gold, bound, nodes, gap, leaf):
                        out[done + end - low], any_right = 1, True
                done += high - low
                child = paths[child].stop
            gap = next_gap(rules, slot, nodes, gap)
        at += slot.n_actions
        if rules.skip and (docs.leaves[slot.leaf].spare or not any_right):
            out[at - 1] = 1
