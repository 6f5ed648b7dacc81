"""The compiled parsing batch."""

from typing import Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, illegal_action
from ...core.candidates import CandidateBatch
from ...core.problem import Examples
from ...data.formats.dependencies import Arc
from ...features.factors import as_factors, ones
from ...features.ids import FeatureSpace, stable_hash
from . import features, rules, templates
from .lexicon import ATTRIBUTES, NONE, Lexicon, Word


class Encoded(NamedTuple):
    """A corpus as the kernels read it."""

    examples: Examples  # Its inputs are lists of (form, tag).
    words: np.ndarray  # [tokens + 1, attributes] uint32, from `Lexicon.encode`.
    firsts: np.ndarray  # [examples + 1] int64. How many tokens come before each one.
    gold: np.ndarray  # [tokens + 1, 2] int32. -1 if unknown, or if training never saw the label.
    longest: int
    projective: bool  # Whether every gold tree is projective, with one root.


class Configuration(NamedTuple):
    """A parser's state. Words are numbered from 1, and the stack's top is its last."""

    stack: tuple[int, ...]
    front: int  # The buffer's first word.
    arcs: tuple[Arc | None, ...]


class Parser(NamedTuple):
    """What a batch needs of its problem."""

    labels: list[str]
    root_labels: list[str]
    lexicon: Lexicon
    space: FeatureSpace
    tables: features.Tables


class ParsingBatch(Batch):
    """Parsing episodes, over the kernels of `rules`. Its oracle works from any state."""

    def __init__(self, parser: Parser, encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        labels, root_labels, self.lexicon, self.space, self.tables = parser
        self.encoded = encoded
        self.oracle_is_optimal = encoded.projective
        self._slots = rules.Slots(
            cursor=np.zeros((size, 4), np.int64),
            tree=np.zeros((size, encoded.longest + 1, rules.COLUMNS), np.int64),
            n_labels=len(labels),
            n_root_labels=len(root_labels),
        )
        self._slots.cursor[:, rules.NEXT] = 1
        self._scored = encoded.gold[:0] if encoded.examples.golds is None else encoded.gold
        self._labels = [*labels, *root_labels]

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        firsts, gold = self.encoded.firsts, self.encoded.gold
        rules.begin(self._slots, self.active, self.loss, firsts, gold, slots, examples)

    def advance(self, actions: np.ndarray) -> None:
        slot = rules.advance(self._slots, self.active, self.loss, self._scored, actions)
        if slot >= 0:
            raise illegal_action(actions[slot], slot)

    def candidates(self) -> CandidateBatch:
        found = features.candidates(self.tables, self.encoded.words, self._slots)
        rows, runs, links, ends, bounds, offsets, actions = found
        factors = as_factors((rows, ones(len(rows)), runs, links, ends, bounds, offsets))
        return CandidateBatch(factors, actions, self.space)

    def output(self, slot: int) -> list[Arc | None]:
        """Each word's (head, label), or None while it has no head."""
        length, labels = self._slots.cursor.item(slot, rules.LENGTH), self._labels
        arcs = self._slots.tree[slot, 1 : length + 1, : rules.LABEL + 1].tolist()
        return [None if head < 0 else (head, labels[label]) for head, label in arcs]

    def partial(self, slot: int) -> Configuration:
        arcs, front = self.output(slot), self._slots.cursor.item(slot, rules.NEXT)
        stack = tuple(word for word in range(1, front) if arcs[word - 1] is None)
        return Configuration(stack, front, tuple(arcs))

    def action_name(self, slot: int, action: int) -> str:
        move, label = self._parts(action)
        return "shift" if move == rules.SHIFT else f"{rules.MOVES[move]} {self._labels[label]}"

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        atoms, (move, label) = self._atoms(slot), self._parts(action)
        rows = self.fork([slot]).candidates().factors.rows.tolist()
        terms = [(templates.MOVE, rows[: len(templates.MOVE)], move, rules.MOVES[move])]
        if move != rules.SHIFT:
            side = templates.LEFT_LABEL if move == rules.LEFT else templates.RIGHT_LABEL
            start = len(templates.MOVE) if move == rules.LEFT else len(rows) - len(side)
            name = self.action_name(slot, action)
            terms.append((side, rows[start : start + len(side)], label, name))
        return [
            (f"{' '.join(atoms[atom] for atom in template)} -> {name}", row + offset, 1.0)
            for chosen, placed, offset, name in terms
            for template, row in zip(chosen, placed, strict=True)
        ]

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        return rules.oracle_costs(self._slots, self.encoded.gold)

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots)
        twin._slots = self._slots._replace(
            cursor=self._slots.cursor[slots], tree=rules.copied_trees(self._slots, slots)
        )
        return twin

    def keys(self) -> np.ndarray:
        return rules.keys(self._slots)

    def _parts(self, action: int) -> tuple[int, int]:
        """An action's move and label."""
        n_labels = self._slots.n_labels
        if action <= n_labels:
            return (rules.LEFT if action else rules.SHIFT), int(action) - 1
        return (rules.RIGHT if action <= 2 * n_labels else rules.ROOT), int(action) - 1 - n_labels

    def _sentence(self, slot: int) -> list[Word]:
        first = self._slots.cursor[slot, rules.FIRST]
        return self.encoded.examples.inputs[self.encoded.firsts.searchsorted(first, "right") - 1]

    def _atoms(self, slot: int) -> dict[str, str]:
        """`atom=value` for each atom: the kernel's own numbers, turned back into words."""
        attributes = self.lexicon.attributes(self._sentence(slot))
        texts = {stable_hash(text): text for row in [(NONE,), *attributes] for text in row}
        values = features.atom_values(self.tables, self.encoded.words, self._slots, slot)
        named = {}
        for atom, value in zip(features.ATOMS, values.tolist(), strict=True):
            attribute = atom.partition(".")[2]
            if attribute in ATTRIBUTES:
                value = texts[value]
            elif attribute == "label":
                value = NONE if value < 0 else self._labels[value]
            elif attribute in ("ls", "rs"):
                names = [*self._labels[: rules.LAST_BIT], "<other>"]
                value = f"{{{','.join(name for k, name in enumerate(names) if value >> k & 1)}}}"
            named[atom] = f"{atom}={value}"
        return named
