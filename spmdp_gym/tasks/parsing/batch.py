"""The compiled parsing batch."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, Elements, illegal_action, indices
from ...core.candidates import CandidateBatch
from ...core.problem import Examples
from ...data.tokens.conllu import Arc
from ...features.factors import START, STOP, as_factors, ones
from ...features.ids import stable_hash
from . import features, rules
from .lexicon import NONE, Word
from .templates import Template, parts
from .wording import node_in_words, template_in_words

_ELEMENT_ROWS = 65_521  # For a network, words' attributes are hashed to this many rows. A prime.


class Encoded(NamedTuple):
    """A corpus as the kernels read it."""

    examples: Examples  # Its inputs are lists of `Word`.
    words: np.ndarray  # [tokens + 1, attributes] uint32, from `Lexicon.encode`.
    dense: np.ndarray  # [tokens, width] float32. An encoder's vectors; without one, width is 0.
    firsts: np.ndarray  # [examples + 1] int64. How many tokens come before each one.
    # [tokens + 1, 3] int32. HEAD and LABEL are -1 if unknown, or if training never saw the label.
    gold: np.ndarray
    longest: int
    exact: bool  # Whether the oracle's costs are exact.


class Configuration(NamedTuple):
    """A parser's state. Words are numbered from 1, and the stack's top is its last."""

    stack: tuple[int, ...]
    buffer: tuple[int, ...]
    arcs: tuple[Arc | None, ...]

    @property
    def front(self) -> int:
        """The buffer's first word, or else one more than the last word."""
        return self.buffer[0] if self.buffer else len(self.arcs) + 1


