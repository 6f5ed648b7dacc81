"""Cuts leaves into pieces, and joins others, so that each wanted value is a leaf of its own.

`Price: $5` is cut after its colon, by rules that are learned from the spans that the targets use.
A number or a date that is spread over several elements, such as a price and its cents, is joined.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from ....data.limits import MAX_LEAVES
from ....errors import InputError
from .leaves import BREAK, STRUCK, Ancestor, Leaf, normalise

TOKEN = re.compile(r"\d+(?:[.,]\d+)*|(?:[^\W\d]|[\u0300-\u036f])+|\S")
"""A number, a word, or any other character. Cuts fall between tokens."""

Span = tuple[int, int]

MOST_USES = 10
"""How often one leaf can be used."""

# A cut inside a wanted value does little harm, since the pieces can be joined again. So a rule is
# kept unless it makes this many such cuts for each one that is needed.
_NEEDLESS_CUTS = 20
_BY_A_SIGN = 4  # The highest of `_preference`.

Joins = Mapping[str, str]
"""The kinds of element whose leaves are joined, and whether each holds a `number` or a `date`."""

_MOST_PARTS = 6
_LONGEST_PART = 16
_HEIGHT = 3  # How far above its parts the element may be.


class Cut(NamedTuple):
    """A rule, such as "at the first space after a colon"."""

    side: str  # `after` or `before` the token, or `between` any two.
    token: str
    spaced: bool  # Whether there is a space at that point.
    which: str  # The `first` such point of a leaf, the `last`, or `every` one.


_Kind = tuple[str, str, bool]  # A `Cut` without its `which`.

Cuts = Mapping[str, Sequence[Collection[Cut]]]
"""For each kind of input element, the rules for each use of its leaves. Most have one use."""


def cut_leaves(leaves: Sequence[Leaf], cuts: Cuts, source: str = "input") -> tuple[Leaf, ...]:
    """The leaves as pieces. One that may be used twice comes twice."""
    pieces: list[Leaf] = []
    for leaf in leaves:
        if leaf.parent.signature in cuts:
            pieces += cut_leaf(leaf, cuts[leaf.parent.signature], MAX_LEAVES - len(pieces))
            if len(pieces) > MAX_LEAVES:
                raise InputError(
                    f"{source}: is cut into more than the limit of {MAX_LEAVES:,} pieces. Split it."
                )
        else:
            pieces.append(leaf)
    return tuple(pieces)


def cut_leaf(leaf: Leaf, uses: Sequence[Collection[Cut]], room: int = MAX_LEAVES) -> list[Leaf]:
    """One leaf's pieces. Once there are more than `room`, the rest is not cut."""
    pieces: list[Leaf] = []
    for use, rules in enumerate(uses):
        own = leaf._replace(use=use, spacing=BREAK) if use else leaf
        pieces += _pieces(own, rules, max(room - len(pieces), 0))
    return pieces


def _pieces(leaf: Leaf, rules: Collection[Cut], room: int) -> list[Leaf]:
    typed, pieces, gaps = leaf.typed, [], []
    if any(rule.token in leaf.text for rule in rules):
        own = frozenset(rules)
        gaps = _remembered_gaps(typed, own) if len(typed) < 200 else _gaps(typed, own, room)
    if not gaps:
        return [leaf]
    start, spacing = 0, leaf.spacing
    for number, (stop, following) in enumerate([*gaps, (len(typed), len(typed))], 1):
        part = typed[start:stop]
        pieces.append(Leaf(normalise(part), part, spacing, leaf.parent, number, leaf.use))
        start, spacing = following, " " * (stop < following)
    return pieces


def _points(text: str) -> Iterator[tuple[Span, list[_Kind]]]:
    """The gap between each two tokens, with the kinds of point that it is."""
    words = ((token.span(), normalise(token[0])) for token in TOKEN.finditer(text))
    for ((_, stop), left), ((start, _), right) in pairwise(words):
        sides = ("after", left), ("before", right), ("between", "")
        yield (stop, start), [(side, token, stop < start) for side, token in sides]


