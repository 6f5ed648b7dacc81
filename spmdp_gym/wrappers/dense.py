"""`DenseObservation`: the state as one vector, for networks with an output for each action."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ..core.envs.registration import DENSE
from ..core.problem import Problem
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

# Why a family's problems have no `fixed_actions`.
NEVER_FIXED = {
    "trees": "here an action names a place in the tree that has been built so far",
    "alignment": "here an action names a word of the sentence at hand",
}
_FIXED_UNLESS = {
    "labelling": "with order='free' an action also names a position",
    "task": "this Task has no all_actions to number them by",
}


class DenseBuilder(ArrayBuilder):
    """Adds each feature of the state (a pixel, a word, a previous label) to one column."""

    def __init__(self, env: Any, *, size: int | None = None) -> None:
        inner = inner_env_with_candidates(env, "DenseObservation")
        check_fixed_actions(inner.problem, "DenseObservation")
        features, self._n_actions = inner.problem.space, inner.max_actions
        self._stride, self._n_rows = (
            features.stride,
            (features.n_features - SLACK) // features.stride,
        )
        # With a stride of 1, as in a plain task, each action has features of its own.
        needed = self._n_rows * (self._n_actions if self._stride == 1 else 1)
        # The columns of a `feature_matrix` are numbered, and not hashed.
        numbered = features.exact or getattr(inner.problem, "columns", None) is not None
        if size is None:
            size = min(needed, DEFAULT_SIZE) if numbered else DEFAULT_SIZE
        self.size = check_count("size", size)
        self.exact = numbered and needed <= self.size
        self.space = with_vocabulary(Box(-LARGEST, LARGEST, (self.size,), np.float32), features)

    def one(self, observation: Any, mask: Any = None) -> Array:
        return self.many(observation)[0]

    def many(self, observations: Any, masks: Any = None) -> Array:
        states = as_candidates(observations)
        rows, values, runs, links, _, bounds, _ = states.factors
        if self._stride == 1 and len(runs) and not len(links):
            actions, width = states.actions.astype(np.int64), self._n_rows if self.exact else 0
            if (highest := int(actions.max())) >= self._n_actions:  # The kernel checks no bounds.
                raise InputError(f"Action {highest} needs max_actions={highest + 1} or more.")
            return _by_action(rows, values, runs, bounds, actions, width, self.size)
        return _by_state(rows, values, bounds, self._stride if self.exact else 0, self.size)


def _plain_builder(env: Any, *, size: int | None = None) -> DenseBuilder:
    """Refuses the inside of a `dense/` env, where a policy could misread the unscaled vector."""
    spec = getattr(getattr(env, "unwrapped", None), "spec", None)
    if spec and spec.namespace == DENSE:
        raise InputError(
            f"{spec.id} has its own vectors, which DenseObservation would not give. For another "
            "split, call env.for_split(name), without unwrapped."
        )
    return DenseBuilder(env, size=size)


class DenseObservation(ArrayWrapper):
    """Gives the state as one float32 vector. Each action id must mean the same in every state.

    `size` is the vector's length: by default the number of features, up to 4,096. If the features
    fit, each has its own column. Otherwise they are hashed, and some share a column.
    """

    builder_class = staticmethod(_plain_builder)

    def __init__(self, env: Any, *, size: int | None = None) -> None:
        super().__init__(env, size=size)


def check_fixed_actions(problem: Problem, user: str) -> None:
    """Refuse, in the name of `user`, a problem whose action ids have no fixed meaning."""
    if not problem.fixed_actions:
        raise misfit(problem.family, user)


def misfit(family: str, user: str) -> InputError:
    """The error of `check_fixed_actions`."""
    why = (NEVER_FIXED | _FIXED_UNLESS).get(family, "this env's do not")
    return InputError(
        f"{user} needs action ids that mean the same in every state, but {why}. Use "
        "PaddedCandidates on the plain id, with a policy that scores each candidate, such as "
        "spmdp_agents.sb3.CandidatePolicy."
    )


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
    rows: Array, values: Array, runs: Array, bounds: Array, actions: Array, width: int, size: int
) -> Array:
    """One vector for each state, with `width` columns for each action, or hashed if that is 0.

    Run k must be candidate k.
    """
    out = np.zeros((len(bounds) - 1, size), np.float32)
    for state in range(len(out)):
        base = bounds[state, ENTRIES]
        for run in range(bounds[state, RUNS], bounds[state + 1, RUNS]):
            for entry in range(base + runs[run, START], base + runs[run, STOP]):
                action, row = actions[run], rows[entry]
                column = action * width + row if width else _hashed((action << 32) + row, size)
                out[state, column] += values[entry]
    return out
