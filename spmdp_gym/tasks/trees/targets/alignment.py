"""Which input leaf each text of a target comes from. The oracle and the bounds on moves need this.

`align` goes by text and order alone. That fails on a table of digits, or on a page that shows its
price three times, so `align_by_place` also goes by where the leaves stand.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ....data.tree import Tree
from ..grammar import LabelPath, labelled_texts, placed_texts
from ..inputs.leaves import Leaf
from ..inputs.outline import places

Sources = list[int | None]
"""For each text of a target, the number of the input leaf that supplies it, or None."""

# A column of yes and no differs from the next one only in the order of its values, so places are
# compared by their runs of texts of these lengths.
_RUNS = (1, 2, 4, 8)
_COVERED = 0.9  # A place must hold this share of a label path's texts in an example.


class Aligned(NamedTuple):
    """A training example: its input's leaves, its bare target, and where each text came from."""

    name: str  # What messages call it.
    leaves: Sequence[Leaf]
    goal: Tree
    sources: Sources

    def texts(self, supplied: bool) -> list[tuple[LabelPath, str]]:
        """The goal's (label path, text) pairs that the input supplies, or that it lacks."""
        pairs = zip(labelled_texts(self.goal), self.sources, strict=True)
        return [text for text, source in pairs if (source is not None) == supplied]


def align(inputs: Sequence[str], outputs: Sequence[str]) -> Sources:
    """The sources, found by text and order alone. Each leaf supplies at most one text."""
    free: defaultdict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(inputs):
        free[text].append(index)
    supply, demand, options = Counter(inputs), Counter[str](), []
    for text in outputs:
        demand[text] += 1
        options.append(free[text] if demand[text] <= supply[text] else [])
    if (in_order := _without_moves(options)) is not None:
        return in_order
    # A repeated text is taken from between, or else near, its neighbours' places.
    following, anchor = [], len(inputs)
    for text in reversed(outputs):
        following.append(anchor)
        anchor = free[text][0] if supply[text] == demand[text] == 1 else anchor
    sources: Sources = []
    last = -1
    for text, anchor in zip(outputs, reversed(following), strict=True):
        places = free[text]
        if not places:
            sources.append(None)
            continue
        at = bisect_right(places, last)
        if at == len(places) or not places[at] < anchor:
            nearby = range(max(at - 1, 0), min(at + 1, len(places)))
            at = min(nearby, key=lambda i: abs(places[i] - last - 1))
        last = places.pop(at)
        sources.append(last)
    return sources


def _without_moves(options: Sequence[list[int]]) -> Sources | None:
    """One of each text's options, such that nothing moves, if that is possible."""
    sources: Sources = []
    last = -1
    for some in options:
        at = bisect_right(some, last)
        if some and at == len(some):
            return None
        last = some[at] if some else last
        sources.append(last if some else None)
    return sources


def longest_move(sources: Sequence[int | None]) -> int:
    """The most leaves that lie to the right of a leaf when its turn comes."""
    right: list[int] = []  # negated, so that text in order only ever appends
    longest = 0
    for source in reversed(sources):
        if source is not None:
            at = bisect_left(right, -source)
            longest = max(longest, len(right) - at)
            right.insert(at, -source)
    return longest


def align_by_place(inputs: Sequence[Sequence[Leaf]], outputs: Sequence[Tree]) -> list[Sources]:
    """`align` for all the examples at once, since each one is evidence for the others.

    Each label path first gets the *place* in the inputs (see `outline.places`) that explains it
    best over all the examples, such as "the third cell of a row". Within that place, a text comes
    from the leaf nearest to where its neighbours in the target came from.
    """
    examples = [_Example(*pair) for pair in zip(inputs, outputs, strict=True)]
    votes: defaultdict[tuple[LabelPath, str], float] = defaultdict(float)
    for example in examples:
        for path, scores in example.scores.items():
            for place, score in scores.items():
                votes[path, place] += score
    sources = []
    for example in examples:
        # A place that fits most examples beats one that fits this one by chance.
        chosen = {
            path: max(scores, key=lambda place: votes[path, place])
            for path, scores in example.scores.items()
        }
        sources.append(example.aligned(chosen))
    return sources


