"""Turns the observations of other libraries' envs into sparse features.

A feature is a number, called its *row*, and a value. There is a default `FeatureFunction` for each
kind of observation space.
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ..core.settings import check_bounds, check_count
from ..errors import InputError
from ..features.ids import stable_hash

Array = np.ndarray

_MOST_NUMBERS = 4096  # A larger Box is a picture, and raw pixels teach a linear agent little.
_MOST_JOINT = 8  # With more numbers than this, an agent would seldom meet a joint cell twice.
_UNBOUNDED = 1e30  # Some envs write float32's largest number for infinity.


@dataclasses.dataclass(frozen=True)
class TileCoding:
    """Tile coding of a `Box` (Sutton and Barto, section 9.5.4).

    Each of `tilings` shifted grids, with `tiles` cells along each number, gives a feature for the
    cell that the observation is in. Each number has its own grids, and up to eight numbers also
    have joint ones. `low` and `high` (one value, or one for each number) replace the space's
    bounds. Values beyond them are clipped. A number without a bound is first squashed by tanh.
    """

    tilings: int = 8
    tiles: int = 8
    low: float | Sequence[float] | None = None
    high: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        # NumPy's values become Python's, so that an env's spec can be written as JSON.
        for name in ("tilings", "tiles"):
            object.__setattr__(self, name, check_count(name, getattr(self, name)))
            check_bounds(name, getattr(self, name), 1, 1024)
        for name in ("low", "high"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, _plain_bound(name, getattr(self, name)))


class FeatureFunction(ABC):
    """Computes the features of one observation."""

    n_rows: int | None  # Rows are int64 values below this. If it is None, they are hashes.
    description: Any  # Saved in a model as JSON, so that it can refuse other features later.

    @abstractmethod
    def __call__(self, observation: Any) -> tuple[Array, Array | None]:
        """The rows of the observation's features, and their values, or None if all are 1."""


class TileFeatures(FeatureFunction):
    """Each tiling gives a feature for each number's tile, and one for the joint cell."""

    def __init__(self, space: Any, coding: TileCoding) -> None:
        if not isinstance(space, spaces.Box):
            raise InputError(f"TileCoding needs Box observations, not {space!s:.80}.")
        size, tilings, tiles = _size(space), coding.tilings, coding.tiles
        low, high = _bound("low", coding.low, space.low), _bound("high", coding.high, space.high)
        self._squashed = np.flatnonzero((low < -_UNBOUNDED) | (high > _UNBOUNDED))
        if (low > high).any():
            raise InputError(f"TileCoding's low {low.tolist()} is above its high {high.tolist()}.")
        self.description = ["tiles", tilings, tiles, [*map(str, low)], [*map(str, high)]]
        for bound in (low, high):
            bound[self._squashed] = np.tanh(bound[self._squashed])
        self._low, self._high = low, high
        self._scale = tiles / np.where(high > low, high - low, 1)
        # Odd multiples keep the tilings from lining up along the diagonal. [tilings, size]
        self._shifts = np.outer(np.arange(tilings), 2 * np.arange(size) + 1) % tilings / tilings
        self._grid = _Grid([tiles + 1] * size, tilings)
        self.n_rows = self._grid.n_rows

    def __call__(self, observation: Any) -> tuple[Array, None]:
        numbers = _numbers(observation, len(self._low), np.float64)
        if len(self._squashed):
            numbers[self._squashed] = np.tanh(numbers[self._squashed])
        if math.isnan(numbers.sum()) and np.isnan(numbers).any():
            raise InputError(f"The observation holds NaN: {numbers.tolist()!s:.80}.")
        inside = np.minimum(np.maximum(numbers, self._low), self._high) - self._low
        return self._grid.rows((inside * self._scale + self._shifts).astype(np.int64)), None


class DiscreteFeatures(FeatureFunction):
    """Gives a feature for each discrete part's value, and one for the combination of values."""

    def __init__(self, space: Any) -> None:
        self._space = space
        self._starts, self._sizes = np.array(_ranges(space), np.int64).T
        self._grid = _Grid(self._sizes.tolist(), 1)
        self.n_rows = self._grid.n_rows
        self.description = ["table", self._starts.tolist(), self._sizes.tolist()]

    def __call__(self, observation: Any) -> tuple[Array, None]:
        flat = _leaves(self._space, observation)
        values = _numbers(flat, len(self._sizes), np.int64) - self._starts
        if ((values < 0) | (values >= self._sizes)).any():
            raise InputError(f"The observation {observation!r:.60} is not in {self._space!s:.80}.")
        return self._grid.rows(values[None]), None


class ByteFeatures(FeatureFunction):
    """Gives two features for each byte, as in a console's RAM: its value and its upper 4 bits."""

    def __init__(self, space: spaces.Box) -> None:
        size = _size(space)
        self._exact = np.arange(size) * 256
        self._coarse = size * 256 + np.arange(size) * 16
        self.n_rows = size * (256 + 16)
        self.description = ["bytes", size]

    def __call__(self, observation: Any) -> tuple[Array, None]:
        values = _numbers(observation, len(self._exact), np.uint8)
        return np.concatenate([self._exact + values, self._coarse + (values >> 4)]), None


