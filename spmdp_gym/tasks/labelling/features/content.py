"""Content features (the paper's section 5.2): what each element of the input contributes."""

import itertools
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ....data.tokens.column_shape import commonest
from ....errors import InputError

_LARGEST = 1e18  # Its square still fits float32.


class Entries(NamedTuple):
    """The features of all elements of some sequences, one after another."""

    counts: np.ndarray  # [elements] How many entries each has.
    rows: np.ndarray  # [entries] Numbers below `n_rows`.
    values: np.ndarray  # [entries] float32. Empty when every value is 1.


class Content(ABC):
    """A vocabulary of content features. Those that training never saw are left out."""

    kind: ClassVar[str]
    n_rows: int

    @abstractmethod
    def encode(self, inputs: Sequence[Any]) -> Entries:
        """Check the inputs, and find their features."""

    def dense(self, inputs: Sequence[Any]) -> np.ndarray:
        """[elements, width] The same features as a matrix, where that is natural. Else width 0."""
        return np.empty((sum(map(len, inputs)), 0), np.float32)

    def extended(self, inputs: Sequence[Any], fitted: "Content") -> tuple[Self, np.ndarray]:
        """Content that also has these inputs' features, and the row that each of ours has there.

        `fitted` was fitted on the inputs. If it is of our kind, they need not be read again.
        """
        return self, np.arange(self.n_rows)

    @abstractmethod
    def name(self, row: int) -> str:
        """A row's code, such as `word[-1]='the'`."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """The keyword arguments that rebuild it."""


def bad_element(example: int, position: int, cause: str) -> InputError:
    """An error in a user's Python lists."""
    return InputError(f"Example {example}, element {position}: {cause}.")


class Numbers(Content):
    """Rows of numbers, such as pixels: one feature for each column that is not 0."""

    kind = "numbers"

    def __init__(self, columns: int) -> None:
        self.n_rows = int(columns)

    @classmethod
    def fit(cls, inputs: Sequence[Any]) -> Self:
        """Take the number of columns from the first element."""
        return cls(np.size(next(x for x in inputs if len(x))[0]))

    def encode(self, inputs: Sequence[Any]) -> Entries:
        matrix = self.dense(inputs)
        present = matrix != 0
        found = np.flatnonzero(present)
        values = matrix.ravel()[found]
        rows = (found % self.n_rows).astype(np.int32)
        return Entries(present.sum(axis=1), rows, values[:0] if (values == 1).all() else values)

    def dense(self, inputs: Sequence[Any]) -> np.ndarray:
        parts = [self._matrix(x, number) for number, x in enumerate(inputs)]
        return np.concatenate(parts or [np.empty((0, self.n_rows))], dtype=np.float32)

    def _matrix(self, x: Any, example: int) -> np.ndarray:
        try:
            matrix = np.asarray(x).reshape(len(x), self.n_rows)
            if self._is_usable(matrix):
                return matrix
        except ValueError:
            pass
        wanted = f"{self.n_rows} finite numbers are needed, as in training"
        bad = (position for position, row in enumerate(x) if not self._is_row(row))
        raise bad_element(example, next(bad, 0), wanted)

    def _is_row(self, row: Any) -> bool:
        try:
            return np.size(row) == self.n_rows and self._is_usable(np.asarray(row))
        except ValueError:
            return False

    @staticmethod
    def _is_usable(array: np.ndarray) -> bool:
        kind = array.dtype.kind
        return kind in "biu" or (
            kind == "f" and bool((np.abs(array, dtype=float) < _LARGEST).all())
        )

    def name(self, row: int) -> str:
        return f"x[{row}]"

    def state(self) -> dict[str, Any]:
        return {"columns": self.n_rows}


class Dictionaries(Content):
    """Feature dictionaries or lists of feature strings, read as sklearn-crfsuite reads them."""

    kind = "dictionaries"

    def __init__(self, names: list[str]) -> None:
        self.names, self.n_rows = names, len(names)
        self._rows = {name: row for row, name in enumerate(names)}

    @classmethod
    def fit(cls, inputs: Sequence[Any]) -> Self:
        """Every name that occurs."""
        return cls(sorted(set(itertools.chain.from_iterable(_all_features(inputs)))))

    def extended(self, inputs: Sequence[Any], fitted: Content) -> tuple[Self, np.ndarray]:
        other = fitted if isinstance(fitted, Dictionaries) else self.fit(inputs)
        names = dict.fromkeys([*self.names, *other.names])
        return type(self)(list(names)), np.arange(self.n_rows)

    def encode(self, inputs: Sequence[Any]) -> Entries:
        counts: list[int] = []
        rows: list[int] = []
        values: list[float] = []
        for features in _all_features(inputs):
            known = [name for name in features if name in self._rows]
            counts.append(len(known))
            rows += map(self._rows.__getitem__, known)
            values += map(features.__getitem__, known)
        return Entries(np.array(counts, int), np.array(rows, np.int32), np.array(values, "f"))

    def name(self, row: int) -> str:
        return self.names[row]

    def state(self) -> dict[str, Any]:
        return {"names": self.names}


def holds_features(inputs: Sequence[Any]) -> bool:
    """Whether elements are features, and not a word with its columns or a row of numbers.

    Lists of strings are features if their lengths often differ, or if they look like
    `["bias", "word=Paris"]`.
    """
    sample = list(itertools.islice(itertools.chain.from_iterable(inputs), 1000))
    if not sample or not all(map(_is_strings, sample)):
        return bool(sample) and isinstance(sample[0], Mapping)
    if any(isinstance(element, set) for element in sample):
        return True
    _, usual_share = commonest(map(len, sample))
    named = [["=" in name[1:-1] for name in element] for element in sample]
    has_bias = len({tuple(element[:1]) for element in sample}) == 1 < len(sample)
    firsts_named = 2 * sum(any(each[:1]) for each in named) > len(sample)
    return usual_share < 0.9 or firsts_named or (has_bias and all(map(any, named)))


def _is_strings(element: Any) -> bool:
    return isinstance(element, list | tuple | set) and all(isinstance(v, str) for v in element)


def _all_features(inputs: Sequence[Any]) -> Iterator[dict[str, float]]:
    for example, x in enumerate(inputs):
        for position, element in enumerate(x):
            try:
                if _is_strings(element):
                    element = dict.fromkeys(element, 1.0)
                elif not isinstance(element, Mapping):
                    raise ValueError(f"a feature dictionary is needed, not {element!r}")
                yield flatten(element)
            except ValueError as error:
                raise bad_element(example, position, str(error)) from None


def flatten(features: Mapping[Any, Any], prefix: str = "") -> dict[str, float]:
    """A number or a bool is a value. Text, lists of text and inner dictionaries extend the name."""
    flat: dict[str, float] = {}
    for key, value in features.items():
        name = f"{prefix}{key}"
        if isinstance(value, str):
            flat[f"{name}={value}"] = 1.0
        elif isinstance(value, bool | np.bool_ | numbers.Real):
            if not math.fabs(value) < _LARGEST:
                raise ValueError(f"the feature {name!r} is {value}, which cannot be learned from")
            if value:
                flat[name] = float(value)
        elif isinstance(value, Mapping):
            flat |= flatten(value, f"{name}.")
        elif isinstance(value, list | tuple | set) and all(isinstance(v, str) for v in value):
            flat |= {f"{name}={item}": 1.0 for item in sorted(value)}
        else:
            raise ValueError(f"the feature {name!r} is {value!r}, not text, a number or a bool")
    return flat
