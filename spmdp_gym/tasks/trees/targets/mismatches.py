"""Where a target and its input do not match, and how each is adjusted before training.

A target's text may join several of the input's leaves, or be missing from the input. And a target
may have only the first items of a page's list. Then training leaves the page's others out.
"""

import functools
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from ....data.tree import Tree
from ..inputs.leaves import Ancestor, Leaf, leaves_of, normalise
from .alignment import Aligned
from .respelling import may_hold

_JOIN_ATTEMPTS = 50
"""How many starting points are tried for one joined text, which keeps the search linear."""
_LONG_RUN = 5  # In spaces. A shorter one could be put together from unrelated leaves by chance.
_WIDEST_GAP = 500  # In leaves.
_OPENING = 12  # In characters.
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)+")


def drop_missing(source: Tree, target: Tree, cut: bool = False) -> Tree:
    """The target without the texts that no input leaf supplies, or with `cut`, no part of one."""
    supply = Counter(leaf.text for leaf in leaves_of(source))
    supply.update(normalise(value) for e in source.elements() for _, value in e.attributes)
    whole = "\n".join(supply)

    def keep(run: str) -> tuple[str, ...]:
        supply[text := normalise(run)] -= 1
        return (run,) if supply[text] >= 0 or not text or (cut and may_hold(whole, text)) else ()

    return target.with_texts(keep)


def split_joined(source: Tree, target: Tree) -> Tree:
    """The target, with each run of text that joins consecutive input leaves cut into them.

    This lets a converter learn to drop inline markup, or to join lines into paragraphs.
    """
    texts = [leaf.text for leaf in leaves_of(source)]
    if set(texts).issuperset(normalise(run) for run in target.texts() if run.strip()):
        return target
    split = splitter(texts)  # A number in parts is read as a whole. See `pieces.join_leaves`.
    return target.with_texts(lambda run: (run,) if _NUMBER.fullmatch(run.strip()) else split(run))


def splitter(texts: Sequence[str]) -> Callable[[str], Sequence[str]]:
    """A function that cuts a run into the consecutive `texts` that it joins, if there are any.

    A long run may pass over some, as an article's text passes over an advert.
    """
    known, page = set(texts), "\n".join(texts)
    packed = [text.replace(" ", "") for text in texts]
    starts: defaultdict[str, list[int]] = defaultdict(list)
    for index in range(len(packed) - 1):
        starts[(packed[index] + packed[index + 1])[:24]].append(index)
    openings: defaultdict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(packed):
        openings[text[:_OPENING]].append(index)
    last = 0

    def split(run: str) -> Sequence[str]:
        nonlocal last
        text = normalise(run)
        if text in known:
            return (run,)
        whole = text.replace(" ", "")
        for length in range(min(len(whole), 24), 1, -1):
            places = starts.get(whole[:length], [])
            at = bisect_left(places, last)
            for first in places[at : at + _JOIN_ATTEMPTS] + places[:_JOIN_ATTEMPTS]:
                end, done = first, 0
                while end < len(packed) and whole.startswith(packed[end], done):
                    end, done = end + 1, done + len(packed[end])
                if done == len(whole):
                    last = end
                    return texts[first:end]
        if text.count(" ") >= _LONG_RUN and text not in page:
            return [texts[at] for at in _with_gaps(whole, packed, openings)] or (run,)
        return (run,)

    return split


def _with_gaps(whole: str, packed: Sequence[str], openings: dict[str, list[int]]) -> list[int]:
    """Texts that join to `whole`, in order. The next one is tried first, and then the longest."""

    def options(done: int, after: int) -> list[int]:
        found = []
        for length in range(1, min(_OPENING, len(whole) - done) + 1):
            own = openings.get(whole[done : done + length], [])
            first = bisect_right(own, after)
            near = own[first : first + _JOIN_ATTEMPTS]
            found += [at for at in near if after < 0 or at - after <= _WIDEST_GAP]
        fitting = (at for at in found if whole.startswith(packed[at], done))
        return sorted(fitting, key=lambda at: (at == after + 1, len(packed[at]), -at))

    chosen, pending, done = list[int](), [options(0, -1)], 0
    for _ in range(4 * len(packed)):
        if pending[-1]:
            chosen.append(pending[-1].pop())
            if (done := done + len(packed[chosen[-1]])) == len(whole):
                return chosen
            pending.append(options(done, chosen[-1]))
        elif chosen:
            pending.pop()
            done -= len(packed[chosen.pop()])
        else:
            break
    return []


