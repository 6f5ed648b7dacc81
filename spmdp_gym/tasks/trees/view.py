"""What is shown of a growing tree beside its input, and which steps went against the goal."""

import bisect
import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from ...core.problem import Examples
from ...data.tree import Tree
from ...render import scenes
from ...render.scenes import Line, Outlines, looks, quoted
from .batch import Progress
from .features.triplets import SKIP
from .grammar import TEXT, LabelPath, Placed, placed_texts
from .inputs.leaves import Leaf
from .plain import Partial
from .targets.alignment import align

_ROWS = 20


def scene(document: Tree, state: Progress, wrong: Collection[int] = ()) -> Outlines:
    """The input around its current leaf, and the output around the leaf that was placed last.

    Skipped leaves are faint. `wrong` has the numbers of the leaves to mark.
    """
    leaves, partial = state
    step, placed = partial.step, set(partial.order)
    first, lines = max(min(step - _ROWS // 2, len(leaves) - _ROWS), 0), []
    for k, leaf in enumerate(leaves[first : first + _ROWS], first):
        marks = looks(focus=k == step, faint=k < step and k not in placed, wrong=k in wrong)
        lines.append(Line(0, leaf.parent.signature if leaf.parent.depth else "", leaf.text, marks))
    read = f"leaf {step + 1} of {len(leaves)}" if step < len(leaves) else f"all {step} leaves read"
    return Outlines([(f"input: {read}", lines), ("output", _output_lines(partial, wrong))])


def _tree_lines(node: Tree | str, marks: Iterator[str], depth: int = 0) -> Iterator[Line]:
    """`marks` has the looks of each text in turn."""
    if isinstance(node, str):
        yield Line(depth, "", node, next(marks))
    elif len(node.children) == 1 and isinstance(node.children[0], str):
        yield Line(depth, node.label, node.children[0], next(marks))
    else:
        yield Line(depth, node.label, "")
        for child in node.children:
            yield from _tree_lines(child, marks, depth + 1)


def _output_lines(partial: Partial, wrong: Collection[int]) -> list[Line]:
    """The lines around the leaf placed last, below their ancestors."""
    latest = max(partial.order, default=None)
    marks = (looks(focus=leaf == latest, wrong=leaf in wrong) for leaf in partial.order)
    lines = list(_tree_lines(partial.tree, marks))
    focus = next((row for row, line in enumerate(lines) if "focus" in line.looks), 0)
    stop = min(max(focus + 5, _ROWS), len(lines))
    if stop < len(lines):
        lines[stop - 1] = Line(lines[stop - 1].depth, "", "…")
    if stop <= _ROWS:
        return lines[:stop]
    first = stop - _ROWS
    while len(above := _ancestors(lines, first)[-8:]) + 1 + stop - first > _ROWS:
        first += 1
    return [*above, Line(lines[first].depth, "", "…"), *lines[first:stop]]


def _ancestors(lines: Sequence[Line], row: int) -> list[Line]:
    above, depth = [], lines[row].depth
    for line in reversed(lines[:row]):
        if line.depth < depth:
            above.append(line)
            depth = line.depth
    return above[::-1]


class Review(scenes.Review):
    """Compares with the goal: the target as an episode builds it, from pieces of the input."""

    complete = outlines = True

    def __init__(self, problem: Any, x: Tree, gold: Any, final: Progress) -> None:
        super().__init__(problem, x, gold, final)
        (self._goal,) = problem.goals(Examples([x], [gold]), [final.leaves])
        self._found = _GoalComparison(*final, self._goal)

    def mistakes(self, states: Iterable[Progress]) -> dict[int, str]:
        return self._found.mistakes

    def right(self, step: int, actions: Sequence[int], name: Callable[[int], str]) -> list[int]:
        wanted = "/".join(self._found.wanted.get(step, [SKIP]))
        paths = (re.sub(r"\+|\[\d+\]", "", name(action)) for action in actions)
        pairs = zip(actions, paths, strict=True)
        return [action for action, path in pairs if path.removesuffix(f"/{TEXT}") == wanted]

    def scene(self, state: Progress) -> Outlines:
        """A finished tree is shown whole, without its input."""
        leaves, partial = state
        wrong = {step for step in self._found.mistakes if step < partial.step}
        if partial.step < len(leaves):
            return scene(self.x, state, wrong)
        marks = (looks(wrong=leaf in wrong) for leaf in partial.order)
        return Outlines([("", list(_tree_lines(partial.tree, marks)))])

    def gold_scene(self) -> Outlines:
        marks = (looks(wrong=text in self._found.lacking) for text in itertools.count())
        note = "Before respelling and constants. Press T for the finished outputs."
        key = [("", note)] if self.problem.rewriting else []
        return Outlines([("", list(_tree_lines(self._goal, marks)))], key)


class _GoalComparison:
    """Finds the wrong steps of a finished episode. The oracles cannot, since their costs tie.

    Steps are numbered as the input's leaves, and the goal's texts from left to right.
    """

    def __init__(self, leaves: Sequence[Leaf], final: Partial, goal: Tree) -> None:
        ours, self._theirs = list(placed_texts(final.tree)), list(placed_texts(goal))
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
