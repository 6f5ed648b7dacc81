"""`DenseObservation`: the state as one vector, for networks with an output for each action."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ..core.settings import check_count
from ..errors import InputError
from ..features.factors import ENTRIES, RUNS, START, STOP
from ..features.ids import SLACK
from ..features.jit import inner, kernel
from .arrays import (
    ArrayBuilder,
    ArrayWrapper,
    as_candidates,
    inner_env_with_candidates,
    with_vocabulary,
)

Array = np.ndarray

DEFAULT_SIZE = 4096
LARGEST = float(np.finfo(np.float32).max)


class DenseBuilder(ArrayBuilder):
    """Adds each feature of the state (a pixel, a word, a previous label) to one column."""

    def __init__(self, env: Any, *, size: int | None = None) -> None:
        problem = inner_env_with_candidates(env, "DenseObservation").problem
        if not problem.fixed_actions:
            raise InputError(
                "DenseObservation needs action ids that mean the same in every state, and this "
                "env's do not. Use PaddedCandidates, with a policy that scores each candidate such "
                "as spmdp_agents.sb3.CandidatePolicy, or give your own Task an all_actions."
            )
        features = problem.space
        n_rows = (features.n_features - SLACK) // features.stride
        if size is None:
            size = min(n_rows, DEFAULT_SIZE) if features.exact else DEFAULT_SIZE
        self.size = check_count("size", size)
        self.exact = features.exact and n_rows <= self.size
        self._stride = features.stride
        self.space = with_vocabulary(Box(-LARGEST, LARGEST, (self.size,), np.float32), features)

    def one(self, observation: Any, mask: Array) -> Array:
        return self.many(observation, mask)[0]

    def many(self, observations: Any, masks: Array) -> Array:
        states = as_candidates(observations)
        rows, values, runs, links, _, bounds, _ = states.factors
        if self._stride == 1 and not self.exact and len(runs) and not len(links):
            # Each action has features of its own here, so the column depends on the action too.
            actions = states.actions.astype(np.int64)
            return _by_action(rows, values, runs, bounds, actions, self.size)
        return _by_state(rows, values, bounds, self._stride if self.exact else 0, self.size)


class DenseObservation(ArrayWrapper):
    """Gives the state as one float32 vector. Each action id must mean the same in every state.

    `size` is the vector's length: by default the number of features, up to 4,096. If the features
    fit, each has its own column. Otherwise they are hashed, and some share a column.
    """

    builder_class = DenseBuilder

    def __init__(self, env: Any, *, size: int | None = None) -> None:
        super().__init__(env, size=size)


@inner
def _hashed(key: int, size: int) -> int:
    mixed = np.uint64(key + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64((mixed >> np.uint64(32)) % np.uint64(size))  # type: ignore[return-value]


@kernel
def _by_state(rows: Array, values: Array, bounds: Array, stride: int, size: int) -> Array:
    """One vector for each state. A feature's column is row // stride, or a hash if stride is 0."""
    out = np.zeros((len(bounds) - 1, size), np.float32)
    for state in range(len(out)):
        for entry in range(bounds[state, ENTRIES], bounds[state + 1, ENTRIES]):
            column = rows[entry] // stride if stride else _hashed(rows[entry], size)
            out[state, column] += values[entry]
    return out


@kernel
def _by_action(
    rows: Array, values: Array, runs: Array, bounds: Array, actions: Array, size: int
) -> Array:
    """One vector for each state, by hashing (action, feature). Run k must be candidate k."""
    out = np.zeros((len(bounds) - 1, size), np.float32)
    for state in range(len(out)):
        base = bounds[state, ENTRIES]
        for run in range(bounds[state, RUNS], bounds[state + 1, RUNS]):
            for entry in range(base + runs[run, START], base + runs[run, STOP]):
                out[state, _hashed((actions[run] << 32) + rows[entry], size)] += values[entry]
    return out
