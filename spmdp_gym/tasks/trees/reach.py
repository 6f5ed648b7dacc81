"""How far into a list each label path moves in the training examples (`moves="learned"`).

The paper bounds all moves by one distance, counted in leaves. That fails when a footer goes to the
front of a table: the distance grows with the table, and every cell may then go as far. Here a
*list* of siblings is passed as a whole, however long it is, and each label path has its own bound
on how far from a list's ends it may be.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from ...data.tree import Tree
from .grammar import FIXED, Grammar, LabelPath, Reach, label_of
from .targets.alignment import Sources, longest_move

_Spot = tuple[int, int]  # How many items of its list lie to a node's right, and to its left.


def fit_reach(
    grammar: Grammar,
    outputs: Sequence[Tree],
    sources: Sequence[Sources],
    skip: bool,
    named: Sequence[LabelPath] = (),
) -> dict[LabelPath, Reach]:
    """The reach of each label path that may be off the right edge of the output.

    The `named` fields may come in any order, within a list's last item too.
    """
    spots: defaultdict[LabelPath, set[_Spot]] = defaultdict(set)
    for output, own in zip(outputs, sources, strict=True):
        if longest_move(own):
            _record(output, (output.label,), iter(own), grammar, spots)
    reach = {path: _covering(spots[path]) for path in grammar.prefixes if spots.get(path)}
    free = {path[:length] for path in named for length in range(2, len(path) + 1)}
    for path in grammar.prefixes[1:]:
        # Among clutter, one false field must not shut out those that belong before it.
        in_list = any((label, label) in grammar.follows for label in path[1:-1])
        if path in free or (skip and not in_list):
            right, left = reach.get(path, FIXED)
            reach[path] = Reach(max(right, 0), left)
    return reach


def _record(
    node: Tree | str,
    path: LabelPath,
    sources: Iterator[int | None],
    grammar: Grammar,
    spots: defaultdict[LabelPath, set[_Spot]],
) -> list[int]:
    """Note where each child is whenever a leaf reaches it. Gives the leaves below `node`."""
    if isinstance(node, str):
        source = next(sources)
        return [] if source is None else [source]
    labels = list(map(label_of, node.children))
    arrivals = sorted(
        (leaf, position)
        for position, child in enumerate(node.children)
        for leaf in _record(child, (*path, labels[position]), sources, grammar, spots)
    )
    lists = [0, *accumulate(not grammar.same_list(a, b) for a, b in pairwise(labels))]
    present: list[int] = []
    for _, position in arrivals:
        at = bisect_left(present, position)
        if present[at : at + 1] != [position]:
            present.insert(at, position)
        if at < len(present) - 1:
            first = bisect_left(present, lists[position], key=lists.__getitem__)
            stop = bisect_right(present, lists[position], key=lists.__getitem__)
            spots[*path, labels[position]].add((stop - at - 1, at - first))
    return [leaf for leaf, _ in arrivals]


def _covering(spots: set[_Spot]) -> Reach:
    """The least reach that covers the spots, counted from either end of the list or from both.

    It is doubled, since new documents have longer lists than the examples.
    """
    ways = [
        Reach(max(right for right, _ in spots), -1),
        Reach(-1, max(left for _, left in spots)),
        Reach(
            max((right for right, left in spots if right <= left), default=-1),
            max((left for right, left in spots if right > left), default=-1),
        ),
    ]
    return Reach(*(max(2 * bound, -1) for bound in min(ways, key=sum)))
