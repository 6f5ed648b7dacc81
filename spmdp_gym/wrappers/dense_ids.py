"""The envs of the `dense/` ids: `DenseObservation`'s vector, prepared for a stock network.

A script that takes only an id has settings made for control tasks, with little exploration. On raw
pixels its policy settles on a few frequent labels, since what it learns in one state spills into
all the others. So the vector is centred and scaled, and a short one is filled up with radial basis
features, which are local (Sutton and Barto, section 9.5.5). Its critic must guess the rewards that
are still to come, so the vector also says how many decisions are left (Pardo et al. 2018). All this
is fitted once, on random play of training inputs without their gold outputs.
"""

import weakref
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box

from envs_registry import ENVS

from ..core.candidates import CandidateBatch, Candidates
from ..core.envs.single import StructuredEnv
from ..core.problem import Examples, Problem, Splits, digest
from ..core.settings import check_count
from ..errors import InputError
from .arrays import (
    ArrayBuilder,
    ArrayWrapper,
    VectorArrayWrapper,
    as_candidates,
    inner_env,
    random_play,
    with_vocabulary,
)
from .dense import DEFAULT_SIZE, LARGEST, NEVER_FIXED, DenseBuilder, check_fixed_actions, misfit

Array = np.ndarray

_SAMPLE, _EPISODES = 4096, 32  # How many states are fitted on, and how many episodes run at once.
_DIRECTIONS = 32  # States are compared along this many principal components.
_SHARPNESS = 1.5  # A landmark that is a standard deviation nearer counts exp(this) times as much.
_TINY = 1e-12
_BANDS = np.array([*range(1, 13), 16, 24, 36])  # Counts of decisions are rounded down to these.
_USER = "A dense/ id"


class Scaling(NamedTuple):
    """Centres columns, and gives them a variance of 1 on average.

    A rare feature is not blown up to a variance of 1 by itself: all 0/1 columns get one factor.
    """

    mean: Array  # [columns]
    factor: Array  # [columns]

    @classmethod
    def fit(cls, sample: Array, *, same_units: bool = False) -> "Scaling":
        """`sample` has a row for each state."""
        mean = sample.mean(axis=0, dtype=np.float64)
        variance, spread = np.zeros((2, len(mean)))
        for part in np.array_split(sample, 16):  # In parts, since float64 doubles the memory.
            distance = np.abs(part - mean)
            variance += np.square(distance).sum(axis=0) / len(sample)
            spread += distance.sum(axis=0) / len(sample)
        unit, varies = np.ones(len(mean)), spread > 0
        if not same_units:  # This unit is 1 for a 0/1 column, and 2.5 sigma for a Gaussian one.
            unit[varies] = 2 * variance[varies] / spread[varies]
        overall = np.sqrt(np.mean(variance / unit**2)) or 1.0
        return cls(mean.astype(np.float32), (1 / unit / overall).astype(np.float32))

    def __call__(self, vectors: Array) -> Array:
        return (vectors - self.mean) * self.factor


class Landmarks(NamedTuple):
    """Says how near a state is to each of some sampled states, compared with the others."""

    directions: Array  # [columns, directions] The principal components.
    places: Array  # [directions, landmarks] Each has length 1.

    @classmethod
    def fit(cls, sample: Array, chosen: Array) -> "Landmarks":
        """`sample` is centred states, and `chosen` those that become landmarks."""
        _, components = np.linalg.eigh((sample.T @ sample).astype(np.float64))
        directions = components[:, -_DIRECTIONS:].astype(np.float32)
        return cls(directions, np.ascontiguousarray(_of_length_one(chosen @ directions).T))

    def __call__(self, vectors: Array) -> Array:
        nearness = vectors @ self.directions @ self.places
        nearness -= nearness.max(axis=1, keepdims=True)
        nearness *= _SHARPNESS / (nearness.std(axis=1, keepdims=True) + _TINY)
        return _of_length_one(np.exp(nearness, out=nearness))


def _of_length_one(vectors: Array) -> Array:
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + _TINY)


