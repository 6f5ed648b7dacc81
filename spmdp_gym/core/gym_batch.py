"""Presents a Gymnasium env whose observations are `Candidates` as a `Batch` with one slot."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ..errors import InputError
from ..features.factors import unshared
from .adapter import Adapter, adapter_of
from .batch import Batch, Transition
from .candidates import CandidateBatch, Candidates
from .envs.single import StructuredEnv


def structured(env: Any) -> StructuredEnv:
    """The env of ours under any wrappers, or behind a native vector env."""
    inner = getattr(env, "unwrapped", env)
    inner = getattr(inner, "single_env", inner)
    if isinstance(inner, StructuredEnv):
        return inner
    cause = f"{inner!s:.80} is not one of spmdp_gym's environments."
    if adapter_of(env):
        raise InputError(f"{cause} Only sarsa, olpomdp and random can play it.")
    if isinstance(env, gymnasium.Env):
        raise InputError(f"{cause} Wrap it in spmdp_gym.wrappers.CandidateObservation.")
    raise InputError(cause)


def problem_holder(env: Any) -> StructuredEnv | Adapter:
    """The object under the wrappers that has the env's `problem` and `traits`."""
    return adapter_of(env) or structured(env)


def group_of(env: Any) -> int:
    """How many slots of a native vector env play each example. Any other env has 1."""
    return env.unwrapped.group if hasattr(env.unwrapped, "single_env") else 1


def is_native(env: Any) -> bool:
    """Whether a learner may step the env's `Batch` directly: no wrapper, subclass or time
    limit is skipped."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = env.env
    if getattr(env, "max_episode_steps", None):
        return False
    kind = type(getattr(env, "single_env", env) if env is env.unwrapped else env)
    return kind.step is StructuredEnv.step and kind.reset is StructuredEnv.reset


class GymBatch(Batch):
    """Steps the env itself, so that every wrapper sees every step. It cannot be forked.

    An episode's loss is minus its return.
    """

    lack = "this environment gives nothing but rewards. Use sarsa or olpomdp"

    def __init__(self, env: gymnasium.Env[Any, Any], seed: int, n_examples: int) -> None:
        super().__init__(1, n_examples)
        self.env = env
        self._seed: int | None = seed
        self._observation: Any = None
        self._last: Any = None  # The observation that ended the last episode.

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self._reset(None)
        self.loss[0] = 0

    def step(self, actions: Any) -> Transition:
        if not self.active[0]:
            return np.zeros(1), np.zeros(1, np.bool_), np.zeros(1, np.bool_)
        self._observation, reward, ended, cut, _ = self.env.step(int(actions[0]))
        if ended or cut:
            self.active[0], self._last = False, self._observation
        self.loss[0] -= float(reward)
        return np.array([reward], float), np.array([ended], bool), np.array([cut > ended], bool)

    def advance(self, actions: np.ndarray) -> None:
        self.step(actions)

    def candidates(self) -> CandidateBatch:
        seen = _as_batch(self._observation)
        if not self.active[0]:  # A truncated episode still shows its candidates.
            return CandidateBatch(unshared([], [], [[]]), np.empty(0, np.int32), seen.space)
        return seen

    def truncated_candidates(self) -> CandidateBatch:
        """The candidates of the state in which the last episode was cut short."""
        return _as_batch(self._last)

    def output(self, slot: int) -> Any:
        return -self.loss.item(0)

    def action_name(self, slot: int, action: int) -> str:
        return str(action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return [
            (f"#{number}", number, value) for number, value in self._observation[action].items()
        ]

    def _reset(self, options: dict[str, Any] | None) -> None:
        self._observation, _ = self.env.reset(seed=self._seed, options=options)
        self._seed = None
        self.active[0] = True


def not_candidates(seen: Any) -> InputError:
    """The error for an observation that a wrapper has turned into something else."""
    return InputError(
        f"A wrapper turns observations into {type(seen).__name__}, "
        "but this agent reads Candidates. Remove that wrapper."
    )


def _as_batch(seen: Any) -> CandidateBatch:
    if not isinstance(seen, Candidates):
        raise not_candidates(seen)
    return CandidateBatch(seen.factors, seen._actions, seen.space)
