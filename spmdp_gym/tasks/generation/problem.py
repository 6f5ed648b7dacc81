"""The SP-MDP of every generation task: write symbols until STOP or the length limit.

Each task is a `GenerationProblem`, which names its symbols and describes a history of them.

A *prime* is a given beginning. Its symbols are played first, as steps with one legal action, so a
policy with memory reads it as it reads its own symbols. They earn nothing and are not output.
"""

import functools
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, Elements, illegal_action
from ...core.candidates import CandidateBatch
from ...core.problem import Examples, Problem, digest
from ...core.settings import check_bounds, check_count, checked
from ...errors import InputError, printable
from ...features.factors import NO_ENDS, NO_LINKS, OFFSET, WIDTH, Factors
from ...features.factors import STOP as LAST_ENTRY
from ...features.ids import FeatureSpace
from ...language.text_task import Decision
from ...render import scenes
from ...render.phrases import BIAS, counted, neighbour
from . import losses
from .losses import STOP, Ragged

MAX_LENGTH = 1000
MAX_WORDS = 50_000

# How many of the commonest words the features know, one and two places back. Each has a weight
# for every action, so these bound a linear model's size. Changing them breaks saved models.
_TOLD_APART = {1: 1000, 2: 250}
_LONGEST_TOLD = 15
_PER_SLOT = ("_example", "_history", "_length", "_written")  # The batch's arrays of states.


class Template(NamedTuple):
    """A fact about a state, such as its last word. Each of its `size` values is a feature row."""

    name: str
    size: int
    in_words: Callable[[int], str]  # The fact that a value stands for, for people.
    label: Callable[[int], str] = str

    def describe(self, value: int) -> str:
        """The fact's code, such as `y[-1]=the`."""
        return self.name if self.size == 1 else f"{self.name}={self.label(value)}"


BIAS_TEMPLATE = Template("bias", 1, BIAS.format)


class Encoded(NamedTuple):
    """A corpus, as a batch reads it."""

    examples: Examples
    primes: Ragged  # The symbols that are played before any choice is made.
    golds: Ragged  # Empty where they are unknown. UNWRITABLE symbols come last.
    n_legal: np.ndarray  # [examples] int64. Only the symbols below this may be chosen.
    pictures: np.ndarray | None = None  # [examples, height, width, 3] uint8.
    facts: np.ndarray | None = None  # [examples, facts] int32. The input's share of the context.


class Progress(NamedTuple):
    """A state, as a scene needs it."""

    output: Any
    steps: int  # How many symbols have been played, the prime's included.
    ended: bool

    def written(self) -> str:
        """An output of words, and a mark for whether it has ended."""
        return printable(f"{self.output} {'■' if self.ended else '_'}".lstrip())


