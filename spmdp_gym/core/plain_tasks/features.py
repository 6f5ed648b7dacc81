"""Turns a plain task's `features`, or its `feature_matrix`, into the factors of a whole batch."""

import functools
import reprlib
import struct
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np

from ...errors import InputError
from ...features.factors import (
    ENTRIES,
    NO_ENDS,
    NO_LINKS,
    RUNS,
    START,
    STOP,
    TERM,
    WIDTH,
    Factors,
    as_factors,
)
from ...features.ids import FeatureSpace, stable_hash

States = Sequence[tuple[Any, Any, Any, Any]]  # Each slot's (example, x, y, legal actions).
Where = Callable[[int], str]  # A slot's example and step, in words.


class _Frame(NamedTuple):
    """All that follows from how many candidates each state has. Batches share these arrays."""

    offsets: np.ndarray  # [states + 1] int32. Where each state's candidates begin.
    owners: np.ndarray  # [candidates] int64. Each one's state.
    places: np.ndarray  # [candidates] int32. Its position within that state.
    runs: np.ndarray  # As in `Factors`, with a run for each candidate, but no entries yet.
    bounds: np.ndarray


@functools.lru_cache(maxsize=32)  # States often have as many actions as they had a while ago.
def _frame(counts: tuple[int, ...]) -> _Frame:
    offsets = _packed("i", accumulate(counts, initial=0), len(counts) + 1)
    owners = np.arange(len(counts)).repeat(offsets[1:] - offsets[:-1])
    places = np.arange(len(owners), dtype=np.int32) - offsets.take(owners)
    runs, bounds = np.zeros((len(places), 5), np.int32), np.zeros((len(offsets), 3), np.int32)
    runs[:, WIDTH], runs[:, TERM], bounds[:, RUNS] = 1, places, offsets
    return _Frame(offsets, owners, places, runs, bounds)


class Layout(NamedTuple):
    """Where the legal actions of a batch's states go.

    A task lists a state's actions in its own order, but candidates are in the order of their ids.
    """

    frame: _Frame
    ids: np.ndarray  # [candidates] int32.
    order: np.ndarray | None  # [candidates] Each one's position in the task's lists, if another.

    @classmethod
    def of(cls, legal: list[Any], action_ids: Mapping[Any, int] | None) -> Self:
        """The layout of each state's `legal` actions. Without `action_ids`, a place is an id."""
        frame = _frame(tuple(map(len, legal)))
        if action_ids is None:
            return cls(frame, frame.places, None)
        lists = [each.tolist() if type(each) is np.ndarray else each for each in legal]
        numbers = map(action_ids.__getitem__, chain.from_iterable(lists))
        try:
            ids = _packed("i", numbers, len(frame.places))
        except KeyError as error:
            raise InputError(f"The action {error} is not in the task's all_actions.") from None
        keys = ids if len(legal) == 1 else frame.owners * len(action_ids) + ids
        if not np.count_nonzero(keys[1:] <= keys[:-1]):
            return cls(frame, ids, None)
        order = keys.argsort(kind="stable")
        keys = keys.take(order)
        if np.count_nonzero(twice := keys[1:] == keys[:-1]):  # Such an action counts once.
            order = order[np.append(True, ~twice)]
            frame = _frame(tuple(np.bincount(frame.owners[order], minlength=len(legal)).tolist()))
        return cls(frame, ids.take(order), order)

    def by_id(self, listed: np.ndarray) -> np.ndarray:
        """An array with a row for each action that the task listed, in the candidates' order."""
        return listed if self.order is None else listed.take(self.order, axis=0)

    def factors(self, rows: np.ndarray, values: np.ndarray, starts: np.ndarray) -> Factors:
        """Factors with nothing shared. Candidate k has the entries from `starts[k]` to the next."""
        offsets, owners, _, runs, bounds = self.frame
        runs, bounds = runs.copy(), bounds.copy()
        bounds[:, ENTRIES] = firsts = starts.take(offsets)
        start, stop = starts[:-1], starts[1:]
        if len(offsets) > 2:  # Each state numbers its entries from 0.
            base = firsts.take(owners)
            start, stop = start - base, stop - base
        runs[:, START], runs[:, STOP] = start, stop
        return as_factors((rows, values, runs, NO_LINKS, NO_ENDS, bounds, offsets))


def _packed(kind: str, values: Any, count: int) -> np.ndarray:
    """Python's numbers as an array of int32 ("i") or float32 ("f"). NumPy takes twice as long."""
    array = np.empty(count, kind)
    struct.pack_into(f"{count}{kind}", array, 0, *values)  # type: ignore[arg-type]
    return array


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


class NamedFeatures:
    """Calls `features` for each action, and hashes the names."""

    def __init__(self, task: Any, space: FeatureSpace) -> None:
        self._task, self._ids = task, HashedNames(space)

    def factors(self, states: States, layout: Layout, where: Where) -> Factors:
        """The features of all the states' candidates."""
        features = self._task.features
        described = [features(x, y, action) for _, x, y, legal in states for action in legal]
        if layout.order is not None:
            described = list(map(described.__getitem__, layout.order.tolist()))
        if not {dict}.issuperset(map(type, described)):
            self._check(described, layout, where)
            described = list(map(dict, described))
        starts = _packed("i", accumulate(map(len, described), initial=0), len(described) + 1)
        count = starts.item(-1)
        rows = _packed("i", map(self._ids.__getitem__, chain.from_iterable(described)), count)
        try:
            values = _packed("f", chain.from_iterable(map(dict.values, described)), count)
        except (struct.error, OverflowError):
            values = np.full(count, np.nan)
        if np.count_nonzero(np.isfinite(values)) < count:
            self._check(described, layout, where)
        return layout.factors(rows, values, starts)

    def describe(self, x: Any, y: Any, legal: Any, place: int) -> list[tuple[str, int, float]]:
        """The (name, id, value) of each feature of the action `legal[place]`."""
        named = self._task.features(x, y, legal[place])
        return [(name, self._ids[name], float(value)) for name, value in named.items()]

    def _check(self, described: list[Any], layout: Layout, where: Where) -> None:
        """Name the first candidate whose features are faulty, if there is one."""
        for k, features in enumerate(described):
            if fault := _fault_in(features):
                slot = layout.frame.owners.item(k)
                raise InputError(f"{type(self._task).__name__}, {where(slot)}: {fault}")


