"""Gymnasium spaces for observations that are candidates and for actions that vary by state.

A model that Stable-Baselines3 saved names these classes by their path, so they must stay here.
"""

from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..features.factors import unshared
from ..features.ids import FeatureSpace
from .candidates import CandidateBatch, Candidates

_ZERO = np.int64(0)  # Adding to it is quicker than calling `np.int64`.


class CandidatesSpace(spaces.Space[Candidates]):
    """All `Candidates` with action ids below `n_actions` and these features."""

    def __init__(self, n_actions: int, features: FeatureSpace) -> None:
        super().__init__()
        self.n_actions = n_actions
        self.features = features

    @property
    def is_np_flattenable(self) -> bool:
        return False

    @property
    def spaces(self) -> NoReturn:
        """Stable-Baselines3 looks for this before it fails on a space that has no shape."""
        raise InputError(
            "This library needs arrays, but the env's observations are Candidates. Wrap the env in "
            "DenseObservation or PaddedCandidates, from spmdp_gym.wrappers."
        )

    def sample(self, mask: Any = None, probability: Any = None) -> Candidates:
        """A few made-up candidates with one feature each."""
        actions = np.unique(self.np_random.integers(self.n_actions, size=3)).astype(np.int32)
        rows = self.np_random.integers(self.features.row_limit, size=len(actions)).tolist()
        factors = unshared(rows, [1.0] * len(rows), [[1] * len(rows)])
        return Candidates(factors, actions, self.features)

    def contains(self, x: Any) -> bool:
        return (
            isinstance(x, Candidates)
            and x.space == self.features
            and bool((x.actions < self.n_actions).all())
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CandidatesSpace):
            return False
        return (self.n_actions, self.features) == (other.n_actions, other.features)

    def __repr__(self) -> str:
        return f"CandidatesSpace({self.n_actions} actions, {self.features.n_features} features)"


class CandidateBatchSpace(spaces.Tuple):
    """The observations of the native vector env."""

    def contains(self, x: Any) -> bool:
        return super().contains(tuple(x) if isinstance(x, CandidateBatch) else x)


class LegalActions(spaces.Discrete):
    """A `Discrete` space whose `sample` draws from `legal`, which the env sets at every step.

    `contains` and `==` ignore the state.
    """

    def __init__(self, n: int) -> None:
        super().__init__(n)
        self.legal: np.ndarray = np.arange(n)  # Shared with the observation: never write to it.
        self._uniforms: list[float] = []  # Drawn ahead, which is faster than one at a time.

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        if mask is not None or probability is not None:
            return super().sample(mask, probability)
        legal = self.legal
        if not len(legal):  # A final state, whose mask allows 0.
            return np.int64(0)
        if not self._uniforms:
            self._uniforms = self.np_random.random(64).tolist()
        return _ZERO + legal.item(int(self._uniforms.pop() * len(legal)))

    def seed(self, seed: int | None = None) -> Any:
        self._uniforms = []
        return super().seed(seed)

    def __setstate__(self, state: Any) -> None:
        """A copy follows no env, so it samples every action. A saved SB3 model holds such a one."""
        super().__setstate__(state)
        self.legal = np.arange(self.n)


class LegalActionBatch(spaces.MultiDiscrete):
    """One `LegalActions` for each slot of the native vector env."""

    def __init__(self, n: int, size: int) -> None:
        super().__init__(np.full(size, n))
        self.legal: tuple[np.ndarray, np.ndarray] | None = None  # Flat ids and their offsets.

    def sample(self, mask: Any = None, probability: Any = None) -> np.ndarray:
        if mask is not None or probability is not None or self.legal is None:
            return super().sample(mask, probability)
        actions, offsets = self.legal
        counts = offsets[1:] - offsets[:-1]
        drawn = offsets[:-1] + (self.np_random.random(len(counts)) * counts).astype(np.int64)
        sampled, alive = np.zeros(len(counts), np.int64), counts > 0
        sampled[alive] = actions[drawn[alive]]
        return sampled
