"""Names for where a leaf stands in its document, which recur from page to page of a site.

The aligner uses them to tell which copy of a text a target took, and with `positions` they are
features too.
"""

import functools
from collections.abc import Iterator, Sequence
from itertools import islice

from ..inputs.leaves import Ancestor, Leaf
from .outline import HEIGHT, Outline
from .series import Series, zipped


def places(leaves: Sequence[Leaf]) -> Iterator[list[str]]:
    """Each leaf's places, the widest first. A cell of a table has these, among others:

    `td<tr<table.stock`, `td[3]<tr<table.stock`, `td<tr<table.stock under Price`
    """
    outline = Outline([leaves])
    details = (series.tolist() for series in detailed_places(outline))
    for own, *more in zip(element_places(outline).tolist(), *details, strict=True):
        yield [*own, *filter(None, more)]


def element_places(outline: Outline) -> Series:
    """The tuple of the places that each leaf's parent has."""
    return zipped(outline.kinds, *outline.positions()).map(_element_places)


def detailed_places(outline: Outline) -> Iterator[Series]:
    """The leaf's path with its number in its parent, with the text before, and with its header."""
    before = outline.texts.take(outline.neighbours(-1), "")
    headers = outline.texts.take(outline.headers())
    for word, details in (("run", outline.runs()), ("after", before), ("under", headers)):
        pairs, codes = zipped(outline.paths, details)
        named = (None if detail is None else f"{path} {word} {detail}" for path, detail in pairs)
        yield Series.of(named).take(codes)


@functools.lru_cache(maxsize=2**14)
def _element_places(key: tuple[Ancestor, *tuple[int, ...]]) -> tuple[str, ...]:
    """The kinds of element on the way up; then the same with one position, and with all."""
    names = [element.signature for element in islice(key[0].lineage(), HEIGHT)]
    numbered = [f"{name}[{position}]" for name, position in zip(names, key[1:], strict=False)]
    one = ([*names[:h], numbered[h], *names[h + 1 :]] for h in range(len(names)))
    return tuple(dict.fromkeys(map("<".join, (names, *one, numbered))))
