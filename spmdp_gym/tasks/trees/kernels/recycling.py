"""What a beam needs so that it does not copy whole trees at every step."""

import numpy as np

from ....features.jit import inner, kernel
from .arrays import NONE, ROOT, TEXT_LABEL, Documents, Episodes, Rules
from .gaps import decode
from .parts import text_hash
from .rules import rehash

Array = np.ndarray


@kernel
def hashes_after(
    rules: Rules, docs: Documents, episodes: Episodes, chosen: Array, actions: Array
) -> Array:
    """The hash that each chosen slot's output would have after its action."""
    found, hashes = np.empty(len(chosen), np.uint64), episodes.hashes
    for i, index in enumerate(chosen):
        slot, nodes = episodes.slots[index], episodes.nodes[index]
        found[i] = nodes[ROOT].hash
        if episodes.active[index]:
            gap, end = decode(rules, slot, nodes, actions[i])
            if end != NONE:
                rehash(rules.paths, nodes, gap, end, text_hash(docs.leaves[slot.leaf].text), hashes)
                found[i] = hashes[ROOT]
    return found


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
