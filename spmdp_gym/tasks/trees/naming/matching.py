"""Finds the leaves that each field's cues name, and how sure that is."""

from __future__ import annotations

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..cutting.pieces import Cuts, cut_leaf
from ..documents.leaves import BREAK, STRUCK, Ancestor, Leaf
from ..documents.outline import Outline, kind_of
from ..grammar import Grammar, LabelPath
from .cues import MARKUP, Cue, Cues, key_of, markup_of

MIN_CONFIDENCE = 0.5
"""At this confidence, a leaf is as much like the examples' values as like what they passed over."""

_DOUBTFUL = 0.25  # From here on a leaf is named, so that leaving it out can be reported.
ENOUGH = 10.0  # Cues of this weight tell a value from a rival, however many others are gone.
OWN_MARK = 6.0  # The weight of a class or a tag that only a field's values have.
_WRAPPED = 0.85  # What an element's cues count for, once its text is in a new element.
_CLEAR_LEAD = 6.0  # Over the page's next best leaf.
_ASIDE = re.compile(r":$|^\[\w+]$|^[*†‡]+$")  # A label, or the sign of a footnote.
_PHRASES = frozenset(
    [
        "a",
        "abbr",
        "b",
        "bdi",
        "cite",
        "code",
        "em",
        "font",
        "i",
        "kbd",
        "mark",
        "q",
        "strong",
        "sub",
        "sup",
        "u",
        "var",
    ]
)


