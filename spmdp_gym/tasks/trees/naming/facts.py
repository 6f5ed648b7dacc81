"""What the policy and the oracle are told about the leaves that a field's cues name."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from ....data.tree import Tree
from ..cutting.constants import labelled_texts
from ..documents.alignment import Sources
from ..documents.leaves import Leaf
from ..documents.outline import Outline
from ..documents.series import Series
from ..grammar import LabelPath
from .matching import Match, named_leaves

# Whether a value begins an item is stated this often, so that it outweighs the facts about the
# output so far. They would expect an item to begin with the field that it had in the examples.
_STRESS = 12


def named_facts(outline: Outline, found: Sequence[Sequence[Match]]) -> Series:
    """Each leaf's tuple of facts, which is missing unless a field that decides names it."""
    facts: list[tuple[str, ...] | None] = [None] * len(outline.leaves)
    for first, leaves, matches in zip(outline.firsts, outline.inputs, found, strict=True):
        matches = [match for match in matches if match.field.decides]
        for match, begins in zip(matches, _begin_items(leaves, matches), strict=True):
            head, *others = match.extent
            facts[first + head] = _facts(match.field.path, False, begins)
            for at in others:
                facts[first + at] = _facts(match.field.path, True, None)
    return Series.of(facts)


def _begin_items(leaves: Sequence[Leaf], matches: Sequence[Match]) -> list[bool | None]:
    """Whether each value of a list's item lies in another element than the one before it.

    An empty cell changes which field comes first in a row, but not this.
    """
    depths, by_field = dict[int, int](), defaultdict[LabelPath, list[int]](list)

    def depth_of(one: int, other: int) -> int:
        left, right = (leaves[matches[k].extent.start].parent for k in (one, other))
        return left.shared_with(right).depth

    by_item = defaultdict[LabelPath, list[int]](list)
    for number, match in enumerate(matches):
        if match.field.count == "list":
            by_field[match.field.path].append(number)
            by_item[match.field.path[:-1]].append(number)
    for pair in (pair for own in by_field.values() for pair in pairwise(own)):
        depths[pair[1]] = depth_of(*pair)
    begins: list[bool | None] = [None] * len(matches)
    for own in by_item.values():
        above = max((depths[k] for k in own if k in depths), default=-1)  # The element with two.
        begins[own[0]] = True
        for before, number in pairwise(own):
            begins[number] = depth_of(before, number) <= above
    return begins


@functools.lru_cache(maxsize=4096)
def _facts(path: LabelPath, goes_on: bool, begins: bool | None) -> tuple[str, ...]:
    facts = (
        f"{'named on' if goes_on else 'named'}={'/'.join(path[1:])}",
        f"named, goes on={goes_on}",
    )
    stressed = (f"named, begins item={begins} #{n}" for n in range(1, _STRESS + 1))
    return facts if begins is None else (*facts, *stressed)


def from_named(
    leaves: Sequence[Leaf], goal: Tree, sources: Sources, found: Sequence[Match]
) -> Sources:
    """Where a page shows a value twice, the oracle must take it from the leaf that is named."""
    named, spare = named_leaves(found), defaultdict[tuple[LabelPath, str], list[int]](list)
    for at in sorted(named.keys() - set(sources), reverse=True):
        spare[named[at], leaves[at].text].append(at)
    return [
        spare[value].pop() if spare[value] and named.get(at) != value[0] else at  # type: ignore[arg-type]
        for value, at in zip(labelled_texts(goal), sources, strict=True)
    ]
