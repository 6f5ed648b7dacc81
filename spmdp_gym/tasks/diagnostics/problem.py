"""The diagnostics' decision process: label each cue, from left to right, under one difficulty."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, illegal_action
from ...core.candidates import CandidateBatch
from ...core.problem import Examples, Problem, digest
from ...core.settings import check_bounds, check_count
from ...errors import InputError, check_choice
from ...features.factors import NO_ENDS, NO_LINKS, STOP, WIDTH, Factors
from ...features.ids import FeatureSpace
from .rules import (
    DIAGNOSTICS,
    DISGUISED,
    HIDDEN,
    LATE,
    LEVELS,
    N_CUES,
    Answers,
    Episodes,
    advance,
    begin,
)

# The batch keeps each array of `Episodes` as an attribute, which is how forks copy them.
_PER_SLOT = [f"_{name}" for name in Episodes._fields[:-2]]
_ARRAYS = operator.attrgetter(*_PER_SLOT, "active", "loss")


class Cues(NamedTuple):
    """An input. It names its task, so that a model of another task or level can refuse it."""

    task: str
    cues: tuple[int, ...]


class Progress(NamedTuple):
    """A state, as a scene needs it."""

    labels: list[int]
    shown: dict[int, str]  # The cues that the agent has seen, by their positions.
    seen: str  # The state's feature, in words. Empty once the episode is over.


class Encoded(NamedTuple):
    """Examples, as a batch reads them."""

    examples: Examples
    answers: Answers


class DiagnosticProblem(Problem):
    """One diagnostic at one level. Nothing is fitted."""

    family = "diagnostics"
    fixed_actions = True

    def __init__(self, name: str, level: int) -> None:
        check_choice("diagnostic", name, DIAGNOSTICS)
        check_bounds("level", check_count("level", level, low=0), 0, LEVELS[-1])
        rules, growing, values = DIAGNOSTICS[name]
        self.name, self.level, self.difficulty = name, int(level), values[level]
        self.rules = rules._replace(**{growing: self.difficulty})
        labels = self.rules.labels
        # Each cue's label. NumPy keeps this generator's stream the same in every release.
        self.table = np.random.RandomState(level).permutation(max(N_CUES, labels)) % labels
        n_rows = N_CUES * (LATE + labels if self.rules.delay else LATE)
        self.space = FeatureSpace.of_rows(n_rows, labels, digest(self.state()))

    @property
    def title(self) -> str:
        return f"{self.name} at level {self.level}"

    def drawn(self, decisions: int, seed: int) -> Examples:
        """Examples with about this many cues in all. Each position has each cue equally often."""
        rng, count = np.random.RandomState(seed), -(-decisions // (self.rules.length * N_CUES))
        columns = [rng.permutation(count * N_CUES) % N_CUES for _ in range(self.rules.length)]
        cues, title = np.column_stack(columns), self.title
        golds = self.table[cues].astype(object)
        golds[:, self.rules.unscored] = None
        return Examples([Cues(title, tuple(each)) for each in cues.tolist()], golds.tolist())

    def encode(self, examples: Examples) -> Encoded:
        title, shape = self.title, (len(examples), self.rules.length)
        for number, x in enumerate(examples.inputs):
            if not (isinstance(x, Cues) and x.task == title):
                found = f"is of {x.task}" if isinstance(x, Cues) else "is not a diagnostic's"
                raise InputError(f"Input {number} {found}, but the model is for {title}.")
        cues = np.array([x.cues for x in examples.inputs], np.int64).reshape(shape)
        golds = np.full(shape, np.nan) if examples.golds is None else examples.golds
        return Encoded(examples, Answers(cues, np.array(golds, float).reshape(shape), self.table))

    def batch(self, encoded: Encoded, size: int) -> "DiagnosticBatch":
        return DiagnosticBatch(self, encoded, size)

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return self.rules.labels

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        pairs = zip(outputs, golds, strict=True)
        right = sum(a == b for y, gold in pairs for a, b in zip(y, gold, strict=False))
        return {"accuracy": 100 * right / max(len(golds) * self.rules.scored, 1)}

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "level": self.level}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["name"], state["level"])


class DiagnosticBatch(Batch):
    """The loss counts wrong and missing labels, plus any noise."""

    def __init__(self, problem: DiagnosticProblem, encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        self.problem, self.encoded, rules = problem, encoded, problem.rules
        self.oracle_is_optimal = not (rules.misled or rules.noise or rules.blind)
        self.rules = rules._replace(noise=float(rules.noise) * (encoded.examples.golds is not None))
        self._example, self._steps, self._detour = (np.zeros(size, np.int64) for _ in range(3))
        self._labels = np.zeros((size, rules.length + rules.delay), np.int16)
        self._rows, self._key = np.zeros(self._labels.shape, np.int32), np.zeros(size, np.uint64)

    def _episodes(self) -> Episodes:
        return Episodes(*_ARRAYS(self))

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        begin(self.rules, self.encoded.answers, self._episodes(), slots, examples)
        self.loss[slots] = self.rules.scored

    def advance(self, actions: np.ndarray) -> None:
        slot = advance(self.rules, self.encoded.answers, self._episodes(), actions, self.searching)
        if slot >= 0:
            raise illegal_action(actions[slot], slot)

    def candidates(self) -> CandidateBatch:
        slots, *layout, actions = _layout(self._widths().tobytes())
        rows = self.problem.space.place(self._rows[slots, self._steps[slots]])
        return CandidateBatch(Factors(rows, *layout), actions, self.problem.space)

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        (slots,), widths = self.active.nonzero(), self._widths()[self.active]
        positions = self._steps[slots] % self.rules.length  # A slot that waits has one action.
        cues = self.encoded.answers.cues[self._example[slots], positions]
        advice = (self.problem.table[cues] + (cues < self.rules.misled)) % widths
        costs = np.ones(widths.sum(), np.float32)
        costs[widths.cumsum() - widths + advice] = 0
        return costs

    def lengths(self) -> np.ndarray:
        return np.full(self.n_examples, self.rules.length + self.rules.delay)

    def output(self, slot: int) -> list[int]:
        return self._labels[slot, : min(self._steps[slot], self.rules.length)].tolist()

    def partial(self, slot: int) -> Progress:
        seen = self._feature(slot)[0] if self.active[slot] else ""
        kinds, cues = np.divmod(self._rows[slot, : self._steps[slot] + self.active[slot]], N_CUES)
        shown = {
            step - self.rules.delay: letter(cue).lower() if kind == DISGUISED else letter(cue)
            for step, (kind, cue) in enumerate(zip(kinds, cues, strict=True))
            if kind != HIDDEN
        }
        return Progress(self.output(slot), shown, seen)

    def action_name(self, slot: int, action: int) -> str:
        return str(action) if self._steps[slot] < self.rules.length else "wait"

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        seen, row = self._feature(slot)
        return [(f"{seen} -> {self.action_name(slot, action)}", row + int(action), 1.0)]

    def describe_in_words(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The same feature, with a name for people."""
        ((_, feature, value),) = self.describe(slot, action)
        kind, cue = divmod(self._rows.item(slot, self._steps[slot]), N_CUES)
        disguised = f"the cue is {letter(cue).lower()}, a disguised {letter(cue)}"
        facts = f"the cue is {letter(cue)}", "no cue is shown", disguised
        late = f"the cue {self.rules.delay} back was {letter(cue)}, and got the label {kind - LATE}"
        fact = facts[kind] if kind < LATE else late
        return [(f"{fact} -> {self.action_name(slot, action)}", feature, value)]

    def fork(self, slots: Any) -> Self:
        return self.forked(slots, *_PER_SLOT)[0]

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        self.overwritten(targets, sources, *_PER_SLOT)

    def keys(self) -> np.ndarray:
        return self._key.copy()

    def _widths(self) -> np.ndarray:
        """Each slot's number of legal actions. Once every label is chosen, it can only wait."""
        return np.where(self._steps < self.rules.length, self.rules.labels, 1) * self.active

    def _feature(self, slot: int) -> tuple[str, int]:
        """A slot's feature in words, and its id for action 0."""
        rows = self._rows[slot, self._steps[[slot]]]
        kind, cue = divmod(int(rows[0]), N_CUES)
        names = f"cue {letter(cue)}", "no cue", f"disguised cue {letter(cue).lower()}"
        late = f"cue {letter(cue)}, for the label {kind - LATE} from {self.rules.delay} back"
        return names[kind] if kind < LATE else late, int(self.problem.space.place(rows)[0])


def letter(cue: int) -> str:
    """A cue's name."""
    return chr(ord("A") + cue)


@functools.lru_cache(maxsize=16)
def _layout(given: bytes) -> tuple[np.ndarray, ...]:
    """Given each slot's int64 width: the active slots, all of `Factors` but its rows, and the
    actions. Most steps repeat the widths of the step before."""
    widths = np.frombuffer(given, np.int64)
    (slots,), bounds = widths.nonzero(), np.zeros((len(widths) + 1, 3), np.int32)
    runs, values = np.zeros((len(slots), 5), np.int32), np.ones(len(slots), np.float32)
    runs[:, STOP], runs[:, WIDTH], bounds[1:, :2] = 1, widths[slots], (widths > 0).cumsum()[:, None]
    offsets = np.append(0, widths).cumsum(dtype=np.int32)
    actions = np.arange(offsets[-1], dtype=np.int32) - offsets[:-1].repeat(widths)
    return slots, values, runs, NO_LINKS, NO_ENDS, bounds, offsets, actions
