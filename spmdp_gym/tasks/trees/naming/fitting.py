"""Learns what names each field, from the leaves that the examples' values came from."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ....data.tree import Tree
from ..grammar import LabelPath, element_paths
from ..inputs.leaves import BREAK
from ..inputs.outline import Outline
from ..targets.alignment import Aligned
from .cue_weights import ExampleValue, Site
from .matching import NamedField, Names, matches
from .selectors import MIN_CONFIDENCE, Selector

_SENTENCE = re.compile(r"(?: \S+){7}\w\.$")
_MOST_SELECTORS = 12
_MISSES = 0.04  # Selectors decide if they get at most this share wrong, or one value of 8 pages.


class _Misses(NamedTuple):
    """How a field's selectors do on the examples."""

    wrong: int
    missed: int
    values: int
    others: int  # How many of the leaves that they name are other fields' values.


def fit_names(examples: Sequence[Aligned], lists: Collection[str], cuts: Collection[str]) -> Names:
    """`lists` are the labels that may repeat, and `cuts` the kinds of element that are cut."""
    outline = Outline([example.leaves for example in examples])
    values = defaultdict[LabelPath, list[ExampleValue]](list)
    for document, (first, example) in enumerate(zip(outline.firsts, examples, strict=True)):
        for path, own in _sources_by_value(example.goal, (), iter(example.sources)):
            values[path].append(ExampleValue(document, [first + at for at in own]))
    site = Site(outline, values)
    fields = []
    for path, shown in values.items():
        kinds = Counter(outline.leaves[value.leaves[0]].parent.signature for value in shown)
        kind = next((kind for kind, _ in kinds.most_common() if kind in cuts), None)
        fields.append(_field(site, path, any(label in lists for label in path[1:]), kind))
    names = Names(fields, site.labels)
    rows = {field.path[:-1] for field in fields if field.path[-2:-1] and field.path[-2] in lists}
    if not rows:
        return names
    items = Counter(p for each in examples for p in element_paths(each.goal) if p[-1] in lists)
    items.subtract(m.field.path[:-1] for found in names.find(outline) for m in found if m.begins)
    return Names(fields, site.labels, frozenset(path for path in rows if items[path] == 0))


def _sources_by_value(
    node: Tree, path: LabelPath, sources: Iterator[int | None]
) -> Iterator[tuple[LabelPath, list[int]]]:
    """The input leaves of each element's own text."""
    path, own = (*path, node.label), []
    for child in node.children:
        if isinstance(child, Tree):
            yield from _sources_by_value(child, path, sources)
        elif (source := next(sources)) is not None:
            own.append(source)
    if own:
        yield path, own


def _field(site: Site, path: LabelPath, repeats: bool, kind: str | None) -> NamedField:
    """The first of `_guesses` that finds the examples' values, or else one that only checks."""
    values = site.values[path]
    in_parts = any(value.leaves[1:] for value in values)
    fields = (
        NamedField(path, *each, True, kind, in_parts) for each in _guesses(site, values, repeats)
    )
    best, fewest = None, math.inf
    for field in fields:
        if field.holds == "one" and len(field.selectors) > 1:
            yields = (
                _misses(site, field._replace(selectors=[w]), values).wrong for w in field.selectors
            )
            pairs = zip(field.selectors, yields, strict=True)
            field = field._replace(
                selectors=[selector._replace(yields=n > 0) for selector, n in pairs]
            )
        wrong, missed, count, others = _misses(site, field, values)
        picks = field.holds == "list" and wrong > 0
        errors = missed + (others if picks else wrong)
        if wrong + missed < fewest and errors <= max(
            _MISSES * count, 2 * (len(site.outline.inputs) >= 8)
        ):
            best, fewest = field._replace(picks=picks), wrong + missed
        if not fewest:
            break
    check = NamedField(path, "text", [], False, kind, in_parts)
    return best or check._replace(selectors=[site.text_selector(values, shuns=False)])


def _guesses(
    site: Site, values: Sequence[ExampleValue], repeats: bool
) -> Iterator[tuple[str, list[Selector]]]:
    """Guesses at what a field `holds`, each with its selectors. The simplest comes first.

    Values in one kind of element first share a selector, unless their labels differ as `Price:`
    and `Sale:` do. In the next guess, any text that seems to be a label tells selectors apart.
    """
    has_blocks = any(map(partial(_has_blocks, site), values))
    # One paragraph in each example may be several on other pages.
    ends = (site.outline.leaves[value.leaves[-1]] for value in values)
    is_prose = all(x.parent.name == "p" and _SENTENCE.search(x.text) and not x.piece for x in ends)
    if not repeats and (has_blocks or is_prose):
        yield "text", [site.text_selector(values)]
    if not repeats and has_blocks:
        return
    cues, firsts = site.cues, [value.leaves[0] for value in values]
    labels = [site.label(first) for first in firsts]
    formal = [
        label if cues.formal[cues.labels[at]] else None
        for at, label in zip(firsts, labels, strict=True)
    ]
    on_a_page = Counter(
        page for page, _ in {(v.document, label) for v, label in zip(values, formal, strict=True)}
    )
    if max(on_a_page.values()) > 2:  # Each item of this list has a label of its own.
        formal = [None] * len(values)
    markup = (cues.markup[kind] for kind in site.outline.kinds.codes[firsts])
    places = [
        (dict(own)["path"], site.outline.leaves[at].parent.signature)
        for at, own in zip(firsts, markup, strict=True)
    ]
    for split in (formal, labels)[: 1 + (formal != labels)]:
        groups = defaultdict[tuple, list[ExampleValue]](list)
        for value, *key in zip(values, places, split, strict=True):
            groups[tuple(key)].append(value)
        commonest = sorted(groups.values(), key=len, reverse=True)[:_MOST_SELECTORS]
        # Lists of one item cannot show that an item's place in its list means nothing.
        is_short = repeats and len(values) == len({value.document for value in values})
        for anywhere in (True, False)[not is_short :]:
            selectors = [site.selector(own, values, repeats, anywhere) for own in commonest]
            yield "list" if repeats else "one", selectors
    # Last, the values may be whole elements with classed parts, as an amount and an ingredient.
    for tag in sorted({site.holder(value) for value in values if value.leaves[1:]})[:1]:
        yield "list" if repeats else "one", [site.selector(values, values, repeats, True, tag)]


def _has_blocks(site: Site, value: ExampleValue) -> bool:
    leaves = site.outline.leaves
    return any(b != a + 1 or leaves[b].spacing.startswith(BREAK) for a, b in pairwise(value.leaves))


def _misses(site: Site, field: NamedField, values: Sequence[ExampleValue]) -> _Misses:
    """Another leaf with a value's text is as good as its own."""
    leaves, firsts = site.outline.leaves, site.outline.firsts
    ours = {(v.document, *v.leaves) for v in values}
    if field.holds == "text":
        ours = {(v.document, at) for v in values for at in v.leaves}
    theirs = {
        (page, *(firsts[page] + at for at in match.extent))
        for page, match in matches(field, site.cues)
        if match.confidence >= MIN_CONFIDENCE
    }
    wanted, found = (
        Counter((page, *(leaves[at].text for at in own)) for page, *own in some)
        for some in (ours, theirs)
    )
    others = sum(site.wanted[first] for _, first, *_ in theirs - ours)
    return _Misses((found - wanted).total(), (wanted - found).total(), len(ours), others)
