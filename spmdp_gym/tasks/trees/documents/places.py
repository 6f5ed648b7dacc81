"""Names for where a leaf stands in its document, which recur from page to page of a site.

The aligner uses them to tell which copy of a text a target took, and with `positions` they are
features too.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from .leaves import Ancestor, Leaf

_HEIGHT = 6  # How many ancestors a place names.
_LONGEST_TEXT = 40
_CELLS = ("td", "th")


def places(leaves: Sequence[Leaf]) -> Iterator[list[str]]:
    """Each leaf's places, the widest first. A cell of a table has these, among others:

    `td<tr<table.stock`, `td[3]<tr<table.stock`, `td<tr<table.stock under Price`
    """
    named: dict[Ancestor, list[str]] = {}
    runs: dict[Ancestor, int] = {}
    columns: dict[tuple[Ancestor | None, int], str] = {}
    before = ""
    for leaf in leaves:
        if leaf.parent not in named:
            named[leaf.parent] = _element_places(leaf.parent)
        path, text = named[leaf.parent][0], leaf.text[:_LONGEST_TEXT]
        runs[leaf.parent] = runs.get(leaf.parent, 0) + 1
        own = [*named[leaf.parent], f"text[{runs[leaf.parent]}]<{path}", f"{path} after {before}"]
        cell = next((e for e in islice(leaf.parent.lineage(), _HEIGHT) if e.name in _CELLS), None)
        if cell and cell.parent:
            column = (_table(cell.parent), cell.position)
            if column in columns:
                own.append(f"{path} under {columns[column]}")
            columns.setdefault(column, text)
        before = text
        yield own


def _element_places(element: Ancestor) -> list[str]:
    """The kinds of element on the way up; then the same with one position, and with all."""
    above = list(islice(element.lineage(), _HEIGHT))
    kinds = [each.signature for each in above]
    numbered = [f"{each.signature}[{each.position}]" for each in above]
    one = ([*kinds[:h], numbered[h], *kinds[h + 1 :]] for h in range(len(above)))
    return list(dict.fromkeys(map("<".join, (kinds, *one, numbered))))


def _table(row: Ancestor) -> Ancestor | None:
    return next((element for element in row.lineage() if element.name == "table"), None)
