"""`Selector`: a weighted set of cues, and the leaves of a page that it picks."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ..inputs.leaves import BREAK, INLINE, STRUCK, Ancestor, Leaf
from ..inputs.outline import kind_of
from .cues import MARKUP, NAMES, Cue, Cues, is_mark, key_of, markup_of

MIN_CONFIDENCE = 0.5
"""At this confidence, a leaf is as much like the examples' values as like what they passed over."""

DOUBTFUL = 0.25  # From here on a leaf is named, so that leaving it out can be reported.
ENOUGH = 10.0  # Cues of this weight tell a value from a rival, however many others are gone.
OWN_MARK = 6.0  # The weight of a class or a tag that only a field's values have.
POSITION = 0.5  # The weight of a cue of position, which a new sibling changes.
_WRAPPED = 0.85  # What an element's cues count for, once its text is in a new element.
_CLEAR_LEAD = 6.0  # Over the page's next best leaf.
_ASIDE = re.compile(r":$|^\[\w+]$|^[*†‡]+$")  # A label, or the sign of a footnote.
_PHRASE = re.compile("a|abbr|b|bdi|cite|code|em|font|i|kbd|mark|q|strong|su[bp]|u|var")


class Selector(NamedTuple):
    """Picks a field's values, like a CSS selector that still works when a few of its parts change.

    A field may have several, as for a usual price and a sale's. A *rival* is a leaf of the examples
    that is not such a value. Each of `tests` has the indices of the cues that some rival lacks. A
    value must have half of their weight in every test.
    """

    cues: Sequence[Cue]
    weights: Sequence[float]
    tests: Sequence[Sequence[int]]
    shunned: Sequence[Cue]  # Markup that no value has, such as `del` or an advert's class.
    tag: str  # The element that holds a value.
    inside: Sequence[str]  # The kinds of element that the examples have in such a one.
    opens: bool  # Whether a value begins where that element's line of text does.
    closes: bool  # Whether it ends where the line does.
    whole: bool = False  # Whether every element in that line is a part of it, whatever its class.
    yields: bool = False  # Whether it loses to another selector that matches on the same page.

    def rate(self, cues: Cues) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leaves that may be values, the weight of each one's cues, and its confidence."""
        weights, kinds = np.array(self.weights), cues.outline.kinds.codes
        markup = [(cues.kinds_with(c), w) for c, w in self.weighted if c[0] in MARKUP]
        scores = sum((have * weight for have, weight in markup), np.zeros(len(cues.markup)))
        likely = (scores >= min(sum(weight for _, weight in markup), ENOUGH) / 3)[kinds]
        for cue, weight in self.weighted:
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
        kept = confidence >= DOUBTFUL
        return leaves[kept], scores[kept], confidence[kept]

    @property
    def weighted(self) -> Iterator[tuple[Cue, float]]:
        return zip(self.cues, self.weights, strict=True)

    @property
    def labels(self) -> set[str]:
        """The label or header that a value must have."""
        named = (cue for cue, weight in self.weighted if weight >= ENOUGH)
        return {text.rpartition("/")[0] if name == "label" else text for name, text in named}

    @property
    def is_own(self) -> bool:
        """Whether a label or a class names it, which other pages of the site would not have."""
        return bool(self.labels) or any(w >= OWN_MARK and is_mark(cue) for cue, w in self.weighted)

    @property
    def names_itself(self) -> bool:
        """Whether a value has a header, or a class on its own element."""
        return any(name in ("header", "own") for name, _ in self.cues)

    @property
    def may_repeat(self) -> bool:
        """Whether a page may have several such values, though each example had one."""
        return "label" in dict(self.cues) and ("shape", "words") in self.cues

    @property
    def by_position(self) -> bool:
        """Whether nothing but its position tells a value from some rival."""
        return any(all(self.weights[k] == POSITION for k in test) for test in self.tests)

    def lead(self) -> float:
        """By how much a value should outscore the next best leaf of its page."""
        return min([_CLEAR_LEAD, *(sum(self.weights[k] for k in test) for test in self.tests)])

    def extent(self, leaves: Sequence[Leaf], at: int) -> range:
        """The leaves of the value that has leaf `at`, across any inline markup."""
        if not (self.opens or self.closes):
            return range(at, at + 1)
        line = line_of(leaves, at, self.tag, self.whole)
        first, stop = line.start if self.opens else at, line.stop if self.closes else at + 1
        if not self.opens and at > line.start:  # It may still begin right after its label.
            before, earlier = dict(self.cues).get("before"), range(line.start, at)
            label = next((k for k in reversed(earlier) if key_of(leaves[k].text) == before), at)
            between = range(label + 1, at)
            if not any(leaves[k].parent.name in STRUCK for k in between):
                first = next((k for k in between if key_of(leaves[k].text)), at)
        return range(first, stop)


