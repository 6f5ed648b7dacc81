"""Real pages of shops, with the values that SWDE (Hao, Cai, Pang and Zhang 2011) labels in them."""

from collections.abc import Collection, Iterator, Sequence
from html import unescape
from pathlib import Path

from ....data.text import read_text
from ....data.tree import Tree


def targets(
    folder: Path, site: str, root: str, fields: Sequence[str], lists: Collection[str] = ()
) -> Iterator[tuple[Path, Tree]]:
    """(path, target) for each page of a site. A target has an element for each value.

    Several values of a field are spellings of one, and the first is taken, unless it is in `lists`.
    """
    values = {field: _values(folder / f"{site}-{field}.txt") for field in fields}
    for path in sorted((folder / site).glob("*.htm")):
        elements = (
            Tree(field, (value,))
            for field in fields
            for value in values[field][path.stem][: None if field in lists else 1]
        )
        yield path, Tree(root, tuple(elements))


def _values(path: Path) -> dict[str, list[str]]:
    """After two lines of header, each has a page's id, a count and the values, by tabs."""
    rows = (line.split("\t") for line in read_text(path).split("\n")[2:] if line.strip())
    return {
        page: [unescape(value).strip() for value in values if value.strip() != "<NULL>"]
        for page, _, *values in rows
    }
