"""The three scores, kept up to date step by step.

A score compares multisets of *parts*, and each part has a 64-bit hash. An element's hash is a sum
with one term for each child and position, so a step changes only the hashes on one path.
"""

import numpy as np

from ....features.intrinsics import GOLDEN, mix, prefetch
from ....features.jit import in_place, inner
from .arrays import NONE

Array = np.ndarray
Hash = np.uint64


@inner
def label_hash(label: int) -> Hash:
    """The hash of an element with no children."""
    return mix(np.uint64(2 * label))


@inner
def text_hash(text: int) -> Hash:
    return mix(np.uint64(2 * text + 1))


@inner
def child_term(child: Hash, position: int) -> Hash:
    """What a child adds to its parent's hash."""
    return mix(child + np.uint64(position + 1) * GOLDEN)


@inner
def extend(context: Hash, item: Hash) -> Hash:
    """The hash of a sequence that has grown by one item."""
    return mix(mix(context) ^ item)


@inner
def content_part(label: int, text: Hash) -> Hash:
    return extend(label_hash(label), text)


@inner
def find(table: Array, part: Hash) -> int:
    """The place of `part`, or a free place. KernelTables have 2**n places, and some are free."""
    mask = len(table) - 1
    at = np.int64(part >> np.uint64(32)) & mask
    while table[at] != part and table[at] != 0:
        at = (at + 1) & mask
    return int(at)


@inner
def fetch(table: Array, lacking: Array, part: Hash) -> None:
    """Start to load what `find` and `gain` will read. Tables are too large for the CPU's cache."""
    at = np.int64(part >> np.uint64(32)) & (len(table) - 1)
    prefetch(table, at)
    prefetch(lacking, at)


@inner
def gain(lacking: Array, at: int) -> int:
    """Count one more of a part in the output. Gives 1 if the gold output has a match for it.

    A free place lacks nothing to begin with, so the parts that share it never match.
    """
    lacking[at] -= 1
    return int(lacking[at] >= 0)


@inner
def lose(lacking: Array, at: int) -> int:
    """The inverse of `gain`."""
    lacking[at] += 1
    return int(lacking[at] > 0)


@inner
def f1(matched: int, total: int) -> float:
    return 2 * matched / total if total else 1.0


def path_hashes(parents: Array, labels: Array) -> Array:
    """The hash of the labels from the root to each node of a tree in preorder."""
    hashes = np.empty(len(parents), np.uint64)
    _hash_paths(parents, labels, hashes)
    return hashes


@in_place
def _hash_paths(parents: Array, labels: Array, hashes: Array) -> None:
    for node in range(len(parents)):
        above = GOLDEN if parents[node] == NONE else hashes[parents[node]]
        hashes[node] = extend(above, label_hash(labels[node]))


def tabulate(nodes: Array, table: Array, counts: Array) -> None:
    """Count a gold output's parts. `nodes` is [4, nodes]: parent, position, label and text."""
    hashes = np.zeros(nodes.shape[1], np.uint64)
    _count_parts(nodes, path_hashes(nodes[0], nodes[2]), hashes, table, counts)


@in_place
def _count_parts(nodes: Array, paths: Array, hashes: Array, table: Array, counts: Array) -> None:
    parents, positions, labels, texts = nodes[0], nodes[1], nodes[2], nodes[3]
    for node in range(len(parents) - 1, -1, -1):
        parent = parents[node]
        if texts[node] == NONE:
            hashes[node] += label_hash(labels[node])
            _count(table, counts, hashes[node])
        else:
            hashes[node] = text_hash(texts[node])
            _count(table, counts, extend(paths[node], hashes[node]))
            _count(table, counts, content_part(labels[parent], hashes[node]))
        if parent != NONE:
            hashes[parent] += child_term(hashes[node], positions[node])


@inner
def _count(table: Array, counts: Array, part: Hash) -> None:
    at = find(table, part)
    table[at] = part
    counts[at] += 1
