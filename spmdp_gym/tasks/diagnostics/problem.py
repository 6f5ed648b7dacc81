"""The diagnostics' decision process: label each cue, from left to right, under one difficulty."""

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

N_CUES, LEVELS = 20, range(10)


class Rules(NamedTuple):
    """The defaults make an easy task. A diagnostic turns up one of them."""

    length: int = 8  # How many cues an input has.
    labels: int = 4
    # The positions whose cue is hidden, so that mistakes do happen. Their labels are not scored.
    blind: tuple[int, ...] = ()
    detour: int = 0  # A mistake disguises this many of the following cues.
    delay: int = 0  # A cue is shown this many steps after its label was chosen.
    misled: int = 0  # For this many cues, the oracle advises a wrong label.
    noise: float = 0.0  # The standard deviation of what is added to each step's reward.

    @property
    def scored(self) -> int:
        """How many of an output's labels count."""
        return self.length - len(self.blind)


# Each diagnostic's rules, the one that grows, and its value at each level. These never change:
# other rules need other ids.
DIAGNOSTICS: dict[str, tuple[Rules, str, Sequence[Any]]] = {
    "Credit": (Rules(), "length", [2**level for level in LEVELS]),
    "Actions": (Rules(), "labels", [2 ** (level + 1) for level in LEVELS]),
    "Exposure": (Rules(length=40, blind=(0, 20)), "detour", range(0, 20, 2)),
    "Lookahead": (Rules(length=16, labels=2), "delay", LEVELS),
    "Oracle": (Rules(), "misled", range(0, 20, 2)),
    "Noise": (Rules(), "noise", (0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12)),
}

