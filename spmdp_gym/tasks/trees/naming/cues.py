"""The *cues* of a leaf: its label, its markup, its column, its shape and its position.

A cue is a (name, value) pair. `("in", ".offer")` says that an element of the class `offer` is above
the leaf, and `("label", "price/1")` that the leaf follows the label `Price`, one block away.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from itertools import islice
from operator import attrgetter

import numpy as np

from ....features.jit import in_place
from ..inputs.leaves import BREAK, INLINE, STRUCK, Ancestor
from ..inputs.outline import LONGEST_TEXT, MISSING, Categorical, Outline, ranks, zipped

Cue = tuple[str, str]

MARKUP = ("in", "own", "marks", "tag", "path")
"""The names of the cues that depend on the elements above a leaf alone."""

NAMES = re.compile(
    r"in|own|marks|tag|path|(is )?label|header|shape|wording|use|left|right|column|position [123]"
    r"|alike|(alike |pieces )?(before|after)"
)
"""The names of all cues. A model file may hold no other."""

_COLONS = (":", "\N{FULLWIDTH COLON}")
_LABEL_TAGS = frozenset({"th", "dt", "label", "legend"})
_HEADINGS = frozenset({"h2", "h3", "h4", "h5", "h6", "caption", "summary"})
_WORDED = re.compile(r"\w")
_SERIAL = re.compile(r"\d{3}")  # An id such as `post-1234` is one page's own.
_HASH = re.compile(r"(?<=\w{3})(?<!css)[-_]+(?=[A-Za-z]*\d)[A-Za-z\d]{5,}$")  # As in `price_x7Kq2`.
_MEASURE = re.compile(r"\W?\d[\d.,]* ?([^\W\d]\D{0,15})")
_SHAPE = re.compile(r"(?P<number>\W*\d[\d\W]*$)|(?P<measure>\W*\d)|(?P<mixed>.*\d)|(?P<words>.*\w)")


class Cues:
    """The cues of all the leaves of an outline. `labels` are the texts known to be labels."""

    def __init__(self, outline: Outline, labels: Collection[str]) -> None:
        self.outline, texts, numbers = outline, outline.texts, outline.numbers
        self.keys = texts.map(key_of)
        self.worded = self.keys.holds(_WORDED.search) & ~outline.kinds.holds(_is_struck)
        self.before, self.after = (_nearest(outline, self.worded, side) for side in (-1, 1))
        colon = texts.holds(lambda text: text.endswith(_COLONS) and len(text) < LONGEST_TEXT)
        # The colon may begin the next leaf, unless that is a subtitle inside this one's element.
        parents = outline.parents
        is_part = (outline.shared[1:] == parents[:-1]) & (parents[1:] > parents[:-1])
        begins = texts.holds(lambda text: text.startswith(_COLONS))[1:]
        colon[:-1] |= begins & ~(is_part & self.worded[1:])
        self.formal = self.worded & (colon | outline.kinds.holds(partial(_is_in, _LABEL_TAGS)))
        """Whether a leaf is written as a label, with a colon or in an element such as `th`."""
        is_heading = outline.kinds.holds(partial(_is_in, _HEADINGS))
        starts = np.cumsum([leaf.spacing == BREAK for leaf in outline.leaves])
        is_label = self.formal | (is_heading & (starts[self.after] != starts))
        is_known = self.keys.holds(labels.__contains__)
        is_label = self.worded & (is_label | is_known)
        blocks = outline.element_kinds.holds(lambda kind: kind.name not in INLINE)
        tree = outline.parents, outline.shared, outline.element_parents, blocks
        found, levels = np.full(len(parents), MISSING), np.zeros(len(parents), np.int64)
        stack = np.empty((len(parents), 3), np.int64)
        _find_labels(is_label, self.after, *tree, (found, levels, stack))
        self.labels = found
        """The leaf that is each leaf's label, or `MISSING`."""
        self.headers = outline.headers()
        label = zipped(self.keys.take(self.labels), Categorical.of_counts(levels))
        pieces = np.fromiter(map(attrgetter("piece"), outline.leaves), np.int64, len(numbers))
        uses = np.fromiter(map(attrgetter("use"), outline.leaves), np.int64, len(numbers))
        whole = np.cumsum(pieces <= 1)
        signatures = self._signatures = outline.kinds.map(attrgetter("signature"))
        self._has_text = np.bincount(outline.parents, minlength=len(blocks)) > 0
        alike = outline.documents * len(outline.kinds.values) + outline.kinds.codes
        earlier, later = (Categorical.of_counts(ranks(alike[::step])[::step]) for step in (1, -1))
        self.columns = {
            "label": label.map("%s/%s".__mod__).where(self.labels != MISSING),
            "header": self.keys.take(self.headers),
            "before": self.keys.take(self.before),
            "after": self.keys.take(self.after),
            "shape": texts.map(_shape),
            "wording": texts.map(_wording),
            "use": Categorical.of_counts(uses),
            "pieces before": Categorical.of_counts(ranks(whole)),
            "pieces after": Categorical.of_counts(ranks(whole[::-1])[::-1]),
            "alike before": earlier,
            "alike after": later,
            "alike": zipped(earlier, later),
            "is label": Categorical.of_counts(self.formal | is_known),
            "left": signatures.take(outline.neighbours(-1)),
            "right": signatures.take(outline.neighbours(1)),
            "column": outline.columns(),
            **{f"position {n}": each for n, each in enumerate(outline.positions()[:3], 1)},
        }
        self.markup = [markup_of(kind) for kind in outline.kinds.values]
        self._codes: dict[str, dict[str, int]] = {}
        self._kinds_with: dict[Cue, np.ndarray] = {}

    def of(self, leaf: int) -> set[Cue]:
        """All the cues of one leaf."""
        found = ((name, values, codes[leaf]) for name, (values, codes) in self.columns.items())
        own = {(name, str(values[code])) for name, values, code in found if code != MISSING}
        return own | self.markup[self.outline.kinds.codes[leaf]]

    def kinds_with(self, cue: Cue) -> np.ndarray:
        """Whether each of the outline's kinds of element has this cue of `MARKUP`."""
        if cue not in self._kinds_with:
            self._kinds_with[cue] = np.array([cue in own for own in self.markup], np.bool_)
        return self._kinds_with[cue]

    def have(self, cue: Cue, leaves: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether each of these leaves has the cue."""
        name, value = cue
        if name in MARKUP:
            return self.kinds_with(cue)[self.outline.kinds.codes[leaves]]
        values, codes = self.columns[name]
        name = "keys" if values is self.keys.values else name
        if name not in self._codes:
            self._codes[name] = {str(each): code for code, each in enumerate(values)}
        return codes[leaves] == self._codes[name].get(value, MISSING - 1)

    def wrapped(self, leaves: np.ndarray, known: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
        """Which of these leaves are in an element that is not `known`, and that has taken all the
        text of the one above. Also gives the kinds of those above."""
        outline = self.outline
        above = outline.element_parents[outline.parents[leaves]]
        is_new = ~self._signatures.take(leaves).holds(known.__contains__)
        (found,) = np.nonzero(is_new & (above != MISSING) & ~self._has_text[above])
        return found, outline.element_kinds.codes[above[found]]

    def table(self, cues: Sequence[Cue], leaves: np.ndarray) -> np.ndarray:
        """[leaves, cues] `have`."""
        return np.array([self.have(cue, leaves) for cue in cues], np.bool_).T


def key_of(text: str) -> str:
    """The form in which labels are compared."""
    return text.lower().strip(" .*:\N{FULLWIDTH COLON}")


def is_mark(cue: Cue) -> bool:
    """Whether a cue of markup is a class, an id or an attribute, and not a tag."""
    return cue[1].startswith((".", "#", "["))


def marks_of(element: Ancestor) -> list[str]:
    """Its classes, its id, its icon's classes, and each attribute that has joined its label."""
    marks = [*element.marks, *re.findall(r"\[[^]]*]", element.label)]
    marks += [f".icon {name}" for name in element.icon.split()]
    stems = (_HASH.sub("", mark) for mark in marks)
    return [mark for mark in stems if not _SERIAL.search(mark)]


@lru_cache(maxsize=2**14)
def markup_of(kind: Ancestor) -> frozenset[Cue]:
    """A new wrapper or a further class takes few of these away."""
    names = [element.name for element in islice(kind.lineage(), 3)]
    above = markup_of(kind.parent) if kind.parent else ()
    cues = {cue for cue in above if cue[0] == "in"} | {("in", kind.name), ("tag", kind.name)}
    cues |= {(name, mark) for mark in marks_of(kind) for name in ("in", "own")}
    return frozenset(cues | {("path", "<".join(names)), ("marks", "".join(marks_of(kind)))})


@lru_cache(maxsize=2**14)
def _is_in(tags: frozenset[str], kind: Ancestor) -> bool:
    """Whether an element or one of the two above it has one of these tags."""
    return any(element.name in tags for element in islice(kind.lineage(), 3))


@lru_cache(maxsize=2**14)
def _is_struck(kind: Ancestor) -> bool:
    return any(("in", tag) in markup_of(kind) for tag in STRUCK)


def _shape(text: str) -> str | None:
    return found.lastgroup if (found := _SHAPE.match(text)) else "signs"


def _wording(text: str) -> str | None:
    """The words that go with a number, as `bed` in `3 beds`."""
    found = _MEASURE.fullmatch(text)
    return found[1].lower().removesuffix("s") if found else None


def _nearest(outline: Outline, chosen: np.ndarray, side: int) -> np.ndarray:
    """The nearest chosen leaf on the left (-1) or the right (1), in the same document."""
    found = np.concatenate([[MISSING], np.flatnonzero(chosen), [MISSING]])
    passed = np.cumsum(chosen)
    return outline.within_document(found[passed + 1 if side > 0 else passed - chosen])


@in_place
def _find_labels(
    is_label: np.ndarray,
    following: np.ndarray,
    parents: np.ndarray,
    shared: np.ndarray,
    above: np.ndarray,
    blocks: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> None:
    """Each leaf's label, and how many blocks lie between that label and its *scope*.

    The scope is the lowest element that has the label and the next word, such as their row. Beside
    an empty cell it is higher up, so the count keeps the label from naming what comes next.
    Elements are numbered in the order in which they open.
    """
    (labels, levels, stack), size = out, 0  # A row of `stack` is a label, its scope and its level.
    for leaf in range(len(parents)):
        while size and stack[size - 1, 1] > shared[leaf]:
            size -= 1
        opens = is_label[leaf] and following[leaf] != MISSING
        scope = shared[leaf + 1] if opens else MISSING
        for later in range(leaf + 2, following[leaf] + 1 if opens else 0):
            scope = shared[later] if shared[later] < scope else scope
        if size and stack[size - 1, 1] == scope:  # The next label of a list ends the last one.
            size -= 1
        if size:
            labels[leaf], levels[leaf] = stack[size - 1, 0], stack[size - 1, 2]
        while opens and size and stack[size - 1, 1] >= scope:
            size -= 1
        if opens:
            element, level = parents[leaf], 0
            while element > scope:
                element, level = above[element], level + blocks[element]
            stack[size, 0], stack[size, 1], stack[size, 2] = leaf, scope, level
            size += 1
