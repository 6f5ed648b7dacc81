"""Lifts a Gymnasium env whose observations are `Candidates` to a `Batch` of one."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ..errors import InputError
from ..features.factors import unshared
from .batch import Batch, Oracle, Transition
from .candidates import CandidateBatch, Candidates
from .env import StructuredEnv


def structured(env: Any) -> StructuredEnv:
    """The env of ours under any wrappers, or behind a native vector env."""
    inner = getattr(env, "unwrapped", env)
    inner = getattr(inner, "single_env", inner)
    if not isinstance(inner, StructuredEnv):
        raise InputError(f"{env!r} is not one of spmdp_gym's environments.")
    return inner


def is_native(env: Any) -> bool:
    """Whether playing `env` through its own `Batch` would bypass none of the user's code."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = env.env
    kind = type(getattr(env, "single_env", env) if env is env.unwrapped else env)
    return kind.step is StructuredEnv.step and kind.reset is StructuredEnv.reset


class GymBatch(Batch):
    """Steps the env itself, so that every wrapper sees every step. It cannot be forked."""

    lack = "a wrapper of the environment hides that. Remove the wrapper"

    def __init__(self, env: gymnasium.Env[Any, Any], seed: int) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError("Wrappers of a vector env would be bypassed. Wrap a single env.")
        self.inner = structured(env)
        super().__init__(1, self.inner.n_examples)
        self.env = env
        self._seed: int | None = seed
        self._observation: Any = None
        self._info: dict[str, Any] = {}

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        options = {"index": int(examples[0])}
        self._observation, self._info = self.env.reset(seed=self._seed, options=options)
        self._seed = None
        self.active[0] = True
        self.reward_scale[0] = self.inner.live_batch.reward_scale[0]

    def step(self, actions: Any) -> Transition:
        if not self.active[0]:
            return np.zeros(1), np.zeros(1, np.bool_), np.zeros(1, np.bool_)
        self._observation, reward, ended, cut, self._info = self.env.step(int(actions[0]))
        self.active[0] = not (ended or cut)
        self.loss[0] = self.inner.live_batch.loss[0]
        return np.array([reward], float), np.array([ended], bool), np.array([cut > ended], bool)

    def advance(self, actions: np.ndarray) -> None:
        self.step(actions)

    def candidates(self) -> CandidateBatch:
        if not isinstance(self._observation, Candidates):
            raise InputError(
                f"A wrapper turns observations into {type(self._observation).__name__}, "
                "but this agent reads Candidates. Remove that wrapper."
            )
        seen = self._observation
        if not self.active[0]:  # A truncated episode still shows its candidates.
            return CandidateBatch(unshared([], [], [[]]), np.empty(0, np.int32), seen.space)
        return CandidateBatch(seen.factors, seen._actions, seen.space)

    def output(self, slot: int) -> Any:
        return self.inner.live_batch.output(0)

    def action_name(self, slot: int, action: int) -> str:
        return self.inner.action_name(action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self.inner.live_batch.describe(0, action)


class OracleGymBatch(GymBatch):
    """The batch of a wrapped env that has an oracle."""

    oracle_is_optimal = False  # A wrapper may have changed the rewards.

    def oracle_costs(self) -> np.ndarray:
        if not self.active[0]:
            return np.empty(0, np.float32)
        legal, shown = self.inner.action_space.legal, self.candidates().actions
        if not np.array_equal(legal, shown):
            raise InputError("A wrapper changes the legal actions, so the oracle does not apply.")
        return self.inner.oracle_costs()


def wrapped_batch(env: Any, seed: int) -> GymBatch:
    """The batch that steps `env` through its wrappers."""
    has_oracle = isinstance(structured(env).live_batch, Oracle)
    return (OracleGymBatch if has_oracle else GymBatch)(env, seed)
