"""Learns what names each field, from the leaves that the examples' values came from."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....data.tree import Tree
from ..documents.alignment import Sources
from ..documents.expectations import element_paths
from ..documents.leaves import BREAK, STRUCK, Leaf
from ..documents.outline import LONGEST_TEXT, Outline
from ..documents.series import MISSING
from ..grammar import LabelPath
from .cues import Cue, Cues, marks_of
from .facts import begin_items
from .matching import ENOUGH, MIN_CONFIDENCE, OWN_MARK, Field, Names, Way, line_of, matches
from .showings import Value, plainest_showing

# How much a cue says, and how likely it is to last. A label or a header weighs `ENOUGH`, and the
# cues of position that are not listed weigh `_POSITION`.
_WEIGHTS = {"marks": 3.0, "tag": 1.5, "path": 1.0, "shape": 1.5, "column": 1.5}
_WEIGHTS |= {"use": 3.0, "pieces before": 1.5, "pieces after": 1.5}
_POSITION = 0.5
_BESIDE = 3.0  # The text just before or after a value, if it seems to name it.

_MOST_WAYS = 12
_MOST_TESTS = 24
_MISSES = 0.04  # Ways decide if they get at most this share of the examples wrong, or one in 8.
_PLAIN_TAGS = frozenset(
    ["a", "b", "div", "em", "font", "i", "li", "p", "span", "strong", "td", "tr", "ul"]
)  # Any text has these.
_NOT_TEXT = ("aside", "figure", "nav", "form", "button")


class _Misses(NamedTuple):
    """How a field's ways do on the examples."""

    wrong: int
    missed: int
    values: int
    others: int  # How many of the leaves that they name are other fields' values.


def fit_names(
    inputs: Sequence[Sequence[Leaf]],
    outputs: Sequence[Tree],
    aligned: Sequence[Sources],
    lists: Collection[str],
    cuts: Collection[str],
) -> Names:
    """`lists` are the labels that may repeat, and `cuts` the kinds of element that are cut."""
    outline, values = Outline(inputs), defaultdict[LabelPath, list[Value]](list)
    for document, (output, sources) in enumerate(zip(outputs, aligned, strict=True)):
        for path, own in _sources_by_value(output, (), iter(sources)):
            values[path].append(Value(document, [outline.firsts[document] + at for at in own]))
    site = _Site(outline, values)
    fields = []
    for path, own in values.items():
        kinds = Counter(outline.leaves[value.leaves[0]].parent.signature for value in own)
        kind = next((kind for kind, _ in kinds.most_common() if kind in cuts), None)
        fields.append(site.field(path, any(label in lists for label in path[1:]), kind))
    names = Names(fields, site.labels)
    items = Counter(
        path for output in outputs for path in element_paths(output) if path[-1] in lists
    )
    for leaves, found in zip(inputs, names.find(outline), strict=True):
        items.subtract(m.field.path[:-1] for m, begins in begin_items(leaves, found) if begins)
    rows = {field.path[:-1] for field in fields if field.path[-2:-1] and field.path[-2] in lists}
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


