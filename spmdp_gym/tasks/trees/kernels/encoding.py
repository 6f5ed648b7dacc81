"""Fills the arrays that the kernels read: once for a problem, and once for a list of examples.

This is the work that every episode would otherwise repeat.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....data.tree import Tree
from ....features.ids import SLACK, FeatureSpace
from ..features.triplets import (
    ABSENT,
    SKIP,
    ancestor_fact,
    kin_fact,
    latest_fact,
    sibling_fact,
    triplet_kind,
)
from ..features.vocabulary import Vocabulary
from ..grammar import FIXED, TEXT, Grammar, LabelPath, label_of
from ..inputs.leaves import Leaf
from ..inputs.outline import Outline
from ..naming.matching import Match, named_leaves
from ..settings import Settings
from ..targets.alignment import Sources
from .arrays import (
    ELEMENT,
    EXAMPLE,
    GOLD,
    LABEL_PATH,
    LEAF,
    NONE,
    ROOT,
    Documents,
    FeatureRows,
    Rules,
)
from .parts import path_hashes, tabulate

_Node = tuple[int, int, int, int]  # Its parent, position, label and text.


class KernelTables:
    """A problem's arrays, `rules` and `features`.

    `labels`, `kinds` and `facts` have the names behind the numbers in them.
    """

    def __init__(
        self, grammar: Grammar, vocabulary: Vocabulary, settings: Settings, digest: str
    ) -> None:
        self.prefixes, names = grammar.prefixes, vocabulary.feature_set.names
        self.names_decide_all = bool(names and names.decide_all)
        self.labels = [TEXT, *sorted({prefix[-1] for prefix in self.prefixes} - {TEXT})]
        self.label_numbers = {label: number for number, label in enumerate(self.labels)}
        self.path_numbers = {prefix: number for number, prefix in enumerate(self.prefixes)}
        self._children: defaultdict[LabelPath, list[LabelPath]] = defaultdict(list)
        for prefix in self.prefixes:
            self._children[prefix[:-1]].append(prefix)
        self._offsets = self._number_offsets()
        self.kinds = [SKIP, *(triplet_kind(*triplet) for triplet in self._offsets)]
        self._facts = dict(vocabulary.numbers)

        paths = self._label_paths()
        follows = [[(a, b) in grammar.follows for b in self.labels] for a in self.labels]
        ends = np.flatnonzero(paths["label"] == 0)
        assert settings.max_move is not None and settings.skip is not None
        if grammar.move_bounds is not None:
            paths["list"] = [grammar.lists[prefix[-1]] for prefix in self.prefixes]
            bounds = np.array([grammar.move_bounds.get(prefix, FIXED) for prefix in self.prefixes])
            paths["max_right"], paths["max_left"] = bounds.T
        reserved = names.reserved(grammar) if names else ()
        paths["reserved"] = [prefix in reserved for prefix in self.prefixes]
        self.rules = Rules(
            paths,
            ends,
            np.array(follows),
            settings.max_move,
            settings.skip,
            learned=grammar.move_bounds is not None,
            furthest=int(max(paths["max_right"].max(), paths["max_left"].max(), 0)),
            counts_parts=settings.loss == "parts",
        )
        # With each fact's number for its row, features can be read back by name.
        self.numbered = self._feature_rows(vocabulary)
        self.facts = list(self._facts)
        self.space = FeatureSpace.of_rows(len(self.facts), len(self.kinds), digest)
        rows = self.space.place(self.numbered.rows)
        self.features = self.numbered._replace(rows=rows, fixed=rows[self.numbered.fixed])

    def _number_offsets(self) -> dict[tuple[int, str, bool], int]:
        """The new nodes of one depth are adjacent, since a gap scores them together."""
        triplets = {(len(p) - 1, p[-1], False) for p in self.prefixes if p[-1] != TEXT}
        triplets |= {(len(p) - 1, p[-1], True) for p in self.prefixes[1:]}
        ordered = sorted(triplets, key=lambda triplet: (triplet[0], triplet[2], triplet[1]))
        return {triplet: offset for offset, triplet in enumerate(ordered, 1)}

    def _offset(self, prefix: LabelPath, create: bool) -> int:
        return self._offsets.get((len(prefix) - 1, prefix[-1], create), NONE)

    def _label_paths(self) -> np.ndarray:
        prefixes, numbers = self.prefixes, self.path_numbers
        paths = np.zeros(len(prefixes), LABEL_PATH)
        paths["label"] = [self.label_numbers[prefix[-1]] for prefix in prefixes]
        paths["depth"] = [len(prefix) - 1 for prefix in prefixes]
        paths["parent"] = [numbers.get(prefix[:-1], NONE) for prefix in prefixes]
        paths["kept"] = [self._offset(prefix, False) for prefix in prefixes]
        paths["created"] = [self._offset(prefix, True) for prefix in prefixes]
        paths["hash"] = path_hashes(*(paths[name].astype(np.int64) for name in ("parent", "label")))
        for number, prefix in reversed(list(enumerate(prefixes))):
            path, children = paths[number], self._children[prefix]
            path["stop"] = paths[numbers[children[-1]]]["stop"] if children else number + 1
            if offsets := [self._offset(child, True) for child in children]:
                path["first_offset"] = min(offsets)
                path["n_offsets"] = max(offsets) - min(offsets) + 1
        is_end = paths["label"] == 0
        for name, sizes in (("end", is_end), ("link", 2 * ~is_end)):
            before = np.concatenate([[0], np.cumsum(sizes)])
            paths[f"first_{name}"] = before[:-1]
            paths[f"n_{name}s"] = before[paths["stop"]] - before[:-1]
        return paths

    def _fact(self, name: str) -> int:
        return self._facts.setdefault(name, len(self._facts))

    def _feature_rows(self, vocabulary: Vocabulary) -> FeatureRows:
        context, fact, paths = vocabulary.feature_set.context, self._fact, self.rules.paths
        ancestors = np.full((len(paths), context.output_path), NONE, np.int32)
        for number, prefix in enumerate(self.prefixes):
            for height, label in enumerate(prefix[::-1][: context.output_path]):
                ancestors[number, height] = fact(ancestor_fact(height + 1, label))
        siblings = np.empty((2, context.siblings, len(self.labels) + 1), np.int32)
        for side, distance in np.ndindex(2, context.siblings):
            signed = (2 * side - 1) * (distance + 1)
            siblings[side, distance] = [
                fact(sibling_fact(signed, x)) for x in (*self.labels, ABSENT)
            ]
        sides = (-1, 0, 1)
        latest = [fact(latest_fact(side)) for side in sides if vocabulary.feature_set.rich]
        kin = [[fact(kin_fact(side, name)) for name in vocabulary.signatures] for side in sides]
        facts, runs, links = self._below_new_nodes(ancestors, siblings[:, :1, -1].ravel().tolist())
        end_links = paths["first_link"][paths["parent"][self.rules.ends]] + 1
        rows = np.arange(len(self._facts))
        links, end_links = np.pad(links, ((0, SLACK), (0, 0))), np.pad(end_links, (0, SLACK))
        parts = (rows, facts, runs, links, end_links, ancestors, siblings, latest, kin)
        return FeatureRows._make(np.ascontiguousarray(part, np.int32) for part in parts)

    def _below_new_nodes(
        self, ancestors: np.ndarray, alone: list[int]
    ) -> tuple[list, list, np.ndarray]:
        """The facts, runs and links of triplets whose parent is new, and so has no other child."""
        paths, facts = self.rules.paths, list[int]()
        runs, n_terms = [(0, 0, 0, len(self.kinds), 0)], len(self.kinds)
        links = np.zeros((paths[0]["n_links"], 2), np.int32)
        elements = np.flatnonzero(paths["label"] != 0)
        own = paths["first_link"][elements]
        links[own + 1] = np.stack([paths["created"][elements], own], axis=1)
        by_parent: defaultdict[int, list[int]] = defaultdict(list)
        for element in elements[paths["depth"][elements] > 1]:
            by_parent[int(paths["parent"][element])].append(element)
        for parent, children in by_parent.items():
            offsets, start = paths["created"][children], len(facts)
            low, width = int(offsets.min()), int(np.ptp(offsets)) + 1
            facts += [number for number in ancestors[parent].tolist() if number != NONE] + alone
            runs.append((start, len(facts), low, width, n_terms))
            links[paths["first_link"][children], 0] = n_terms + offsets - low
            links[paths["first_link"][children], 1] = paths["first_link"][parent] + 1
            n_terms += width
        return facts, runs, links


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
    tables: KernelTables,
) -> Encoded:
    """`golds` are bare outputs. Unless they are `aligned`, any leaf may supply its own text."""
    encoder, facts = _Encoder(tables, len(outline.leaves)), vocabulary.encoded(outline, found)
    for number, leaves in enumerate(outline.inputs):
        encoder.add(leaves, golds[number] if golds else None, aligned[number] if aligned else None)
    encoder.leaves["first_fact"], encoder.leaves["stop_fact"] = facts.starts[:-1], facts.starts[1:]
    encoder.leaves["element"] = outline.parents
    if names := vocabulary.feature_set.names:
        for first, matches in zip(outline.firsts, found or (), strict=True):
            for at, (field, fresh) in named_leaves(names, matches).items():
                leaf = encoder.leaves[first + at]
                leaf["named"] = tables.path_numbers.get((*field, TEXT), ROOT)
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
    elements = np.empty(len(outline.element_parents), ELEMENT)
    elements["parent"] = outline.element_parents
    elements["first_leaf"] = outline.element_first_leaves
    numbers = {name: number for number, name in enumerate(signatures)}
    kinds, codes = outline.element_kinds
    elements["kin"] = np.array([numbers.get(kind.signature, NONE) for kind in kinds], int)[codes]
    return elements


class _Encoder:
    """Numbers each example's texts, and tabulates its gold output."""

    def __init__(self, tables: KernelTables, n_leaves: int) -> None:
        self.labels, self.paths = dict(tables.label_numbers), tables.path_numbers
        self.examples: list[tuple[int, ...]] = []
        self.leaves = np.zeros(n_leaves, LEAF)
        self.gold: list[tuple[int, ...]] = []
        self.twins = array("i")
        self.parts: list[np.ndarray] = []
        self.counts: list[np.ndarray] = []
        self.n_leaves = self.n_parts = 0

    def add(self, leaves: Sequence[Leaf], gold: Tree | None, sources: Sources | None) -> None:
        first_leaf, first_part, first_gold = self.n_leaves, self.n_parts, len(self.gold)
        texts = dict[str, int]()
        nodes = [] if gold is None else self._add_gold(gold, texts)
        wanted = {at: text for at, (_, _, _, text) in enumerate(nodes) if text != NONE}
        self._add_parts(nodes, len(wanted))
        self.n_leaves += len(leaves)
        own = self.leaves[first_leaf : self.n_leaves]
        # Leaves and gold leaves belong together if their keys are equal.
        own["text"] = keys = [texts.setdefault(leaf.text, len(texts)) for leaf in leaves]
        gold_keys: Sources = list(wanted.values())
        if sources is not None:
            keys, gold_keys = list(range(len(leaves))), sources
        twins: defaultdict[int, list[int]] = defaultdict(list)
        for at, key in zip(wanted, gold_keys, strict=True):
            if key is not None and self.gold[first_gold + at][0] != NONE:
                twins[key].append(at)
        self._add_twins(own, keys, twins)
        ranges = first_leaf, self.n_leaves, first_part, self.n_parts, first_gold, len(self.gold)
        self.examples.append((*ranges, len(wanted)))

    def _add_gold(self, gold: Tree, texts: dict[str, int]) -> list[_Node]:
        """Also gives the nodes as `tabulate` takes them, and numbers their `texts`."""
        nodes: list[_Node] = []
        first = len(self.gold)

        def visit(node: Tree | str, above: LabelPath, parent: int, position: int) -> None:
            own, path = len(nodes), (*above, label_of(node))
            text = texts.setdefault(node, len(texts)) if isinstance(node, str) else NONE
            label = self.labels.setdefault(path[-1], len(self.labels))
            nodes.append((parent, position, label, text))
            self.gold.append(())  # It comes before its children, but needs to know where they stop.
            for at, child in enumerate(() if isinstance(node, str) else node.children):
                visit(child, path, own, at)
            self.gold[first + own] = self.paths.get(path, NONE), parent, len(nodes)

        visit(gold, (), NONE, 0)
        return nodes

    def _add_parts(self, nodes: list[_Node], n_texts: int) -> None:
        size = 1 << (3 * (len(nodes) + n_texts) // 2).bit_length()
        self.parts.append(np.zeros(size, np.uint64))
        self.counts.append(np.zeros(size, np.int32))
        self.n_parts += size
        if nodes:
            tabulate(np.array(nodes, np.int64).T.copy(), self.parts[-1], self.counts[-1])

    def _add_twins(self, leaves: np.ndarray, keys: list[int], twins: dict[int, list[int]]) -> None:
        """Say which gold leaves each of an example's leaves may supply."""
        firsts = {}
        for key, own in twins.items():
            firsts[key] = len(self.twins)
            self.twins.extend(own)
        leaves["spare"], later = True, Counter[int]()
        for number in reversed(range(len(keys)) if twins else ()):
            if (key := keys[number]) in twins:
                leaf, count = leaves[number], len(twins[key])
                leaf["first_twin"], leaf["stop_twin"] = firsts[key], firsts[key] + count
                leaf["spare"] = later[key] >= count
                later[key] += 1
