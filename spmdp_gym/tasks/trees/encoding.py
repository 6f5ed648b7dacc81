"""Examples as arrays: the work that every episode would otherwise repeat."""

from array import array
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...data.tree import Tree
from .arrays import ELEMENT, EXAMPLE, LEAF, NONE, TEXT_LABEL, Documents
from .features import input_cues
from .leaves import Ancestor, Leaf
from .parts import tabulate
from .vocabulary import CueNumbers, Vocabulary


class Encoded(NamedTuple):
    """`leaves` holds each example's leaves, from which its output gets its text."""

    documents: Documents
    leaves: Sequence[Sequence[Leaf]]


def encode(
    inputs: Sequence[Sequence[Leaf]],
    golds: Sequence[Tree] | None,
    vocabulary: Vocabulary,
    labels: dict[str, int],
) -> Encoded:
    """`golds` are bare outputs, and `labels` numbers those that an action can create."""
    encoder = _Encoder(vocabulary, labels)
    for number, leaves in enumerate(inputs):
        encoder.add(leaves, None if golds is None else golds[number])
    documents = Documents(
        np.array(encoder.examples, EXAMPLE),
        np.array(encoder.leaves, LEAF),
        np.array(encoder.elements, ELEMENT),
        np.array(encoder.facts, np.int32),
        np.concatenate([np.empty(0, np.uint64), *encoder.parts]),
        np.concatenate([np.empty(0, np.int32), *encoder.counts]),
    )
    return Encoded(documents, inputs)


class _Encoder:
    def __init__(self, vocabulary: Vocabulary, labels: dict[str, int]) -> None:
        self.vocabulary = vocabulary
        self.cues = CueNumbers(vocabulary)
        self.kinds = {name: number for number, name in enumerate(vocabulary.signatures)}
        self.labels = dict(labels)
        self.examples: list[tuple[int, ...]] = []
        self.leaves: list[tuple[int, ...]] = []
        self.elements: list[tuple[int, ...]] = []
        self.facts = array("i")
        self.parts: list[np.ndarray] = []
        self.counts: list[np.ndarray] = []
        self.n_parts = 0

    def add(self, leaves: Sequence[Leaf], gold: Tree | None) -> None:
        first, texts, elements = len(self.leaves), dict[str, int](), dict[Ancestor, int]()
        described = input_cues(leaves, self.vocabulary.context, self.vocabulary.rich)
        for leaf, cues in zip(leaves, described, strict=True):
            start, text = len(self.facts), texts.setdefault(leaf.text, len(texts))
            self.facts.extend(chain.from_iterable(map(self.cues.__getitem__, cues)))
            self.leaves.append((text, start, len(self.facts), self._element(leaf.parent, elements)))
        sizes = self._add_gold(gold, texts)
        self.examples.append((first, len(self.leaves), *sizes))

    def _element(self, element: Ancestor, numbers: dict[Ancestor, int]) -> int:
        if element not in numbers:
            parent = self._element(element.parent, numbers) if element.parent else NONE
            numbers[element] = len(self.elements)
            kin = self.kinds.get(element.signature, NONE)
            self.elements.append((parent, len(self.leaves), kin))
        return numbers[element]

    def _add_gold(self, gold: Tree | None, texts: dict[str, int]) -> tuple[int, int, int, int]:
        """Gives the table's range, and how many elements and texts the gold output has."""
        nodes: list[tuple[int, int, int, int]] = []
        pending: list[tuple[int, int, Tree | str]] = [] if gold is None else [(NONE, 0, gold)]
        n_texts = 0
        while pending:
            parent, position, node = pending.pop()
            if isinstance(node, str):
                nodes.append((parent, position, TEXT_LABEL, texts.setdefault(node, len(texts))))
                n_texts += 1
            else:
                pending += [(len(nodes), at, child) for at, child in enumerate(node.children)]
                label = self.labels.setdefault(node.label, len(self.labels))
                nodes.append((parent, position, label, NONE))
        size = 1 << (3 * (len(nodes) + n_texts) // 2).bit_length()
        self.parts.append(np.zeros(size, np.uint64))
        self.counts.append(np.zeros(size, np.int32))
        if nodes:
            tabulate(np.array(nodes, np.int64).T.copy(), self.parts[-1], self.counts[-1])
        self.n_parts += size
        return self.n_parts - size, self.n_parts, len(nodes) - n_texts, n_texts
