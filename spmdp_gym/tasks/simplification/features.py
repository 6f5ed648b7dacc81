"""The features of an edge, which is named by its dependent word.

A template joins atoms such as `head.tag`. An atom with no dot is of the word itself. `first` and
`last` are the ends of its subtree, `before` and `after` the words around that subtree, `elder` and
`younger` its siblings, and `prev` and `next` its neighbours.

`X.kept` is what has been decided about X. It may only come last in a template.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ...features.ids import FeatureSpace, stable_hash
from ...features.word_shapes import folded, pattern

Word = tuple[str, str, int, str]  # (form, tag, head, label)

NONE = "<none>"
RELATIVES = (
    "",
    "head",
    "grand",
    "elder",
    "younger",
    "prev",
    "next",
    "first",
    "last",
    "before",
    "after",
)
ATTRIBUTES = (
    "word",
    "tag",
    "label",
    "shape",
    "depth",
    "size",
    "place",
    "side",
    "path",
    "children",
    "length",
    "commas",
)
# The words whose fate a decision sees. `length.kept` is how many words have been kept.
WATCHED = ("head", "grand", "elder", "prev", "next", "before")

_TEMPLATES = """
word, label tag, label depth, path, path size, label size, label place, place length, shape place
label head.word, word head.word, label first.word, label first.word head.word, label last.word
label children, label head.children side, label before.word, label after.word, label commas
word prev.word, word next.word, prev.tag tag next.tag, label before.tag after.tag, depth commas
label elder.label younger.label, label head.tag side, label first.word last.word, path word
label head.kept, word head.kept, tag label head.kept, path head.kept, label size head.kept
label first.word head.kept, label head.word head.kept, label place head.kept, depth head.kept
label children head.kept, label before.word after.word head.kept, word next.tag head.kept
label shape head.shape head.kept, word after.word head.kept, label commas head.kept
label head.label grand.kept, label elder.label elder.kept, word elder.kept, word prev.kept
label prev.kept, tag prev.word prev.kept, word next.kept, label next.kept, label before.kept
word younger.label head.kept, label head.children head.kept, label length.kept, depth length.kept
"""
TEMPLATES = [tuple(t.split()) for t in _TEMPLATES.strip().replace("\n", ",").split(",")]


class Attribute(NamedTuple):
    """An attribute of all words. Each distinct value is worked out once."""

    codes: np.ndarray  # [words + 1] Which of `texts` each row has.
    texts: list[str]

    @classmethod
    def of(cls, keys: Sequence[Any], text: Callable[[Any], str] = str) -> "Attribute":
        """From a key for each word, and a function that gives a key's value."""
        numbers = {key: number for number, key in enumerate(set(keys), 1)}
        return cls(np.array([0, *map(numbers.__getitem__, keys)]), [NONE, *map(text, numbers)])

    @classmethod
    def of_numbers(cls, keys: np.ndarray, text: Callable[[int], str] = str) -> "Attribute":
        """The same from an array, which has a key for row 0 too."""
        distinct, codes = np.unique(keys[1:], return_inverse=True)
        return cls(np.append(0, codes + 1), [NONE, *map(text, distinct.tolist())])


class Analysis(NamedTuple):
    """Sentences, with a row for each word, in the text's order. Row 0 stands for no word."""

    order: np.ndarray  # [words] Rows, top-down: a head, then its children's subtrees from the left.
    numbers: np.ndarray  # [words + 1] Each word's number in its sentence, from 1.
    relatives: np.ndarray  # [words + 1, RELATIVES] Their rows.
    attributes: list[Attribute]  # One for each of `ATTRIBUTES`.

    def value(self, word: int, atom: str) -> str:
        """The value of any atom but a `kept`."""
        relative, attribute = _place(atom)
        codes, texts = self.attributes[attribute]
        return texts[codes[self.relatives[word, relative]]]


