"""What each action would do to a score at once, for the paper's greedy policies (section 6.5)."""

from typing import Any

import numpy as np

from ....features.jit import inner, kernel
from .arrays import NONE, STRUCTURE, Documents, Episodes, Rules
from .gaps import Gap, children, choices, first_gap, next_gap
from .parts import f1, find, gain, lose, text_hash
from .rules import leaf_part, lose_ancestors, rehash, total_parts

Array = np.ndarray


@kernel
def gains(rules: Rules, docs: Documents, episodes: Episodes, metric: int, out: Array) -> None:
    """Fill `out`, which is zeros, with every candidate's gain. Skip's stays 0."""
    hashes, places = episodes.hashes, np.empty(len(episodes.hashes), np.int64)
    at = 0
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
