"""Finds the leaves that each field's cues name, and how sure that is."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..cutting.pieces import Cuts, cut_leaf
from ..documents.outline import Outline
from ..grammar import Grammar, LabelPath
from ..inputs.leaves import Leaf
from .cues import Cues, key_of
from .ways import DOUBTFUL, MIN_CONFIDENCE, Way, every_leaf, stored_way, the_best, the_items


class Field(NamedTuple):
    """What names the values at one label path."""

    path: LabelPath
    holds: str  # A page has `one` value, a `list` of them, or one `text` of several blocks.
    ways: Sequence[Way]
    decides: bool  # Whether the ways find the examples' values. If not, they are only a check.
    kind: str | None  # The kind of element whose rules cut the values out, if any do.
    in_parts: bool  # Whether some example's value was several leaves.
    picks: bool = False  # Whether the examples take only some of the items, as they skip a total.


class Match(NamedTuple):
    """A value that a field's cues name. Its `extent` counts the leaves of one document."""

    field: Field
    extent: range
    confidence: float


@dataclass(frozen=True, eq=False)
class Names:
    """What names each field, and the texts that are labels."""

    fields: Sequence[Field]
    labels: frozenset[str]
    rows: frozenset[LabelPath] = frozenset()
    """The lists whose items each came from one element, such as a table's row."""

    @functools.cached_property
    def by_path(self) -> dict[LabelPath, Field]:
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
        return [sorted(_apart(own), key=lambda match: match.extent.start) for own in found]

    def recut(self, leaves: Sequence[Leaf], found: Sequence[Match], cuts: Cuts) -> Sequence[Leaf]:
        """Rules for cutting go by an element's tag and class. Where those have changed, a leaf that
        is named, or that begins with a field's label, is cut by that field's rules."""
        paths = {match.field.path for match in found}
        lost = [field for field in self.fields if field.kind and field.path not in paths]
        kinds = {at: match.field.kind for match in found for at in match.extent}
        for field in lost:
            labels = tuple(label for way in field.ways for label in way.labels)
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
            Field(tuple(map(str, path)), holds, [stored_way(*way) for way in ways], *others)
            for path, holds, ways, *others in state["fields"]
        ]
        if not all(
            f.holds in _CHOOSE and f.ways and isinstance(f.kind, str | None) for f in fields
        ):
            raise ValueError("the names of the fields are damaged")
        rows = frozenset(tuple(map(str, path)) for path in state["rows"])
        return cls(fields, frozenset(map(str, state["labels"])), rows)


def matches(field: Field, cues: Cues) -> Iterator[tuple[int, Match]]:
    """A field's matches, each with the number of its document."""
    outline = cues.outline
    found = defaultdict[int, list[tuple[Way, list[Match]]]](list)
    choose = _CHOOSE[field.holds]
    for way in field.ways:
        leaves, scores, confidences = way.rate(cues)
        order = np.lexsort((-scores, outline.documents[leaves]))
        columns = outline.documents[leaves], leaves, scores, confidences
        rows = zip(*(column[order].tolist() for column in columns), strict=True)
        for document, own in groupby(rows, itemgetter(0)):
            first = outline.firsts[document]
            rated = ((leaf - first, score, confidence) for _, leaf, score, confidence in own)
            chosen = [Match(field, *each) for each in choose(way, outline.inputs[document], rated)]
            found[document].append((way, chosen))
    for document, ranked in found.items():
        if field.holds == "one":
            ranked = [_surest(ranked, outline.inputs[document])]
        yield from ((document, match) for _, chosen in ranked for match in chosen)


def _surest(
    ranked: list[tuple[Way, list[Match]]], leaves: Sequence[Leaf]
) -> tuple[Way, list[Match]]:
    """Of what several ways find. It is in doubt if they disagree, as they never did in training."""
    (way, best), *others = sorted(
        ranked, key=lambda pair: 0.2 * pair[0].yields - pair[1][0].confidence
    )
    shown = {leaves[at].text for match in best for at in match.extent}
    for other, (match, *_) in others:
        differs = leaves[match.extent.start].text not in shown
        if differs and match.confidence >= MIN_CONFIDENCE and not other.yields:
            return way, [each._replace(confidence=DOUBTFUL) for each in best]
    return way, best


_CHOOSE = {"one": the_best, "list": the_items, "text": every_leaf}


def _apart(found: Sequence[Match]) -> Iterator[Match]:
    """Where two fields decide for one leaf, the surer has it. A text gives way to a sure value."""
    taken = set[int]()

    def rank(match: Match) -> float:
        return MIN_CONFIDENCE if match.field.holds == "text" else match.confidence + 1e-9

    for match in sorted(found, key=rank, reverse=True):
        if not match.field.decides:
            yield match
        elif taken.isdisjoint(match.extent):
            taken.update(match.extent)
            yield match
