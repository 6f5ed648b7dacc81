"""The facts about an input leaf: the paper's input content and input path features, and ours.

They are written as *columns*. A column has one key for each leaf, such as its first word, and a
function from a key to facts. Keys recur, within a page and across a site, so that function runs
once for each, and a page costs little more than one dictionary look-up for each key.
"""

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from ...features.shapes import character_types, pattern
from .cutting.features import piece_facts
from .documents.leaves import BREAK, Ancestor, Leaf
from .documents.places import LONGEST_TEXT, Outline, element_places
from .features import ABSENT, Context, Sight

T = TypeVar("T")

_SIDES = (-2, -1, 1, 2)
_OPENINGS = 4  # How many ancestors tell their first text.
_MOST_KEYS = 20_000  # That one column remembers.


class Column(NamedTuple):
    """A key of None has no facts."""

    name: str
    keys: Sequence[Hashable]
    facts: Callable[[str, Any], Iterable[str]] = lambda name, key: (f"{name}={key}",)


class Describer(Generic[T]):
    """Gives each leaf's facts as `pack(facts)` for each column, and remembers the results."""

    def __init__(self, sight: Sight, pack: Callable[[Iterable[str]], T]) -> None:
        self._sight, self._pack = sight, pack
        self._known: dict[str, _Known] = {}

    def __call__(self, leaves: Sequence[Leaf]) -> Iterator[tuple[T, ...]]:
        found = []
        for name, keys, facts in columns(leaves, self._sight) if leaves else ():
            if name not in self._known or len(self._known[name]) > _MOST_KEYS:
                self._known[name] = _Known(name, facts, self._pack)
            found.append(map(self._known[name].__getitem__, keys))
        return zip(*found, strict=True)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}}


class _Known(dict[Hashable, Any]):
    def __init__(self, name: str, facts: Callable, pack: Callable) -> None:
        self.name, self.facts, self.pack = name, facts, pack
        self[None] = pack(())

    def __missing__(self, key: Hashable) -> Any:
        self[key] = packed = self.pack(self.facts(self.name, key))
        return packed


def columns(leaves: Sequence[Leaf], sight: Sight) -> Iterator[Column]:
    """Their order numbers the features of the `-v0` ids, so it never changes."""
    context, outline = sight.context, Outline(leaves)
    words = [leaf.text.split(" ") for leaf in leaves]
    marked_up = any(kind.depth for kind in outline.kinds)
    yield Column("bias", [1] * len(leaves))
    for j in range(context.content):
        yield Column(f"first[{j + 1}]", [w[j] if j < len(w) else "" for w in words], _word)
    for j in range(context.content):
        yield Column(f"last[{j + 1}]", [w[~j] if j < len(w) else "" for w in words], _word)
    yield Column("input", outline.kinds, functools.partial(_labels, context.input_path))
    if sight.rich:
        yield from _text_columns(leaves, words, context)
    if sight.rich and marked_up and context.input_path:
        yield from _markup_columns(leaves, outline, context.input_path)
    if sight.positions and marked_up:
        yield from _place_columns(outline)
    if sight.template and marked_up:
        yield from _template_columns(outline, sight.template)
    if any(leaf.piece or leaf.use for leaf in leaves):
        yield Column("piece", piece_facts(leaves), lambda _, facts: facts)


def _text_columns(
    leaves: Sequence[Leaf], words: Sequence[list[str]], context: Context
) -> Iterator[Column]:
    """`rich`: the leaf's length, spacing and end characters, and those of its neighbours."""
    lengths = [len(own).bit_length() for own in words]
    firsts, lasts = [own[0] for own in words], [own[-1] for own in words]
    ends = [leaf.text[0] + leaf.text[-1] for leaf in leaves]
    yield Column("length", lengths)
    yield Column("spacing", [leaf.spacing for leaf in leaves], _spacing)
    yield Column("ends", ends, lambda _, key: (f"starts={key[0]}", f"ends={key[1]}"))
    outsides = list(zip(lengths, ends, strict=True)) if context.content else [None] * len(leaves)
    for side in _SIDES:
        at = f"leaf[{side:+d}]"
        if context.content:
            yield Column(f"{at}.first", _shifted(firsts, side), _word)
            yield Column(f"{at}.last", _shifted(lasts, side), _word)
        yield Column(at, _shifted(outsides, side, ABSENT), _outside)


def _markup_columns(leaves: Sequence[Leaf], outline: Outline, height: int) -> Iterator[Column]:
    """`rich`: classes, ids, the text before, and the heading."""
    kinds, texts = outline.kinds, outline.texts
    nearby = [_nearby(kind, min(height, 3)) for kind in kinds]
    previous = _shifted(texts, -1, ABSENT)
    # A field's heading is the last text before it that had another kind of place.
    headings, heading = [], ABSENT
    for place, before, text in zip(nearby, _shifted(nearby, -1), previous, strict=True):
        headings.append(heading := heading if place == before else text)
    yield from (Column("place", nearby), Column("text", texts), Column("after", previous))
    yield Column("heading", headings)
    yield Column("heading+place", list(map("|".join, zip(headings, nearby, strict=True))))
    for level, openings in enumerate(_openings(leaves, texts, height), 1):
        yield Column(f"input[{level}]", kinds, functools.partial(_marks, level))
        if level <= _OPENINGS:
            yield Column(f"input[{level}].opening", openings)
    yield Column("inside", kinds, _inside)
    parents = [leaf.parent for leaf in leaves]
    signatures = [parent.signature for parent in parents]
    shared = [left.shared_with(right).signature for left, right in pairwise(parents)]
    for side, shares in ((-1, [None, *shared]), (1, [*shared, None])):
        yield Column(f"leaf[{side:+d}].parent", _shifted(signatures, side))
        yield Column(f"leaf[{side:+d}].shares", shares)


