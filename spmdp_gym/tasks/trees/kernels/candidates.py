"""The candidates of N states, in factored form (see `features/factors.py`).

A triplet has two terms: the input's facts, and the output's facts around its node. Actions that
begin alike share those links, so no triplet is scored twice.
"""

from typing import Any, NamedTuple

import numpy as np

from ....features.factors import (
    ENTRIES,
    LINK_TERM,
    LINKS,
    OFFSET,
    PARENT,
    RUNS,
    START,
    STOP,
    TERM,
    WIDTH,
)
from ....features.intrinsics import copy_items
from ....features.jit import inner, unchecked
from .arrays import NONE, ROOT, SKIP_OFFSET, TEXT_LABEL, Documents, Episodes, FeatureRows, Rules
from .gaps import children, choices, first_gap, next_gap

Array = np.ndarray


class _Room(NamedTuple):
    """Where one state's factors go, and in `used` how many entries, runs and links it has."""

    rows: Array
    runs: Array
    links: Array
    ends: Array
    used: Array


@unchecked
def describe(
    rules: Rules, features: FeatureRows, docs: Documents, episodes: Episodes
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """The rows, runs, links, ends, bounds and offsets of `Factors`, and the action ids."""
    slots = episodes.slots
    offsets = np.zeros(len(slots) + 1, np.int32)
    longest_run = features.ancestors.shape[1] + 2 * features.siblings.shape[1] + 6
    n_entries = n_runs = n_links = 0
    for index in range(len(slots)):
        slot = slots[index]
        offsets[index + 1] = offsets[index] + slot.n_actions
        if slot.n_actions:
            leaf, own_runs = docs.leaves[slot.leaf], 2 * slot.n_gaps
            n_entries += len(features.fixed) + leaf.stop_fact - leaf.first_fact
            n_entries += own_runs * longest_run
            n_runs += len(features.runs) + own_runs
            n_links += slot.n_links + own_runs + 1
    rows, runs = np.empty(n_entries, np.int32), np.empty((n_runs, 5), np.int32)
    links, ends = np.empty((n_links, 2), np.int32), np.empty(offsets[-1], np.int32)
    actions, bounds = np.empty(offsets[-1], np.int64), np.zeros((len(slots) + 1, 3), np.int32)
    way = np.empty(len(episodes.hashes), np.int64)
    for index in range(len(slots)):
        at, used, first = bounds[index], bounds[index + 1], offsets[index]
        if slots[index].n_actions:
            room = _Room(
                rows[at[ENTRIES] :], runs[at[RUNS] :], links[at[LINKS] :], ends[first:], used
            )
            _describe_state(rules, features, docs, slots[index], episodes.nodes[index], room, way)
        for column in range(3):
            used[column] += at[column]
        for action in range(np.uint32(slots[index].n_actions)):
            actions[np.uint32(first) + action] = action
    total = bounds[-1]
    return (
        rows[: total[ENTRIES]],
        runs[: total[RUNS]],
        links[: total[LINKS]],
        ends,
        bounds,
        offsets,
        actions,
    )


@inner
def _describe_state(
    rules: Rules,
    features: FeatureRows,
    docs: Documents,
    slot: Any,
    nodes: Array,
    room: _Room,
    way: Array,
) -> None:
    """`way[depth]` is the last link of the existing triplets down to that depth."""
    paths, leaf = rules.paths, docs.leaves[slot.leaf]
    _begin_state(features, docs.facts[leaf.first_fact : leaf.stop_fact], room)
    seen = (docs.elements, leaf.element)
    way[0] = _link(room, paths[ROOT].kept, NONE)
    done, gap = 0, first_gap(nodes)
    while gap[0] != NONE:
        parent, left, right, _ = gap
        node = nodes[parent]
        path = paths[node.path]
        if right == NONE and parent != ROOT:  # The walk has just come down to this node.
            start = _surroundings(
                features, nodes, path.parent, (node.left, parent, node.right), seen, room
            )
            around = _link(room, _run(room, start, path.kept, 1), way[path.depth - 1])
            way[path.depth] = _link(room, path.kept, around)
        terms, (child, stop) = NONE, children(rules, slot, node.path)
        while child < stop:
            new, (first, last) = paths[child], choices(rules, slot, nodes, gap, child)
            if first < last:
                if terms == NONE:
                    start = _surroundings(
                        features, nodes, node.path, (left, NONE, right), seen, room
                    )
                    terms = _run(room, start, path.first_offset, path.n_offsets)
                term = terms + new.created - path.first_offset
                _branch(features, new, term, way[path.depth], room, (done, first, last))
                done += last - first
            child = new.stop
        gap = next_gap(rules, slot, nodes, gap)
    if rules.skip:
        start = _surroundings(features, nodes, ROOT, (nodes[ROOT].last, NONE, NONE), seen, room)
        around = _link(room, _run(room, start, SKIP_OFFSET, 1), way[0])
        room.ends[done] = _link(room, SKIP_OFFSET, around)


@inner
def _begin_state(features: FeatureRows, input_facts: Array, room: _Room) -> None:
    """The runs that every state has. The first is the input's, so its terms are the offsets."""
    fixed = np.uint32(len(features.fixed))
    copy_items(room.rows, 0, features.fixed, 0, fixed)
    for entry in range(np.uint32(len(input_facts))):
        room.rows[fixed + entry] = features.rows[np.uint32(input_facts[entry])]
    copy_items(room.runs, 0, features.runs, 0, features.runs.size)
    room.runs[0, START], room.runs[0, STOP] = fixed, fixed + len(input_facts)
    room.used[ENTRIES], room.used[RUNS] = fixed + len(input_facts), len(features.runs)


@inner
def _link(room: _Room, term: int, parent: int) -> int:
    link = room.used[LINKS]
    room.links[link, LINK_TERM], room.links[link, PARENT] = term, parent
    room.used[LINKS] += 1
    return link


@inner
def _run(room: _Room, start: int, offset: int, width: int) -> int:
    """A run of the entries from `start` on. Gives its first term."""
    runs, run = room.runs, room.used[RUNS]
    runs[run, START], runs[run, STOP] = start, room.used[ENTRIES]
    runs[run, OFFSET], runs[run, WIDTH] = offset, width
    runs[run, TERM] = runs[run - 1, TERM] + runs[run - 1, WIDTH]
    room.used[RUNS] += 1
    return runs[run, TERM]


@inner
def _branch(
    features: FeatureRows, new: Any, term: int, parent: int, room: _Room, at: tuple
) -> None:
    """The actions that create the label path `new` in a gap, and any nodes below it.

    `at` has how many actions come before them, and their range of ends.
    """
    done, first_end, last_end = at
    if new.label == TEXT_LABEL:
        room.ends[done] = _link(room, new.created, _link(room, term, parent))
        return
    first, shift = room.used[LINKS], room.used[LINKS] - new.first_link
    links, template = room.links[first:], features.links[new.first_link :]
    copy_items(links, 0, template, 0, 2 * new.n_links)
    for link in range(np.uint32(new.n_links)):
        links[link, PARENT] += shift
    links[0, LINK_TERM], links[0, PARENT] = term, parent
    room.used[LINKS] += new.n_links
    ends, end_links = room.ends[done:], features.end_links[first_end:]
    for end in range(np.uint32(last_end - first_end)):
        ends[end] = end_links[end] + shift


@inner
def _surroundings(
    features: FeatureRows,
    nodes: Array,
    above: int,
    near: tuple,
    seen: tuple[Array, int],
    room: _Room,
) -> int:
    """Add the facts around a child of the label path `above`, and give where they start.

    `near` is its left sibling, itself if it exists, and its right sibling.
    """
    rows, placed, siblings = room.rows, features.rows, features.siblings
    start = at = room.used[ENTRIES]
    for height in range(features.ancestors.shape[1]):
        if features.ancestors[above, height] != NONE:
            rows[at], at = placed[features.ancestors[above, height]], at + 1
    left, itself, right = near
    for side in range(2):
        sibling = right if side else left
        for distance in range(siblings.shape[1]):
            label = siblings.shape[2] - 1 if sibling == NONE else nodes[sibling].label
            rows[at], at = placed[siblings[side, distance, label]], at + 1
            if sibling == NONE:
                break
            sibling = nodes[sibling].right if side else nodes[sibling].left
    for side in range(len(features.latest)):
        node = left if side == 0 else itself if side == 1 else right
        if node == NONE:
            continue
        elements, shared = seen
        while elements[shared].first_leaf > nodes[node].latest:
            shared = elements[shared].parent
        if elements[shared].kin != NONE:
            rows[at], at = placed[features.kin[side, elements[shared].kin]], at + 1
        if nodes[node].latest == nodes[ROOT].latest:
            rows[at], at = placed[features.latest[side]], at + 1
    room.used[ENTRIES] = at
    return start