class Stages(NamedTuple):
    """Says where in its episode a state is. A *stage* pairs the decisions taken with those left."""

    stages: Array  # [columns] The stage that each 0/1 column stands for. They repeat, to fill up.
    most: Array  # [further columns] These hold the decisions left, or at most so many.

    @classmethod
    def fit(cls, clock: Array, columns: int) -> "Stages":
        """`clock` is that of the sampled states."""
        stages, counts = np.unique(_stage(clock), return_counts=True)
        most = np.full(-(-columns // 32), clock[:, 0].max())
        frequent = stages[np.argsort(-counts, kind="stable")]
        return cls(np.resize(frequent, columns - len(most)), most)

    def __call__(self, clock: Array) -> Array:
        left = np.minimum(clock[:, :1] - clock[:, 1:], self.most)
        return np.hstack([_stage(clock)[:, None] == self.stages, left], dtype=np.float32)


def _stage(clock: Array) -> Array:
    taken, left = _BANDS.searchsorted([clock[:, 1], clock[:, 0] - clock[:, 1]], "right")
    return taken * (len(_BANDS) + 1) + left


class StockBuilder(ArrayBuilder):
    """The features, the nearness to any landmarks, and any stages. A final state is all 0."""

    def __init__(self, env: StructuredEnv, size: int) -> None:
        check_fixed_actions(env.problem, _USER)
        states = _sampled_states(env)
        timing = 0 if states.clock is None else size // 8
        self._dense, room = DenseBuilder(env), size - timing
        if self._dense.size > room or not self._dense.exact:
            self._dense = DenseBuilder(env, size=room)
        sample, columns = self._dense.many(states), self._dense.size
        self._scaling = Scaling.fit(sample)
        self._landmarks: Landmarks | None = None
        # Many features are sparse, and so local already.
        if columns <= size // 4:
            firsts = np.sort(np.unique(sample, axis=0, return_index=True)[1])[: room - columns]
            if len(firsts) > columns:
                scaled = self._scaling(sample)
                self._landmarks = Landmarks.fit(scaled, scaled[firsts])
                self._nearness_scaling = Scaling.fit(self._landmarks(scaled), same_units=True)
                columns += len(firsts)
        self._stages = Stages.fit(states.clock, timing) if timing else None
        if self._stages:
            self._stage_scaling, columns = Scaling.fit(self._stages(states.clock)), columns + timing
        # Other training inputs give other observations, even with the same vocabulary.
        features = env.problem.space
        fitted = {"counts": np.count_nonzero(sample, axis=0), "sum": f"{np.abs(sample).sum():.3g}"}
        features = features._replace(vocabulary=digest(fitted | {"of": features.vocabulary}))
        self.space = with_vocabulary(Box(-LARGEST, LARGEST, (columns,), np.float32), features)

    def one(self, observation: Any, mask: Array) -> Array:
        return self.many(observation, mask)[0]

    def many(self, observations: Any, masks: Array) -> Array:
        states = as_candidates(observations)
        parts = [self._scaling(self._dense.many(states, masks))]
        if self._landmarks:
            parts.append(self._nearness_scaling(self._landmarks(parts[0])))
        if self._stages:
            parts.append(self._stage_scaling(self._stages(states.clock)))
        vectors = np.concatenate(parts, axis=1)
        offsets = states.factors.offsets
        vectors[offsets[1:] == offsets[:-1]] = 0
        return vectors


def _sampled_states(env: StructuredEnv) -> CandidateBatch:
    """States that random play meets, in random order. Every split gets the same."""
    assert env.splits is not None
    train = Examples(env.splits.train.inputs)
    # Without the quarter that may serve as `dev`, whether or not this env has a dev set.
    examples = Splits(train).examples("fit") if len(train) > 1 else train
    rng = np.random.RandomState(0)  # NumPy keeps this stream the same in every release.
    order, found = np.resize(rng.permutation(len(examples)), _SAMPLE), list[Candidates]()
    for chosen in order.reshape(-1, _EPISODES):
        for states in random_play(env.problem, examples.take(chosen), rng):
            found += filter(None, states)
        if len(found) >= _SAMPLE:
            break
    if not found:
        raise InputError("No training example has an action in its initial state.")
    return CandidateBatch.of([found[k] for k in rng.permutation(len(found))[:_SAMPLE]])


# Envs of a built-in corpus share their problem, so that many copies are fitted once.
_FITTED: weakref.WeakKeyDictionary[Problem, dict[int, StockBuilder]] = weakref.WeakKeyDictionary()


def _builder(env: Any, size: int) -> StockBuilder:
    inner, size = inner_env(env), check_count("size", size)
    by_size = _FITTED.setdefault(inner.problem, {})
    if size not in by_size:
        by_size[size] = StockBuilder(inner, size)
    return by_size[size]


class DenseEnv(ArrayWrapper):
    """What `gym.make` gives for a `dense/` id."""

    builder_class = staticmethod(_builder)

    def __init__(self, env: Any, *, size: int) -> None:
        super().__init__(env, size=size)
        self._size = size

    def for_split(self, name: str) -> "DenseEnv":
        """A new env of another split, whose observations mean the same as this one's."""
        return DenseEnv(inner_env(self).for_split(name), size=self._size)


class DenseVectorEnv(VectorArrayWrapper):
    """What `gym.make_vec` gives for a `dense/` id."""

    def for_split(self, name: str) -> "DenseVectorEnv":
        """A new vector env of another split, whose observations mean the same as this one's."""
        native: Any = self.unwrapped
        return DenseVectorEnv(native.for_split(name), self.builder)


def make(base: str | EnvSpec, size: int = DEFAULT_SIZE, **keywords: Any) -> DenseEnv:
    """The entry point of every `dense/` id. `base` is the id without `dense/`, or its spec."""
    return DenseEnv(gymnasium.make(base, **_with_defaults(base, keywords)).unwrapped, size=size)


make.metadata = StructuredEnv.metadata  # type: ignore[attr-defined] # For its render modes.


def make_vector(base: str | EnvSpec, size: int = DEFAULT_SIZE, **keywords: Any) -> DenseVectorEnv:
    """The vector entry point of every `dense/` id."""
    native = gymnasium.make_vec(base, **_with_defaults(base, keywords))
    return DenseVectorEnv(native, _builder(native, size))


def _with_defaults(base: str | EnvSpec, keywords: dict[str, Any]) -> dict[str, Any]:
    """A stock script has no mask, so an illegal action plays a legal one, at no extra cost."""
    if isinstance(base, EnvSpec):
        return {"on_illegal": base.kwargs.get("on_illegal", "fallback")} | keywords
    if base in ENVS and ENVS[base].family in NEVER_FIXED:  # Say so before a corpus is loaded.
        raise misfit(ENVS[base].family, _USER)
    return {"on_illegal": "fallback"} | keywords
