"""The transitions of the SP-MDP (the paper's section 6.1), compiled. `gaps` lists its actions."""

from typing import Any

import numpy as np

from ....features.intrinsics import copy_items
from ....features.jit import inner, unchecked
from ..metrics import SUBTREE_WEIGHT
from .arrays import CONTENT, NONE, PATH, ROOT, STRUCTURE, TEXT_LABEL, Documents, Episodes, Rules
from .embedding import floor
from .gaps import Gap, gap_of, mark_lists
from .parts import (
    Hash,
    child_term,
    content_part,
    extend,
    f1,
    fetch,
    find,
    gain,
    label_hash,
    lose,
    text_hash,
)

Array = np.ndarray


@inner
def rehash(paths: Array, nodes: Array, gap: Gap, end: int, text: Hash, hashes: Array) -> None:
    """Set `hashes[depth]` to what the action makes of each node from the root to the new leaf."""
    node, left, right, _ = gap
    depth, gap_depth = paths[end].depth, paths[nodes[node].path].depth
    hashes[depth] = text
    while depth - 1 > gap_depth:
        end, depth = paths[end].parent, depth - 1
        hashes[depth] = label_hash(paths[end].label) + child_term(hashes[depth + 1], 0)
    change = child_term(hashes[depth], 0 if left == NONE else nodes[left].position + 1)
    while right != NONE:
        moved = nodes[right]
        change += child_term(moved.hash, moved.position + 1)
        change -= child_term(moved.hash, moved.position)
        right = moved.right
    for depth in range(gap_depth, -1, -1):
        old = nodes[node]
        hashes[depth] = old.hash + change
        change = child_term(hashes[depth], old.position) - child_term(old.hash, old.position)
        node = old.parent


@inner
def _grow(paths: Array, slot: Any, nodes: Array, gap: Gap, end: int, hashes: Array) -> None:
    """Create the action's nodes, and give those above them their new hashes."""
    parent, left, right, _ = gap
    top, gap_depth, low = slot.n_nodes, paths[nodes[parent].path].depth, floor(nodes, gap)
    slot.n_nodes += paths[end].depth - gap_depth
    for index in range(slot.n_nodes - 1, top - 1, -1):
        new = nodes[index]
        new.path, new.label, new.hash = end, paths[end].label, hashes[paths[end].depth]
        new.parent, new.last = index - 1, NONE if new.label == TEXT_LABEL else index + 1
        new.left, new.right, new.position, new.latest = NONE, NONE, 0, slot.leaf
        new.gold, new.floor, new.head, new.length = NONE, low, index, 1
        end = paths[end].parent
    nodes[top].parent, nodes[top].left, nodes[top].right = parent, left, right
    if left != NONE:
        nodes[left].right, nodes[top].position = top, nodes[left].position + 1
    if right == NONE:
        nodes[parent].last = top
    else:
        nodes[right].left = top
    while right != NONE:
        nodes[right].position += 1
        right = nodes[right].right
    for depth in range(gap_depth, -1, -1):
        nodes[parent].hash, nodes[parent].latest = hashes[depth], slot.leaf
        parent = nodes[parent].parent
    slot.n_texts += 1


@inner
def lose_ancestors(table: Array, lacking: Array, nodes: Array, node: int) -> int:
    """Uncount the subtrees that an action below `node` changes. Gives the matches lost."""
    lost = 0
    while node != NONE:
        lost += lose(lacking, find(table, nodes[node].hash))
        node = nodes[node].parent
    return lost


@inner
def leaf_part(paths: Array, end: int, text: Hash, metric: int) -> Hash:
    """What a new leaf adds to the parts of F_path or F_content."""
    if metric == PATH:
        return extend(paths[end].hash, text)
    return content_part(paths[paths[end].parent].label, text)


