"""`Task`, which is the paper's section 3.1 in plain Python, and the `Batch` that plays one."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import repeat
from operator import getitem
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from ...errors import InputError
from ...features.ids import FeatureSpace
from ..batch import Batch, illegal_action
from ..candidates import CandidateBatch
from ..losses import given_gold, has_input_loss, measured
from ..problem import Examples
from ..user_values import fingerprint
from .features import Layout, MatrixFeatures, NamedFeatures

X = TypeVar("X", contravariant=True)
Y = TypeVar("Y")
A = TypeVar("A")


class Task(Protocol[X, Y, A]):
    """Builds an output `y` for an input `x`, one action at a time.

    These are optional:

    - `feature_matrix(x, y, actions)`: takes the place of `features`, and is much faster. It gives
      an array with a row for each of `actions`, and the same columns in every state.
    - `oracle_costs(x, y, gold)`: a cost for each of `actions(x, y)`, as a sequence in that order
      or as a mapping from the action. Imitation learners need it. Set the attribute
      `oracle_is_optimal = True` if a cost is exactly the loss that the action makes unavoidable,
      and `False` if the oracle's favourite is not always a best action.
    - `output(x, y)`: the prediction, where it is not `y` itself. It takes partial outputs too.
    - `all_actions`: a sequence of every action. An action's id is then its place there; otherwise
      it is its place in `actions(x, y)`.
    - `metrics(outputs, golds)`: named percentages. The default is the share of exact matches.
    - `input_loss(x, y)`: takes the place of `loss` where many outputs are good and the input says
      how good, as for a tour. Examples are then `(x, None)`, and the score is the mean `loss`. If
      the task has an `output`, this `y` is what that gives.
    - `show(x, y)`: the state as text.
    """

    def initial(self, x: X) -> Y:
        """The empty output."""

    def actions(self, x: X, y: Y) -> Sequence[A]:
        """The legal actions: none once `y` is complete."""

    def apply(self, x: X, y: Y, action: A) -> Y:
        """The output after `action`. It must leave `y` as it was."""

    def features(self, x: X, y: Y, action: A) -> Mapping[str, float]:
        """phi(s, a), by name."""

    def loss(self, y: Y, gold: Y) -> float:
        """0 for the gold output. It is defined on partial outputs too."""


class _State(NamedTuple):
    example: tuple[int, Any]  # Its number and its gold output.
    x: Any
    y: Any
    legal: Any  # The actions, in the task's order.


_as_state: Callable[[tuple], _State] = partial(tuple.__new__, _State)  # Faster than the class.
_LISTS = frozenset({list, tuple, range, np.ndarray})


class TaskBatch(Batch):
    """Calls the task once for each slot. Forks share states, so the task must not change one.

    It calls each method for all slots in one `map`, and works out the rest for the whole batch
    at once. So it adds little to the time of the task's own code. With `columns`, features come
    from the task's `feature_matrix`.
    """

    def __init__(
        self,
        task: Any,
        examples: Examples,
        size: int,
        space: FeatureSpace,
        action_ids: Mapping[Any, int] | None,
        columns: int | None = None,
    ) -> None:
        super().__init__(size, len(examples))
        self.task, self.examples, self.space, self.action_ids = task, examples, space, action_ids
        self._features = MatrixFeatures(task, columns) if columns else NamedFeatures(task, space)
        self._all_actions, self._by_input = list(action_ids or ()), has_input_loss(task)
        self._states = [_State((0, None), None, None, ())] * size
        self._steps = np.zeros(size, np.int64)  # How many actions each slot has played.
        self._layout: Layout | None = None  # Of the present states, once it is known.

    @property
    def index_limit(self) -> int:
        return self.examples.index_limit

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        inputs, golds = self.examples.inputs, self.examples.golds
        xs, numbered = [], []
        for example in examples.tolist():
            xs.append(inputs[example])
            numbered.append((example, None if golds is None else golds[example]))
        self._enter(slots, numbered, xs, list(map(self.task.initial, xs)))
        self._steps[slots] = 0

    def advance(self, actions: np.ndarray) -> None:
        if not len(slots := self.active.nonzero()[0]):
            return
        moving = slots.tolist()
        examples, xs, ys, legal = zip(*map(self._states.__getitem__, moving), strict=True)
        chosen = list(map(getitem, legal, map(self._place, moving, legal, actions[slots].tolist())))
        self._steps += self.active
        self._enter(slots, examples, xs, list(map(self.task.apply, xs, ys, chosen)))

    def candidates(self) -> CandidateBatch:
        layout = self._laid_out()
        factors = self._features.factors(self._states, layout, self._where)
        return CandidateBatch(factors, layout.ids, self.space)

    def output(self, slot: int) -> Any:
        _, x, y, _ = self._states[slot]
        return self.task.output(x, y) if hasattr(self.task, "output") else y

    def partial(self, slot: int) -> Any:
        return self._states[slot].y

    def action_name(self, slot: int, action: int) -> str:
        legal = self._states[slot].legal
        return str(legal[self._place(slot, legal, action)])

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        _, x, y, legal = self._states[slot]
        return self._features.describe(x, y, legal, self._place(slot, legal, action))

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots, "_steps")
        twin._states, twin._layout = [self._states[slot] for slot in slots.tolist()], None
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        targets, sources = self.overwritten(targets, sources, "_steps")
        before, self._layout = self._states.copy(), None
        for target, source in zip(targets.tolist(), sources.tolist(), strict=True):
            self._states[target] = before[source]

    def keys(self) -> np.ndarray:
        values = [s.y if len(s.legal) else self.output(k) for k, s in enumerate(self._states)]
        return np.array([_key(value) for value in values], np.uint64)

    def _enter(self, slots: np.ndarray, examples: Sequence[Any], xs: Any, ys: Any) -> None:
        """Put each slot in the state (x, y) of its example."""
        task, states, self._layout = self.task, self._states, None
        legal = list(map(task.actions, xs, ys))
        if not _LISTS.issuperset(map(type, legal)):
            legal = list(map(self._listed, legal))
        entered = map(_as_state, zip(examples, xs, ys, legal, strict=True))
        for slot, state in zip(slots.tolist(), entered, strict=True):
            states[slot] = state
        self.active[slots] = np.fromiter(map(len, legal), np.bool_, len(legal))
        if self.examples.golds is None:
            return
        if not self._by_input:
            self.loss[slots] = self._losses("loss", examples, ys, [gold for _, gold in examples])
        else:
            outputs = list(map(task.output, xs, ys)) if hasattr(task, "output") else ys
            self.loss[slots] = self._losses("input_loss", examples, xs, outputs)

    def _losses(self, method: str, examples: Sequence[Any], *arguments: Any) -> Any:
        """The loss of each state. If one fails, they are tried again one by one, to name it."""
        function = getattr(self.task, method)
        try:
            if all(map(math.isfinite, losses := list(map(function, *arguments)))):
                return np.fromiter(losses, np.float64, len(losses))
        except Exception:
            pass
        name, numbers = f"{type(self.task).__name__}.{method}", [k for k, _ in examples]
        return list(map(measured, repeat(name), repeat(function), numbers, *arguments))

    def _listed(self, actions: Any) -> Any:
        if actions is None:
            raise InputError("actions gave None. Once the output is complete it must give [].")
        if self.action_ids is None and isinstance(actions, set | frozenset):
            # Its order, which gives the ids, differs between processes.
            raise InputError("actions must give a list, not a set. Try sorted(...).")
        return actions if type(actions) in _LISTS else list(actions)

    def _place(self, slot: int, legal: Any, action: int) -> int:
        """Where among a slot's `legal` actions the one with this id is."""
        if self.action_ids is None:
            if 0 <= action < len(legal):
                return action
        elif action >= 0:
            try:
                listed = legal.tolist() if type(legal) is np.ndarray else legal
                return listed.index(self._all_actions[action])
            except (ValueError, IndexError):
                pass
        raise illegal_action(action, slot)

    def _laid_out(self) -> Layout:
        """The ids of all slots' legal actions."""
        if self._layout is None:
            legal = [state[3] for state in self._states]
            self._layout = Layout.of(legal, self.action_ids)
        return self._layout

    def _where(self, slot: int) -> str:
        return f"example {self._states[slot].example[0]}, step {self._steps[slot]}"


