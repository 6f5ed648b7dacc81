"""What the policy and the oracle are told about named leaves, and what those may do."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from ....data.tree import Tree
from ..cutting.constants import labelled_texts
from ..documents.outline import Outline
from ..documents.series import Series
from ..grammar import LabelPath
from ..inputs.leaves import Leaf
from ..targets.alignment import Sources
from .matching import Match, Names

# Whether a value begins an item is stated this often, so that it outweighs the facts about the
# output so far. They would expect an item to begin with the field that it had in the examples.
_STRESS = 12


class Named(NamedTuple):
    """What names allow a leaf."""

    field: LabelPath
    fresh: int  # How many elements it must create: 1 to begin a value, and 2 to begin an item.


def named_facts(outline: Outline, found: Sequence[Sequence[Match]]) -> tuple[Series, np.ndarray]:
    """Each leaf's tuple of facts, which is missing unless a field that decides names it, and
    whether they are all that the policy needs."""
    settled = np.zeros(len(outline.leaves), np.bool_)
    facts: list[tuple[str, ...] | None] = [None] * len(outline.leaves)
    for first, leaves, matches in zip(outline.firsts, outline.inputs, found, strict=True):
        for match, begins in begin_items(leaves, matches):
            head, *others = match.extent
            settled[first + head : first + match.extent.stop] = not match.field.picks
            facts[first + head] = _facts(match.field.path, False, begins)
            for at in others:
                facts[first + at] = _facts(match.field.path, True, None)
    return Series.of(facts), settled


def named_leaves(names: Names, leaves: Sequence[Leaf], found: Sequence[Match]) -> dict[int, Named]:
    """The leaves that can go to one field alone.

    Unless the examples had values in several leaves, an episode places only a value's first.
    """
    pairs = begin_items(leaves, found)
    rows = names.rows & {match.field.path[:-1] for match, begins in pairs if begins is False}
    named: dict[int, Named] = {}
    for (field, extent, _), begins in pairs:
        named |= dict.fromkeys(extent if field.in_parts else (), Named(field.path, 0))
        is_alone = field.holds != "text" and field.path not in names.parents
        fresh = 2 if begins and field.path[:-1] in rows else int(is_alone)
        named[extent.start] = Named(field.path, min(fresh, len(field.path) - 1))
    return named


def begin_items(leaves: Sequence[Leaf], found: Sequence[Match]) -> list[tuple[Match, bool | None]]:
    """The matches of fields that decide. For those of a list, whether each lies in another of the
    page's items than the one before. An empty cell changes which field is first, but not this."""

    def depth(one: Match, other: Match) -> int:
        return leaves[one.extent.start].parent.shared_with(leaves[other.extent.start].parent).depth

    by_item = defaultdict[LabelPath, list[Match]](list)
    for match in found:
        if match.field.decides and match.field.holds == "list":
            by_item[match.field.path[:-1]].append(match)
    begins = {}
    for own in by_item.values():
        # An element that has two values of one field is above the items.
        latest, deepest = dict[LabelPath, Match](), dict[LabelPath, int]()
        for match in own:
            if (before := latest.get(path := match.field.path)) is not None:
                deepest[path] = max(deepest.get(path, 0), depth(before, match))
            latest[path] = match
        above = median_low(deepest.values()) if deepest else -1
        begins[own[0].extent.start] = True
        begins |= {b.extent.start: depth(a, b) <= above for a, b in pairwise(own)}
    return [(match, begins.get(match.extent.start)) for match in found if match.field.decides]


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
    named = {at: m.field.path for m in found if m.field.decides for at in m.extent}
    spare = defaultdict[tuple[LabelPath, str], list[int]](list)
    for at in sorted(named.keys() - set(sources), reverse=True):
        spare[named[at], leaves[at].text].append(at)
    return [
        spare[value].pop() if spare[value] and named.get(at) != value[0] else at  # type: ignore[arg-type]
        for value, at in zip(labelled_texts(goal), sources, strict=True)
    ]
