"""The SP-MDP of the paper's section 6.1, compiled.

A *gap* is a place for a new child: (parent, left sibling, right sibling, leaves to its right).
An action is a gap and an *end*, the label path of the new leaf. Actions are numbered by gap, from
the right, then by end. Skip comes last.
"""

from typing import Any

import numpy as np

from ...features.jit import kernel
from .arrays import CONTENT, NONE, PATH, ROOT, STRUCTURE, TEXT_LABEL, Documents, Episodes, Rules
from .grammar import LONGEST_PATH
from .parts import (
    Hash,
    child_term,
    content_part,
    extend,
    f1,
    find,
    gain,
    label_hash,
    lose,
    text_hash,
)

Array = np.ndarray
Gap = tuple[int, int, int, int]


@kernel
def first_gap(nodes: Array) -> Gap:
    """The gap after the root's last child."""
    return np.int64(ROOT), np.int64(nodes[ROOT].last), np.int64(NONE), np.int64(0)  # type: ignore


@kernel
def next_gap(nodes: Array, gap: Gap, max_move: int) -> Gap:
    """The next gap to the left, in the order of the document. After the last, no parent."""
    parent, left, _, passed = gap
    if left == NONE:
        return nodes[parent].parent, nodes[parent].left, parent, passed
    if nodes[left].label != TEXT_LABEL:
        return left, nodes[left].last, NONE, passed
    return parent if passed < max_move else NONE, nodes[left].left, left, passed + 1


@kernel
def fits(follows: Array, nodes: Array, gap: Gap, label: int) -> bool:
    """Whether a new node with this label respects the order of siblings."""
    _, left, right, _ = gap
    after_left = left == NONE or follows[nodes[left].label, label]
    return after_left and (right == NONE or follows[label, nodes[right].label])


@kernel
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


@kernel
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


@kernel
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


@kernel
def _grow(paths: Array, slot: Any, nodes: Array, gap: Gap, end: int, hashes: Array) -> None:
    """Create the action's nodes, and give those above them their new hashes."""
    parent, left, right, _ = gap
    top, gap_depth = slot.n_nodes, paths[nodes[parent].path].depth
    slot.n_nodes += paths[end].depth - gap_depth
    for index in range(slot.n_nodes - 1, top - 1, -1):
        new = nodes[index]
        new.path, new.label, new.hash = end, paths[end].label, hashes[paths[end].depth]
        new.parent, new.last = index - 1, NONE if new.label == TEXT_LABEL else index + 1
        new.left, new.right, new.position, new.latest = NONE, NONE, 0, slot.leaf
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


@kernel
def lose_ancestors(table: Array, lacking: Array, nodes: Array, node: int) -> int:
    """Uncount the subtrees that an action below `node` changes. Gives the matches lost."""
    lost = 0
    while node != NONE:
        lost += lose(lacking, find(table, nodes[node].hash))
        node = nodes[node].parent
    return lost


@kernel
def leaf_part(paths: Array, end: int, text: Hash, metric: int) -> Hash:
    """What a new leaf adds to the parts of F_path or F_content."""
    if metric == PATH:
        return extend(paths[end].hash, text)
    return content_part(paths[paths[end].parent].label, text)


@kernel
def total_parts(slot: Any, example: Any, metric: int) -> int:
    """How many parts the partial and the gold output have between them."""
    if metric == STRUCTURE:
        return slot.n_nodes - slot.n_texts + example.n_elements
    return slot.n_texts + example.n_texts


@kernel
def _settle(rules: Rules, examples: Array, episodes: Episodes, index: int) -> None:
    slot = episodes.slots[index]
    survey(rules, slot, episodes.nodes[index])
    total = total_parts(slot, examples[slot.example], np.int64(STRUCTURE))  # type: ignore[arg-type]
    episodes.loss[index] = 1 - f1(slot.matched[STRUCTURE], total)
    episodes.active[index] = slot.leaf < slot.stop


@kernel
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
        root.hash = label_hash(root.label)
        table = docs.parts[example.first_part : example.stop_part]
        for at in range(len(table)):
            lacking[at] = docs.counts[example.first_part + at]
        slot.matched[STRUCTURE] = gain(lacking, find(table, root.hash))
        slot.matched[PATH] = slot.matched[CONTENT] = 0
        _settle(rules, docs.examples, episodes, index)


@kernel
def advance(rules: Rules, docs: Documents, episodes: Episodes, actions: Array) -> tuple[int, int]:
    """Play each active slot's action. Gives the most nodes and actions that any slot now has.

    If slot i's action is illegal, play none and give -1 - i for the nodes.
    """
    paths, slots, active = rules.paths, episodes.slots, episodes.active
    for index in range(len(actions)):
        if active[index] and not 0 <= actions[index] < slots[index].n_actions:
            return -1 - index, 0
    hashes, most_nodes, most_actions = np.empty(LONGEST_PATH, np.uint64), 0, 0
    for index in range(len(actions)):
        if not active[index]:
            continue
        slot, nodes, lacking = slots[index], episodes.nodes[index], episodes.lacking[index]
        gap, end = decode(rules, slot, nodes, actions[index])
        if end != NONE:
            example = docs.examples[slot.example]
            table = docs.parts[example.first_part : example.stop_part]
            text = text_hash(docs.leaves[slot.leaf].text)
            rehash(paths, nodes, gap, end, text, hashes)
            slot.matched[STRUCTURE] -= lose_ancestors(table, lacking, nodes, gap[0])
            for depth in range(paths[end].depth):
                slot.matched[STRUCTURE] += gain(lacking, find(table, hashes[depth]))
            for metric in range(PATH, CONTENT + 1):
                part = leaf_part(paths, end, text, metric)
                slot.matched[metric] += gain(lacking, find(table, part))
            _grow(paths, slot, nodes, gap, end, hashes)
        slot.leaf += 1
        _settle(rules, docs.examples, episodes, index)
        most_nodes, most_actions = max(most_nodes, slot.n_nodes), max(most_actions, slot.n_actions)
    return most_nodes, most_actions