def analysed(sentences: Sequence[Sequence[Word]]) -> Analysis:
    """All that the templates read of these sentences."""
    words = list(itertools.chain.from_iterable(sentences))
    forms, tags, heads, labels = (list(map(itemgetter(k), words)) for k in range(4))
    lengths = np.array([0, *map(len, sentences)])
    repeats, rows = [1, *lengths[1:]], np.arange(len(words) + 1)
    length, base = lengths.repeat(repeats), (lengths.cumsum() - lengths).repeat(repeats)
    number = np.array([0, *heads])
    head = np.where(number > 0, base + number, 0)
    order, depth, first, last, elder, younger = _walk(head, base)

    def beside(row: np.ndarray, step: int) -> np.ndarray:
        return np.where((base < row + step) & (row + step <= base + length), row + step, 0)

    family = rows, head, head[head], elder, younger, beside(rows, -1), beside(rows, 1)
    relatives = np.column_stack([*family, first, last, beside(first, -1), beside(last, 1)])
    commas = np.cumsum([0, *map(",".__eq__, forms)])
    before, after = commas[rows - 1] - commas[base], commas[base + length] - commas[rows]
    label, counted = Attribute.of(labels), Attribute.of_numbers
    shape = (len(label.texts),) * 3
    path = np.ravel_multi_index([label.codes[each] for each in (head[head], head, rows)], shape)
    attributes = [
        Attribute.of(forms, folded),
        Attribute.of(tags),
        label,
        Attribute.of(forms, pattern),
        counted(np.minimum(depth, 7)),
        counted(last - first + 1, lambda size: str(size.bit_length())),
        counted(np.minimum((rows - base) // 3, 12)),
        counted(rows < head, ("right", "left").__getitem__),
        counted(path, lambda key: ">".join(label.texts[k] for k in np.unravel_index(key, shape))),
        _labels_below(head, label),
        counted(np.minimum(length // 8, 6)),
        counted(
            3 * np.minimum(before, 2) + np.minimum(after, 2),
            lambda both: f"{both // 3} before, {both % 3} after",
        ),
    ]
    return Analysis(order, rows - base, relatives, attributes)


def _walk(head: np.ndarray, base: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows top-down. Then each one's depth, the first and the last row of its subtree, and its
    elder and younger sibling. `base` has the row before each row's sentence."""
    rows = np.arange(len(head))
    depth, above = np.minimum(rows, 1), head
    while above.any():  # `above` is the ancestor `depth` levels up, and that doubles.
        depth, above = depth + depth[above], above[above]
    levels = np.split(depth.argsort(kind="stable"), np.bincount(depth).cumsum()[:-1])[1:]
    first, last, size = rows.copy(), rows.copy(), np.ones_like(rows)
    for level in levels[:0:-1]:
        for combine, values in (np.minimum, first), (np.maximum, last), (np.add, size):
            combine.at(values, head[level], values[level])
    siblings = head[1:].argsort(kind="stable") + 1  # Those with one head are side by side.
    left, right = siblings[:-1], siblings[1:]
    paired = (head[left] == head[right]) & (base[left] == base[right])
    elder, younger, place = np.zeros((3, len(rows)), np.int64)
    elder[right[paired]], younger[left[paired]] = left[paired], right[paired]
    passed = size[siblings].cumsum() - size[siblings]
    place[siblings] = 1 + passed - passed[head[siblings].searchsorted(head[siblings])]
    for level in levels:  # So far, `place` says how long after its head a word is decided.
        place[level] += place[head[level]]
    return place.argsort()[1:], depth, first, last, elder, younger


def _labels_below(head: np.ndarray, label: Attribute) -> Attribute:
    """The set of each word's children's labels, by way of a bit for each label."""
    sets = [0] * len(head)
    for above, code in zip(head.tolist(), label.codes.tolist(), strict=True):
        sets[above] |= 1 << code

    def text(bits: int) -> str:
        return ",".join(sorted(name for k, name in enumerate(label.texts) if bits >> k & 1))

    return Attribute.of(sets[1:], text)


class WordFeatures(NamedTuple):
    """A corpus's words in the order of their decisions, after a row 0 for no word."""

    rows: np.ndarray  # [words + 1, templates] int32. A `kept` of k adds k rows to its template's.
    watched: np.ndarray  # [words + 1, WATCHED] int32. Their numbers in the sentence.
    order: np.ndarray  # [words + 1] int32. The word's own number.


def word_features(trees: Analysis, space: FeatureSpace, kept_values: int) -> WordFeatures:
    """Hash every template of every word, leaving room for `kept_values` values of a `kept`."""
    values = [
        np.fromiter(map(stable_hash, texts), np.uint64)[codes] for codes, texts in trees.attributes
    ]
    relatives = trees.relatives[trees.order]
    atom_values = functools.cache(lambda k, attribute: values[attribute][relatives[:, k]])
    rows = np.zeros((len(relatives) + 1, len(TEMPLATES)), np.int32)
    for number, template in enumerate(TEMPLATES):
        mixed = np.full(len(relatives), stable_hash(" ".join(template)) << 32, np.uint64)
        for relative, attribute in (_place(a) for a in template if not a.endswith(".kept")):
            mixed ^= atom_values(relative, attribute)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        rows[1:, number] = (
            mixed % np.uint64(space.row_limit // space.stride - kept_values) * space.stride
        )
    numbers = np.pad(trees.numbers[relatives].astype(np.int32), ((1, 0), (0, 0)))
    return WordFeatures(rows, numbers[:, list(map(RELATIVES.index, WATCHED))], numbers[:, 0])


def _place(atom: str) -> tuple[int, int]:
    relative, _, attribute = atom.rpartition(".")
    return RELATIVES.index(relative), ATTRIBUTES.index(attribute)
