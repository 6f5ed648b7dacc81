"""Losses that users write: an env's `loss=` function, and a task's `loss` or `input_loss`."""

import dataclasses
import math
import reprlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..errors import InputError, notice
from .batch import Batch, ForwardingBatch

LossFunction = Callable[[Any, Any], float]  # From an output, perhaps partial, and the gold one.

# What a family's batch may offer that does not depend on its loss.
_ABILITIES = ("gains", "reference_actions", "reference_lengths", "elements", "n_symbols", "focus")


@dataclasses.dataclass(frozen=True, repr=False)
class InputAsGold:
    """Stands for the gold output of a task with an `input_loss`, which judges outputs by `x`."""

    x: Any
    given: Any  # The second half of the user's pair, which is usually None.

    def __repr__(self) -> str:
        return "(no single gold output)" if self.given is None else repr(self.given)


def given_gold(gold: Any) -> Any:
    """An example's gold output as the user gave it."""
    return gold.given if isinstance(gold, InputAsGold) else gold


def has_input_loss(task: Any) -> bool:
    """Whether a plain task judges an output by the input, and not by a gold output."""
    return callable(getattr(task, "input_loss", None))


def loss_name(function: Any) -> str:
    """What errors and model files call a loss function."""
    function = getattr(function, "func", function)  # A `functools.partial` has no name.
    return getattr(function, "__name__", type(function).__name__)


def unknown_loss(loss: Any, names: Sequence[str]) -> InputError:
    """The error for an env's `loss=` that is neither a function nor one of its family's `names`."""
    choices = f"Choose from: {', '.join(names)}, or pass" if names else "This env takes only"
    return InputError(
        f"Unknown loss {loss!r:.60}. {choices} a Python function loss(output, gold). The imitation "
        "learners have their own setting `loss`, which goes to the agent, or to --set."
    )


def measured(name: str, function: Callable[..., Any], example: int, *arguments: Any) -> float:
    """Call a user's loss. If it raises, or gives no finite number, the error names it."""
    try:
        value = function(*arguments)
    except Exception as error:
        raise InputError(
            f"The loss {name} raised {error!r:.200} on example {example}. "
            "It is called on partial outputs too, the empty one included."
        ) from error
    try:
        if math.isfinite(value):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"The loss {name} must give a finite number, "
        f"but gave {reprlib.repr(value)} on example {example}."
    )


class FunctionLossBatch(ForwardingBatch):
    """Plays a family's batch, and asks `function` for each slot's loss after every step.

    The oracle is still the family's, which knows nothing of the function.
    """

    oracle_is_optimal = False
    for_learner = False  # Whether to say so when the oracle is first asked.

    def __init__(self, inner: Batch, function: LossFunction, golds: Sequence[Any]) -> None:
        super().__init__(inner.size, inner.n_examples)
        self.function, self._name, self._golds = function, loss_name(function), golds
        self._examples = np.zeros(inner.size, np.int64)
        self._wanted = np.empty(inner.size, object)  # Each slot's gold output.
        self._follow(inner)

    def _follow(self, inner: Batch) -> None:
        self.behind = inner
        self.active = inner.active
        # Real attributes, since `isinstance` on a protocol does not see `__getattr__`.
        vars(self).update({k: getattr(inner, k) for k in _ABILITIES if hasattr(inner, k)})
        if hasattr(inner, "oracle_costs"):
            self.oracle_costs = self._oracle_costs

    def _oracle_costs(self) -> np.ndarray:
        if self.for_learner:
            self.for_learner = False
            notice(
                f"The oracle follows the task's own loss, so a learner that only imitates it "
                f"ignores {self._name}. The learners from rewards, such as vine, follow it."
            )
        return self.behind.oracle_costs()

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self.behind.begin(slots, examples)
        self._examples[slots] = examples
        for slot, example in zip(slots.tolist(), examples.tolist(), strict=True):
            self._wanted[slot] = given_gold(self._golds[example])
        self._measure(slots)

    def advance(self, actions: np.ndarray) -> None:
        moving = np.flatnonzero(self.active)
        self.behind.advance(actions)
        self._measure(moving)

    def _measure(self, slots: np.ndarray) -> None:
        for slot, example in zip(slots.tolist(), self._examples[slots].tolist(), strict=True):
            output, gold = self.behind.output(slot), self._wanted[slot]
            self.loss[slot] = measured(self._name, self.function, example, output, gold)

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots, "_examples", "_wanted")
        twin._follow(self.behind.fork(slots))
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        # `active` is the inner batch's own array, so that batch must be the only one to copy it.
        self.behind.copy_slots(targets, sources)
        for rows in self.loss, self._examples, self._wanted:
            rows[targets] = rows[sources]

    def keys(self) -> np.ndarray:
        return self.behind.keys()
