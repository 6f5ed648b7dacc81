"""The features of an edge, which is named by its dependent word.

A template joins atoms such as `head.tag`. An atom with no dot is of the word itself. `first` and
`last` are the ends of its subtree, `before` and `after` the words around that subtree, `elder` and
`younger` its siblings, and `prev` and `next` its neighbours.

`X.kept` is what has been decided about X. It may only come last in a template.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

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


class Analysis(NamedTuple):
    """A sentence's words, numbered from 1. Row 0 stands for no word."""

    order: list[int]  # Top-down: a head, and then its children's subtrees from the left.
    relatives: list[tuple[int, ...]]
    attributes: list[tuple[str, ...]]

    def value(self, word: int, atom: str) -> str:
        """The value of any atom but a `kept`."""
        relative, attribute = _place(atom)
        return self.attributes[self.relatives[word][relative]][attribute]


def analysed(x: Sequence[Word]) -> Analysis:
    """All that the templates read of a sentence."""
    n, heads = len(x), [0, *(head for _, _, head, _ in x)]
    labels = [NONE, *(label for *_, label in x)]
    children: list[list[int]] = [[] for _ in heads]
    for word in range(1, n + 1):
        children[heads[word]].append(word)
    order, depth, waiting = [], [0] * (n + 1), children[0][::-1]
    while waiting:
        order.append(word := waiting.pop())
        depth[word] = depth[heads[word]] + 1
        waiting += children[word][::-1]
    first, last = list(range(n + 1)), list(range(n + 1))
    for word in reversed(order):
        head = heads[word]
        first[head], last[head] = min(first[head], first[word]), max(last[head], last[word])
    elder = {b: a for each in children for a, b in itertools.pairwise(each)}
    younger = {a: b for b, a in elder.items()}
    commas = list(itertools.accumulate((form == "," for form, *_ in x), initial=0))
    tree = Analysis(order, [(0,) * len(RELATIVES)], [(NONE,) * len(ATTRIBUTES)])
    for word, (form, tag, head, label) in enumerate(x, 1):
        family = word, head, heads[head], elder.get(word, 0), younger.get(word, 0)
        ends = first[word], last[word], first[word] - 1, (last[word] + 1) % (n + 1)
        tree.relatives.append((*family, word - 1, (word + 1) % (n + 1), *ends))
        tree.attributes.append(
            (
                folded(form),
                tag,
                label,
                pattern(form),
                str(min(depth[word], 7)),
                str((last[word] - first[word] + 1).bit_length()),
                str(min(word // 3, 12)),
                "left" if word < head else "right",
                f"{labels[heads[head]]}>{labels[head]}>{label}",
                ",".join(sorted({labels[child] for child in children[word]})),
                str(min(n // 8, 6)),
                f"{min(commas[word - 1], 2)} before, {min(commas[n] - commas[word], 2)} after",
            )
        )
    return tree


class WordFeatures(NamedTuple):
    """A corpus's words in the order of their decisions, after a row 0 for no word."""

    rows: np.ndarray  # [words + 1, templates] int32. A `kept` of k adds k rows to its template's.
    watched: np.ndarray  # [words + 1, WATCHED] int32. Their numbers in the sentence.
    order: np.ndarray  # [words + 1] int32. The word's own number.


def word_features(trees: Sequence[Analysis], space: FeatureSpace, kept_values: int) -> WordFeatures:
    """Hash every template of every word, leaving room for `kept_values` values of a `kept`."""
    sizes = [len(tree.attributes) for tree in trees]
    texts = list(itertools.chain.from_iterable(row for tree in trees for row in tree.attributes))
    hashes = {text: stable_hash(text) for text in set(texts)}
    values = np.fromiter(map(hashes.__getitem__, texts), np.uint64).reshape(-1, len(ATTRIBUTES))
    ordered = [tree.relatives[word] for tree in trees for word in tree.order]
    relatives = np.array(ordered, np.int32).reshape(-1, len(RELATIVES))
    starts = np.repeat(np.cumsum([0, *sizes])[:-1], [size - 1 for size in sizes])
    rows = np.zeros((len(relatives) + 1, len(TEMPLATES)), np.int32)
    for number, template in enumerate(TEMPLATES):
        mixed = np.full(len(relatives), stable_hash(" ".join(template)) << 32, np.uint64)
        for relative, attribute in (_place(a) for a in template if not a.endswith(".kept")):
            mixed ^= values[starts + relatives[:, relative], attribute]
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        rows[1:, number] = (
            mixed % np.uint64(space.row_limit // space.stride - kept_values) * space.stride
        )
    relatives = np.pad(relatives, ((1, 0), (0, 0)))
    return WordFeatures(rows, relatives[:, list(map(RELATIVES.index, WATCHED))], relatives[:, 0])


def _place(atom: str) -> tuple[int, int]:
    relative, _, attribute = atom.rpartition(".")
    return RELATIVES.index(relative), ATTRIBUTES.index(attribute)
