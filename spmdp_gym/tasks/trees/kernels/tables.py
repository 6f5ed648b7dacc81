"""A grammar and a vocabulary as the arrays that the kernels read."""

from collections import defaultdict

import numpy as np

from ....features.ids import FeatureSpace
from ..features.triplets import (
    ABSENT,
    SKIP,
    ancestor_fact,
    kin_fact,
    latest_fact,
    sibling_fact,
    triplet_kind,
)
from ..grammar import FIXED, TEXT, Grammar, LabelPath
from ..settings import Settings
from ..vocabulary import Vocabulary
from .arrays import LABEL_PATH, NONE, Layout, Rules
from .parts import path_hashes


class Tables:
    """`rules` and `layout`, with the names behind their numbers: `labels`, `kinds` and `facts`."""

    def __init__(
        self, grammar: Grammar, vocabulary: Vocabulary, settings: Settings, digest: str
    ) -> None:
        self.prefixes, names = grammar.prefixes, vocabulary.sight.names
        self.named = bool(names and names.decide_all)  # Whether names find every value.
        self.labels = [TEXT, *sorted({prefix[-1] for prefix in self.prefixes} - {TEXT})]
        self.label_numbers = {label: number for number, label in enumerate(self.labels)}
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
        if grammar.reach is not None:
            paths["list"] = [grammar.lists[prefix[-1]] for prefix in self.prefixes]
            reach = np.array([grammar.reach.get(prefix, FIXED) for prefix in self.prefixes])
            paths["reach_right"], paths["reach_left"] = reach.T
        self.numbers = {prefix: number for number, prefix in enumerate(self.prefixes)}
        reserved = names.reserved(grammar) if names else ()
        paths["reserved"] = [prefix in reserved for prefix in self.prefixes]
        self.rules = Rules(
            paths,
            ends,
            np.array(follows),
            settings.max_move,
            settings.skip,
            learned=grammar.reach is not None,
            furthest=int(max(paths["reach_right"].max(), paths["reach_left"].max(), 0)),
            counts_parts=settings.loss == "parts",
        )
        # With each fact's number for its row, features can be read back by name.
        self.numbered = self._layout(vocabulary)
        self.facts = list(self._facts)
        self.space = FeatureSpace.of_rows(len(self.facts), len(self.kinds), digest)
        rows = self.space.place(self.numbered.rows)
        self.layout = self.numbered._replace(rows=rows, fixed=rows[self.numbered.fixed])

    def _number_offsets(self) -> dict[tuple[int, str, bool], int]:
        """The new nodes of one depth are adjacent, since a gap scores them together."""
        triplets = {(len(p) - 1, p[-1], False) for p in self.prefixes if p[-1] != TEXT}
        triplets |= {(len(p) - 1, p[-1], True) for p in self.prefixes[1:]}
        ordered = sorted(triplets, key=lambda triplet: (triplet[0], triplet[2], triplet[1]))
        return {triplet: offset for offset, triplet in enumerate(ordered, 1)}

    def _offset(self, prefix: LabelPath, create: bool) -> int:
        return self._offsets.get((len(prefix) - 1, prefix[-1], create), NONE)

    def _label_paths(self) -> np.ndarray:
        prefixes = self.prefixes
        numbers = {prefix: number for number, prefix in enumerate(prefixes)}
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

    def _layout(self, vocabulary: Vocabulary) -> Layout:
        context, fact, paths = vocabulary.sight.context, self._fact, self.rules.paths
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
        latest = [fact(latest_fact(side)) for side in sides if vocabulary.sight.rich]
        kin = [[fact(kin_fact(side, name)) for name in vocabulary.signatures] for side in sides]
        facts, runs, links = self._below_new_nodes(ancestors, siblings[:, :1, -1].ravel().tolist())
        end_links = paths["first_link"][paths["parent"][self.rules.ends]] + 1
        rows = np.arange(len(self._facts))
        parts = (rows, facts, runs, links, end_links, ancestors, siblings, latest, kin)
        return Layout._make(np.ascontiguousarray(part, np.int32) for part in parts)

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
