"""Which of the places that show a value to learn from. A title is often in five of them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..documents.outline import Outline
from ..documents.series import MISSING
from ..grammar import LabelPath
from .cues import Cues, marks_of

_BESIDE = 10  # A place within this many leaves of another value is in the same part of the page.


class Value(NamedTuple):
    """A value of the examples."""

    document: int
    leaves: list[int]  # Numbered through all the documents.


def showings(outline: Outline, values: Sequence[Value]) -> np.ndarray:
    """Whether each leaf has the text of its page's value. A page has at most one."""
    texts, shown = outline.whole_texts.codes, np.full(len(outline.inputs), MISSING)
    shown[[value.document for value in values]] = texts[[value.leaves[0] for value in values]]
    return texts == shown[outline.documents]


def plainest_showing(
    cues: Cues, path: LabelPath, values: list[Value], wanted: np.ndarray
) -> list[Value]:
    """A field's values, moved to the place that shows them all and is named best, if there is one.

    With few examples, a related product or a breadcrumb may show them all by chance. The
    leaves that are `wanted` for other fields stay theirs.
    """
    outline, pages = cues.outline, {value.document for value in values}
    if len(pages) < len(values) or any(value.leaves[1:] for value in values):
        return values
    places = defaultdict[tuple, dict[int, int]](dict)
    taken = {value.leaves[0] for value in values}
    for at in sorted(taken.union(np.flatnonzero(showings(outline, values) & ~wanted).tolist())):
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
        is_beside = all(others[max(at - _BESIDE, 0) : at + _BESIDE].any() for at in own)
        return 2 + 4 * is_named + 2 * is_beside + is_labelled - is_aside, taken == set(own)

    merits = {place: merit(place) for place, own in places.items() if len(own) == len(pages)}
    best = max(merits, key=merits.__getitem__, default=None)
    if best is None or not merits[best][0]:
        return values
    return [Value(page, [at]) for page, at in places[best].items()]