class Way(NamedTuple):
    """One way in which the examples show a field. A site may have several, as for a sale's price.

    A *rival* is a leaf of the examples that is no such value. Each test is the cues that a rival
    lacks, and a value must have half of their weight in every test.
    """

    cues: Sequence[Cue]
    weights: Sequence[float]
    tests: Sequence[Sequence[int]]
    shunned: Sequence[Cue]  # Markup that no value has, such as `del` or an advert's class.
    tag: str  # The element that holds a value.
    inside: Sequence[str]  # The kinds of element that the examples have in such a one.
    opens: bool  # Whether a value begins where that element's line of text does.
    closes: bool  # Whether it ends where the line does.
    yields: bool = False  # Whether a page may show it beside another way, which then has the value.

    def rate(self, cues: Cues) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leaves that may be values, the weight of the cues that each has, and its confidence."""
        weights, kinds = np.array(self.weights), cues.outline.kinds.codes
        markup = [(cues.kinds_with(c), w) for c, w in zip(self.cues, weights) if c[0] in MARKUP]
        scores = sum((have * weight for have, weight in markup), np.zeros(len(cues.markup)))
        likely = (scores >= min(sum(weight for _, weight in markup), ENOUGH) / 3)[kinds]
        for cue, weight in zip(self.cues, weights, strict=True):
            if weight >= ENOUGH:  # A label or a header, which a value must have.
                likely = cues.have(cue)
        leaves = np.flatnonzero(likely)
        own = [cue for cue in self.cues if cue[0] == "own"]
        for cue in self.shunned:  # Another element's class counts only in place of the value's.
            is_spared = cues.table(own, leaves).any(axis=1) if cue[0] == "own" and own else False
            leaves = leaves[~cues.have(cue, leaves) | is_spared]
        have = cues.table(self.cues, leaves).astype(float)
        wrapped, holders = cues.wrapped(leaves, self.inside)
        for number, cue in enumerate(self.cues if len(wrapped) else ()):
            if cue[0] in MARKUP:
                theirs = _WRAPPED * cues.kinds_with(cue)[holders]
                have[wrapped, number] = np.maximum(have[wrapped, number], theirs)
        have *= weights
        scores = have.sum(axis=1)
        confidence = 0.5 + 0.5 * scores / weights.sum()
        for test in map(list, self.tests):
            share = have[:, test].sum(axis=1) / min(weights[test].sum(), ENOUGH)
            confidence = np.minimum(confidence, share)
        kept = confidence >= _DOUBTFUL
        return leaves[kept], scores[kept], confidence[kept]

    @property
    def labels(self) -> set[str]:
        """The label or header that a value must have."""
        named = (
            cue for cue, weight in zip(self.cues, self.weights, strict=True) if weight >= ENOUGH
        )
        return {text.rpartition("/")[0] if name == "label" else text for name, text in named}

    @property
    def is_own(self) -> bool:
        """Whether a label or a class names it, which other pages of the site would not have."""
        pairs = zip(self.cues, self.weights, strict=True)
        return bool(self.labels) or any(
            w >= OWN_MARK and text[0] in ".#[" for (_, text), w in pairs
        )

    @property
    def names_itself(self) -> bool:
        """Whether a value has a header, or a class on its own element."""
        return any(name in ("header", "own") for name, _ in self.cues)

    @property
    def may_repeat(self) -> bool:
        """Whether a page may have several values in this way, though each example had one."""
        return "label" in dict(self.cues) and ("shape", "words") in self.cues

    def lead(self) -> float:
        """By how much a value should outscore the next best leaf of its page."""
        return min([_CLEAR_LEAD, *(sum(self.weights[k] for k in test) for test in self.tests)])

    def extent(self, leaves: Sequence[Leaf], at: int) -> range:
        """The leaves of the value that has leaf `at`, across any inline markup."""
        if not (self.opens or self.closes):
            return range(at, at + 1)
        line = line_of(leaves, at, self.tag)
        first, stop = line.start if self.opens else at, line.stop if self.closes else at + 1
        if not self.opens and at > line.start:  # It may still begin right after its label.
            before, earlier = dict(self.cues).get("before"), range(line.start, at)
            label = next((k for k in reversed(earlier) if key_of(leaves[k].text) == before), at)
            between = range(label + 1, at)
            if not any(leaves[k].parent.name in STRUCK for k in between):
                first = next((k for k in between if key_of(leaves[k].text)), at)
        return range(first, stop)


class Field(NamedTuple):
    """What names the values at one label path."""

    path: LabelPath
    count: str  # A page has `one` value, a `list` of them, or one `text` of several blocks.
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
        lost = [f for f in self.fields if f.kind and f.path not in {m.field.path for m in found}]
        kinds = {at: match.field.kind for match in found for at in match.extent}
        for field in lost:
            labels = tuple(label for way in field.ways for label in way.labels)
            for at, leaf in enumerate(leaves if labels else ()):
                if leaf.text.lower().startswith(labels) and key_of(leaf.text) not in labels:
                    kinds[at] = field.kind
        changed = {
            at: pieces
            for at, kind in kinds.items()
            if kind in cuts and kind != leaves[at].parent.signature and not leaves[at].piece
            if not leaves[at].use and len(pieces := cut_leaf(leaves[at], cuts[kind], 1000)) > 1
        }
        return (
            [x for at, leaf in enumerate(leaves) for x in changed.get(at, [leaf])]
            if changed
            else leaves
        )

    def to_state(self) -> dict[str, Any]:
        return {"fields": self.fields, "labels": sorted(self.labels), "rows": sorted(self.rows)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Names:
        fields = [
            Field(tuple(map(str, path)), count, [_way(*way) for way in ways], *others)
            for path, count, ways, *others in state["fields"]
        ]
        if not all(
            f.count in _CHOOSE and f.ways and isinstance(f.kind, str | None) for f in fields
        ):
            raise ValueError("the names of the fields are damaged")
        rows = frozenset(tuple(map(str, path)) for path in state["rows"])
        return cls(fields, frozenset(map(str, state["labels"])), rows)


def _way(
    cues: Any, weights: Any, tests: Any, shunned: Any, tag: Any, inside: Any, *flags: Any
) -> Way:
    cues, shunned = ([(str(name), str(value)) for name, value in each] for each in (cues, shunned))
    if not (
        0 < len(cues) == len(weights)
        and all(0 < weight < math.inf for weight in weights)
        and all(test and all(type(k) is int and 0 <= k < len(cues) for k in test) for test in tests)
    ):
        raise ValueError("the names of the fields are damaged")
    return Way(cues, weights, tests, shunned, str(tag), list(map(str, inside)), *map(bool, flags))


def matches(field: Field, cues: Cues) -> Iterator[tuple[int, Match]]:
    """A field's matches, each with the number of its document."""
    outline = cues.outline
    found = defaultdict[int, list[tuple[Way, list[Match]]]](list)
    choose = _CHOOSE[field.count]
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
        if field.count == "one":
            ranked = [_surest(ranked, outline.inputs[document])]
        yield from ((document, match) for _, chosen in ranked for match in chosen)


def _surest(
    ranked: list[tuple[Way, list[Match]]], leaves: Sequence[Leaf]
) -> tuple[Way, list[Match]]:
    """Of what several ways find on a page. If they disagree, and the examples never did, it is in doubt."""
    (way, best), *others = sorted(
        ranked, key=lambda pair: 0.2 * pair[0].yields - pair[1][0].confidence
    )
    shown = {leaves[at].text for match in best for at in match.extent}
    for other, (match, *_) in others:
        if match.confidence >= MIN_CONFIDENCE and not other.yields:
            if leaves[match.extent.start].text not in shown:
                return way, [each._replace(confidence=_DOUBTFUL) for each in best]
    return way, best


