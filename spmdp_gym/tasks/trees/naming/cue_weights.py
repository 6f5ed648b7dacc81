"""Makes a `Selector` from the examples' values: the cues that they share, and what each weighs."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..grammar import LabelPath
from ..inputs.leaves import BREAK, STRUCK
from ..inputs.outline import LONGEST_TEXT, MISSING, Outline
from .cues import Cue, Cues, is_mark, marks_of
from .selectors import ENOUGH, OWN_MARK, POSITION, Selector, line_of

# How much a cue says, and how likely it is to last. A label or a header weighs `ENOUGH`, and the
# cues of position that are not listed weigh `POSITION`.
_WEIGHTS = {"wording": 4.5, "marks": 3.0, "tag": 1.5, "path": 1.0, "shape": 1.5, "column": 1.5}
_WEIGHTS |= {"use": 3.0, "pieces before": 1.5, "pieces after": 1.5}
_BESIDE = 3.0  # The text just before or after a value, if it seems to name it.

_MOST_TESTS = 24
_PLAIN_TAG = re.compile("a|b|div|em|font|i|li|p|span|strong|td|tr|ul")  # Any text has these.
_NOT_TEXT = ("aside", "figure", "nav", "form", "button")
_ORDER = ("alike", "position 1", "before", "after", "left", "right", "pieces")
_SAME_PART = 10  # Leaves this near to each other are in the same part of the page.


class ExampleValue(NamedTuple):
    """A value of the examples."""

    document: int
    leaves: list[int]  # Numbered through all the documents.


class Site:
    """The examples' leaves and values, from which `selector` and `text_selector` learn."""

    def __init__(self, outline: Outline, values: dict[LabelPath, list[ExampleValue]]) -> None:
        self.outline, self.values = outline, values
        self.cues = cues = Cues(outline, ())
        self.wanted = np.zeros(len(outline.leaves), np.bool_)
        self.wanted[[at for own in values.values() for value in own for at in value.leaves]] = True
        for path, own in values.items():
            values[path] = best_named_copies(cues, path, own, self.wanted)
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
        if not words or cues.formal[leaf] or (value := cues.after[leaf]) == MISSING:
            return bool(words and cues.formal[leaf])
        row = outline.shared[leaf + 1 : value + 1].min()
        begins = outline.element_first_leaves[row] > cues.before[leaf]
        if len(outline.inputs) > 1:
            same_line = not any(
                x.spacing.startswith(BREAK) for x in outline.leaves[leaf + 1 : value + 1]
            )
            return bool(self.recurs[leaf] and (begins or same_line))
        is_name = not words.isdisjoint(re.findall(r"[^\W\d_]+", path[-1].lower()))
        return is_name or bool(begins and self.rows[outline.element_kinds.codes[row]] > 1)

    def label(self, leaf: int) -> Cue | None:
        """The cue of a leaf's label, if that is a known one."""
        label, (values, codes) = self.cues.labels[leaf], self.cues.columns["label"]
        is_known = label != MISSING and self._key(label) in self.labels
        return ("label", values[codes[leaf]]) if is_known else None

    def _rarity(self, cue: Cue, values: Sequence[ExampleValue]) -> float:
        """Of the leaves that have this cue of markup, the share that show the values."""
        leaves = np.array([at for value in values for at in value.leaves])
        return float(
            self.cues.have(cue, leaves).sum() / self.sizes[self.cues.kinds_with(cue)].sum()
        )

    def _shared(self, leaves: Sequence[int]) -> list[Cue]:
        first, all_of = sorted(self.cues.of(leaves[0])), np.array(leaves)
        return [cue for cue in first if self.cues.have(cue, all_of).all()]

    def selector(
        self,
        own: Sequence[ExampleValue],
        values: Sequence[ExampleValue],
        repeats: bool,
        anywhere: bool,
        tag: str = "",
    ) -> Selector:
        """A selector for `own`, some of a field's `values`. `anywhere` ignores their order.

        With a `tag`, each value is all the text of such an element.
        """
        outline, firsts = self.outline, [value.leaves[0] for value in own]
        named = [at for value in own for at in value.leaves] if tag else firsts
        first, pages = firsts[0], {value.document for value in own}
        shared = [
            cue for cue in self._shared(named) if not (anywhere and cue[0].startswith(_ORDER))
        ]
        weights, label = self._weights(own, values, shared, repeats)
        # On another selector's page, this one may match a text that is not wanted there.
        others = list({value.document for value in values} - pages)
        rivals = self._rivals(values) & ~np.isin(outline.documents, others)
        parent = outline.leaves[first].parent
        parent = next((each for each in parent.lineage() if each.name == tag), parent)
        marked = next((e for e in parent.lineage() if marks_of(e) or e.name == "html"), parent)
        element = {("in", mark) for mark in marks_of(marked)} | {("in", parent.name)}
        required: list[Collection] = [{cue for cue in weights if cue[0] == "use"}]
        required.append(element if repeats and not label else element | {label})
        required += [{("in", parent.name)}] * (repeats and bool(label))
        whole, tag = bool(tag), tag or self.holder(own[0])
        opens = all(line_of(outline.leaves, at, tag, whole).start == at for at in firsts)
        lines = (
            (line_of(outline.leaves, at, tag, whole), v) for at, v in zip(firsts, own, strict=True)
        )
        closes = all(line.stop == value.leaves[-1] + 1 for line, value in lines)
        shunned = [("is label", "1")] * (("is label", "0") in shared)
        shunned += self._unseen(STRUCK, values) + self._classes_beside(weights, rivals, values)
        tests, kinds = self._tests(weights, rivals, required), outline.element_kinds.values
        inside = sorted(
            {k.signature for k in kinds if k.parent and k.parent.signature == parent.signature}
        )
        return Selector(
            [*weights], [*weights.values()], tests, shunned, tag, inside, opens, closes, whole
        )

    def _weights(
        self,
        own: Sequence[ExampleValue],
        values: Sequence[ExampleValue],
        shared: list[Cue],
        repeats: bool,
    ) -> tuple[dict[Cue, float], Cue | None]:
        """The weight of each shared cue that counts, and the label that a value must have."""
        cues, first, weights = self.cues, own[0].leaves[0], dict[Cue, float]()
        label, pages = self.label(first), {value.document for value in own}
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
                weights[cue] /= 3 if name == "own" or _PLAIN_TAG.fullmatch(cue[1]) else 1
            elif name == "header" and not self.wanted[header := cues.headers[first]]:
                in_th = cues.have(("in", "th"), np.array([header]))[0]
                weights[cue] = ENOUGH if in_th or len(own) > len(pages) else POSITION
            elif name in ("before", "after"):
                other = (cues.before if name == "before" else cues.after)[first]
                if self.recurs[other] and not self.wanted[other]:
                    names = label if name == "before" else self._is_unit(first, other)
                    weights[cue] = _BESIDE if names and not (repeats and label) else POSITION
            elif name == "label":
                weights |= {cue: ENOUGH} if cue == label else {}
            elif name == "wording":  # One value cannot show that its words come again.
                weights[cue] = _WEIGHTS[name] if len(own) > 1 else POSITION
            elif name not in ("header", "is label"):
                weights[cue] = _WEIGHTS.get(name, POSITION) * (1 + (cue == ("shape", "number")))
        if label and weights.get(("header", self._key(cues.headers[first]))) == ENOUGH:
            weights.pop(label, None)  # It is the last cell of the header's row.
            label = None
        return weights, label

    def _classes_beside(
        self, weights: dict[Cue, float], rivals: np.ndarray, values: Sequence[ExampleValue]
    ) -> list[Cue]:
        """The classes of the elements most like the values' own, such as a list price's."""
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

    def holder(self, value: ExampleValue) -> str:
        """The tag of the lowest element that has all of a value."""
        first, last = (self.outline.leaves[value.leaves[end]].parent for end in (0, -1))
        return first.shared_with(last).name

    def _is_unit(self, leaf: int, following: int) -> bool:
        """Whether the two have an element to themselves, as in `<li><b>3</b> bedrooms</li>`."""
        shared, last = self.outline.shared, following + 1 == len(self.outline.leaves)
        both = shared[leaf + 1 : following + 1].min()
        return bool(shared[leaf] < both and (last or shared[following + 1] < both))

    def text_selector(self, values: Sequence[ExampleValue], shuns: bool = True) -> Selector:
        """Picks all the text of the elements that hold the values. It `shuns` rivals there."""
        cues, leaves = self.cues, [at for value in values for at in value.leaves]
        shared = self._shared(leaves)
        weights = {
            cue: OWN_MARK * self._rarity(cue, values) ** 0.5
            for cue in shared
            if cue[0] == "in" and not (shuns and _PLAIN_TAG.fullmatch(cue[1]))
        }
        if (label := self.label(leaves[0])) in shared and cues.formal[cues.labels[leaves[0]]]:
            weights[label] = ENOUGH
        weights = weights or {("use", "0"): POSITION}
        rivals = self._rivals(values, twins=False)
        shunned = (
            self._intruders([*weights], leaves, rivals) + self._unseen(_NOT_TEXT + STRUCK, values)
            if shuns
            else []
        )
        tests = self._tests(weights, rivals, [])
        whole = not shuns and all(self._has_whole_lines(value) for value in values)
        return Selector([*weights], [*weights.values()], tests, shunned, "", [], whole, whole)

    def _intruders(self, around: list[Cue], leaves: list[int], rivals: np.ndarray) -> list[Cue]:
        """For each kind of rival inside a text, such as an advert, a class or else a tag that the
        text never has. A link or a word in bold says nothing of the block that it is in."""
        cues, kinds, inside = self.cues, self.outline.kinds.codes, np.flatnonzero(rivals)
        ours = set().union(*(cues.markup[kind] for kind in set(kinds[leaves])))
        ours |= {("in", tag) for tag in ("a", "b", "em", "font", "i", "span", "strong")}
        found = set[Cue]()
        for kind in np.unique(kinds[inside[cues.table(around, inside).all(axis=1)]]):
            if own := sorted(cue for cue in cues.markup[kind] - ours if cue[0] == "in"):
                marks = [cue for cue in own if is_mark(cue)]
                found.update(marks or own)
        return sorted(found)

    def _has_whole_lines(self, value: ExampleValue) -> bool:
        seen = set[int]()
        for at in value.leaves:
            seen.update(() if at in seen else line_of(self.outline.leaves, at, ""))
        return seen == set(value.leaves)

    def _unseen(self, tags: Sequence[str], values: Sequence[ExampleValue]) -> list[Cue]:
        leaves = np.array([at for value in values for at in value.leaves])
        return [("in", tag) for tag in tags if not self.cues.have(("in", tag), leaves).any()]

    def _rivals(self, values: Sequence[ExampleValue], twins: bool = True) -> np.ndarray:
        """All other leaves. With `twins`, not those that show a page's only value once more."""
        outline, rivals = self.outline, np.ones(len(self.outline.leaves), np.bool_)
        rivals[[at for value in values for at in value.leaves]] = False
        if twins and len(values) == len({value.document for value in values}):
            rivals &= ~copies_of(outline, values)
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
        if any(all(sizes[k] == POSITION for k in test) for test in tests):
            # Only its position tells a value from a rival. It holds while their number does.
            required = [*required, {cue for cue in cues if cue[0].startswith("alike")}]
        names = (name in ("wording", "after") for name, _ in cues)
        words = {k for k, is_word in enumerate(names) if is_word and sizes[k] > POSITION}
        if any(all(k in words or sizes[k] == POSITION for k in test) for test in tests):
            tests.append(words)  # The same goes for its words, as with `3 beds` and `2 baths`.
        tests += [{k for k, cue in enumerate(cues) if cue in some} for some in (*required, cues)]
        return [sorted(test) for test in tests if test]


