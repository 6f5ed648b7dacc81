"""Finds the leaves that each field's selectors pick, and says what follows for an episode.

A leaf that is picked is *named* for that field. It can only go there or be skipped, and its
features say so.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from ....data.tree import Tree
from ..grammar import Grammar, LabelPath, labelled_texts
from ..inputs.leaves import Leaf
from ..inputs.outline import Categorical, Outline
from ..inputs.pieces import Cuts, cut_leaf
from ..targets.alignment import Sources
from .cues import Cues, key_of
from .selectors import (
    DOUBTFUL,
    MIN_CONFIDENCE,
    Selector,
    best_leaf,
    every_leaf,
    list_items,
    stored_selector,
)

# Whether a value begins an item is stated this often, so that it outweighs the facts about the
# output so far. They would expect an item to begin with the field that it had in the examples.
_STRESS = 12


class NamedField(NamedTuple):
    """What names the values at one label path."""

    path: LabelPath
    holds: str  # A page has `one` value, a `list` of them, or one `text` of several blocks.
    selectors: Sequence[Selector]
    decides: bool  # Whether they find the examples' values. If not, they are only a check.
    kind: str | None  # The kind of element whose rules cut the values out, if any do.
    in_parts: bool  # Whether some example's value was several leaves.
    picks: bool = False  # Whether the examples take only some of the items, as they skip a total.


class Match(NamedTuple):
    """A value that a field's cues name. Its `extent` counts the leaves of one document."""

    field: NamedField
    extent: range
    confidence: float
    begins: bool | None = None  # For a list that selectors decide, whether it begins an item.