class _Site:
    """The examples' leaves and values."""

    def __init__(self, outline: Outline, values: dict[LabelPath, list[Value]]) -> None:
        self.outline, self.values = outline, values
        self.cues = cues = Cues(outline, ())
        self.wanted = np.zeros(len(outline.leaves), np.bool_)
        self.wanted[[at for own in values.values() for value in own for at in value.leaves]] = True
        for path, own in values.items():
            values[path] = plainest_showing(cues, path, own, self.wanted)
            for some, is_wanted in ((own, False), (values[path], True)):
                self.wanted[[at for value in some for at in value.leaves]] = is_wanted
        pairs = np.unique(outline.documents * len(cues.keys.values) + cues.keys.codes)
        pages = np.bincount(pairs % len(cues.keys.values))[cues.keys.codes]
        self.recurs = pages >= min(2, len(outline.inputs))
        self.sizes = np.bincount(outline.kinds.codes)
        self.rows = np.bincount(outline.element_kinds.codes)
        self.labels = frozenset(
            self._key(label)
            for path, own in values.items()
            for label in (cues.before[value.leaves[0]] for value in own)
            if self._seems_a_label(label, path)
        )
        self.cues = Cues(outline, self.labels)

    def _seems_a_label(self, leaf: int, path: LabelPath) -> bool:
        """Of a text just before a value. One page cannot show that a text recurs, so there it must
        begin one of several rows, or be like the field's name."""
        outline, cues = self.outline, self.cues
        if leaf == MISSING or self.wanted[leaf] or len(outline.leaves[leaf].text) >= LONGEST_TEXT:
            return False
        words = set(re.findall(r"[^\W\d_]+", outline.leaves[leaf].text.lower()))
        if not words or cues.formal[leaf]:
            return bool(words)
        value = cues.after[leaf]
        row = outline.shared[leaf + 1 : value + 1].min()
        begins = outline.element_first_leaves[row] > cues.before[leaf]
        if len(outline.inputs) > 1:
            same_line = not any(
                x.spacing.startswith(BREAK) for x in outline.leaves[leaf + 1 : value + 1]
            )
            return bool(self.recurs[leaf] and (begins or same_line))
        is_name = not words.isdisjoint(re.findall(r"[^\W\d_]+", path[-1].lower()))
        return is_name or bool(begins and self.rows[outline.element_kinds.codes[row]] > 1)

    def field(self, path: LabelPath, repeats: bool, kind: str | None) -> Field:
        """The first of `_readings` that finds the examples' values, or else a mere check."""
        values = self.values[path]
        in_parts = any(value.leaves[1:] for value in values)
        fields = (
            Field(path, *each, True, kind, in_parts) for each in self._readings(values, repeats)
        )
        best, fewest = None, math.inf
        for field in fields:
            if field.count == "one" and len(field.ways) > 1:
                yields = (self._misses(field._replace(ways=[w]), values).wrong for w in field.ways)
                pairs = zip(field.ways, yields, strict=True)
                field = field._replace(ways=[way._replace(yields=n > 0) for way, n in pairs])
            wrong, missed, count, others = self._misses(field, values)
            picks = field.count == "list" and wrong > 0
            errors = missed + (others if picks else wrong)
            if wrong + missed < fewest and errors <= max(_MISSES * count, 2 * (count >= 8)):
                best, fewest = field._replace(picks=picks), wrong + missed
            if not fewest:
                break
        check = Field(path, "text", [], False, kind, in_parts)
        return best or check._replace(ways=[self._wide_way(values, shuns=False)])

    def _readings(self, values: Sequence[Value], repeats: bool) -> Iterator[tuple[str, list[Way]]]:
        """A field's count and ways. Values in one kind of element are first taken for one way,
        unless their labels differ as `Price:` and `Sale:` do. Then any label tells ways apart."""
        if not repeats and any(map(self._has_blocks, values)):
            yield "text", [self._wide_way(values)]
            return
        cues, firsts = self.cues, [value.leaves[0] for value in values]
        labels = [self._label(first) for first in firsts]
        formal = [
            label if cues.formal[cues.labels[at]] else None
            for at, label in zip(firsts, labels, strict=True)
        ]
        on_a_page = Counter(
            page
            for page, _ in {(v.document, label) for v, label in zip(values, formal, strict=True)}
        )
        if max(on_a_page.values()) > 2:  # Each item of this list has a label of its own.
            formal = [None] * len(values)
        markup = (cues.markup[kind] for kind in self.outline.kinds.codes[firsts])
        places = [
            (dict(own)["path"], self.outline.leaves[at].parent.signature)
            for at, own in zip(firsts, markup, strict=True)
        ]
        for split in (formal, labels)[: 1 + (formal != labels)]:
            groups = defaultdict[tuple, list[Value]](list)
            for value, *key in zip(values, places, split, strict=True):
                groups[tuple(key)].append(value)
            commonest = sorted(groups.values(), key=len, reverse=True)[:_MOST_WAYS]
            yield (
                "list" if repeats else "one",
                [self._way(own, values, repeats) for own in commonest],
            )

    def _has_blocks(self, value: Value) -> bool:
        leaves = self.outline.leaves
        return any(
            b != a + 1 or leaves[b].spacing.startswith(BREAK) for a, b in pairwise(value.leaves)
        )

    def _misses(self, field: Field, values: Sequence[Value]) -> _Misses:
        """Another leaf with a value's text is as good as its own."""
        leaves, firsts = self.outline.leaves, self.outline.firsts
        ours = {(v.document, *v.leaves) for v in values}
        if field.count == "text":
            ours = {(v.document, at) for v in values for at in v.leaves}
        theirs = {
            (page, *(firsts[page] + at for at in match.extent))
            for page, match in matches(field, self.cues)
            if match.confidence >= MIN_CONFIDENCE
        }
        wanted, found = (
            Counter((page, *(leaves[at].text for at in own)) for page, *own in some)
            for some in (ours, theirs)
        )
        others = sum(self.wanted[first] for _, first, *_ in theirs - ours)
        return _Misses((found - wanted).total(), (wanted - found).total(), len(ours), others)

    def _label(self, leaf: int) -> Cue | None:
        """The cue of a leaf's label, if that is a known one."""
        label, (values, codes) = self.cues.labels[leaf], self.cues.columns["label"]
        is_known = label != MISSING and self._key(label) in self.labels
        return ("label", values[codes[leaf]]) if is_known else None

    def _rarity(self, cue: Cue, values: Sequence[Value]) -> float:
        """Of the leaves that have this cue of markup, the share that show the values."""
        leaves = np.array([at for value in values for at in value.leaves])
        return float(
            self.cues.have(cue, leaves).sum() / self.sizes[self.cues.kinds_with(cue)].sum()
        )

    def _shared(self, leaves: Sequence[int]) -> list[Cue]:
        first, all_of = sorted(self.cues.of(leaves[0])), np.array(leaves)
        return [cue for cue in first if self.cues.have(cue, all_of).all()]

    def _way(self, own: Sequence[Value], values: Sequence[Value], repeats: bool) -> Way:
        """The way that some of a field's values are shown."""
        cues, outline, firsts = self.cues, self.outline, [value.leaves[0] for value in own]
        first, weights = firsts[0], dict[Cue, float]()
        label, pages, shared = self._label(first), {v.document for v in own}, self._shared(firsts)
        has_class = any(
            name == "own" and self._rarity((name, x), values) == 1 for name, x in shared
        )
        # A text that only seems to be a label is not needed beside a class of the field's own.
        if label not in shared or (has_class and not cues.formal[cues.labels[first]]):
            label = None
        for cue in shared:
            name = cue[0]
            if name in ("in", "own"):
                weights[cue] = OWN_MARK * self._rarity(cue, values) ** 0.5
                weights[cue] /= 3 if name == "own" or cue[1] in _PLAIN_TAGS else 1
            elif name == "header" and not self.wanted[header := cues.headers[first]]:
                in_th = cues.have(("in", "th"), np.array([header]))[0]
                weights[cue] = ENOUGH if in_th or len(own) > len(pages) else _POSITION
            elif name in ("before", "after"):
                other = (cues.before if name == "before" else cues.after)[first]
                if self.recurs[other] and not self.wanted[other]:
                    names = label if name == "before" else self._is_unit(first, other)
                    weights[cue] = _BESIDE if names and not (repeats and label) else _POSITION
            elif name == "label":
                weights |= {cue: ENOUGH} if cue == label else {}
            elif name not in ("header", "is label"):
                weights[cue] = _WEIGHTS.get(name, _POSITION) * (1 + (cue == ("shape", "number")))
        if label and weights.get(("header", self._key(cues.headers[first]))) == ENOUGH:
            weights.pop(label, None)  # It is the last cell of the header's row.
            label = None
        # Another way's page may show this way too, with a text that is not wanted there.
        others = list({value.document for value in values} - pages)
        rivals = self._rivals(values) & ~np.isin(outline.documents, others)
        parent = outline.leaves[first].parent
        marked = next((e for e in parent.lineage() if marks_of(e) or e.name == "html"), parent)
        element = {("in", mark) for mark in marks_of(marked)} | {("in", parent.name)}
        required = [{cue for cue in weights if cue[0] == "use"}]
        required.append(element if repeats and not label else element | {label})
        required += [{("in", parent.name)}] * (repeats and bool(label))
        tag = self._holder(own[0])
        opens = all(line_of(outline.leaves, at, tag).start == at for at in firsts)
        lines = ((line_of(outline.leaves, at, tag), v) for at, v in zip(firsts, own, strict=True))
        closes = all(line.stop == value.leaves[-1] + 1 for line, value in lines)
        shunned = [("is label", "1")] * (("is label", "0") in shared)
        shunned += self._unseen(STRUCK, values) + self._classes_beside(weights, rivals, values)
        tests, kinds = self._tests(weights, rivals, required), outline.element_kinds.values
        inside = sorted(
            {k.signature for k in kinds if k.parent and k.parent.signature == parent.signature}
        )
        return Way(
            [*weights],
            [*weights.values()],
            tests,
            shunned,
            tag,
            inside,
            opens,
            closes,
        )

    def _classes_beside(
        self, weights: dict[Cue, float], rivals: np.ndarray, values: Sequence[Value]
    ) -> list[Cue]:
        """The classes of the elements that are most like the values' own, such as a list price's."""
        cues, kinds = self.cues, self.outline.kinds.codes
        if not any(name == "own" for name, _ in weights):
            return []
        ours = set().union(*(cues.markup[kinds[value.leaves[0]]] for value in values))
        likeness = sum(cues.kinds_with(cue) * w for cue, w in weights.items() if cue[0] == "in")
        closest = sorted(np.unique(kinds[rivals]), key=lambda kind: -np.take(likeness, kind))
        theirs = {cue for kind in closest[:_MOST_TESTS] for cue in cues.markup[kind]}
        return sorted(cue for cue in theirs - ours if cue[0] == "own")

    def _key(self, leaf: int) -> str:
        return str(self.cues.keys.values[self.cues.keys.codes[leaf]])

    def _holder(self, value: Value) -> str:
        first, last = (self.outline.leaves[value.leaves[end]].parent for end in (0, -1))
        return first.shared_with(last).name

    def _is_unit(self, leaf: int, following: int) -> bool:
        """Whether the two have an element to themselves, as in `<li><b>3</b> bedrooms</li>`."""
        shared, last = self.outline.shared, following + 1 == len(self.outline.leaves)
        both = shared[leaf + 1 : following + 1].min()
        return bool(shared[leaf] < both and (last or shared[following + 1] < both))

    def _wide_way(self, values: Sequence[Value], shuns: bool = True) -> Way:
        """The elements that all the values' leaves lie in, without those of the rivals among them."""
        cues, leaves = self.cues, [at for value in values for at in value.leaves]
        weights = {
            cue: OWN_MARK * self._rarity(cue, values) ** 0.5
            for cue in self._shared(leaves)
            if cue[0] == "in" and not (shuns and cue[1] == "p")
        }
        weights = weights or {("use", "0"): _POSITION}
        rivals, shunned = self._rivals(values, twins=False), []
        if shuns:
            inside = np.flatnonzero(rivals)
            inside = inside[cues.table([*weights], inside).all(axis=1)]
            kinds = self.outline.kinds.codes
            ours = set().union(*(cues.markup[kind] for kind in set(kinds[leaves])))
            theirs = {cue for kind in set(kinds[inside]) for cue in cues.markup[kind]}
            # A link or a word in bold says nothing of the block that it is in.
            shunned = sorted(
                c
                for c in theirs - ours
                if c[0] == "in" and c[1] not in _PLAIN_TAGS - {"div", "li", "p", "ul"}
            )
            shunned += [cue for cue in self._unseen(_NOT_TEXT, values) if cue not in shunned]
        tests = self._tests(weights, rivals, [])
        whole = not shuns and all(self._has_whole_lines(value) for value in values)
        return Way([*weights], [*weights.values()], tests, shunned, "", [], whole, whole)

    def _has_whole_lines(self, value: Value) -> bool:
        seen = set[int]()
        for at in value.leaves:
            seen.update(() if at in seen else line_of(self.outline.leaves, at, ""))
        return seen == set(value.leaves)

    def _unseen(self, tags: Sequence[str], values: Sequence[Value]) -> list[Cue]:
        leaves = np.array([at for value in values for at in value.leaves])
        return [("in", tag) for tag in tags if not self.cues.have(("in", tag), leaves).any()]

    def _rivals(self, values: Sequence[Value], twins: bool = True) -> np.ndarray:
        """All other leaves. With `twins`, not those that show a page's only value once more."""
        outline, rivals = self.outline, np.ones(len(self.outline.leaves), np.bool_)
        rivals[[at for value in values for at in value.leaves]] = False
        if twins and len(values) == len({value.document for value in values}):
            texts, shown = outline.whole_texts.codes, np.full(len(outline.inputs), MISSING)
            shown[[v.document for v in values]] = texts[[v.leaves[0] for v in values]]
            rivals &= texts != shown[outline.documents]
        return rivals

    def _tests(
        self, weights: dict[Cue, float], rivals: np.ndarray, required: Sequence[Collection]
    ) -> list[list[int]]:
        """What the closest rivals lack, and what rivals that the examples never showed would."""
        cues, sizes = list(weights), np.array([*weights.values()])
        lacking = ~self.cues.table(cues, np.flatnonzero(rivals))
        totals, firsts = np.unique(
            lacking @ (sizes + 1e-6 * np.sqrt(np.arange(len(cues)) + 2)), return_index=True
        )
        tests: list[set[int]] = []
        for row in lacking[firsts[totals > 0]]:
            test = set(np.flatnonzero(row).tolist())
            if len(tests) < _MOST_TESTS and not any(other <= test for other in tests):
                tests.append(test)
        if any(all(sizes[k] == _POSITION for k in test) for test in tests):
            # Only its position tells a value from a rival. It holds while their number does.
            required = [*required, {cue for cue in cues if cue[0].startswith("alike")}]
        tests += [{k for k, cue in enumerate(cues) if cue in some} for some in (*required, cues)]
        return [sorted(test) for test in tests if test]