def copies_of(outline: Outline, values: Sequence[ExampleValue]) -> np.ndarray:
    """Whether each leaf has the text of its page's value. A page has at most one."""
    texts, shown = outline.whole_texts.codes, np.full(len(outline.inputs), MISSING)
    shown[[value.document for value in values]] = texts[[value.leaves[0] for value in values]]
    return texts == shown[outline.documents]


def best_named_copies(
    cues: Cues, path: LabelPath, values: list[ExampleValue], wanted: np.ndarray
) -> list[ExampleValue]:
    """A field's values, moved to the place that shows them all and is named best, if there is one.

    A title is often in five places, and with few examples, a related product or a breadcrumb may
    show all the values by chance. The leaves that are `wanted` for other fields stay theirs.
    """
    outline, pages = cues.outline, {value.document for value in values}
    if len(pages) < len(values) or any(value.leaves[1:] for value in values):
        return values
    places = defaultdict[tuple, dict[int, int]](dict)
    taken = {value.leaves[0] for value in values}
    for at in sorted(taken.union(np.flatnonzero(copies_of(outline, values) & ~wanted).tolist())):
        leaf, page = outline.leaves[at], int(outline.documents[at])
        element = tuple(
            (each.name, *marks_of(each)) for each in (leaf.parent, leaf.parent.parent) if each
        )
        places[element, leaf.use, None].setdefault(page, at)
        places[element, leaf.use, cues.keys.codes[cues.before[at]]].setdefault(page, at)
    words = [word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", path[-1].lower())]

    others = wanted.copy()
    others[[*taken]] = False
    on_pages = np.isin(outline.documents, [*pages])

    def merit(place: tuple) -> tuple[int, bool]:
        (element, _, label), own = place, list(places[place].values())
        alike = np.isin(outline.kinds.codes, outline.kinds.codes[own]) & on_pages
        text = "" if label is None else cues.keys.values[label]
        is_labelled = bool(text) and (
            cues.formal[cues.before[own[0]]] or len(text) < 5 or len(own) > 2
        )
        if not is_labelled and np.count_nonzero(alike) > len(own):
            return 0, False
        near = " ".join(
            [*(name for each in element for name in each), text if is_labelled else ""]
        ).lower()
        is_named = any(word in near for word in words) or "h1" in near.split()
        is_aside = any(
            cues.have(("in", tag), np.array(own)).any() for tag in ("head", "nav", "aside")
        )
        is_beside = all(others[max(at - _SAME_PART, 0) : at + _SAME_PART].any() for at in own)
        return 2 + 4 * is_named + 2 * is_beside + is_labelled - is_aside, taken == set(own)

    merits = {place: merit(place) for place, own in places.items() if len(own) == len(pages)}
    best = max(merits, key=merits.__getitem__, default=None)
    if best is None or not merits[best][0]:
        return values
    return [ExampleValue(page, [at]) for page, at in places[best].items()]