def _fault_in(features: Any) -> str | None:
    if not isinstance(features, Mapping):
        return f"features must give {{name: number}}, not {reprlib.repr(features)}."
    try:
        values = _packed("f", features.values(), len(features))
    except struct.error:
        return f"a feature's value must be a number, but features gave {reprlib.repr(features)}."
    except OverflowError:
        values = np.array([np.inf])
    if not np.isfinite(values).all():
        return f"a feature's value must be finite, but features gave {reprlib.repr(features)}."
    return None


class MatrixFeatures:
    """Calls `feature_matrix` for each state. Column j has the feature id j."""

    def __init__(self, task: Any, columns: int) -> None:
        self._task, self._columns = task, columns
        self._rows = np.empty(0, np.int32)  # The columns' ids, over and over. Snapshots share it.

    def factors(self, states: States, layout: Layout, where: Where) -> Factors:
        """The features of all the states' candidates."""
        matrix_of, columns, count = self._task.feature_matrix, self._columns, len(layout.ids)
        listed = count if layout.order is None else sum(len(state[3]) for state in states)
        values, stop = np.empty((listed, columns), np.float32), 0
        for slot, (_, x, y, legal) in enumerate(states):
            if size := len(legal):
                start, stop = stop, stop + size
                try:
                    matrix = matrix_of(x, y, legal)
                except Exception as error:
                    raise _fault(self._task, where(slot), f"raised {error!r:.200}.") from error
                is_plain = type(matrix) is np.ndarray and matrix.dtype.kind in "biuf"
                if not (is_plain and matrix.shape == (size, columns)):
                    matrix = _checked(self._task, matrix, (size, columns), where(slot))
                values[start:stop] = matrix  # At once, since the task may use its array again.
        if np.count_nonzero(np.isfinite(values)) < values.size:
            parts = np.split(values, list(accumulate(len(state[3]) for state in states))[:-1])
            for slot, part in enumerate(parts):
                _checked(self._task, part, part.shape, where(slot))
        if len(self._rows) < count * columns:
            self._rows = np.tile(np.arange(columns, dtype=np.int32), 2 * count)
        starts = np.arange(0, (count + 1) * columns, columns, dtype=np.int32)
        rows = self._rows[: count * columns]
        return layout.factors(rows, layout.by_id(values).reshape(-1), starts)

    def describe(self, x: Any, y: Any, legal: Any, place: int) -> list[tuple[str, int, float]]:
        """The (name, id, value) of each feature of the action `legal[place]`."""
        row = np.asarray(self._task.feature_matrix(x, y, legal), np.float64)[place]
        return [(f"column {j}", j, value) for j, value in enumerate(row.tolist())]


def has_matrix(task: Any) -> bool:
    """Whether a plain task gives its features as a matrix."""
    return callable(getattr(task, "feature_matrix", None))


def count_columns(task: Any, inputs: Sequence[Any]) -> int:
    """How many columns the task's matrix has, in the first example that has an action."""
    for example, x in enumerate(inputs):
        actions = task.actions(x, y := task.initial(x))
        if not isinstance(actions, Sequence | np.ndarray) or isinstance(actions, str):
            actions = list(actions or ())
        if len(actions):
            return matrix_at(task, (x, y, actions), None, f"example {example}, step 0").shape[1]
    raise InputError("No example has an action in its initial state.")


def matrix_at(task: Any, state: tuple[Any, Any, Any], columns: int | None, where: str) -> Any:
    """The task's checked matrix in the state (x, y, actions)."""
    try:
        matrix = task.feature_matrix(*state)
    except Exception as error:
        raise _fault(task, where, f"raised {error!r:.200}.") from error
    return _checked(task, matrix, (len(state[2]), columns), where)


def _checked(task: Any, given: Any, shape: tuple[Any, ...], where: str) -> np.ndarray:
    """What `feature_matrix` gave, as an array of this shape. None stands for any columns."""
    try:
        matrix = np.asarray(given)
    except (TypeError, ValueError, RuntimeError):  # Such as rows of different lengths.
        matrix = np.asarray(None)
    if matrix.dtype.kind not in "biuf":
        raise _fault(task, where, f"gave {reprlib.repr(given)}, which is no array of numbers.")
    rows, columns = shape
    if matrix.shape != (rows, columns or max(matrix.shape[-1:], default=0) or 1):
        width = f"the {columns} columns that it had at first" if columns else "one or more columns"
        raise _fault(
            task,
            where,
            f"gave shape {matrix.shape}. It needs a row for each of the {rows} actions, "
            f"and {width}.",
        )
    if len(bad := np.argwhere(~(np.abs(matrix.astype(float)) <= np.finfo(np.float32).max))):
        value = "NaN" if np.isnan(matrix[tuple(bad[0])]) else "an infinite or huge value"
        raise _fault(task, where, f"gave {value} in row {bad[0, 0]}, column {bad[0, 1]}.")
    return matrix


def _fault(task: Any, where: str, what: str) -> InputError:
    return InputError(f"{type(task).__name__}, {where}: feature_matrix {what}")