class ListStart(NamedTuple):
    """A list's `label`, how many items were `typed`, and the page's elements for the `rest`."""

    label: str
    typed: int
    rest: list[Ancestor]


def list_starts(example: Aligned, lists: Collection[str]) -> list[ListStart]:
    """The lists of which the target has only the first items. `lists` are the labels that repeat.

    A few further rows, such as a table's totals, do not make a list a start.
    """
    found, wanted, pending = [], set(example.sources), iter(example.sources)

    def visit(node: Tree | str) -> list[int]:
        if isinstance(node, str):
            return [] if (source := next(pending)) is None else [source]
        below = [(getattr(child, "label", None), visit(child)) for child in node.children]
        for label, group in groupby(below, lambda pair: pair[0]):
            items = [own for _, own in group]
            if label in lists and all(items) and sum(map(len, items)) > 1:
                rest = list(_further_items(example.leaves, items, wanted))
                if len(rest) >= max(2, len(items) / 2):
                    found.append(ListStart(label, len(items), rest))
        return [at for _, own in below for at in own]

    visit(example.goal)
    return found


def _further_items(
    leaves: Sequence[Leaf], items: Sequence[list[int]], wanted: Collection[int | None]
) -> Iterator[Ancestor]:
    """The elements that go on after the typed items, and are built like them."""
    shared = functools.reduce(
        Ancestor.shared_with, (leaves[at].parent for own in items for at in own)
    )
    depth = shared.depth + (len(items) > 1)

    def item_of(at: int) -> Ancestor | None:
        return next((each for each in leaves[at].parent.lineage() if each.depth == depth), None)

    def parts(own: Sequence[int]) -> set[tuple[str, ...]]:
        ways = (takewhile(lambda e: e.depth > depth, leaves[at].parent.lineage()) for at in own)
        return {tuple(element.name for element in way) for way in ways}

    typed = [{item_of(at) for at in own} for own in items]
    elements = [element for own in typed for element in own if element]
    seen = set(elements)
    if len(seen) != len(items) or any(len(own) > 1 for own in typed):
        return
    needed, last = set.intersection(*map(parts, items)), elements[-1]
    names, signatures = {e.name for e in elements}, {e.signature for e in elements}
    begun = False
    for element, group in groupby(range(min(items[0]), len(leaves)), item_of):
        own = list(group)
        if element in seen or not any(any(map(str.isalnum, leaves[at].text)) for at in own):
            continue
        beside = bool(element and element.parent is last.parent)
        if (
            element
            and (beside or _are_twins(element.parent, last.parent))
            and (element.name in names if len(signatures) > 1 else element.signature in signatures)
            and needed <= parts(own)
            and not any(at in wanted for at in own)
        ):
            if own[0] < max(items[-1]):  # The target picks some items, and passes over others.
                return
            begun = True
            yield element
        elif own[0] > max(items[-1]) and not (begun and beside and len(items[0]) > 1):
            return  # Only rows go on past something else, such as a repeated header.


def _are_twins(one: Ancestor | None, other: Ancestor | None) -> bool:
    """As two rows of a grid."""
    return bool(one and other and one.parent is other.parent and one.signature == other.signature)


def without(document: Tree, elements: Sequence[Ancestor]) -> Tree:
    """The document without these elements."""

    def pruned(node: Tree, ways: list[list[int]]) -> Tree:
        inside: dict[int, list[list[int]]] = {}
        for *below, position in ways:
            inside.setdefault(position, []).append(below)
        children, position = list[Tree | str](), 0
        for child in node.children:
            position += isinstance(child, Tree)
            if isinstance(child, str) or position not in inside:
                children.append(child)
            elif all(inside[position]):
                children.append(pruned(child, inside[position]))
        return Tree(node.label, tuple(children), node.attributes, node.prefixes, node.declarations)

    return pruned(document, [[each.position for each in e.lineage()][:-1] for e in elements])
