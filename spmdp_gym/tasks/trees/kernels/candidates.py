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
from ....features.ids import SLACK
from ....features.intrinsics import copy_items, copy_shifted, count_up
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


def describe(
    rules: Rules, features: FeatureRows, docs: Documents, episodes: Episodes
) -> tuple[Array, ...]:
    """The rows, runs, links, ends, bounds and offsets of `Factors`, and the action ids."""
    size = len(episodes.slots)
    bounds, offsets = np.zeros((size + 1, 3), np.int32), np.zeros(size + 1, np.int32)
    n_entries, n_runs, n_links, count = _most(features, docs.leaves, episodes.slots, offsets)
    rows, runs = np.empty(n_entries, np.int32), np.empty((n_runs, 5), np.int32)
    links, ends = (
        np.empty((n_links + SLACK, 2), np.int32),
        np.empty(count + SLACK, np.int32)[:count],
    )
    actions, way = (
        np.empty(count + SLACK, np.int32)[:count],
        np.empty(len(episodes.hashes), np.int64),
    )
    _fill(rules, features, docs, episodes, (rows, runs, links, ends, bounds, offsets, actions), way)
    n_entries, n_runs, n_links = bounds[size].tolist()
    return rows[:n_entries], runs[:n_runs], links[:n_links], ends, bounds, offsets, actions


@unchecked
def _most(features: FeatureRows, leaves: Array, slots: Array, offsets: Array) -> tuple[int, ...]:
    """The most entries, runs and links that the states can have, and their number of actions.

    It fills in `offsets`.
    """
    longest_run = features.ancestors.shape[1] + 2 * features.siblings.shape[1] + 6
    n_entries = n_runs = n_links = n_actions = 0
    for index in range(len(slots)):
        slot = slots[index]
        offsets[index + 1] = n_actions = n_actions + slot.n_actions
        if slot.n_actions:
            leaf, own_runs = leaves[slot.leaf], 2 * slot.n_gaps
            n_entries += len(features.fixed) + leaf.stop_fact - leaf.first_fact
            n_entries += own_runs * longest_run
            n_runs += len(features.runs) + own_runs
            n_links += slot.n_links + own_runs + 1
    return n_entries, n_runs, n_links, n_actions


@unchecked
def _fill(
    rules: Rules,
    features: FeatureRows,
    docs: Documents,
    episodes: Episodes,
    found: tuple,
    way: Array,
) -> None:
    """`way[depth]` is the last link of a state's existing triplets down to that depth.

    The casts give each inner function one set of argument types, so that it is compiled once.
    """
    (rows, runs, links, ends, bounds, offsets, actions), paths = found, rules.paths
    for index in range(len(episodes.slots)):
        slot, nodes = episodes.slots[index], episodes.nodes[index]
        at, used, own = bounds[index], bounds[index + 1], offsets[index]
        room = _Room(rows[at[ENTRIES] :], runs[at[RUNS] :], links[at[LINKS] :], ends[own:], used)
        if slot.n_actions:
            leaf, done, gap = docs.leaves[slot.leaf], 0, first_gap(nodes)
            _begin_state(features, docs.facts[leaf.first_fact : leaf.stop_fact], room)
            seen = features, nodes, docs.elements, leaf.element
            way[0] = _link(room, np.int64(paths[ROOT].kept), NONE)
            while gap[0] != NONE:
                parent, left, right, _ = gap
                node = nodes[parent]
                path, terms = paths[node.path], NONE
                if right == NONE and parent != ROOT:  # The walk has just come down to this node.
                    near = np.int64(node.left), np.int64(parent), np.int64(node.right)
                    start = _surroundings(seen, path.parent, near, room)
                    around = _run(room, start, path.kept, np.int32(1))
                    around = _link(room, around, way[path.depth - 1])
                    way[path.depth] = _link(room, np.int64(path.kept), around)
                child, stop = children(rules, slot, node.path)
                while child < stop:
                    new, (first, last) = paths[child], choices(rules, slot, nodes, gap, child)
                    if first < last:
                        if terms == NONE:
                            start = _surroundings(
                                seen, node.path, (left, np.int64(NONE), right), room
                            )
                            terms = _run(room, start, path.first_offset, path.n_offsets)
                        term = terms + new.created - path.first_offset
                        _branch(features, new, term, way[path.depth], room, done, first, last)
                        done += last - first
                    child = new.stop
                gap = next_gap(rules, slot, nodes, gap)
            if rules.skip:
                near = np.int64(nodes[ROOT].last), np.int64(NONE), np.int64(NONE)
                start = _surroundings(seen, np.int32(ROOT), near, room)
                around = _link(room, _run(room, start, np.int32(SKIP_OFFSET), np.int32(1)), way[0])
                room.ends[done] = _link(room, SKIP_OFFSET, around)
        for column in range(3):
            used[column] += at[column]
        for action in range(0, slot.n_actions, SLACK):
            count_up(actions, own + action, action)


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
def _link(room: _Room, term: Any, parent: Any) -> Any:
    link = room.used[LINKS]
    room.links[link, LINK_TERM], room.links[link, PARENT] = term, parent
    room.used[LINKS] += 1
    return np.int64(link)