def _gaps(text: str, rules: frozenset[Cut], most: int = MAX_LEAVES) -> list[Span]:
    """Where the rules cut. Nothing is kept for other tokens, of which there may be millions."""
    wanted, gaps, lasts = {rule[:3] for rule in rules}, set[Span](), dict[_Kind, Span]()
    for gap, kinds in _points(text):
        for kind in wanted.intersection(kinds):
            if (*kind, "every") in rules or ((*kind, "first") in rules and kind not in lasts):
                gaps.add(gap)
            lasts[kind] = gap
        if len(gaps) > most:
            break
    return sorted(gaps.union(gap for kind, gap in lasts.items() if (*kind, "last") in rules))


_remembered_gaps = functools.lru_cache(1024)(_gaps)  # A site's pages repeat their short texts.


def _possible_cuts(text: str) -> Iterator[tuple[Span, list[Cut]]]:
    """The gap between each two tokens, with every rule that would cut there."""
    points = list(_points(text))
    firsts = {kind: gap for gap, kinds in reversed(points) for kind in kinds}
    lasts = {kind: gap for gap, kinds in points for kind in kinds}
    for gap, kinds in points:
        rules = [Cut(*kind, "every") for kind in kinds]
        rules += [Cut(*kind, "first") for kind in kinds if firsts[kind] == gap]
        yield gap, rules + [Cut(*kind, "last") for kind in kinds if lasts[kind] == gap]


def fit_cuts(
    used: Sequence[tuple[Leaf, Sequence[Span]]], lists: Collection[str] = ()
) -> dict[str, list[frozenset[Cut]]]:
    """Rules that give these spans of these leaves. Spans that overlap need another use.

    In the kinds of element that hold `lists`, what parts two items parts any number.
    """
    groups: defaultdict[tuple[str, int], list[tuple[str, list[Span]]]] = defaultdict(list)
    for leaf, spans in used:
        uses: list[list[Span]] = []
        for span in spans:
            free = (use for use in uses if not any(overlap(span, other) for other in use))
            if (use := next(free, None)) is None:
                uses.append(use := [])
            use.append(span)
        for number, use in enumerate(uses[:MOST_USES]):
            groups[leaf.parent.signature, number].append((leaf.text, use))
    cuts: defaultdict[str, list[frozenset[Cut]]] = defaultdict(list)
    for (kind, number), texts in sorted(groups.items()):
        if len(texts) * _NEEDLESS_CUTS >= len(groups[kind, 0]) and len(cuts[kind]) == number:
            cuts[kind].append(_fewest_rules(texts, kind in lists))
    return {kind: uses for kind, uses in cuts.items() if uses != [frozenset()]}


def overlap(one: Span, other: Span) -> bool:
    """Whether two spans share a character."""
    return one[0] < other[1] and other[0] < one[1]


