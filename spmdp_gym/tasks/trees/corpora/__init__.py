"""The built-in corpora, with the settings of the paper's Table 5 where it has a counterpart."""

import functools
import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from html import unescape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....core.problem import Splits
from ....data.corpora.catalogue import fetch
from ....data.documents.reading import TEXT_ROOT, HtmlParser, parse_document, read_document
from ....data.text import read_text
from ....data.tree import Tree
from ..inputs.leaves import normalise
from ..targets.examples import NamedExamples
from ..targets.mismatches import drop_missing
from . import listings, movies

Pairs = Iterable[tuple[Tree, Tree]]

# The first seed whose Shakespeare sample shows all eight label paths. The random policy's scores
# depend on how many there are.
_SEED = 1
_MATHML = "http://www.w3.org/1998/Math/MathML"


def _stripped(tree: Tree, without: Collection[str] = ()) -> Tree:
    """The tree with no attributes, and none of the elements with these names."""
    children = (
        child if isinstance(child, str) else _stripped(child, without)
        for child in tree.children
        if isinstance(child, str) or child.name not in without
    )
    return Tree(tree.label, tuple(children), (), tree.prefixes)


def _from_flat_text(target: Tree) -> tuple[Tree, Tree]:
    lines = tuple(text for text in map(normalise, target.texts()) if text)
    return Tree(TEXT_ROOT, lines), target


def _shakespeare() -> Pairs:
    for path in sorted(fetch("shakespeare").glob("*.xml")):
        scenes = (element for element in read_document(path).elements() if element.label == "SCENE")
        yield from map(_from_flat_text, scenes)


def _geo_records() -> Pairs:
    for path in sorted(fetch("geo-records").glob("*/geoblacklight.xml")):
        source = read_document(path)
        yield source, drop_missing(source, _stripped(read_document(path.with_name("mods.xml"))))


def _movies(html: HtmlParser) -> Pairs:
    films = json.loads(read_text(fetch("movies") / "disney_data_cleaned.json"))
    return movies.render(films, html)


def _articles() -> Pairs:
    for path in sorted(fetch("articles").glob("*/*xml")):
        for body in read_document(path).children:
            if isinstance(body, Tree) and body.label == "body":
                yield _from_flat_text(_stripped(body, ("table", "math")))


def _ref_pages() -> Pairs:
    folder = fetch("refpages")
    for path in sorted(folder.glob("docbook/*.xml")):
        # The DTD declares this prefix. Doing so here spares the user a notice for each file.
        text = read_text(path).replace("<refentry ", f'<refentry xmlns:mml="{_MATHML}" ', 1)
        (page,) = folder.glob(f"xhtml/{path.stem}.*")
        yield _stripped(read_document(page)), _stripped(parse_document(text, "xml", str(path)))


def _cameras(html: HtmlParser) -> Pairs:
    for site in ("amazon", "beachaudio"):
        fields = ("manufacturer", "model", "price")
        for path, target in swde_targets(fetch("cameras"), site, "camera", fields):
            yield read_document(path, html=html), target


def swde_targets(
    folder: Path, site: str, root: str, fields: Sequence[str], lists: Collection[str] = ()
) -> Iterator[tuple[Path, Tree]]:
    """(path, target) for each page of a shop in SWDE (Hao, Cai, Pang and Zhang 2011).

    A target has an element for each value that SWDE labels in the page.
    Several values of a field are spellings of one, and the first is taken, unless it is in `lists`.
    """
    values = {field: _swde_values(folder / f"{site}-{field}.txt") for field in fields}
    for path in sorted((folder / site).glob("*.htm")):
        elements = (
            Tree(field, (value,))
            for field in fields
            for value in values[field][path.stem][: None if field in lists else 1]
        )
        yield path, Tree(root, tuple(elements))


def _swde_values(path: Path) -> dict[str, list[str]]:
    """After two lines of header, each has a page's id, a count and the values, by tabs."""
    rows = (line.split("\t") for line in read_text(path).split("\n")[2:] if line.strip())
    return {
        page: [unescape(value).strip() for value in values if value.strip() != "<NULL>"]
        for page, _, *values in rows
    }


class Corpus(NamedTuple):
    pairs: Callable[..., Pairs]
    settings: dict[str, Any]
    sites: int = 1  # `pairs` gives this many groups of equal size, one after another.
    training: int = 100  # How many documents of each group train. The paper has 100.
    pages: bool = False  # Whether the inputs are HTML. Then `pairs` takes the parser's name.


_WHOLE_LEAVES = {"cut": False, "names": False, "template": False}
"""The policy alone decides where each whole leaf goes, so that a corpus compares learners."""

_PAPER = _WHOLE_LEAVES | {
    "features": "paper",
    "positions": False,
    "loss": "f_structure",
    "oracle": "greedy-structure",
    "align": "text",
    "html": "libxml2",  # With `html5`, Movies would have other observations.
}


def _table_5(max_move: float, skip: bool, min_path_count: int, *context: int) -> dict[str, Any]:
    limits = {"max_move": max_move, "skip": skip, "min_path_count": min_path_count}
    return _PAPER | limits | {"context": context}


CORPORA = {
    "Listings": Corpus(lambda: listings.generate(600), _table_5(math.inf, True, 0, 0, 2, 2, 2)),
    "GeoRecords": Corpus(_geo_records, _table_5(math.inf, True, 0, 0, 2, 2, 2)),
    "Movies": Corpus(_movies, _table_5(10, True, 0, 6, 6, 6, 4), pages=True),
    "Shakespeare": Corpus(_shakespeare, _table_5(0, False, 0, 6, 0, 5, 6)),
    "Articles": Corpus(_articles, _table_5(0, False, 0, 6, 0, 5, 6)),
    "RefPages": Corpus(_ref_pages, _table_5(10, True, 5, 6, 6, 6, 4)),
    "Cameras": Corpus(_cameras, _WHOLE_LEAVES, sites=2, training=30, pages=True),
}


@functools.lru_cache(maxsize=2)
def load(corpus: str, html: str) -> Splits:
    """Random documents of each site train, and the rest test. `html` names the pages' parser."""
    pairs, _, sites, training, pages = CORPORA[corpus]
    inputs, targets = zip(*(pairs(html) if pages else pairs()), strict=True)
    # NumPy keeps this generator's stream the same in every release.
    rng = np.random.RandomState(_SEED)
    order = np.array(list(map(rng.permutation, np.arange(len(inputs)).reshape(sites, -1))))
    train, test = np.sort(order[:, :training], None), np.sort(order[:, training:], None)
    whole = NamedExamples(inputs, targets, tuple(f"example {n}" for n in range(len(inputs))))
    return Splits(whole.take(train), test=whole.take(test))
