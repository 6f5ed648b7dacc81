"""Which steps of a finished episode went against the goal. The oracles cannot say: they tie."""

import bisect
import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...data.tree import Tree
from ...render.review import quoted
from .grammar import LabelPath
from .inputs.leaves import Leaf
from .plain import Partial
from .targets.alignment import align


class Placed(NamedTuple):
    """A text of a tree. `address` has its ancestors' positions, which tell namesakes apart."""

    path: LabelPath
    text: str
    address: tuple[int, ...]


class Comparison:
    """Steps are numbered as the input's leaves, and the goal's texts from left to right."""

    def __init__(self, leaves: Sequence[Leaf], final: Partial, goal: Tree) -> None:
        ours, self._theirs = list(_placed(final.tree)), list(_placed(goal))
        self._ours = dict(zip(final.order, ours, strict=True))
        self._partners = {final.order[k]: n for k, n in _matched(ours, self._theirs).items()}
        # The goal's texts that the output lacks, or has under other labels.
        self.lacking = set(range(len(self._theirs))) - set(self._partners.values())
        # For each step that has one, where the goal has its text.
        self.wanted = {step: self._ours[step].path for step in self._partners}
        self.mistakes: dict[int, str] = {}
        self._find_misfiled(leaves)
        self._find_misplaced(final.order)

    def _find_misfiled(self, leaves: Sequence[Leaf]) -> None:
        """Texts that are under the wrong labels, not wanted, or wanted and skipped."""
        sources = align([leaf.text for leaf in leaves], [each.text for each in self._theirs])
        spare: defaultdict[str, list[int]] = defaultdict(list)
        for step, leaf in enumerate(leaves):
            if step not in self._partners:
                spare[leaf.text].append(step)
        for number in sorted(self.lacking):
            (path, text, _), source = self._theirs[number], sources[number] or 0
            if steps := spare[text]:  # Blame one that was placed, or else the likeliest source.
                *_, step = min((s not in self._ours, abs(s - source), s) for s in steps)
                steps.remove(step)
                self.wanted[step] = path
                self.mistakes[step] = f"The gold output has {quoted(text)} under {_named(path)}."
        texts = {each.text for each in self._theirs}
        for step in self._ours.keys() - self.wanted.keys():
            text = self._ours[step].text
            more = "no more" if text in texts else "no"
            self.mistakes[step] = f"The gold output has {more} {quoted(text)}."

    def _find_misplaced(self, order: Sequence[int]) -> None:
        """Texts with the right labels, that stood wrongly to a neighbour when they were placed."""
        places = {step: place for place, step in enumerate(order)}
        there: list[int] = []
        for step in sorted(self._partners):
            at = bisect.bisect(there, places[step], key=places.__getitem__)
            for other in there[max(at - 1, 0) : at + 1]:
                if fault := self._fault(step, other):
                    self.mistakes.setdefault(step, f"The gold output has {fault}.")
            there.insert(at, step)

    def _fault(self, step: int, other: int) -> str:
        ours = self._ours[step], self._ours[other]
        theirs = self._theirs[self._partners[step]], self._theirs[self._partners[other]]
        (path, text, _), neighbour = ours[0], quoted(ours[1].text)
        shared, wanted = _shared(*ours), _shared(*theirs)
        if shared < wanted:
            return f"{quoted(text)} in the same {quoted(path[wanted])} as {neighbour}"
        if shared > wanted:
            return f"{quoted(text)} in another {quoted(path[wanted + 1])} than {neighbour}"
        if (before := theirs[0].address < theirs[1].address) != (ours[0].address < ours[1].address):
            return f"{quoted(text)} {'before' if before else 'after'} {neighbour}"
        return ""


def _placed(tree: Tree, path: LabelPath = (), address: tuple[int, ...] = ()) -> Iterator[Placed]:
    path = (*path, tree.label)
    for position, child in enumerate(tree.children):
        if isinstance(child, str):
            yield Placed(path, child, (*address, position))
        else:
            yield from _placed(child, path, (*address, position))


def _matched(ours: Sequence[Placed], theirs: Sequence[Placed]) -> dict[int, int]:
    """Pairs equal texts under equal labels: first those that are in order, and then the rest."""
    left, right = ([each[:2] for each in side] for side in (ours, theirs))
    blocks = difflib.SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
    pairs = {a + k: b + k for a, b, size in blocks for k in range(size)}
    free = defaultdict(list)
    for number in sorted(set(range(len(right))) - set(pairs.values()), reverse=True):
        free[right[number]].append(number)
    for number, key in enumerate(left):
        if number not in pairs and free[key]:
            pairs[number] = free[key].pop()
    return pairs


def _shared(one: Placed, other: Placed) -> int:
    """How many elements below the root hold both."""
    pairs = zip(one.address, other.address, strict=False)
    return next(depth for depth, (a, b) in enumerate(pairs) if a != b)


def _named(path: LabelPath) -> str:
    return quoted("/".join(path[1:] or path))
