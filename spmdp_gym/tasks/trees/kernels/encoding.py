"""Examples as arrays: the work that every episode would otherwise repeat."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....data.tree import Tree
from ..documents.outline import Outline
from ..grammar import TEXT
from ..inputs.leaves import Leaf
from ..naming.facts import named_leaves
from ..naming.matching import Match
from ..targets.alignment import Sources
from ..vocabulary import Vocabulary
from .arrays import ELEMENT, EXAMPLE, GOLD, LEAF, NONE, ROOT, TEXT_LABEL, Documents
from .parts import tabulate
from .tables import Tables

_Node = tuple[int, int, int, int]  # Its parent, position, label and text.


class Encoded(NamedTuple):
    """`leaves` holds each example's leaves, from which its output gets its text."""

    documents: Documents
    leaves: Sequence[Sequence[Leaf]]
    matches: Sequence[Sequence[Match]] | None  # What the fields' cues name in each.
    drafts: bool = False  # Whether outputs are given as `Draft`s, to be checked.


def encode(
    outline: Outline,
    found: Sequence[Sequence[Match]] | None,
    golds: Sequence[Tree] | None,
    aligned: Sequence[Sources] | None,
    vocabulary: Vocabulary,
    tables: Tables,
) -> Encoded:
    """`golds` are bare outputs. Unless they are `aligned`, any leaf may supply its own text."""
    encoder, facts = _Encoder(tables, len(outline.leaves)), vocabulary.encoded(outline, found)
    for number, leaves in enumerate(outline.inputs):
        encoder.add(leaves, golds[number] if golds else None, aligned[number] if aligned else None)
    encoder.leaves["first_fact"], encoder.leaves["stop_fact"] = facts.starts[:-1], facts.starts[1:]
    encoder.leaves["element"] = outline.parents
    if names := vocabulary.sight.names:
        for first, leaves, matches in zip(outline.firsts, outline.inputs, found or (), strict=True):
            for at, (field, fresh) in named_leaves(names, leaves, matches).items():
                leaf = encoder.leaves[first + at]
                leaf["named"] = tables.numbers.get((*field, TEXT), ROOT)
                leaf["fresh"] = fresh
    documents = Documents(
        np.array(encoder.examples, EXAMPLE),
        encoder.leaves,
        _elements(outline, vocabulary.signatures),
        facts.numbers,
        np.concatenate([np.empty(0, np.uint64), *encoder.parts]),
        np.concatenate([np.empty(0, np.int32), *encoder.counts]),
        np.array(encoder.gold, GOLD),
        np.array(encoder.twins, np.int32),
    )
    return Encoded(documents, outline.inputs, found)


def _elements(outline: Outline, signatures: Sequence[str]) -> np.ndarray:
    elements, (kinds, codes) = (
        np.empty(len(outline.element_parents), ELEMENT),
        outline.element_kinds,
    )
    numbers = {name: number for number, name in enumerate(signatures)}
    elements["parent"], elements["first_leaf"] = (
        outline.element_parents,
        outline.element_first_leaves,
    )
    elements["kin"] = np.array([numbers.get(kind.signature, NONE) for kind in kinds], int)[codes]
    return elements


class _Encoder:
    """Numbers each example's texts, and tabulates its gold output."""

    def __init__(self, tables: Tables, n_leaves: int) -> None:
        self.labels = dict(tables.label_numbers)
        self.paths = {
            key: n for n, key in enumerate(tables.rules.paths[["parent", "label"]].tolist())
        }
        self.examples: list[tuple[int, ...]] = []
        self.leaves = np.zeros(n_leaves, LEAF)
        self.gold: list[tuple[int, ...]] = []
        self.twins = array("i")
        self.parts: list[np.ndarray] = []
        self.counts: list[np.ndarray] = []
        self.n_leaves = self.n_parts = 0

    def add(self, leaves: Sequence[Leaf], gold: Tree | None, sources: Sources | None) -> None:
        texts = dict[str, int]()
        nodes = [] if gold is None else self._flatten(gold, texts)
        n_texts = sum(text != NONE for _, _, _, text in nodes)
        first_leaf, first_part, first_gold = self.n_leaves, self.n_parts, len(self.gold)
        self._add_parts(nodes, n_texts)
        self.n_leaves += len(leaves)
        own = self.leaves[first_leaf : self.n_leaves]
        # Leaves and gold leaves belong together if their keys are equal.
        own["text"] = keys = [texts.setdefault(leaf.text, len(texts)) for leaf in leaves]
        gold_keys: Sources = [text for _, _, _, text in nodes if text != NONE]
        if sources is not None:
            keys, gold_keys = list(range(len(leaves))), sources
        _add_twins(own, keys, self._add_gold(nodes, iter(gold_keys)))
        ranges = first_leaf, self.n_leaves, first_part, self.n_parts, first_gold, len(self.gold)
        self.examples.append((*ranges, n_texts))

    def _flatten(self, gold: Tree, texts: dict[str, int]) -> list[_Node]:
        nodes: list[_Node] = []

        def visit(element: Tree, parent: int, position: int) -> None:
            own, label = len(nodes), self.labels.setdefault(element.label, len(self.labels))
            nodes.append((parent, position, label, NONE))
            for at, child in enumerate(element.children):
                if isinstance(child, str):
                    nodes.append((own, at, TEXT_LABEL, texts.setdefault(child, len(texts))))
                else:
                    visit(child, own, at)

        visit(gold, NONE, 0)
        return nodes

    def _add_parts(self, nodes: list[_Node], n_texts: int) -> None:
        size = 1 << (3 * (len(nodes) + n_texts) // 2).bit_length()
        self.parts.append(np.zeros(size, np.uint64))
        self.counts.append(np.zeros(size, np.int32))
        self.n_parts += size
        if nodes:
            tabulate(np.array(nodes, np.int64).T.copy(), self.parts[-1], self.counts[-1])

    def _add_gold(
        self, nodes: list[_Node], keys: Iterator[int | None]
    ) -> dict[int, tuple[int, int]]:
        """Gives each key's range of `twins`."""
        paths: list[int] = []
        by_key: defaultdict[int, list[int]] = defaultdict(list)
        for number, (parent, _, label, text) in enumerate(nodes):
            above = NONE if parent == NONE else paths[parent]
            reachable = parent == NONE or above != NONE
            paths.append(self.paths.get((above, label), NONE) if reachable else NONE)
            if text != NONE and (key := next(keys)) is not None and paths[-1] != NONE:
                by_key[key].append(number)
        stops = list(range(1, len(nodes) + 1))
        for number in range(len(nodes) - 1, 0, -1):
            stops[nodes[number][0]] = max(stops[nodes[number][0]], stops[number])
        self.gold += zip(paths, (node[0] for node in nodes), stops, strict=True)
        ranges = {}
        for key, twins in by_key.items():
            ranges[key] = (len(self.twins), len(self.twins) + len(twins))
            self.twins.extend(twins)
        return ranges


def _add_twins(leaves: np.ndarray, keys: list[int], twins: dict[int, tuple[int, int]]) -> None:
    """Say which gold leaves each of an example's leaves may supply."""
    leaves["spare"], later = True, Counter[int]()
    for number in reversed(range(len(keys)) if twins else ()):
        if (key := keys[number]) in twins:
            leaf, (first, stop) = leaves[number], twins[key]
            leaf["first_twin"], leaf["stop_twin"] = first, stop
            leaf["spare"] = later[key] >= stop - first
            later[key] += 1
