"""A number or a date that is spread over several elements, such as a price's cents, as one leaf."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice

from ..inputs.leaves import STRUCK, Ancestor, Leaf

Joins = Mapping[str, str]
"""The kinds of element whose leaves are joined, and whether each holds a `number` or a `date`."""

_MOST_PARTS = 6
_LONGEST_PART = 16
_HEIGHT = 3  # How far above its parts the element may be.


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