# The kinds of feature row. Each kind has a row for each cue, and `_LATE` one for each label too.
_PLAIN, _HIDDEN, _DISGUISED, _LATE = range(4)
_PER_SLOT = ("_example", "_labels", "_steps", "_detour", "_key")  # The batch's arrays of states.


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
    cues: np.ndarray  # [examples, length]
    golds: np.ndarray | None  # [examples, length] NaN where the label is not scored.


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
        n_rows = N_CUES * (_LATE + labels if self.rules.delay else _LATE)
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
        golds[:, self.rules.blind] = None
        return Examples([Cues(title, tuple(each)) for each in cues.tolist()], golds.tolist())

    def encode(self, examples: Examples) -> Encoded:
        title, shape = self.title, (len(examples), self.rules.length)
        for number, x in enumerate(examples.inputs):
            if not (isinstance(x, Cues) and x.task == title):
                found = f"is of {x.task}" if isinstance(x, Cues) else "is not a diagnostic's"
                raise InputError(f"Input {number} {found}, but the model is for {title}.")
        cues = np.array([x.cues for x in examples.inputs], np.int64).reshape(shape)
        golds = None if examples.golds is None else np.array(examples.golds, float).reshape(shape)
        return Encoded(examples, cues, golds)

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
    """NumPy steps all slots at once. The loss counts wrong and missing labels, plus any noise."""

    def __init__(self, problem: DiagnosticProblem, encoded: Encoded, size: int) -> None:
        super().__init__(size, len(encoded.examples))
        self.problem, self.rules, self.encoded = problem, problem.rules, encoded
        self.oracle_is_optimal = not (self.rules.misled or self.rules.noise or self.rules.blind)
        self._example = np.zeros(size, np.int64)
        self._labels = np.zeros((size, self.rules.length + self.rules.delay), np.int16)
        self._steps = np.zeros(size, np.int64)
        # At each step, and after the last: how many more cues will be disguised.
        self._detour = np.zeros((size, self.rules.length + 1), np.int16)
        self._key = np.zeros(size, np.uint64)  # A hash of the input and of the actions so far.

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self._example[slots], self._steps[slots] = examples, 0
        self.active[slots], self.loss[slots] = True, self.rules.scored
        powers = np.full(self.rules.length, N_CUES + 1, np.uint64).cumprod()
        self._key[slots] = _mixed(self.encoded.cues[examples].astype(np.uint64) @ powers)

    def advance(self, actions: np.ndarray) -> None:
        (slots, steps, widths), rules = self._playing(), self.rules
        actions = actions[slots]
        if (illegal := (actions < 0) | (actions >= widths)).any():
            raise illegal_action(actions[illegal.argmax()], slots[illegal.argmax()])
        self._labels[slots, steps], self._steps[slots] = actions, steps + 1
        self.active[slots] = steps + 1 < rules.length + rules.delay
        keys = self._key[slots] = _mixed(self._key[slots] + actions.astype(np.uint64))
        if rules.detour:
            wrong = actions != self.problem.table[self._at(self.encoded.cues, slots, steps)]
            wrong &= not self.searching
            left = self._detour[slots, steps]
            self._detour[slots, steps + 1] = np.where(left > 0, left - 1, rules.detour * wrong)
        if self.encoded.golds is not None:
            right = (actions == self._at(self.encoded.golds, slots, steps)) & (widths > 1)
            self.loss[slots] -= right + rules.noise * _normal(keys) if rules.noise else right

    def candidates(self) -> CandidateBatch:
        slots, steps, widths = self._playing()
        rows = self.problem.space.place(self._rows(slots, steps))
        runs = np.zeros((len(slots), 5), np.int32)
        runs[:, STOP], runs[:, WIDTH] = 1, widths
        bounds, offsets = np.zeros((self.size + 1, 3), np.int32), np.zeros(self.size + 1, np.int32)
        bounds[1:, :2], offsets[slots + 1] = self.active.cumsum()[:, None], widths
        offsets = offsets.cumsum(dtype=np.int32)
        values = np.ones(len(slots), np.float32)
        actions = np.arange(offsets[-1], dtype=np.int32) - offsets[slots].repeat(widths)
        factors = Factors(rows, values, runs, NO_LINKS, NO_ENDS, bounds, offsets)
        return CandidateBatch(factors, actions, self.problem.space)

    def oracle_costs(self) -> np.ndarray:
        self.encoded.examples.golds_for_oracle()
        slots, steps, widths = self._playing()
        cues = self._at(self.encoded.cues, slots, steps)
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
        steps = np.arange(self._steps[slot] + self.active[slot])
        kinds, cues = np.divmod(self._rows(np.full(len(steps), slot), steps), N_CUES)
        shown = {
            step - self.rules.delay: letter(cue).lower() if kind == _DISGUISED else letter(cue)
            for step, (kind, cue) in enumerate(zip(kinds, cues, strict=True))
            if kind != _HIDDEN
        }
        return Progress(self.output(slot), shown, seen)

    def action_name(self, slot: int, action: int) -> str:
        return str(action) if self._steps[slot] < self.rules.length else "wait"

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        seen, row = self._feature(slot)
        return [(f"{seen} -> {self.action_name(slot, action)}", row + int(action), 1.0)]

    def fork(self, slots: Any) -> Self:
        return self.forked(slots, *_PER_SLOT)[0]

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        self.overwritten(targets, sources, *_PER_SLOT)

    def keys(self) -> np.ndarray:
        return self._key.copy()

    def _playing(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The active slots, their steps so far, and how many legal actions each has. Once every
        label is chosen, a slot can only wait for the last cues."""
        (slots,) = self.active.nonzero()
        steps = self._steps[slots]
        return slots, steps, np.where(steps < self.rules.length, self.rules.labels, 1)

    def _at(self, table: Any, slots: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Each slot's entry of the cues or the golds. A position outside them gives any entry."""
        return table[self._example[slots], positions % self.rules.length]

    def _rows(self, slots: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Each state's one feature: a kind of row, and the cue that is shown."""
        shown = steps - self.rules.delay
        if self.rules.delay:
            kinds, hidden = _LATE + self._labels[slots, shown], shown < 0
        else:
            kinds = np.where(self._detour[slots, steps] > 0, _DISGUISED, _PLAIN)
            hidden = (steps[:, None] == self.rules.blind).any(axis=1)
        rows = kinds * N_CUES + self._at(self.encoded.cues, slots, shown)
        return np.where(hidden, _HIDDEN * N_CUES, rows)

    def _feature(self, slot: int) -> tuple[str, int]:
        """A slot's feature in words, and its id for action 0."""
        rows = self._rows(np.array([slot]), self._steps[[slot]])
        kind, cue = divmod(int(rows[0]), N_CUES)
        names = f"cue {letter(cue)}", "no cue", f"disguised cue {letter(cue).lower()}"
        late = f"cue {letter(cue)}, for the label {kind - _LATE} from {self.rules.delay} back"
        return names[kind] if kind < _LATE else late, int(self.problem.space.place(rows)[0])


def letter(cue: int) -> str:
    """A cue's name."""
    return chr(ord("A") + cue)


def _mixed(keys: np.ndarray) -> np.ndarray:
    """A hash of each 64-bit number: SplitMix64 (Steele, Lea and Flood 2014)."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return keys ^ keys >> np.uint64(31)


def _normal(keys: np.ndarray) -> np.ndarray:
    """A standard normal number for each hash, by the Box-Muller transform.

    Noise that follows from the state lets a fork, a restored state and a resumed run go on alike.
    """
    high, low = np.divmod(keys, np.uint64(2**32))
    return np.sqrt(-2 * np.log((high + 1) / 2**32)) * np.cos(2 * np.pi * low / 2**32)