@inner
def _run(room: _Room, start: int, offset: Any, width: Any) -> Any:
    """A run of the entries from `start` on. Gives its first term."""
    runs, run = room.runs, room.used[RUNS]
    runs[run, START], runs[run, STOP] = start, room.used[ENTRIES]
    runs[run, OFFSET], runs[run, WIDTH] = offset, width
    runs[run, TERM] = runs[run - 1, TERM] + runs[run - 1, WIDTH]
    room.used[RUNS] += 1
    return np.int64(runs[run, TERM])


@inner
def _branch(
    features: FeatureRows,
    new: Any,
    term: int,
    parent: int,
    room: _Room,
    done: int,
    first_end: int,
    last_end: int,
) -> None:
    """The actions that create the label path `new` in a gap, and any nodes below it.

    `done` actions come before them, and they have this range of ends.
    """
    if new.label == TEXT_LABEL:
        room.ends[done] = _link(room, np.int64(new.created), _link(room, term, parent))
        return
    first, shift = room.used[LINKS], room.used[LINKS] - new.first_link
    links, template = room.links[first:], features.links[new.first_link :]
    copy_shifted(links, template, 2 * new.n_links, 0, shift)  # Only each PARENT moves.
    links[0, LINK_TERM], links[0, PARENT] = term, parent
    room.used[LINKS] += new.n_links
    ends, end_links = room.ends[done:], features.end_links[first_end:]
    copy_shifted(ends, end_links, last_end - first_end, shift, shift)


@inner
def _surroundings(seen: tuple, above: Any, near: tuple, room: _Room) -> Any:
    """Add the facts around a child of the label path `above`, and give where they start.

    `near` is its left sibling, itself if it exists, and its right sibling. `seen` is the
    `FeatureRows`, the output's nodes, the input's elements, and the one that holds the leaf.
    """
    features, nodes, elements, holder = seen
    rows, placed, siblings = room.rows, features.rows, features.siblings
    start = at = np.int64(room.used[ENTRIES])
    for height in range(features.ancestors.shape[1]):
        if features.ancestors[above, height] != NONE:
            rows[at], at = placed[features.ancestors[above, height]], at + 1
    for side in range(2):
        sibling = near[2 * side]
        for distance in range(siblings.shape[1]):
            label = siblings.shape[2] - 1 if sibling == NONE else nodes[sibling].label
            rows[at], at = placed[siblings[side, distance, label]], at + 1
            if sibling == NONE:
                break
            sibling = nodes[sibling].right if side else nodes[sibling].left
    for side in range(len(features.latest)):
        node = near[side]
        if node == NONE:
            continue
        shared = holder
        while elements[shared].first_leaf > nodes[node].latest:
            shared = elements[shared].parent
        if elements[shared].kin != NONE:
            rows[at], at = placed[features.kin[side, elements[shared].kin]], at + 1
        if nodes[node].latest == nodes[ROOT].latest:
            rows[at], at = placed[features.latest[side]], at + 1
    room.used[ENTRIES] = at
    return start
