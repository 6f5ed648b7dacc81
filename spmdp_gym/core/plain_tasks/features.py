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


class Layout(NamedTuple):
    """Where the legal actions of a batch's states go. Arrays are int32.

    A task lists a state's actions in its own order, but candidates are in the order of their ids.
    """

    ids: np.ndarray  # [candidates]
    offsets: np.ndarray  # [states + 1] Where each state's candidates begin.
    places: np.ndarray  # [candidates] Each one's position within its state.
    order: np.ndarray | None  # [candidates] Its position in the task's lists, unless the same.

    @classmethod
    def of(cls, legal: list[Any], action_ids: Mapping[Any, int] | None) -> Self:
        """The layout of each state's `legal` actions. Without `action_ids`, a place is an id."""
        offsets, places, owners = _places(tuple(map(len, legal)))
        if action_ids is None:
            return cls(places, offsets, places, None)
        lists = [each.tolist() if type(each) is np.ndarray else each for each in legal]
        try:
            ids = _packed("i", map(action_ids.__getitem__, chain.from_iterable(lists)), len(places))
        except KeyError as error:
            raise InputError(f"The action {error} is not in the task's all_actions.") from None
        keys = owners + ids
        if not np.count_nonzero(keys[1:] <= keys[:-1]):
            return cls(ids, offsets, places, None)
        order = keys.argsort(kind="stable")
        if np.count_nonzero(twice := keys[order[1:]] == keys[order[:-1]]):  # Each counts once.
            order = order[np.append(True, ~twice)]
            offsets, places, _ = _places(tuple(np.bincount(keys[order] >> 32, None, len(legal))))
        return cls(ids[order], offsets, places, order)

    def by_id(self, listed: np.ndarray) -> np.ndarray:
        """An array with a row for each action that the task listed, in the candidates' order."""
        return listed if self.order is None else listed.take(self.order, axis=0)


@functools.lru_cache(maxsize=32)  # States often have as many actions as they had a while ago.
def _places(counts: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Layout.offsets` and `places`, and 2**32 times each candidate's state."""
    offsets = _packed("i", accumulate(counts, initial=0), len(counts) + 1)
    owners = np.arange(len(counts)).repeat(offsets[1:] - offsets[:-1])
    return offsets, np.arange(len(owners), dtype=np.int32) - offsets[owners], owners << 32


def _packed(kind: str, values: Any, count: int) -> np.ndarray:
    """Python's numbers as an array of int32 ("i") or float32 ("f"). NumPy takes twice as long."""
    array = np.empty(count, kind)
    struct.pack_into(f"{count}{kind}", array, 0, *values)  # type: ignore[arg-type]
    return array


def _factors(rows: np.ndarray, values: np.ndarray, starts: np.ndarray, layout: Layout) -> Factors:
    """Factors with nothing shared. Candidate k has the entries `starts[k]` to `starts[k + 1]`."""
    offsets, places = layout.offsets, layout.places
    bounds, runs = np.zeros((len(offsets), 3), np.int32), np.zeros((len(places), 5), np.int32)
    bounds[:, ENTRIES], bounds[:, RUNS] = (firsts := starts.take(offsets)), offsets
    base = firsts[:-1].repeat(offsets[1:] - offsets[:-1])
    runs[:, START], runs[:, STOP] = starts[:-1] - base, starts[1:] - base
    runs[:, WIDTH], runs[:, TERM] = 1, places
    return as_factors((rows, values, runs, NO_LINKS, NO_ENDS, bounds, offsets))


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
        return _factors(rows, values, starts, layout)

    def describe(self, x: Any, y: Any, legal: Any, place: int) -> list[tuple[str, int, float]]:
        """The (name, id, value) of each feature of the action `legal[place]`."""
        named = self._task.features(x, y, legal[place])
        return [(name, self._ids[name], float(value)) for name, value in named.items()]

    def _check(self, described: list[Any], layout: Layout, where: Where) -> None:
        """Name the first candidate whose features are faulty, if there is one."""
        for k, features in enumerate(described):
            if fault := _fault_in(features):
                slot = int(layout.offsets.searchsorted(k, "right")) - 1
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
                    matrix = checked_matrix(self._task, matrix, (size, columns), where(slot))
                values[start:stop] = matrix  # At once, since the task may use its array again.
        if np.count_nonzero(np.isfinite(values)) < values.size:
            parts = np.split(values, list(accumulate(len(state[3]) for state in states))[:-1])
            for slot, part in enumerate(parts):
                checked_matrix(self._task, part, part.shape, where(slot))
        if len(self._rows) < count * columns:
            self._rows = np.tile(np.arange(columns, dtype=np.int32), 2 * count)
        starts = np.arange(0, (count + 1) * columns, columns, dtype=np.int32)
        rows = self._rows[: count * columns]
        return _factors(rows, layout.by_id(values).reshape(-1), starts, layout)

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
            where = f"example {example}, step 0"
            try:
                matrix = task.feature_matrix(x, y, actions)
            except Exception as error:
                raise _fault(task, where, f"raised {error!r:.200}.") from error
            return checked_matrix(task, matrix, (len(actions), None), where).shape[1]
    raise InputError("No example has an action in its initial state.")


def checked_matrix(task: Any, given: Any, shape: tuple[Any, ...], where: str) -> np.ndarray:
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