class ParsingBatch(Batch):
    """Parsing episodes, over the kernels of `rules`. Its oracle works from any state.

    `problem` is a `ParsingProblem`.
    """

    def __init__(self, problem: Any, encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        self.problem, self.encoded = problem, encoded
        self.oracle_is_optimal, self.n_symbols = encoded.exact, problem.space.stride
        self._slots = rules.Slots(
            cursor=np.zeros((size, rules.KEY + 1), np.int64),
            tree=np.zeros((size, encoded.longest + 1, rules.COLUMNS), np.int64),
            n_labels=len(problem.labels),
            n_root_labels=len(problem.root_labels),
            projective=problem.projective,
        )
        self._slots.cursor[:, rules.NEXT] = 1
        self._scored = encoded.gold[:0] if encoded.examples.golds is None else encoded.gold
        self._labels = [*problem.labels, *problem.root_labels]

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        firsts, gold = self.encoded.firsts, self.encoded.gold
        rules.begin(self._slots, self.active, self.loss, firsts, gold, slots, examples)

    def advance(self, actions: np.ndarray) -> None:
        slot = rules.advance(self._slots, self.active, self.loss, self._scored, actions)
        if slot >= 0:
            raise illegal_action(actions[slot], slot)

    def candidates(self) -> CandidateBatch:
        found = features.candidates(self.problem.arrays, self.encoded.words, self._slots)
        rows, runs, links, ends, bounds, offsets, actions = found
        factors = as_factors((rows, ones(len(rows)), runs, links, ends, bounds, offsets))
        if self.problem.vector_rows.size:
            found = features.with_vectors(
                factors, self._slots, self.encoded.dense, self.problem.vector_rows
            )
            factors = as_factors((*found[:3], links, ends, found[3], offsets))
        return CandidateBatch(factors, actions, self.problem.space)

    def output(self, slot: int) -> list[Arc | None]:
        """Each word's (head, label), or None while it has no head."""
        length, labels = self._slots.cursor.item(slot, rules.LENGTH), self._labels
        arcs = self._slots.tree[slot, 1 : length + 1, : rules.LABEL + 1].tolist()
        return [None if head < 0 else (head, labels[label]) for head, label in arcs]

    def partial(self, slot: int) -> Configuration:
        arcs = self.output(slot)
        links = self._slots.tree[slot, : len(arcs) + 1, rules.LINK].tolist()

        def listed(start: int) -> tuple[int, ...]:
            words = [self._slots.cursor.item(slot, start)]
            while 0 < words[-1] <= len(arcs):
                words.append(links[words[-1]])
            return tuple(words[:-1])

        return Configuration(listed(rules.TOP)[::-1], listed(rules.NEXT), tuple(arcs))

    def action_name(self, slot: int, action: int) -> str:
        move, label = self._parts(action)
        return rules.MOVES[move] + (f" {self._labels[label]}" if label >= 0 else "")

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        codes = {
            atom: f"{atom}={{{','.join(value)}}}" if isinstance(value, list) else f"{atom}={value}"
            for atom, value in self._atoms(slot).items()
        }
        return self._described(
            slot, action, lambda atoms: " ".join(map(codes.__getitem__, atoms)), _vector_code, "{}"
        )

    def describe_in_words(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The same features, with names for people."""
        values = self._atoms(slot)
        any_arc = "{} (with any label)" if self._parts(action)[1] >= 0 else "{}"
        return self._described(
            slot, action, lambda atoms: template_in_words(atoms, values), _vector_in_words, any_arc
        )

    def _described(
        self,
        slot: int,
        action: int,
        name: Callable[[Template], str],
        vector_name: Callable[[str, int], str],
        move_format: str,
    ) -> list[tuple[str, int, float]]:
        """The features of the action's move, and then those of its label."""
        (move, label), alone = self._parts(action), self.fork([slot])
        factors, focus, chosen = alone.candidates().factors, alone.focus(), self.problem.templates
        terms = [(0, chosen.move, features.OFFSETS[move], move_format.format(rules.MOVES[move]))]
        if label >= 0:
            run, side = (1, chosen.left) if move == rules.LEFT else (-1, chosen.right)
            terms.append((run, side, label, self.action_name(slot, action)))
        found: list[tuple[str, int, float]] = []
        for run, templates, offset, outcome in terms:
            names = list(map(name, templates))
            for role in np.flatnonzero(focus[run] >= 0):
                width = self.encoded.dense.shape[1]
                names += [vector_name(features.ROLES[role], k) for k in range(width)]
            span = slice(factors.runs[run, START], factors.runs[run, STOP])
            ids, values = (factors.rows[span] + offset).tolist(), factors.values[span].tolist()
            found += zip([f"{each} -> {outcome}" for each in names], ids, values, strict=True)
        return found

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        costs = np.empty(self.size * (2 + self._slots.n_labels + len(self._labels)), np.float32)
        return costs[: rules.oracle_costs(self._slots, self.encoded.gold, costs)]

    def lengths(self) -> np.ndarray:
        """Each word is pushed once and popped once. Swaps add to that."""
        return 2 * np.diff(self.encoded.firsts)

    def elements(self) -> Elements:
        words = self.encoded.words[1:]
        salts = np.arange(words.shape[1], dtype=np.uint32) * np.uint32(0x9E3779B1)
        rows = ((words + salts) % _ELEMENT_ROWS).astype(np.int32).ravel()
        starts, values = np.arange(len(words) + 1) * words.shape[1], np.empty(0, np.float32)
        firsts, dense = self.encoded.firsts, self.encoded.dense
        return Elements(firsts, starts, rows, values, _ELEMENT_ROWS, dense, len(features.ROLES))

    def focus(self) -> np.ndarray:
        return features.focus(self._slots)

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots)
        cursor = self._slots.cursor[slots]
        tree = np.empty((len(slots), *self._slots.tree.shape[1:]), np.int64)
        used = cursor[:, rules.LENGTH].max(initial=0) + 1
        tree[:, :used] = self._slots.tree[slots, :used]
        twin._slots = self._slots._replace(cursor=cursor, tree=tree)
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        (targets, sources), slots = self.overwritten(targets, sources), self._slots
        used = slots.cursor[sources, rules.LENGTH].max(initial=0) + 1
        for rows in slots.cursor, slots.tree[:, :used]:
            rows[targets] = rows[sources]

    def keys(self) -> np.ndarray:
        return self._slots.cursor[:, rules.KEY].astype(np.uint64)

    def keys_after(self, slots: np.ndarray, actions: np.ndarray) -> np.ndarray:
        keys = np.empty(len(slots), np.int64)
        rules.keys_after(self._slots, indices(slots, self.size), actions, keys)
        return keys.view(np.uint64)

    def overwrite(self, targets: np.ndarray, sources: np.ndarray, steps: np.ndarray) -> None:
        rules.overwrite(self._slots, *self.overwritten(targets, sources), steps)

    def _parts(self, action: int) -> tuple[int, int]:
        """An action's move, and its label or -1."""
        n_labels = self._slots.n_labels
        if action <= n_labels:
            return (rules.LEFT if action else rules.SHIFT), int(action) - 1
        if action > n_labels + len(self._labels):
            return rules.SWAP, -1
        return (rules.RIGHT if action <= 2 * n_labels else rules.ROOT), int(action) - 1 - n_labels

    def _sentence(self, slot: int) -> list[Word]:
        first = self._slots.cursor[slot, rules.FIRST]
        return self.encoded.examples.inputs[self.encoded.firsts.searchsorted(first, "right") - 1]

    def _atoms(self, slot: int) -> dict[str, Any]:
        """Each atom's value: the kernel's own numbers, turned back into words."""
        lexicon, arrays = self.problem.lexicon, self.problem.arrays
        attributes = lexicon.attributes([self._sentence(slot)])
        texts = {stable_hash(text): text for row in attributes for text in row}
        values = features.atom_values(arrays.atoms, self.encoded.words, self._slots, slot)
        named = {}
        for atom, value in zip(self.problem.templates.atoms, values.tolist(), strict=True):
            attribute = parts(atom)[2]
            if attribute in lexicon.names:
                value = texts[value]
            elif attribute == "label":
                value = NONE if value < 0 else self._labels[value]
            elif attribute in ("ls", "rs"):
                names = [*self._labels[: rules.LAST_BIT], "<other>"]
                value = [name for k, name in enumerate(names) if value >> k & 1]
            named[atom] = value
        return named


def _vector_code(node: str, column: int) -> str:
    return f"{node}.encoder[{column}]"


def _vector_in_words(node: str, column: int) -> str:
    return f"number {column} of the encoder's vector for {node_in_words(node)}"