def _fewest_rules(texts: Sequence[tuple[str, Sequence[Span]]], is_list: bool) -> frozenset[Cut]:
    """A greedy cover of the points where a span begins or ends. For a list, punctuation is tried
    alone first, since an item may have spaces."""
    if all(spans == [(0, len(text))] for text, spans in texts):
        return frozenset()
    needed: defaultdict[Cut, set[tuple[int, int]]] = defaultdict(set)
    needless, rank = Counter[Cut](), dict[Cut, tuple]()
    for number, (text, spans) in enumerate(texts):
        starts, stops = ({span[end] for span in spans} for end in (0, 1))
        for (stop, start), rules in _possible_cuts(text):
            if stop in stops or start in starts:
                parts_items = is_list and min(stops) <= stop and start <= max(starts)
                for rule in rules:
                    if preference := _preference(rule, stop in stops, start in starts, parts_items):
                        needed[rule].add((number, stop))
                        rank.setdefault(rule, preference)
            elif any(low < stop < high for low, high in spans):
                needless.update(rules)
    signs = [rule for rule in needed if rank[rule][0] == _BY_A_SIGN and not needless[rule]]
    if is_list and set().union(*(needed[rule] for rule in signs)) == set().union(*needed.values()):
        needed = defaultdict(set, {rule: needed[rule] for rule in signs})
    chosen, covered = set(), set[tuple[int, int]]()

    def gain(rule: Cut) -> int:
        return len(needed[rule] - covered) * _NEEDLESS_CUTS - needless[rule]

    while needed and gain(best := max(needed, key=lambda rule: (gain(rule), rank[rule]))) > 0:
        chosen.add(best)
        covered |= needed[best]
    # A cut at every gap would also split a new value at its own punctuation. So where the signs
    # around the values, such as brackets, make the same cuts, they are kept in its place.
    outer = [r for r in needed if r.which == "every" and rank[r][:2] == (_BY_A_SIGN, True)]
    for rule in [r for r in chosen if r.side == "between" and r.which == "every"]:
        signs = [sign for sign in outer if sign.spaced == rule.spaced]
        if needed[rule] <= set().union(*(needed[sign] for sign in signs)):
            chosen = chosen - {rule} | set(signs)
    return frozenset(chosen)


def _preference(
    rule: Cut, keeps_left: bool, keeps_right: bool, parts_items: bool
) -> tuple[int, ...] | None:
    """How likely a rule is to hold in new documents. A value's own words will not come again."""
    kept = keeps_left if rule.side == "after" else keeps_right
    is_inner = parts_items or (keeps_left and keeps_right)
    usual = "every" if is_inner else "last" if keeps_left else "first"
    if rule.side == "between":
        return (1 if rule.which == "every" else 3), 0, rule.which == usual
    if not rule.token[0].isalnum():
        return _BY_A_SIGN, not kept, rule.which == usual
    return None if kept or rule.token[0].isdigit() else (2, 0, rule.which == usual)


def join_leaves(leaves: Sequence[Leaf], joins: Joins) -> Sequence[Leaf]:
    """The leaves, with those of each such element as one."""

    def holder(leaf: Leaf) -> Ancestor | None:
        return next((each for each in _holders(leaf) if each.signature in joins), None)

    joined: list[Leaf] = []
    for element, group in groupby(leaves, holder) if joins else ():
        parts = list(group)
        whole = element and _joined(element, parts, joins[element.signature])
        joined += [whole] if whole else parts
    return joined or leaves


def possible_joins(leaves: Sequence[Leaf], kind: str) -> list[Leaf]:
    """The leaf that each small element would give."""
    parts: defaultdict[Ancestor, list[Leaf]] = defaultdict(list)
    for leaf in leaves:
        for element in _holders(leaf):
            parts[element].append(leaf)
    lowest = (
        (element, own)
        for element, own in parts.items()
        if own[0].parent.shared_with(own[-1].parent) is element
    )
    return [whole for element, own in lowest if (whole := _joined(element, own, kind))]


def _holders(leaf: Leaf) -> Iterator[Ancestor]:
    """An old price, struck out, is no part of the new one."""
    for element in islice(leaf.parent.lineage(), _HEIGHT):
        yield element
        if element.name in STRUCK:
            return


def _joined(element: Ancestor, parts: Sequence[Leaf], kind: str) -> Leaf | None:
    if not 1 < len(parts) <= _MOST_PARTS or any(len(x.text) > _LONGEST_PART for x in parts):
        return None
    text = parts[0].text
    for part in (leaf.text for leaf in parts[1:]):
        if kind == "number" and text[-1].isdigit() and re.match(r"\d\d(?![\d.,])", part):
            text += ("," if "." in text else ".") + part  # The cents, with no separator shown.
        else:
            tight = re.search(r"\d\0[.,]|\d[.,]\0\d|^\W\0\W*\d", f"{text}\0{part}")
            text += " " * (not tight) + part
    return Leaf(text, text, parts[0].spacing, element) if re.search(r"\d", text) else None