@dataclass(frozen=True, eq=False)
class Names:
    """What names each field, and the texts that are labels."""

    fields: Sequence[NamedField]
    labels: frozenset[str]
    rows: frozenset[LabelPath] = frozenset()
    """The lists whose items each came from one element, such as a table's row."""

    @functools.cached_property
    def by_path(self) -> dict[LabelPath, NamedField]:
        return {field.path: field for field in self.fields}

    @functools.cached_property
    def parents(self) -> set[LabelPath]:
        """The label paths that have a field below them, such as an attribute."""
        return {field.path[:n] for field in self.fields for n in range(len(field.path))}

    @functools.cached_property
    def decide_all(self) -> bool:
        """Whether the policy needs no other facts about a leaf than what it is named for."""
        return all(field.decides and not field.picks for field in self.fields)

    def reserved(self, grammar: Grammar) -> set[LabelPath]:
        """The label paths below which all text is that of fields that decide."""
        deciding = {field.path for field in self.fields if field.decides}
        others = (path for path in grammar.paths if path[:-1] not in deciding)
        return set(grammar.prefixes) - {p[:n] for p in others for n in range(1, len(p) + 1)}

    def find(self, outline: Outline) -> list[list[Match]]:
        """Each document's matches, in order. Only those of fields that decide never overlap."""
        cues, found = Cues(outline, self.labels), [list[Match]() for _ in outline.inputs]
        for field in self.fields:
            for document, match in matches(field, cues):
                found[document].append(match)
        found = [sorted(_apart(own), key=lambda match: match.extent.start) for own in found]
        return list(map(_with_beginnings, outline.inputs, found))

    def recut(self, leaves: Sequence[Leaf], found: Sequence[Match], cuts: Cuts) -> Sequence[Leaf]:
        """Rules for cutting go by an element's tag and class. Where those have changed, a leaf that
        is named, or that begins with a field's label, is cut by that field's rules. A field
        that does not decide may match the whole page, so its matches are not cut."""
        paths = {match.field.path for match in found}
        lost = [field for field in self.fields if field.kind and field.path not in paths]
        kinds = {at: m.field.kind for m in found if m.field.decides for at in m.extent}
        for field in lost:
            labels = tuple(label for selector in field.selectors for label in selector.labels)
            for at, leaf in enumerate(leaves if labels else ()):
                if leaf.text.lower().startswith(labels) and key_of(leaf.text) not in labels:
                    kinds[at] = field.kind
        changed = {
            at: pieces
            for at, kind in kinds.items()
            if kind
            and kind in cuts
            and kind != leaves[at].parent.signature
            and not leaves[at].piece
            if not leaves[at].use and len(pieces := cut_leaf(leaves[at], cuts[kind], 1000)) > 1
        }
        if not changed:
            return leaves
        return [piece for at, leaf in enumerate(leaves) for piece in changed.get(at, [leaf])]

    def to_state(self) -> dict[str, Any]:
        return {"fields": self.fields, "labels": sorted(self.labels), "rows": sorted(self.rows)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Names:
        fields = [
            NamedField(tuple(map(str, path)), holds, [stored_selector(*s) for s in own], *others)
            for path, holds, own, *others in state["fields"]
        ]
        if not all(
            f.holds in _CHOOSE and f.selectors and isinstance(f.kind, str | None) for f in fields
        ):
            raise ValueError("the names of the fields are damaged")
        rows = frozenset(tuple(map(str, path)) for path in state["rows"])
        return cls(fields, frozenset(map(str, state["labels"])), rows)


def matches(field: NamedField, cues: Cues) -> Iterator[tuple[int, Match]]:
    """A field's matches, each with the number of its document."""
    outline = cues.outline
    found = defaultdict[int, list[tuple[Selector, list[Match]]]](list)
    choose = _CHOOSE[field.holds]
    for selector in field.selectors:
        leaves, scores, confidences = selector.rate(cues)
        order = np.lexsort((-scores, outline.documents[leaves]))
        columns = outline.documents[leaves], leaves, scores, confidences
        rows = zip(*(column[order].tolist() for column in columns), strict=True)
        for document, own in groupby(rows, itemgetter(0)):
            first = outline.firsts[document]
            rated = ((leaf - first, score, confidence) for _, leaf, score, confidence in own)
            chosen = choose(selector, outline.inputs[document], rated)
            found[document].append((selector, [Match(field, *each) for each in chosen]))
    for document, ranked in found.items():
        if field.holds == "one":
            ranked = [_surest(ranked, outline.inputs[document])]
        yield from ((document, match) for _, chosen in ranked for match in chosen)


def _surest(
    ranked: list[tuple[Selector, list[Match]]], leaves: Sequence[Leaf]
) -> tuple[Selector, list[Match]]:
    """The surest selector's matches. They are in doubt if another finds a different text."""
    (selector, best), *others = sorted(
        ranked, key=lambda pair: 0.2 * pair[0].yields - pair[1][0].confidence
    )
    shown = {leaves[at].text for match in best for at in match.extent}
    for other, (match, *_) in others:
        differs = leaves[match.extent.start].text not in shown
        if differs and match.confidence >= MIN_CONFIDENCE and not other.yields:
            return selector, [each._replace(confidence=DOUBTFUL) for each in best]
    return selector, best


_CHOOSE = {"one": best_leaf, "list": list_items, "text": every_leaf}


def _apart(found: Sequence[Match]) -> Iterator[Match]:
    """Where two fields decide for one leaf, the surer has it. A text loses to a sure value."""
    taken = set[int]()

    def rank(match: Match) -> float:
        return MIN_CONFIDENCE if match.field.holds == "text" else match.confidence + 1e-9

    for match in sorted(found, key=rank, reverse=True):
        if not match.field.decides:
            yield match
        elif taken.isdisjoint(match.extent):
            taken.update(match.extent)
            yield match


def _with_beginnings(leaves: Sequence[Leaf], found: list[Match]) -> list[Match]:
    """Sets `begins`: whether a match lies in another of the page's items than the one before.

    An empty cell changes which field of a row is first, but it does not change this.
    """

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
    return [
        Match(field, extent, confidence, begins.get(extent.start) if field.decides else None)
        for field, extent, confidence, _ in found
    ]


class Named(NamedTuple):
    """What names allow a leaf."""

    field: LabelPath
    fresh: int  # How many elements it must create: 1 to begin a value, and 2 to begin an item.


def named_facts(
    outline: Outline, found: Sequence[Sequence[Match]]
) -> tuple[Categorical, np.ndarray]:
    """Each named leaf's tuple of facts, and whether those are all that the policy needs of it."""
    settled = np.zeros(len(outline.leaves), np.bool_)
    facts: list[tuple[str, ...] | None] = [None] * len(outline.leaves)
    for first, matches in zip(outline.firsts, found, strict=True):
        for match in (match for match in matches if match.field.decides):
            head, *others = match.extent
            settled[first + head : first + match.extent.stop] = not match.field.picks
            facts[first + head] = _facts(match.field.path, False, match.begins)
            for at in others:
                facts[first + at] = _facts(match.field.path, True, None)
    return Categorical.of(facts), settled


def named_leaves(names: Names, found: Sequence[Match]) -> dict[int, Named]:
    """The leaves that can go to one field alone.

    Unless the examples had values in several leaves, an episode places only a value's first.
    """
    found = [match for match in found if match.field.decides]
    rows = names.rows & {match.field.path[:-1] for match in found if match.begins is False}
    named: dict[int, Named] = {}
    for field, extent, _, begins in found:
        named |= dict.fromkeys(extent if field.in_parts else (), Named(field.path, 0))
        is_alone = field.holds != "text" and field.path not in names.parents
        fresh = 2 if begins and field.path[:-1] in rows else int(is_alone)
        named[extent.start] = Named(field.path, min(fresh, len(field.path) - 1))
    return named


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
