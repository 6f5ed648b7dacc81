"""What an action would do, without playing it, and copying only the part of a tree that differs.

`gains` is for the paper's greedy policies (section 6.5). With `hashes_after` and `overwrite`, a
beam does not copy whole trees at every step.
"""

from typing import Any

import numpy as np

from ....features.jit import in_place, inner, kernel
from .arrays import NONE, ROOT, STRUCTURE, TEXT_LABEL, Documents, Episodes, Rules
from .gaps import Gap, children, choices, first_gap, gap_of, next_gap
from .parts import f1, find, gain, lose, text_hash
from .rules import leaf_part, lose_ancestors, rehash, total_parts

Array = np.ndarray


@in_place
def gains(
    rules: Rules, docs: Documents, episodes: Episodes, metric: int, places: Array, out: Array
) -> None:
    """Fill `out`, which is zeros, with every candidate's gain. Skip's stays 0.

    `places` is int64 scratch, as long as `Episodes.hashes`.
    """
    hashes, at = episodes.hashes, 0
    for index in range(len(episodes.slots)):
        slot, nodes = episodes.slots[index], episodes.nodes[index]
        if not episodes.active[index]:
            continue
        done, gap = at, first_gap(nodes)
        while gap[0] != NONE:
            state = (slot, nodes, episodes.lacking[index])
            done += _gains_in_gap(rules, docs, state, gap, metric, (hashes, places), out[done:])
            gap = next_gap(rules, slot, nodes, gap)
        at += slot.n_actions


@inner
def _gains_in_gap(
    rules: Rules,
    docs: Documents,
    state: tuple[Any, Array, Array],
    gap: Gap,
    metric: int,
    scratch: tuple[Array, Array],
    out: Array,
) -> int:
    """Try each action on the counts of parts, and take it back. Gives how many there were."""
    (slot, nodes, lacking), (hashes, places), paths = state, scratch, rules.paths
    example, path = docs.examples[slot.example], nodes[gap[0]].path
    table = docs.parts[example.first_part : example.stop_part]
    text = text_hash(docs.leaves[slot.leaf].text)
    kept, total = slot.matched[metric], total_parts(slot, example, metric)
    before = f1(kept, total)
    if metric == STRUCTURE:
        kept -= lose_ancestors(table, lacking, nodes, gap[0])
    done, (child, stop) = 0, children(rules, slot, path)
    while child < stop:
        first, last = choices(rules, slot, nodes, gap, child)
        for end in rules.ends[first:last]:
            if metric == STRUCTURE:
                rehash(paths, nodes, gap, end, text, hashes)
                n_parts, n_new = paths[end].depth, paths[end].depth - paths[child].depth
            else:
                hashes[0], n_parts, n_new = leaf_part(paths, end, text, metric), 1, 1
            matched = kept
            for part in range(n_parts):
                places[part] = find(table, hashes[part])
                matched += gain(lacking, places[part])
            for part in range(n_parts):
                lose(lacking, places[part])
            out[done] = f1(matched, total + n_new) - before
            done += 1
        child = paths[child].stop
    node = gap[0] if metric == STRUCTURE else NONE
    while node != NONE:
        gain(lacking, find(table, nodes[node].hash))
        node = nodes[node].parent
    return done


@in_place
def hashes_after(
    rules: Rules, docs: Documents, episodes: Episodes, chosen: Array, moves: Array, found: Array
) -> None:
    """The hash that each chosen slot's output would have after its move."""
    for i, index in enumerate(chosen):
        slot, nodes = episodes.slots[index], episodes.nodes[index]
        found[i] = nodes[ROOT].hash
        if episodes.active[index] and moves[i].end != NONE:
            text = text_hash(docs.leaves[slot.leaf].text)
            rehash(rules.paths, nodes, gap_of(moves[i]), moves[i].end, text, episodes.hashes)
            found[i] = episodes.hashes[ROOT]


@inner
def _copy_around(target: Array, source: Array, parent: int, left: int, old: int) -> None:
    """Copy the nodes that a new child of `parent`, after its child `left`, may have changed.

    Those are its ancestors, its siblings from `left` on, and the first node of that one's list.
    If `parent` or `left` is not below `old`, it is new too, and its own turn covers this one.
    """
    if parent >= old or left >= old:
        return
    sibling = source[parent].last
    while sibling != left:
        target[sibling], sibling = source[sibling], source[sibling].left
    if left != NONE:
        target[left], target[source[left].head] = source[left], source[source[left].head]
    while parent != NONE:
        target[parent], parent = source[parent], source[parent].parent


@kernel
def overwrite(episodes: Episodes, targets: Array, sources: Array, steps: Array) -> None:
    """Copy the nodes that either slot made or changed in its last `steps`."""
    slots = episodes.slots
    for i in range(len(targets)):
        target, source = episodes.nodes[targets[i]], episodes.nodes[sources[i]]
        # The nodes below `old` were made before the two parted. A step's last node is its text.
        old, since = slots[sources[i]].n_nodes, slots[sources[i]].leaf - steps[i]
        while old > 1 and (source[old - 1].label != TEXT_LABEL or source[old - 1].latest >= since):
            old -= 1
        gaps = [(node.parent, node.left) for node in target[old : slots[targets[i]].n_nodes]]
        for node in range(old, slots[sources[i]].n_nodes):
            gaps.append((source[node].parent, source[node].left))
            target[node] = source[node]
        for parent, left in gaps:
            _copy_around(target, source, parent, left, old)
        slots[targets[i]] = slots[sources[i]]