class PartFeatures(FeatureFunction):
    """The default features of each part of a `Tuple` or `Dict`, side by side."""

    def __init__(self, space: spaces.Tuple | spaces.Dict) -> None:
        self._parts = [(key, default_features(part)) for key, part in _parts(space)]
        sizes = [function.n_rows or 2**48 for _, function in self._parts]
        self._firsts = np.cumsum([0, *sizes])
        self.n_rows = sum(sizes)
        self.description = [[str(key), function.description] for key, function in self._parts]

    def __call__(self, observation: Any) -> tuple[Array, None]:
        parts = zip(self._firsts, self._parts, strict=False)
        return np.concatenate(
            [at + function(observation[key])[0] for at, (key, function) in parts]
        ), None


class UserFeatures(FeatureFunction):
    """The user's function, which gives `{name: value}` or a list of numbers."""

    n_rows = None
    description = "function"

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __call__(self, observation: Any) -> tuple[Array, Array]:
        given = self._function(observation)
        named = isinstance(given, Mapping)
        try:
            values = np.array(list(given.values()) if named else given, np.float32)
        except (TypeError, ValueError):
            values = np.array(np.nan)
        wrong_names = named and not all(isinstance(name, str) for name in given)
        if values.ndim != 1 or wrong_names or not np.isfinite(values).all():
            raise InputError(
                "features must give {name: finite number} or a list of finite numbers, "
                f"not {' '.join(repr(given).split()):.60}."
            )
        if named:
            return np.array([*map(stable_hash, given)], np.int64), values
        return np.flatnonzero(values), values[values != 0]


def feature_function(space: Any, features: Any) -> FeatureFunction:
    """The feature function that `CandidateObservation`'s `features` asks for."""
    if features is None:
        return default_features(space)
    if isinstance(features, TileCoding):
        return TileFeatures(space, features)
    if features is TileCoding or not callable(features):
        raise InputError(f"features must be TileCoding(...) or a function, not {features!r:.60}.")
    return UserFeatures(features)


def default_features(space: Any) -> FeatureFunction:
    """The feature function for this observation space, if the user names none."""
    if _ranges(space):
        return DiscreteFeatures(space)
    if isinstance(space, spaces.Box):
        return ByteFeatures(space) if space.dtype == np.uint8 else TileFeatures(space, TileCoding())
    if _parts(space):
        return PartFeatures(space)
    raise InputError(f"{space!s:.80} has no default features. Pass a function as features=.")


class _Grid:
    """Gives a row to every place in `copies` grids, which have `sizes[i]` places along axis i.

    Each place along each axis has a row. With few axes, so does each cell of each grid.
    """

    def __init__(self, sizes: list[int], copies: int) -> None:
        alone, copy = sum(sizes), np.arange(copies)
        self._firsts = copy[:, None] * alone + np.cumsum([0, *sizes[:-1]])
        self._joint_first, self._strides = copies * alone + copy, None
        self.n_rows: int | None = copies * alone
        if 1 < len(sizes) <= _MOST_JOINT:
            *strides, cells = (copies * math.prod(sizes[:axis]) for axis in range(len(sizes) + 1))
            # A huge grid's cell numbers overflow. That is harmless, because they are then hashed.
            self._strides = np.array([stride % (2**61 - 1) for stride in strides], np.int64)
            self.n_rows = copies * alone + cells if cells < 2**48 else None

    def rows(self, places: Array) -> Array:
        """A row for each of the [copies, axes] `places`, then one for each grid's joint cell."""
        alone = (places + self._firsts).ravel()
        if self._strides is None:
            return alone
        return np.concatenate([alone, places @ self._strides + self._joint_first])


def _parts(space: Any) -> list[tuple[Any, Any]]:
    """The (key, space) of each part of a `Tuple` or `Dict`."""
    if isinstance(space, spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else []


def _ranges(space: Any) -> list[tuple[int, int]]:
    """The (start, size) of each number in a space. The list is empty if any is not discrete."""
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    if isinstance(space, spaces.MultiBinary):
        return [(0, 2)] * _size(space)
    parts = [_ranges(part) for _, part in _parts(space)]
    return [each for part in parts for each in part] if all(parts) else []


def _leaves(space: Any, observation: Any) -> Any:
    """An observation's numbers, in the order of `_ranges`."""
    if parts := _parts(space):
        return np.concatenate([np.ravel(_leaves(part, observation[key])) for key, part in parts])
    return observation


def _size(space: Any) -> int:
    size = math.prod(space.shape)
    if size > _MOST_NUMBERS:
        raise InputError(
            f"Observations of shape {space.shape} are too large for built-in features. Pass a "
            "function as features=, or make an Atari game with obs_type='ram'."
        )
    return size


def _plain_bound(name: str, given: Any) -> float | tuple[float, ...]:
    """The user's `low` or `high` as a float, or as a flat tuple of them."""
    try:
        bound = np.array(given, np.float64)
    except (TypeError, ValueError):
        bound = np.array(np.nan)
    if np.isnan(bound).any():
        raise InputError(f"TileCoding's {name} must be one or more numbers, not {given!r:.60}.")
    return tuple(bound.ravel().tolist()) if bound.ndim else bound.item()


def _bound(name: str, given: Any, own: Array) -> Array:
    """A new flat array of the user's bounds, or of the space's own."""
    bound = np.array(own if given is None else given, np.float64).ravel()
    if len(bound) not in (1, own.size):
        raise InputError(f"TileCoding's {name} must be 1 or {own.size} numbers, not {given!r:.60}.")
    return np.resize(bound, own.size)


def _numbers(observation: Any, size: int, dtype: type) -> Array:
    numbers: Array = np.array(observation, dtype).ravel()
    if len(numbers) != size:
        raise InputError(f"The observation has {len(numbers)} numbers, but its space has {size}.")
    return numbers
