"""The simplification SP-MDP. Every state has the same shape, so NumPy alone steps all slots.

Nothing is fitted but the weights, since features are hashed from the parsed words.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, illegal_action
from ...core.candidates import CandidateBatch
from ...core.problem import Examples, Problem, digest
from ...data.limits import check_length
from ...data.tokens.conllu import tree_fault
from ...errors import InputError
from ...features.factors import NO_ENDS, NO_LINKS, Factors
from ...features.ids import FeatureSpace
from .features import NONE, TEMPLATES, WATCHED, Word, WordFeatures, analysed, word_features
from .wording import template_in_words

ACTIONS = ("delete", "keep")
DELETED, KEPT, OPEN, NO_WORD = range(4)  # A word's *fate*: what has been decided about it.
_BITS = 22
_KEPT_VALUES = 8  # How many values a `kept` atom can have.

_FATES = ("no", "yes", "<open>", NONE)
_PER_SLOT = ("_example", "_row", "_n_kept", "_fates")  # The batch's arrays of states.
_BAND = 3  # The number of words kept so far is seen in bands of this width.
_KEPT_ATOMS = [*(f"{name}.kept" for name in WATCHED), "length.kept"]
# For each template, its column of `_context`. The last column is always 0.
_COLUMNS = np.array([_KEPT_ATOMS.index(t[-1]) if t[-1] in _KEPT_ATOMS else -1 for t in TEMPLATES])


class Encoded(NamedTuple):
    """A corpus, with its words in the order of their decisions."""

    examples: Examples
    words: WordFeatures
    firsts: np.ndarray  # [examples + 1] Each one's first row of `words`.
    gold: np.ndarray  # [words + 1] int8. DELETED or KEPT, or -1 if unknown.


class Progress(NamedTuple):
    """A state, as a scene needs it."""

    kept: list[bool | None]
    word: int  # The one whose turn it is, from 1. 0 at the end.


class SimplificationBatch(Batch):
    """Simplification episodes. The loss counts wrong edges, and the oracle is optimal for it."""

    oracle_is_optimal = True

    def __init__(self, space: FeatureSpace, encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        self.space, self.encoded = space, encoded
        self._example = np.zeros(size, np.int64)
        self._row = np.zeros(size, np.int64)  # Of `Encoded.words`, for the word whose turn it is.
        self._n_kept = np.zeros(size, np.int32)
        longest = np.diff(encoded.firsts).max(initial=0)
        self._fates = np.full((size, longest + 1), NO_WORD, np.int8)  # By the word's number.

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        """Open edges count as errors, so a right label earns 1 and a wrong one 0."""
        firsts = self.encoded.firsts
        self._example[slots], self._row[slots], self._n_kept[slots] = examples, firsts[examples], 0
        self._fates[slots, 1:] = OPEN
        self.loss[slots] = firsts[examples + 1] - firsts[examples]
        self.active[slots] = self.loss[slots] > 0

    def advance(self, actions: np.ndarray) -> None:
        (slots,) = self.active.nonzero()
        actions, rows = actions[slots], self._row[slots]
        if (illegal := actions >> 1).any():
            k = np.flatnonzero(illegal)[0]
            raise illegal_action(actions[k], slots[k])
        self._fates[slots, self.encoded.words.order[rows]] = actions
        self.loss[slots] -= self.encoded.gold[rows] == actions
        self._n_kept[slots] += actions
        self._row[slots] = rows + 1
        self.active[slots] = rows + 1 < self.encoded.firsts[self._example[slots] + 1]

    def candidates(self) -> CandidateBatch:
        (slots,) = self.active.nonzero()
        rows = self._rows(slots).ravel()
        before = np.zeros((self.size + 1, 1), np.int32)
        self.active.cumsum(out=before[1:, 0])
        runs = np.array([[0, len(TEMPLATES), 0, len(ACTIONS), 0]], np.int32).repeat(len(slots), 0)
        bounds = before * np.array([len(TEMPLATES), 1, 0], np.int32)
        values, offsets = np.ones(len(rows), np.float32), 2 * before[:, 0]
        factors = Factors(rows, values, runs, NO_LINKS, NO_ENDS, bounds, offsets)
        first, stop = self.encoded.firsts[self._example], self.encoded.firsts[self._example + 1]
        actions, clock = np.arange(2 * len(slots), dtype=np.int32) & 1, (stop, self._row) - first
        return CandidateBatch(factors, actions, self.space, clock.T)

    def output(self, slot: int) -> list[bool | None]:
        """Whether each word is kept, with None where that is still open."""
        first, stop = self.encoded.firsts[self._example[slot] :][:2]
        fates = self._fates[slot, 1 : 1 + stop - first].tolist()
        return [fate == KEPT if fate <= KEPT else None for fate in fates]

    def partial(self, slot: int) -> Progress:
        return Progress(self.output(slot), self._word(slot))

    def action_name(self, slot: int, action: int) -> str:
        form, *_ = self.encoded.examples.inputs[self._example[slot]][self._word(slot) - 1]
        return f"{ACTIONS[action]} {form}"

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self._described(slot, action, lambda atoms: " ".join(map("=".join, atoms)))

    def describe_in_words(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The same features, with names for people."""
        return self._described(slot, action, template_in_words)

    def _described(
        self, slot: int, action: int, say: Callable[[Iterable[tuple[str, str]]], str]
    ) -> list[tuple[str, int, float]]:
        """`say` names a template, from each of its (atom, value)."""
        tree, word = analysed([self.encoded.examples.inputs[self._example[slot]]]), self._word(slot)
        *fates, band, _ = self._context(np.array([slot]))[0].tolist()
        texts = [*(_FATES[fate] for fate in fates), f"{band * _BAND}+"]
        kept = dict(zip(_KEPT_ATOMS, texts, strict=True))
        names = (
            say((atom, kept.get(atom) or tree.value(word, atom)) for atom in template)
            for template in TEMPLATES
        )
        pairs = zip(names, self._rows(np.array([slot]))[0].tolist(), strict=True)
        return [(f"{name} -> {ACTIONS[action]}", row + int(action), 1.0) for name, row in pairs]

    def lengths(self) -> np.ndarray:
        return np.diff(self.encoded.firsts)

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        gold = self.encoded.gold[self._row[self.active]]
        return (gold[:, None] != [DELETED, KEPT]).ravel().astype(np.float32)

    def fork(self, slots: Any) -> Self:
        return self.forked(slots, *_PER_SLOT)[0]

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        self.overwritten(targets, sources, *_PER_SLOT)

    def keys(self) -> np.ndarray:
        powers = np.full(self._fates.shape[1], 0x9E3779B97F4A7C15, np.uint64).cumprod()
        return self._fates.astype(np.uint64) @ powers

    def keys_after(self, slots: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return np.arange(len(slots), dtype=np.uint64)  # Only one path leads to each state.

    def overwrite(self, targets: np.ndarray, sources: np.ndarray, steps: np.ndarray) -> None:
        targets, sources = self.overwritten(targets, sources, "_n_kept")
        rows = self._row[sources]
        steps = np.minimum(steps, rows - self.encoded.firsts[self._example[sources]])
        words = self.encoded.words.order[
            np.arange(steps.sum()) + (rows - steps.cumsum()).repeat(steps)
        ]
        self._fates[targets.repeat(steps), words] = self._fates[sources.repeat(steps), words]

    def _word(self, slot: int) -> int:
        return int(self.encoded.words.order[self._row[slot]]) if self.active[slot] else 0

    def _context(self, slots: np.ndarray) -> np.ndarray:
        """The value of each of `_KEPT_ATOMS` in these slots, and then a 0."""
        context = np.zeros((len(slots), len(_KEPT_ATOMS) + 1), np.int32)
        context[:, :-2] = self._fates[slots[:, None], self.encoded.words.watched[self._row[slots]]]
        context[:, -2] = np.minimum(self._n_kept[slots] // _BAND, _KEPT_VALUES - 1)
        return context

    def _rows(self, slots: np.ndarray) -> np.ndarray:
        steps = (self._context(slots) * self.space.stride).take(_COLUMNS, axis=1)
        return self.encoded.words.rows[self._row[slots]] + steps


class SimplificationProblem(Problem):
    """An input is a list of (form, tag, head, label), and an output says which words stay."""

    family = "simplification"
    fixed_actions = True

    def __init__(self) -> None:
        self.space = FeatureSpace.hashed(_BITS, len(ACTIONS), digest({"templates": TEMPLATES}))

    def encode(self, examples: Examples) -> Encoded:
        trees = analysed([_checked(x, f"Input {k}") for k, x in enumerate(examples.inputs)])
        firsts = np.cumsum([1, *map(len, examples.inputs)])
        gold = np.full(firsts[-1], -1, np.int8)
        if examples.golds is not None:
            if list(map(len, examples.golds)) != np.diff(firsts).tolist():
                raise InputError("Every sentence needs a True or a False for each of its words.")
            kept = np.fromiter(map(bool, itertools.chain.from_iterable(examples.golds)), np.int8)
            gold[1:] = kept[trees.order - 1]
        return Encoded(examples, word_features(trees, self.space, _KEPT_VALUES), firsts, gold)

    def batch(self, encoded: Encoded, size: int) -> SimplificationBatch:
        return SimplificationBatch(self.space, encoded, size)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """F1 of the kept words, over the whole corpus."""
        sentences = zip(outputs, golds, strict=True)
        pairs = [(bool(a), bool(b)) for y, gold in sentences for a, b in zip(y, gold, strict=True)]
        return {"f1": 200 * sum(map(all, pairs)) / max(1, sum(map(sum, pairs)))}

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return len(ACTIONS)

    def state(self) -> dict[str, Any]:
        return {}


def _checked(x: Any, where: str) -> Sequence[Word]:
    if not isinstance(x, list | tuple):
        raise InputError(f"{where}: {x!r:.40} is not a list of (form, tag, head, label).")
    check_length(len(x), where)
    for number, word in enumerate(x, 1):
        match word:
            case (str(), str(), _, str()):
                continue
        raise InputError(f"{where}, word {number}: {word!r:.40} is not (form, tag, head, label).")
    if fault := tree_fault([word[2] for word in x]):
        raise InputError(f"{where}, word {fault[0] + 1}: {fault[1]}")
    return x