class GenerationProblem(Problem):
    """A problem whose outputs are written in symbols, such as words or pen moves."""

    fixed_actions = True
    Loss: ClassVar[type[losses.Loss]] = losses.EditDistance
    first_opening = 1  # An output begins with this symbol or a later one, so it is never empty.
    instructions: ClassVar[str]  # For a language model.
    question: ClassVar[str]

    def __init__(
        self, n_symbols: int, templates: Sequence[Template], max_length: int, mean_length: float
    ) -> None:
        """`mean_length` is that of the training outputs, in symbols. It scales the rewards."""
        self.n_symbols, self.templates = n_symbols, templates
        self.max_length = check_max_length(max_length)
        self.mean_length = checked("mean_length", mean_length, float)
        check_bounds("mean_length", self.mean_length, above=True)
        # The feature row of each template's value 0.
        *self.first_rows, n_rows = np.cumsum([0, *(each.size for each in templates)]).tolist()
        self.space = FeatureSpace.of_rows(n_rows, n_symbols, digest(self.state()))

    @abstractmethod
    def symbol_name(self, symbol: int) -> str:
        """A symbol, in words."""

    @abstractmethod
    def symbols(self, output: Any) -> list[int]:
        """The symbols that write an output, or come nearest to it."""

    @abstractmethod
    def output(self, symbols: Sequence[int]) -> Any:
        """What these symbols write, as users see it."""

    @abstractmethod
    def context(self, history: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """[slots, templates] Each template's value after each slot's symbols. It leaves out the
        first templates if those describe the input: their values are `Encoded.facts`."""

    def prime(self, x: Any) -> list[int]:
        """The symbols that an input gives to begin with."""
        return []

    def encode(self, examples: Examples) -> Encoded:
        """With every symbol legal. A task adds what its inputs give."""
        primes = Ragged.of(list(map(self.prime, examples.inputs)))
        golds = Ragged.of([()] * len(examples))
        if examples.golds is not None:
            symbols = [self.symbols(gold) for gold in examples.golds]
            if len(symbols) != len(examples) or not all(symbols):
                raise InputError("Every example needs a gold output that is not empty.")
            golds = Ragged.of(symbols)
        return Encoded(examples, primes, golds, np.full(len(examples), self.n_symbols))

    def batch(self, encoded: Encoded, size: int) -> "GenerationBatch":
        return GenerationBatch(self, encoded, size)

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return self.n_symbols

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """The mean of 1 - edit distance / the longer sequence's length."""
        pairs = zip(map(self.symbols, outputs), map(self.symbols, golds), strict=True)
        shares = [losses.edit_distance(y, gold) / max(1, len(y), len(gold)) for y, gold in pairs]
        return {"edit_similarity": 100 * (1 - sum(shares) / max(1, len(shares)))}

    def state(self) -> dict[str, Any]:
        return {"max_length": self.max_length, "mean_length": self.mean_length}


def check_max_length(value: Any) -> int:
    """`value` as a length limit."""
    check_bounds("max_length", check_count("max_length", value), 1, MAX_LENGTH)
    return int(value)


class WordProblem(GenerationProblem):
    """Symbol k is the k-th most frequent word. `of_input` are the templates of the input."""

    def __init__(
        self, words: Any, max_length: int, mean_length: float, of_input: Sequence[Template] = ()
    ) -> None:
        if not (isinstance(words, list) and all(isinstance(each, str) for each in words)):
            raise InputError("The vocabulary is not a list of words.")
        self.names = ["<stop>", *words]
        self.numbers = {word: symbol for symbol, word in enumerate(words, 1)}
        if not 0 < len(self.numbers) == len(words) <= MAX_WORDS + 1:
            raise InputError(f"The vocabulary needs 1 to {MAX_WORDS:,} distinct words.")
        self._told = {back: min(told, len(words)) for back, told in _TOLD_APART.items()}
        templates = [*of_input, BIAS_TEMPLATE, Template("length", _LONGEST_TOLD + 1, _length_fact)]
        for back, told in self._told.items():
            label = functools.partial(self._label, told)
            fact = functools.partial(self._word_fact, back, told)
            templates.append(Template(f"y[-{back}]", told + 2, fact, label))
        super().__init__(len(self.names), templates, max_length, mean_length)

    def symbol_name(self, symbol: int) -> str:
        return self.names[symbol]

    def context(self, history: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """A bias, how many words there have been, and the last ones."""
        recent = (
            np.minimum(_last(history, lengths, back), told + 1) for back, told in self._told.items()
        )
        return np.column_stack([0 * lengths, np.minimum(lengths, _LONGEST_TOLD), *recent])

    def state(self) -> dict[str, Any]:
        return {"words": self.names[1:], **super().state()}

    def _label(self, told: int, value: int) -> str:
        return "<start>" if value == STOP else "<rare>" if value > told else self.names[value]

    def _word_fact(self, back: int, told: int, value: int) -> str:
        if value == STOP:
            return f"{neighbour(-back, 'word')} is missing"
        word = "a rare one" if value > told else scenes.quoted(self.names[value])
        return f"{neighbour(-back, 'word')} is {word}"


def _length_fact(length: int) -> str:
    return f"the text so far has {counted(length, 'word', most=_LONGEST_TOLD)}"


def _last(history: np.ndarray, lengths: np.ndarray, back: int) -> np.ndarray:
    """The symbol `back` places before the end of each row of `history`."""
    found = history[np.arange(len(lengths)), np.maximum(lengths - back, 0)]
    return np.where(lengths >= back, found, STOP)


def most_frequent(sentences: Iterable[Sequence[str]], count: int) -> list[str]:
    """Words of equal frequency are in the order in which they first occur."""
    return [word for word, _ in Counter(w for each in sentences for w in each).most_common(count)]


class GenerationBatch(Batch):
    """Generation episodes. NumPy steps all slots at once, and `losses` scores them."""

    def __init__(self, problem: GenerationProblem, encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        self.problem, self.encoded, self.n_symbols = problem, encoded, problem.n_symbols
        self.oracle_is_optimal = problem.Loss.optimal
        self.reward_scale[:] = problem.mean_length
        self._judge = problem.Loss(encoded.golds, size, problem.n_symbols)
        self._ids = np.arange(problem.n_symbols, dtype=np.int32)
        self._example = np.zeros(size, np.int64)
        self._history = np.zeros((size, encoded.primes.longest() + problem.max_length), np.int32)
        self._length = np.zeros(size, np.int64)  # Of the history.
        self._written = np.zeros(size, np.int64)  # Of the output. Below 0 within the prime.

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self._example[slots], self._history[slots], self._length[slots] = examples, STOP, 0
        self._written[slots] = -self.encoded.primes.lengths(examples)
        self.active[slots], self.loss[slots] = True, 1.0
        self._judge.begin(slots)

    def advance(self, actions: np.ndarray) -> None:
        slots, low, high = self._legal()
        actions = actions[slots]
        if (illegal := (actions < low) | (actions >= high)).any():
            k = illegal.argmax()
            raise illegal_action(actions[k], slots[k])
        self.active[slots] = (actions != STOP) & (
            self._written[slots] + 1 < self.problem.max_length
        )
        slots, actions = slots[actions != STOP], actions[actions != STOP]
        self._history[slots, self._length[slots]] = actions
        self._length[slots] += 1
        self._written[slots] += 1
        if self.encoded.examples.golds is not None:
            chosen = self._written[slots] > 0
            slots, actions = slots[chosen], actions[chosen]
            examples, lengths = self._example[slots], self._written[slots]
            self.loss[slots] = self._judge.write(slots, examples, actions, lengths)

    def candidates(self) -> CandidateBatch:
        slots, low, high = self._legal()
        rows, n_entries = self._rows(slots).ravel(), len(self.problem.templates)
        runs = np.zeros((len(slots), 5), np.int32)
        runs[:, LAST_ENTRY], runs[:, OFFSET], runs[:, WIDTH] = n_entries, low, high - low
        sizes = np.zeros((self.size + 1, 4), np.int32)  # Entries, runs, links and candidates.
        sizes[slots + 1] = n_entries, 1, 0, 0
        sizes[slots + 1, 3] = high - low
        starts = sizes.cumsum(axis=0, dtype=np.int32)
        values, bounds = np.ones(len(rows), np.float32), starts[:, :3].copy()
        factors = Factors(rows, values, runs, NO_LINKS, NO_ENDS, bounds, starts[:, 3].copy())
        ranges = zip(low.tolist(), high.tolist(), strict=True)
        actions = np.concatenate([self._ids[:0], *(self._ids[a:b] for a, b in ranges)])
        return CandidateBatch(factors, actions, self.problem.space)

    def output(self, slot: int) -> Any:
        length, written = self._length[slot], max(0, self._written[slot])
        return self.problem.output(self._history[slot, length - written : length].tolist())

    def partial(self, slot: int) -> Progress:
        return Progress(self.output(slot), int(self._length[slot]), not self.active[slot])

    def action_name(self, slot: int, action: int) -> str:
        return self.problem.symbol_name(action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self._described(slot, action, Template.describe)

    def describe_in_words(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The same features, with names for people."""
        return self._described(slot, action, lambda template, value: template.in_words(value))

    def _described(
        self, slot: int, action: int, say: Callable[[Template, int], str]
    ) -> list[tuple[str, int, float]]:
        slots, name = np.array([slot]), self.problem.symbol_name(action)
        values, rows = self._context(slots)[0].tolist(), self._rows(slots)[0].tolist()
        return [
            (f"{say(template, value)} -> {name}", row + int(action), 1.0)
            for template, value, row in zip(self.problem.templates, values, rows, strict=True)
        ]

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        slots, low, high = self._legal()
        examples, written = self._example[slots], np.maximum(self._written[slots], 0)
        table = self._judge.prospects(slots, examples, written, self.problem.max_length)
        legal = (row[a:b] for row, a, b in zip(table, low.tolist(), high.tolist(), strict=True))
        return np.concatenate([np.empty(0, np.float32), *(row - row.min() for row in legal)])

    def reference_actions(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        slots, low, high = self._legal()
        gold = self.encoded.golds.at(self._example[slots], np.maximum(self._written[slots], 0))
        actions = np.full(self.size, -1, np.int64)
        actions[slots] = np.clip(gold, low, high - 1)
        return actions

    def reference_lengths(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        written = np.minimum(np.diff(self.encoded.golds.firsts) + 1, self.problem.max_length)
        return np.diff(self.encoded.primes.firsts) + written

    def elements(self) -> Elements:
        """A picture is one element. The other tasks have none."""
        pictures, rows, values = self.encoded.pictures, np.empty(0, np.int32), np.empty(0, "f4")
        if pictures is None:
            firsts, dense = np.zeros(self.n_examples + 1, np.int64), np.empty((0, 0), np.float32)
        else:
            firsts, dense = np.arange(self.n_examples + 1), pictures / np.float32(255)
        return Elements(firsts, np.zeros(len(dense) + 1, np.int64), rows, values, 0, dense)

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots, *_PER_SLOT)
        twin._judge = self._judge.fork(slots)
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        targets, sources = self.overwritten(targets, sources, *_PER_SLOT)
        self._judge.table[targets] = self._judge.table[sources]

    def keys(self) -> np.ndarray:
        powers = np.full(self._history.shape[1], 0x9E3779B97F4A7C15, np.uint64).cumprod()
        return self._history.astype(np.uint64) @ powers + self.active

    def _legal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The active slots, and for each the range `low` to `high` of its legal actions."""
        (slots,) = self.active.nonzero()
        examples, lengths = self._example[slots], self._length[slots]
        low = np.where(lengths == 0, self.problem.first_opening, STOP)
        high = self.encoded.n_legal[examples]
        if (primed := self._written[slots] < 0).any():
            forced = self.encoded.primes.at(examples, lengths)
            low, high = np.where(primed, forced, low), np.where(primed, forced + 1, high)
        return slots, low, high

    def _context(self, slots: np.ndarray) -> np.ndarray:
        context = self.problem.context(self._history[slots], self._length[slots])
        facts = self.encoded.facts
        return context if facts is None else np.hstack([facts[self._example[slots]], context])

    def _rows(self, slots: np.ndarray) -> np.ndarray:
        return self.problem.space.place(self._context(slots) + self.problem.first_rows)


def describe(problem: GenerationProblem, x: Any, state: Progress) -> Decision:
    """A state in words, for `TextObservation`."""
    return Decision(problem.instructions, problem.show(x, state), problem.question)


class Review(scenes.Review):
    """The oracle marks the steps, since one slip shifts every symbol after it."""

    def gold_scene(self) -> scenes.Scene:
        steps = len(self.problem.prime(self.x)) + len(self.problem.symbols(self.gold))
        return self.scene(Progress(self.gold, steps, ended=True))