def _openings(leaves: Sequence[Leaf], texts: Sequence[str], height: int) -> list[list[str | None]]:
    """For each level of ancestor, each leaf's first text in that ancestor before it."""
    firsts: dict[Ancestor, int] = {}
    levels: list[list[str | None]] = [[None] * len(leaves) for _ in range(height)]
    for index, leaf in enumerate(leaves):
        element: Ancestor | None = leaf.parent
        for level in levels:
            if element is None:
                break
            first = firsts.setdefault(element, index)
            level[index], element = texts[first] if first < index else ABSENT, element.parent
    return levels


def _place_columns(outline: Outline) -> Iterator[Column]:
    """`positions`: the leaf's `places`."""
    yield Column("at", outline.positions, lambda _, key: [f"at={p}" for p in element_places(*key)])
    before = _shifted(outline.texts, -1, "")
    for name, details in (("run", outline.runs), ("after", before), ("under", outline.headers)):
        yield Column(f"at.{name}", list(zip(outline.paths, details, strict=True)), _at)


def _template_columns(outline: Outline, template: frozenset[str]) -> Iterator[Column]:
    """`template`: which texts are the site's own, and the nearest such on each side."""
    fixed = [text in template for text in outline.texts]
    around = zip(_shifted(fixed, -1), fixed, _shifted(fixed, 1), strict=True)
    yield Column("template", list(zip(fixed, outline.paths, strict=True)), _is_template)
    yield Column("templates", list(around))
    for side, step in (("before", 1), ("after", -1)):
        nearest, text, distance = [], ABSENT, 0
        for own, is_fixed in zip(outline.texts[::step], fixed[::step], strict=True):
            nearest.append((text, distance))
            text, distance = (own, 0) if is_fixed else (text, min(distance + 1, 4))
        yield Column(f"template {side}", nearest[::step], _nearest)


def _shifted(values: Sequence[T], side: int, outside: Any = None) -> list[T]:
    """For each leaf, the value of the one `side` places to its right."""
    padding = [outside] * min(abs(side), len(values))
    return [*values[side:], *padding] if side > 0 else [*padding, *values[:side]]


def _word(name: str, word: str) -> list[str]:
    return [name + form for form in _forms(word[:LONGEST_TEXT])]


@functools.lru_cache(maxsize=2**14)
def _forms(word: str) -> tuple[str, str, str]:
    word, types, shape = (word, character_types(word), pattern(word)) if word else (ABSENT,) * 3
    return f".word={word}", f".types={types}", f".pattern={shape}"


def _labels(height: int, name: str, kind: Ancestor) -> list[str]:
    labels = [element.label for element in islice(kind.lineage(), height)]
    labels += [ABSENT] * (height - len(labels))
    return [f"{name}[{level}]={label}" for level, label in enumerate(labels, 1)]


def _spacing(name: str, spacing: str) -> list[str]:
    if not spacing.startswith(BREAK):
        return [f"{name}={'space' if spacing else 'none'}"]
    return [f"{name}={spacing[:10]!r}"] * (spacing != BREAK)


def _outside(name: str, key: Any) -> list[str]:
    if key == ABSENT:
        return [f"{name}={ABSENT}"]
    length, (start, end) = key
    return [f"{name}.length={length}", f"{name}.starts={start}", f"{name}.ends={end}"]


@functools.lru_cache(maxsize=2**14)
def _nearby(kind: Ancestor, height: int) -> str:
    return "<".join(element.signature for element in islice(kind.lineage(), height))


def _marks(level: int, name: str, kind: Ancestor) -> Iterator[str]:
    for element in islice(kind.lineage(), level - 1, level):
        yield from (f"{name}={mark}" for mark in element.marks)
        if element.label != element.name:
            yield f"{name}={element.name}"


def _inside(name: str, kind: Ancestor) -> Iterable[str]:
    return dict.fromkeys(f"{name}={mark}" for element in kind.lineage() for mark in element.marks)


def _at(name: str, key: tuple[str, Any]) -> list[str]:
    return [] if key[1] is None else [f"at={key[0]} {name[3:]} {key[1]}"]


def _is_template(name: str, key: tuple[bool, str]) -> list[str]:
    return [f"{name}={key[0]}", f"{name}={key[0]} at {key[1]}"]


def _nearest(name: str, key: tuple[str, int]) -> list[str]:
    return [f"{name}={key[0]}", f"{name}={key[0]}, {key[1]} between"]


def fit_template(inputs: Sequence[Sequence[Leaf]]) -> frozenset[str]:
    """The texts that nearly all the pages have. One page alone cannot tell."""
    counts = Counter(text for x in inputs for text in {leaf.text[:LONGEST_TEXT] for leaf in x})
    return frozenset(text for text, count in counts.items() if count >= max(0.8 * len(inputs), 2))