@inner
def total_parts(slot: Any, example: Any, metric: int) -> int:
    """How many parts the partial and the gold output have between them."""
    if metric == STRUCTURE:
        gold_elements = example.stop_gold - example.first_gold - example.n_texts
        return slot.n_nodes - slot.n_texts + gold_elements
    return slot.n_texts + example.n_texts


@inner
def _settle(rules: Rules, docs: Documents, episodes: Episodes, index: int) -> None:
    """Bring a slot's loss up to date, and all else but what `survey` counts."""
    slot = episodes.slots[index]
    if slot.leaf < slot.stop:
        leaf = docs.leaves[slot.leaf]
        slot.named, slot.fresh = leaf.named, leaf.fresh
    example, matched = docs.examples[slot.example], slot.matched
    subtrees = total_parts(slot, example, STRUCTURE)
    if rules.counts_parts:
        wrong_pairs = slot.n_texts + example.n_texts - 2 * matched[PATH]
        episodes.loss[index] = wrong_pairs + SUBTREE_WEIGHT * (subtrees - 2 * matched[STRUCTURE])
    else:
        episodes.loss[index] = 1 - f1(matched[STRUCTURE], subtrees)
    episodes.active[index] = slot.leaf < slot.stop


@unchecked
def begin(rules: Rules, docs: Documents, episodes: Episodes, slots: Array, examples: Array) -> None:
    """Start each slot with the root alone."""
    for i in range(len(slots)):
        index, example = slots[i], docs.examples[examples[i]]
        slot, root, lacking = (
            episodes.slots[index],
            episodes.nodes[index, ROOT],
            episodes.lacking[index],
        )
        slot.example, slot.leaf, slot.stop = examples[i], example.first_leaf, example.stop_leaf
        slot.n_nodes, slot.n_texts = 1, 0
        root.path, root.label, root.position = ROOT, rules.paths[ROOT].label, 0
        root.parent = root.left = root.right = root.last = root.latest = NONE
        root.gold = root.floor = ROOT
        episodes.bound[index, : example.stop_gold - example.first_gold] = False
        root.hash = label_hash(root.label)
        table = docs.parts[example.first_part : example.stop_part]
        copy_items(lacking, 0, docs.counts, example.first_part, len(table))
        slot.matched[STRUCTURE] = gain(lacking, find(table, root.hash))
        slot.matched[PATH] = slot.matched[CONTENT] = 0
        _settle(rules, docs, episodes, index)


@unchecked
def advance(rules: Rules, docs: Documents, episodes: Episodes, chosen: Array, moves: Array) -> None:
    """Play the chosen slots' actions, which `decode` has turned into `moves`."""
    paths, hashes = rules.paths, episodes.hashes
    for i in range(len(chosen)):
        index, gap, end = chosen[i], gap_of(moves[i]), moves[i].end
        slot, nodes, lacking = episodes.slots[index], episodes.nodes[index], episodes.lacking[index]
        if end != NONE:
            example = docs.examples[slot.example]
            table = docs.parts[example.first_part : example.stop_part]
            text = text_hash(docs.leaves[slot.leaf].text)
            rehash(paths, nodes, gap, end, text, hashes)
            for depth in range(paths[end].depth):
                fetch(table, lacking, hashes[depth])
            for metric in range(PATH, CONTENT + 1):
                fetch(table, lacking, leaf_part(paths, end, text, metric))
            slot.matched[STRUCTURE] -= lose_ancestors(table, lacking, nodes, gap[0])
            for depth in range(paths[end].depth):
                slot.matched[STRUCTURE] += gain(lacking, find(table, hashes[depth]))
            for metric in range(PATH, CONTENT + 1):
                part = leaf_part(paths, end, text, metric)
                slot.matched[metric] += gain(lacking, find(table, part))
            top = slot.n_nodes
            _grow(paths, slot, nodes, gap, end, hashes)
            if rules.learned:
                mark_lists(paths, nodes, top)
        slot.leaf += 1
        _settle(rules, docs, episodes, index)