def stored_selector(
    cues: Any, weights: Any, tests: Any, shunned: Any, tag: Any, inside: Any, *flags: Any
) -> Selector:
    """From the values in a model file."""
    cues, shunned = ([(str(name), str(value)) for name, value in each] for each in (cues, shunned))
    if not (
        0 < len(cues) == len(weights)
        and all(NAMES.fullmatch(name) for name, _ in cues + shunned)
        and all(0 < weight < math.inf for weight in weights)
        and all(test and all(type(k) is int and 0 <= k < len(cues) for k in test) for test in tests)
    ):
        raise ValueError("the names of the fields are damaged")
    return Selector(
        cues, weights, tests, shunned, str(tag), list(map(str, inside)), *map(bool, flags)
    )


Rated = Iterator[tuple[int, float, float]]  # Each leaf's number, score and confidence, best first.


def best_leaf(
    selector: Selector, leaves: Sequence[Leaf], rated: Rated
) -> Iterator[tuple[range, float]]:
    """For a field with one value: the best leaf.

    It is in doubt if another text is named nearly as well, or if a like one is next to it. But
    under a label, like elements that follow are further items, as a second author is.
    """
    (at, score, confidence), *others = rated
    extents, parent = [selector.extent(leaves, at)], leaves[at].parent

    def touches(first: int, stop: int) -> bool:
        return first <= stop and all(len(leaves[k].text) < 4 for k in range(first, stop))

    for other, _, own in sorted(others):
        follows = touches(extents[-1].stop, other)
        if own < 0.75 or not (follows or touches(other + 1, extents[0].start)):
            continue
        theirs = leaves[other].parent
        if kind_of(theirs) is kind_of(parent) and leaves[other].text != leaves[at].text:
            if follows and selector.may_repeat and theirs is not parent:
                extents.append(selector.extent(leaves, other))
            elif not leaves[other].piece:
                confidence = min(confidence, DOUBTFUL)
    taken = {leaf for extent in extents for leaf in extent}
    for other, other_score, _ in others:
        if other not in taken and leaves[other].text != leaves[at].text:
            confidence = min(confidence, max((score - other_score) / selector.lead(), DOUBTFUL))
            break
    return ((extent, confidence) for extent in extents)


def list_items(
    selector: Selector, leaves: Sequence[Leaf], rated: Rated
) -> Iterator[tuple[range, float]]:
    """For a list: every leaf, but for one that is named less well than another in its element.

    So a badge beside an item is not taken for an item.
    """
    taken, best = set[int](), dict[Ancestor, float]()
    margin = selector.lead() / 2
    for at, score, confidence in _doubting_strays(selector, leaves, rated):
        parent = holder = leaves[at].parent
        if parent.name != selector.tag:
            holder = next((each for each in parent.lineage() if each.name == selector.tag), parent)
        if at not in taken and score > best.setdefault(holder, score) - margin:
            taken.update(extent := selector.extent(leaves, at))
            yield extent, confidence


def every_leaf(
    selector: Selector, leaves: Sequence[Leaf], rated: Rated
) -> Iterator[tuple[range, float]]:
    """For a text of several blocks: every leaf."""
    return ((range(at, at + 1), own) for at, _, own in _doubting_strays(selector, leaves, rated))


def _doubting_strays(selector: Selector, leaves: Sequence[Leaf], rated: Rated) -> Rated:
    """A leaf is in doubt if it lies outside the elements that the best one is in. So is one with
    other classes than the best, if nothing else names it."""
    weights, best = dict(selector.weighted), None
    around = {cue for cue in selector.cues if cue[0] == "in" and is_mark(cue)}
    classes = (
        set() if selector.names_itself else {cue for cue in selector.cues if cue[0] == "marks"}
    )
    for at, score, confidence in rated:
        markup = markup_of(kind_of(leaves[at].parent))
        best = best or markup
        lost, kept = (
            [weights[cue] for cue in own] for own in (around & best - markup, around & markup)
        )
        is_outside = lost and (len(lost) >= len(kept) or sum(lost) > sum(kept) / 2)
        is_stray = is_outside or not classes & best <= markup
        yield at, score, min(confidence, DOUBTFUL) if is_stray else confidence


def line_of(leaves: Sequence[Leaf], at: int, tag: str, whole: bool = False) -> range:
    """The leaves that are one line of text with leaf `at`, within the element that holds it.

    A word in bold or a link is a part of the line. At its ends, a badge, a label or a
    footnote is not.
    """

    def is_part(element: Ancestor) -> bool:
        if whole:
            return element.name in INLINE and element.name not in STRUCK
        return bool(_PHRASE.fullmatch(element.name)) and not element.marks

    holder = leaves[at].parent
    while holder.name != tag and is_part(holder) and holder.parent:
        holder = holder.parent

    def joins(leaf: int, right: int) -> bool:
        if not (0 <= leaf < len(leaves)) or leaves[right].spacing.startswith(BREAK):
            return False
        return leaves[leaf].parent.shared_with(holder) is holder

    def is_plain(leaf: int) -> bool:
        inside = list(takewhile(lambda each: each is not holder, leaves[leaf].parent.lineage()))
        return all(map(is_part, inside)) and not (inside and _ASIDE.search(leaves[leaf].text))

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
