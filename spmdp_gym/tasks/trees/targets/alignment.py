"""Where a target's text comes from. The method moves text and cannot rewrite it."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from ....data.tree import Tree
from ..inputs.leaves import leaves_of, normalise

Sources = list[int | None]
"""For each text of a target, the number of the input leaf that supplies it, or None."""

Holds = Callable[[str, str], bool]
"""Whether an input's text can supply a value."""

_JOIN_ATTEMPTS = 50
"""How many starting points are tried for one joined text, which keeps the search linear."""
_LONG_RUN = 5  # In spaces. A shorter one could be put together from unrelated leaves by chance.
_WIDEST_GAP = 500  # In leaves.
_OPENING = 12  # In characters.
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)+")


def align(inputs: Sequence[str], outputs: Sequence[str]) -> Sources:
    """The sources, found by text and order alone. Each leaf supplies at most one text."""
    free: defaultdict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(inputs):
        free[text].append(index)
    supply, demand = Counter(inputs), Counter(outputs)
    in_order = _in_order(free, outputs, supply)
    if in_order is not None:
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


def _in_order(
    places: dict[str, list[int]], outputs: Sequence[str], supply: Counter[str]
) -> Sources | None:
    """The alignment that moves nothing, if there is one."""
    sources: Sources = []
    last, used = -1, Counter[str]()
    for text in outputs:
        used[text] += 1
        if used[text] > supply[text]:
            sources.append(None)
            continue
        at = bisect_right(places[text], last)
        if at == len(places[text]):
            return None
        last = places[text][at]
        sources.append(last)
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


def drop_missing(source: Tree, target: Tree, holds: Holds | None = None) -> Tree:
    """The target without the runs of text that the input cannot supply: as a whole leaf or, if
    that is given, as `holds` says."""
    supply = Counter(leaf.text for leaf in leaves_of(source))
    supply.update(normalise(value) for e in source.elements() for _, value in e.attributes)
    whole = "\n".join(supply)

    def keep(run: str) -> tuple[str, ...]:
        supply[text := normalise(run)] -= 1
        return (run,) if supply[text] >= 0 or not text or (holds and holds(whole, text)) else ()

    return target.with_texts(keep)


def split_joined(source: Tree, target: Tree) -> Tree:
    """The target, with each run of text that joins consecutive input leaves cut into them.

    This lets a converter learn to drop inline markup, or to join lines into paragraphs.
    """
    texts = [leaf.text for leaf in leaves_of(source)]
    if set(texts).issuperset(normalise(run) for run in target.texts() if run.strip()):
        return target
    split = splitter(texts)  # A number in parts is read as a whole. See `cutting.joins`.
    return target.with_texts(lambda run: (run,) if _NUMBER.fullmatch(run.strip()) else split(run))


def splitter(texts: Sequence[str]) -> Callable[[str], Sequence[str]]:
    """A function that cuts a run into the consecutive `texts` that it joins, if there are any.

    A long run may pass over some, as an article's text passes over an advert.
    """
    known = set(texts)
    packed = [text.replace(" ", "") for text in texts]
    starts: defaultdict[str, list[int]] = defaultdict(list)
    for index in range(len(packed) - 1):
        starts[(packed[index] + packed[index + 1])[:24]].append(index)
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
        if text.count(" ") >= _LONG_RUN and text not in page():
            return [texts[at] for at in _with_gaps(whole, packed, openings())] or (run,)
        return (run,)

    @functools.cache
    def page() -> str:
        return "\n".join(texts)

    @functools.cache
    def openings() -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, text in enumerate(packed):
            found[text[:_OPENING]].append(index)
        return found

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