class OracleTaskBatch(TaskBatch):
    """The batch of a task that has `oracle_costs`."""

    @property
    def oracle_is_optimal(self) -> bool:
        return bool(getattr(self.task, "oracle_is_optimal", False))

    def oracle_costs(self) -> np.ndarray:
        self.examples.golds_for_oracle()
        flat: list[float] = []
        for (_, gold), x, y, legal in self._states:
            if len(legal):
                costs = _listed_costs(self.task.oracle_costs(x, y, given_gold(gold)), legal)
                least = float(min(costs))
                flat += (float(cost) - least for cost in costs)
        return self._laid_out().by_id(np.array(flat, np.float32))


def _listed_costs(costs: Any, legal: Any) -> Any:
    """The oracle's costs in the order of the `legal` actions."""
    if not isinstance(costs, Mapping):
        if len(costs) != len(legal):
            raise InputError(f"oracle_costs gave {len(costs)} costs for {len(legal)} actions.")
        return costs
    try:
        return [costs[action] for action in legal]
    except KeyError as error:
        raise InputError(f"oracle_costs gave no cost for the action {error}.") from None


def _key(value: Any) -> int:
    """A 64-bit hash of a state. Python's `hash` refuses lists, and confuses -1 with -2."""
    digest = hashlib.blake2b(fingerprint(value).encode(errors="backslashreplace"), digest_size=8)
    return int.from_bytes(digest.digest())