_Rated = Iterator[tuple[int, float, float]]  # Each leaf's number, score and confidence, best first.


def _the_best(way: Way, leaves: Sequence[Leaf], rated: _Rated) -> Iterator[tuple[range, float]]:
    """The best leaf is in doubt if another text is named nearly as well.

    Under a label, like elements that follow it are further items, such as a second author.
    """
    (at, score, confidence), *others = rated
    extents, kind = [way.extent(leaves, at)], kind_of(leaves[at].parent)
    for other, _, own in sorted(others) if way.may_repeat else ():
        between = (leaf.text for leaf in leaves[extents[-1].stop : other])
        is_like = (
            kind_of(leaves[other].parent) is kind and leaves[other].parent is not leaves[at].parent
        )
        if (
            other >= extents[-1].stop
            and own >= 0.75
            and is_like
            and all(len(x) < 4 for x in between)
        ):
            extents.append(way.extent(leaves, other))
    for other, other_score, _ in others:
        if leaves[other].text != leaves[at].text and not any(other in each for each in extents):
            confidence = min(confidence, max((score - other_score) / way.lead(), _DOUBTFUL))
            break
    return ((extent, confidence) for extent in extents)


def _the_items(way: Way, leaves: Sequence[Leaf], rated: _Rated) -> Iterator[tuple[range, float]]:
    """Within an item's element, what is named less well than the item is not one, as a badge.

    An item is in doubt if it lies outside the best one's list. So is one with other classes than
    the best, if nothing else names the items.
    """
    taken, best, first = set[int](), dict[Ancestor, float](), None
    weights = dict(zip(way.cues, way.weights, strict=True))
    around = {cue for cue in way.cues if cue[0] == "in" and cue[1][0] in ".#["}
    classes = set() if way.names_itself else {cue for cue in way.cues if cue[0] == "marks"}

    def weight(cues: Iterable[Cue]) -> float:
        return sum(map(weights.__getitem__, cues))

    for at, score, confidence in rated:
        markup = markup_of(kind_of(leaves[at].parent))
        first = first or markup
        lost, kept = around & first - markup, around & markup
        is_outside = lost and (len(lost) >= len(kept) or weight(lost) > weight(kept) / 2)
        if is_outside or not classes & first <= markup:
            confidence = min(confidence, _DOUBTFUL)
        parent = holder = leaves[at].parent
        if parent.name != way.tag:
            holder = next((each for each in parent.lineage() if each.name == way.tag), parent)
        if at not in taken and score > best.setdefault(holder, score) - way.lead() / 2:
            taken.update(extent := way.extent(leaves, at))
            yield extent, confidence


def _all(way: Way, leaves: Sequence[Leaf], rated: _Rated) -> Iterator[tuple[range, float]]:
    return ((range(at, at + 1), confidence) for at, _, confidence in rated)


_CHOOSE = {"one": _the_best, "list": _the_items, "text": _all}


def _apart(found: Sequence[Match]) -> Iterator[Match]:
    """Where two fields decide for one leaf, the surer has it. A long text gives way to a value."""
    taken = set[int]()
    for match in sorted(found, key=lambda each: (each.field.count == "text", -each.confidence)):
        if not match.field.decides:
            yield match
        elif taken.isdisjoint(match.extent):
            taken.update(match.extent)
            yield match


def line_of(leaves: Sequence[Leaf], at: int, tag: str) -> range:
    """The leaves that are one line of text with leaf `at`, within the element that holds it.

    A word in bold or a link is a part of the line. At its ends, a badge, a label or a
    footnote is not.
    """
    holder = leaves[at].parent
    while holder.name != tag and _is_phrase(holder) and holder.parent:
        holder = holder.parent

    def joins(leaf: int, right: int) -> bool:
        if not (0 <= leaf < len(leaves)) or leaves[right].spacing.startswith(BREAK):
            return False
        return leaves[leaf].parent.shared_with(holder) is holder

    def is_plain(leaf: int) -> bool:
        inside = list(takewhile(lambda each: each is not holder, leaves[leaf].parent.lineage()))
        return all(map(_is_phrase, inside)) and not (inside and _ASIDE.search(leaves[leaf].text))

    first = last = at
    while joins(first - 1, first):
        first -= 1
    while joins(last + 1, last + 1):
        last += 1
    while first < at and not is_plain(first):
        first += 1
    while last > at and not is_plain(last):
        last -= 1
    return range(first, last + 1)


def _is_phrase(element: Ancestor) -> bool:
    return element.name in _PHRASES and not element.marks
