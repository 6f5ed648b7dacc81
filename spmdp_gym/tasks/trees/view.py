"""What is shown of a growing tree beside its input, and which steps went against the goal."""

import bisect
import difflib
import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ...core.problem import Examples
from ...data.tree import Tree
from ...render import scenes
from ...render.scenes import Line, Outlines, looks, quoted, shortened
from .batch import Progress
from .features.triplets import SKIP
from .grammar import TEXT, LabelPath, Placed, placed_texts
from .inputs.leaves import Ancestor, Leaf
from .plain import Partial
from .targets.alignment import align

_ROWS = 20
_MOST_ANCESTORS = 7  # Of those that have scrolled out of view, and stay at the top.
_LABEL = 24  # The most characters of a label that has a text beside it.
_PATH = 300  # The most characters of the path to the current leaf.
_ACTIONS = "In an action, + marks a new element, and [2] is a position among siblings."


def scene(document: Tree, state: Progress, wrong: Collection[int] = ()) -> Outlines:
    """The input's tree around its current leaf, and the output around the leaf placed last.

    Skipped leaves are faint. `wrong` has the numbers of the leaves to mark.
    """
    leaves, partial = state
    step, key = partial.step, []
    read = f"leaf {step + 1} of {len(leaves)}" if step < len(leaves) else f"all {step} leaves read"
    if step < len(leaves):
        path = " > ".join(each.signature for each in reversed([*leaves[step].parent.lineage()]))
        if leaves[step].parent.depth:
            key.append(("around", f"The leaf is in {'…' * (len(path) > _PATH)}{path[-_PATH:]}"))
        key.append(("", _ACTIONS))
    columns = (
        (f"input: {read}", _input_lines(state, wrong)),
        ("output", _output_lines(partial, wrong)),
    )
    return Outlines(columns, key)


class _Outline(NamedTuple):
    """All the lines of a tree."""

    lines: Sequence[Line]
    parents: Sequence[int]  # Each line's parent's row, or -1.

    @classmethod
    def of(cls, lines: Sequence[Line]) -> "_Outline":
        parents, latest = [], {-1: -1}
        for row, line in enumerate(lines):
            parents.append(latest[line.depth - 1])
            latest[line.depth] = row
        return cls(lines, parents)

    def ancestors(self, row: int) -> list[int]:
        """From the root down."""
        rows = []
        while (row := self.parents[row]) >= 0:
            rows.append(row)
        return rows[::-1]

    def window(self, focus: int, after: int) -> list[tuple[int, Line]]:
        """At most `_ROWS` lines with their rows: up to `after` past the focus, and those before it,
        below their ancestors. A line of dots, whose row is -1, stands for lines that are left out.
        """
        lines, stop = self.lines, min(max(focus + 1 + after, _ROWS), len(self.lines))
        first, above = max(stop - _ROWS, 0), []
        while first and len(above := self._above(first)) + stop - first > _ROWS:
            first += 1
        shown = [*above, *enumerate(lines[first:stop], first)]
        if stop < len(lines):
            shown[-1] = -1, Line(lines[stop - 1].depth, "", "…")
        # Levels that are left out take no room.
        depths = sorted({line.depth for _, line in shown})
        return [(row, line._replace(depth=depths.index(line.depth))) for row, line in shown]

    def _above(self, first: int) -> list[tuple[int, Line]]:
        above = [(row, self.lines[row]) for row in self.ancestors(first)]
        if (hidden := len(above) - _MOST_ANCESTORS + 1) > 1:
            above[1 : 1 + hidden] = [(-1, Line(1, "", f"… {hidden} levels"))]
        is_gap = first > len(self.ancestors(first))
        return above + [(-1, Line(self.lines[first].depth, "", "…"))] * is_gap


@functools.lru_cache(maxsize=2)
def _input_outline(leaves: tuple[Leaf, ...]) -> tuple[_Outline, dict[int, int]]:
    """The elements that hold some leaf, and for each leaf's row its number.

    An element with one child shares that child's line, since pages have many wrappers.
    """
    children: Counter[Ancestor] = Counter()
    opened = []  # For each leaf, the elements that begin with it, from the top.
    for leaf in leaves:
        new = list(itertools.takewhile(lambda each: each not in children, leaf.parent.lineage()))
        children.update([leaf.parent, *(each.parent for each in new if each.parent)])
        opened.append(new[::-1])
    is_flat = len(children) == 1  # As plain text is. Its root says nothing.
    lines, numbers, depths = list[Line](), {}, dict[Ancestor | None, int]({None: 0})
    for number, (leaf, new) in enumerate(zip(leaves, opened, strict=True)):
        depth, chain = depths[new[0].parent if new else leaf.parent], list[str]()
        for element in new:
            chain += [element.signature] * (not is_flat)
            if chain and children[element] > 1:
                lines.append(Line(depth, _chained(chain), ""))
                depth, chain = depth + 1, []
            depths[element] = depth
        if len(chain) > 1 and len(_chained(chain)) > _LABEL:
            lines.append(Line(depth, _chained(chain[:-1]), ""))
            depth, chain = depth + 1, chain[-1:]
        numbers[len(lines)] = number
        lines.append(Line(depth, shortened(_chained(chain), _LABEL), leaf.text))
    return _Outline.of(lines), numbers


def _chained(labels: Sequence[str]) -> str:
    return " > ".join(labels if len(labels) < 4 else [labels[0], "…", labels[-1]])


def _input_lines(state: Progress, wrong: Collection[int]) -> list[Line]:
    """The lines around the current leaf. The elements that hold it stand out."""
    (outline, numbers), step = _input_outline(tuple(state.leaves)), state.partial.step
    if not numbers:
        return []
    focus, placed = list(numbers)[min(step, len(numbers) - 1)], set(state.partial.order)
    around, lines = outline.ancestors(focus) if step < len(numbers) else [], []
    for row, line in outline.window(focus, after=_ROWS // 3):
        k = numbers.get(row, -1)
        skipped = 0 <= k < step and k not in placed
        marks = looks(focus=k == step, around=row in around, faint=skipped, wrong=k in wrong)
        lines.append(line._replace(looks=marks))
    return lines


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
    return [line for _, line in _Outline.of(lines).window(focus, after=4)]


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