class _Example:
    """One input and its target. `scores` says how well each place explains each label path."""

    def __init__(self, leaves: Sequence[Leaf], output: Tree) -> None:
        self.leaves, self.wanted = leaves, list(placed_texts(output))
        self.at_place: defaultdict[str, list[int]] = defaultdict(list)
        self.with_text: defaultdict[str, list[int]] = defaultdict(list)
        self.at_path: defaultdict[LabelPath, list[int]] = defaultdict(list)
        self.scores: dict[LabelPath, dict[str, float]] = {}
        self._place_runs: dict[tuple[str, int], Counter[tuple[str, ...]]] = {}
        is_copy = [leaf.text for leaf in leaves] == [leaf.text for leaf in self.wanted]
        if is_copy or not any(leaf.parent.depth for leaf in leaves):  # Plain text has no places.
            return
        places_of = list(places(leaves))
        for index, leaf in enumerate(leaves):
            self.with_text[leaf.text].append(index)
            for place in places_of[index]:
                self.at_place[place].append(index)
        for number, (path, text, _) in enumerate(self.wanted):
            if text in self.with_text:
                self.at_path[path].append(number)
        supplies: dict[str, Counter[str]] = {}
        for path, numbers in self.at_path.items():
            texts, held = [self.wanted[number].text for number in numbers], Counter[str]()
            for text, count in Counter(texts).items():
                if text not in supplies:
                    supplies[text] = Counter(p for i in self.with_text[text] for p in places_of[i])
                held.update({place: min(count, n) for place, n in supplies[text].items()})
            runs = [_runs(texts, length) for length in _RUNS if length <= len(texts)]
            covering = [place for place, count in held.items() if count >= _COVERED * len(texts)]
            if covering:
                self.scores[path] = {place: self._likeness(place, runs) for place in covering}

    def _likeness(self, place: str, runs: Sequence[Counter[tuple[str, ...]]]) -> float:
        """The mean F1 between a label path's runs of texts and a place's. 1 if they are equal."""
        total = 0.0
        for length, ours in zip(_RUNS, runs, strict=False):
            if (place, length) not in self._place_runs:
                texts = [self.leaves[index].text for index in self.at_place[place]]
                self._place_runs[place, length] = _runs(texts, length)
            shared = (ours & self._place_runs[place, length]).total()
            total += 2 * shared / (ours.total() + max(len(self.at_place[place]) - length + 1, 0))
        return total / len(runs)

    def aligned(self, chosen: dict[LabelPath, str]) -> Sources:
        """The sources, given the place of each label path that has one."""
        if not chosen:
            return align([leaf.text for leaf in self.leaves], [leaf.text for leaf in self.wanted])
        placed: dict[str, defaultdict[str, list[int]]] = {}
        for place in set(chosen.values()):
            placed[place] = defaultdict(list)
            for index in self.at_place[place]:
                placed[place][self.leaves[index].text].append(index)
        options = [
            (leaf.path in chosen and placed[chosen[leaf.path]].get(leaf.text))
            or self.with_text[leaf.text]
            for leaf in self.wanted
        ]
        sources = self._fill(self._certain(chosen), options)
        return (_without_moves(options) or sources) if longest_move(sources) else sources

    def _certain(self, chosen: dict[LabelPath, str]) -> Sources:
        """The sources of label paths that copy a whole place, and of texts that occur once."""
        sources: Sources = [None] * len(self.wanted)
        taken: set[int] = set()
        for path, place in chosen.items():
            texts = [self.wanted[number].text for number in self.at_path[path]]
            known = set(texts)  # A column's heading is not among them.
            found = [i for i in self.at_place[place] if self.leaves[i].text in known]
            if texts == [self.leaves[i].text for i in found] and taken.isdisjoint(found):
                taken.update(found)
                for number, index in zip(self.at_path[path], found, strict=True):
                    sources[number] = index
        demand = Counter(leaf.text for leaf in self.wanted)
        for number, leaf in enumerate(self.wanted):
            if demand[leaf.text] == len(self.with_text[leaf.text]) == 1:
                sources[number] = self.with_text[leaf.text][0]
        return sources

    def _fill(self, sources: Sources, options: Sequence[list[int]]) -> Sources:
        """Give each other text the free leaf that is nearest to its neighbours' sources."""
        taken = {index for index in sources if index is not None}
        free = {id(some): some for some in (*options, *self.with_text.values())}
        free = {key: [i for i in some if i not in taken] for key, some in free.items()}
        certain = [number for number, index in enumerate(sources) if index is not None]
        previous = None
        for number, leaf in enumerate(self.wanted):
            if sources[number] is None:
                at = bisect_left(certain, number)
                following = certain[at] if at < len(certain) else None
                anchor, forwards = self._anchor(number, previous, following)
                near = -1 if anchor is None else sources[anchor]
                assert near is not None
                for some in (options[number], self.with_text[leaf.text]):
                    if found := _around(free[id(some)], near, taken):
                        sources[number] = index = self._closest(found, near, forwards)
                        taken.add(index)
                        break
            previous = previous if sources[number] is None else number
        return sources

    def _anchor(
        self, number: int, previous: int | None, following: int | None
    ) -> tuple[int | None, bool]:
        """Of two aligned leaves, the closer relative in the target, and whether it comes first."""

        def kinship(other: int | None) -> int:
            if other is None:
                return -1
            pairs = zip(self.wanted[number].address, self.wanted[other].address, strict=False)
            return next(depth for depth, (a, b) in enumerate(pairs) if a != b)

        return (previous, True) if kinship(previous) >= kinship(following) else (following, False)

    def _closest(self, found: list[int], near: int, forwards: bool) -> int:
        """The leaf that shares the lowest element with `near`, such as its row. Else in order."""
        parent = self.leaves[max(near, 0)].parent

        def closeness(index: int) -> tuple[int, bool]:
            return parent.shared_with(self.leaves[index].parent).depth, (index > near) == forwards

        return max(found, key=closeness)


def _runs(texts: Sequence[str], length: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(texts[start:] for start in range(length)), strict=False))


def _around(free: list[int], near: int, taken: set[int]) -> list[int]:
    """The free leaves on either side of `near`. Those that were taken since leave the list."""
    at = bisect_right(free, near)
    while at < len(free) and free[at] in taken:
        del free[at]
    while at and free[at - 1] in taken:
        at -= 1
        del free[at]
    return free[max(at - 1, 0) : at + 1]
