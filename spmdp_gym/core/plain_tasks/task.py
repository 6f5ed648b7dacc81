"""`Task`, which is the paper's section 3.1 in plain Python, and the `Batch` that plays one."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from ...errors import InputError
from ...features.factors import unshared
from ...features.ids import FeatureSpace, stable_hash
from ..batch import Batch, illegal_action
from ..candidates import CandidateBatch
from ..losses import given_gold, has_input_loss, measured
from ..problem import Examples
from ..user_values import fingerprint

X = TypeVar("X", contravariant=True)
Y = TypeVar("Y")
A = TypeVar("A")


class Task(Protocol[X, Y, A]):
    """Builds an output `y` for an input `x`, one action at a time.

    These are optional:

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


class HashedNames(dict[str, int]):
    """Feature name to id, remembering recent names."""

    def __init__(self, space: FeatureSpace) -> None:
        super().__init__()
        self.limit = space.row_limit

    def __missing__(self, name: str) -> int:
        if not isinstance(name, str):
            raise InputError(f"A feature's name must be a string, not {name!r}.")
        if len(self) > 500_000:
            self.clear()
        self[name] = stable_hash(name) % self.limit
        return self[name]


class _State(NamedTuple):
    example: int
    x: Any
    y: Any
    legal: dict[int, Any]  # Id to action, by ascending id.


class TaskBatch(Batch):
    """Calls the task once for each slot. Forks share states, so the task must not change one."""

    def __init__(
        self,
        task: Any,
        examples: Examples,
        size: int,
        space: FeatureSpace,
        action_ids: Mapping[Any, int] | None,
    ) -> None:
        super().__init__(size, len(examples))
        self.task, self.examples, self.space, self.action_ids = task, examples, space, action_ids
        self._ids, self._by_input = HashedNames(space), has_input_loss(task)
        self._loss_name = f"{type(task).__name__}.{'input_loss' if self._by_input else 'loss'}"
        self._states = [_State(0, None, None, {})] * size

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        for slot, example in zip(slots.tolist(), examples.tolist(), strict=True):
            x = self.examples.inputs[example]
            self._enter(slot, example, x, self.task.initial(x))

    def advance(self, actions: np.ndarray) -> None:
        for slot in self.active.nonzero()[0].tolist():
            (example, x, y, legal), action = self._states[slot], actions.item(slot)
            if action not in legal:
                raise illegal_action(action, slot)
            self._enter(slot, example, x, self.task.apply(x, y, legal[action]))

    def candidates(self) -> CandidateBatch:
        rows: list[int] = []
        values: list[float] = []
        actions: list[int] = []
        sizes = []
        describe, to_id = self.task.features, self._ids.__getitem__
        for _, x, y, legal in self._states:
            described = [describe(x, y, action) for action in legal.values()]
            for features in described:
                if not (type(features) is dict or isinstance(features, Mapping)):
                    raise InputError(f"features must give {{name: number}}, not {features!r}.")
                rows += map(to_id, features)
                values += features.values()
            actions += legal
            sizes.append(list(map(len, described)))
        try:
            factors = unshared(rows, values, sizes)
        except (TypeError, ValueError) as error:
            raise InputError(f"A feature's value must be a number: {error}.") from None
        if not np.isfinite(factors.values).all():
            raise InputError("A feature's value must be a finite number.")
        return CandidateBatch(factors, np.array(actions, np.int32), self.space)

    def output(self, slot: int) -> Any:
        _, x, y, _ = self._states[slot]
        return self.task.output(x, y) if hasattr(self.task, "output") else y

    def partial(self, slot: int) -> Any:
        return self._states[slot].y

    def action_name(self, slot: int, action: int) -> str:
        return str(self._states[slot].legal[action])

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        _, x, y, legal = self._states[slot]
        named = self.task.features(x, y, legal[action])
        return [(name, self._ids[name], float(value)) for name, value in named.items()]

    def fork(self, slots: Any) -> Self:
        twin, slots = self.forked(slots)
        twin._states = [self._states[slot] for slot in slots.tolist()]
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        (targets, sources), before = self.overwritten(targets, sources), self._states.copy()
        for target, source in zip(targets.tolist(), sources.tolist(), strict=True):
            self._states[target] = before[source]

    def keys(self) -> np.ndarray:
        values = [s.y if s.legal else self.output(slot) for slot, s in enumerate(self._states)]
        return np.array([_key(value) for value in values], np.uint64)

    def _enter(self, slot: int, example: int, x: Any, y: Any) -> None:
        legal = self._numbered(self.task.actions(x, y))
        self._states[slot] = _State(example, x, y, legal)
        self.active[slot] = bool(legal)
        if self.examples.golds is None:
            return
        if self._by_input:
            output = self.output(slot)
            self.loss[slot] = measured(self._loss_name, self.task.input_loss, example, x, output)
        else:
            gold = self.examples.golds[example]
            self.loss[slot] = measured(self._loss_name, self.task.loss, example, y, gold)

    def _numbered(self, actions: Sequence[Any]) -> dict[int, Any]:
        if actions is None:
            raise InputError("actions gave None. Once the output is complete it must give [].")
        if self.action_ids is None:
            if isinstance(actions, set | frozenset):  # Its order differs between processes.
                raise InputError("actions must give a list, not a set. Try sorted(...).")
            return dict(enumerate(actions))
        try:
            by_id = {self.action_ids[action]: action for action in actions}
        except KeyError as error:
            raise InputError(f"The action {error} is not in the task's all_actions.") from None
        return dict(sorted(by_id.items()))


class OracleTaskBatch(TaskBatch):
    """The batch of a task that has `oracle_costs`."""

    @property
    def oracle_is_optimal(self) -> bool:
        return bool(getattr(self.task, "oracle_is_optimal", False))

    def oracle_costs(self) -> np.ndarray:
        golds = self.examples.golds_for_oracle()
        flat: list[float] = []
        for example, x, y, legal in self._states:
            if legal:
                given = self.task.oracle_costs(x, y, given_gold(golds[example]))
                costs = self._in_id_order(given, x, y, legal)
                least = float(min(costs))
                flat += (float(cost) - least for cost in costs)
        return np.array(flat, np.float32)

    def _in_id_order(self, costs: Any, x: Any, y: Any, legal: dict[int, Any]) -> list[float]:
        if not isinstance(costs, Mapping):
            if len(costs) != len(legal):
                raise InputError(f"oracle_costs gave {len(costs)} costs for {len(legal)} actions.")
            if self.action_ids is None:
                return list(costs)
            costs = dict(zip(self.task.actions(x, y), costs, strict=True))
        try:
            return [costs[action] for action in legal.values()]
        except KeyError as error:
            raise InputError(f"oracle_costs gave no cost for the action {error}.") from None


def _key(value: Any) -> int:
    """A 64-bit hash of a state. Python's `hash` refuses lists, and confuses -1 with -2."""
    digest = hashlib.blake2b(fingerprint(value).encode(errors="backslashreplace"), digest_size=8)
    return int.from_bytes(digest.digest())
