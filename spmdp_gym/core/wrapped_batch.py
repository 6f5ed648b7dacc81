"""The batches through which a learner plays a wrapped env, single or vector."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from ..errors import InputError, notice
from .adapter import EPISODES_PER_PASS, adapter_of
from .batch import Batch, Oracle, Transition
from .candidates import CandidateBatch
from .gym_batch import GymBatch, not_candidates, structured
from .narrowing import costs_among, subset
from .vector import StructuredVectorEnv
from .watch import watched

_HIDDEN = "a wrapper of the environment hides that. Remove the wrapper"


class StructuredGymBatch(GymBatch):
    """The batch of a wrapped single env of ours, which has examples, a loss and outputs."""

    lack = _HIDDEN

    def __init__(self, env: Any, seed: int) -> None:
        self.inner = structured(env)
        super().__init__(env, seed, self.inner.n_examples)
        self.per_episode = self.inner.per_episode

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self._reset({"index": int(examples[0])})
        self.reward_scale[0] = self.inner.live_batch.reward_scale[0]

    def step(self, actions: Any) -> Transition:
        transition = super().step(actions)
        self.loss[0] = self.inner.live_batch.loss[0]
        return transition

    def output(self, slot: int) -> Any:
        return self.inner.live_batch.output(0)

    def action_name(self, slot: int, action: int) -> str:
        return self.inner.action_name(action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self.inner.live_batch.describe(0, action)


class VectorGymBatch(Batch):
    """Steps a wrapped native vector env, which starts its episodes in its own autoreset mode.

    So stateful wrappers see what they expect. The env may start an episode before the learner asks
    for it, so `begin` cannot choose examples: they come in the order in which a run deals them.
    The env also plays on in idle slots, and those are hidden from the learner.
    """

    lack = _HIDDEN

    def __init__(self, env: Any, seed: int) -> None:
        self.inner: StructuredVectorEnv = env.unwrapped
        super().__init__(env.num_envs, self.inner.n_examples)
        self.env, self._seed, self.per_episode = env, seed, self.inner.single_env.per_episode
        self._order, self._queue = np.random.default_rng([seed, 1]), np.empty(0, np.int64)
        self._wanted = np.zeros(self.size, np.bool_)  # The slots that the learner has started.
        self._observation: Any = None

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        if self._observation is None:
            self._observation, _ = self._dealing(self.env.reset, seed=self._seed)
        self._wanted[slots] = self.active[slots] = True

    def candidates(self) -> CandidateBatch:
        """With next-step autoreset, a slot sits out one step before each new episode."""
        seen = self._observation
        if not isinstance(seen, CandidateBatch):
            raise not_candidates(seen)
        np.logical_and(self._wanted, self.inner.live_batch.active, out=self.active)
        if self._wanted.all():
            return seen
        return subset(seen, np.repeat(self._wanted, np.diff(seen.offsets)))

    def step(self, actions: Any) -> Transition:
        playing, actions = self._wanted & self.inner.live_batch.active, np.maximum(actions, 0)
        if not self._wanted.all():
            seen = self._observation
            unwanted = ~self._wanted & (np.diff(seen.offsets) > 0)
            actions[unwanted] = seen.actions[seen.offsets[:-1][unwanted]]
        self.reward_scale[:] = self.inner.live_batch.reward_scale
        self._observation, rewards, ended, cut, _ = self._dealing(self.env.step, actions)
        own = self.inner.last_step
        if (np.logical_or(ended, cut) != own.terminated).any():
            raise InputError(
                "A wrapper of the vector env changes when episodes end, which the env beneath it "
                "cannot follow. Put that wrapper on a single env."
            )
        if np.shape(rewards) != (self.size,):
            raise InputError(f"A wrapper gives rewards of shape {np.shape(rewards)}.")
        terminated, self.loss[:] = own.terminated & playing, own.loss
        self._wanted &= ~terminated
        self.active[:] = self._wanted
        if self.inner.autoreset_mode is AutoresetMode.DISABLED and own.terminated.any():
            options = {"reset_mask": own.terminated.copy()}
            self._observation, _ = self._dealing(self.env.reset, options=options)
        return np.where(playing, rewards, 0.0), terminated, np.zeros(self.size, np.bool_)

    def advance(self, actions: np.ndarray) -> None:
        self.step(actions)

    def output(self, slot: int) -> Any:
        return self.inner.live_batch.output(slot)

    def action_name(self, slot: int, action: int) -> str:
        return self.inner.live_batch.action_name(slot, action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self.inner.live_batch.describe(slot, action)

    def _dealing(self, method: Any, *arguments: Any, **keywords: Any) -> Any:
        """Call a method of the env. Episodes that it starts take the next examples of the pass."""
        self.inner.dealer = self._deal
        try:
            return method(*arguments, **keywords)
        finally:
            self.inner.dealer = None

    def _deal(self, count: int) -> np.ndarray:
        while len(self._queue) < count:
            self._queue = np.concatenate([self._queue, self._order.permutation(self.n_examples)])
        dealt, self._queue = self._queue[:count], self._queue[count:]
        return dealt


class _WrappedOracle(Batch):
    """Adds the env's oracle to either kind of batch."""

    oracle_is_optimal = False  # A wrapper may have changed the rewards.
    env: Any
    inner: Any
    _told = False

    def oracle_costs(self) -> np.ndarray:
        shown = self.candidates()
        if self.env.changes_rewards and not self._told:
            self._told = True
            notice(
                "A wrapper changes the rewards, but this learner imitates the oracle, so it "
                "ignores them. sarsa and olpomdp learn from rewards."
            )
        return costs_among(shown, self.inner.shown, self.inner.oracle_costs())


class OracleGymBatch(_WrappedOracle, StructuredGymBatch):
    """The batch of a wrapped single env that has an oracle."""


class OracleVectorGymBatch(_WrappedOracle, VectorGymBatch):
    """The batch of a wrapped vector env that has an oracle."""


def wrapped_batch(env: Any, seed: int) -> Batch:
    """The batch that steps `env` through its wrappers."""
    env = watched(env)
    if adapter_of(env):
        return GymBatch(env, seed, EPISODES_PER_PASS)
    has_oracle = isinstance(structured(env).live_batch, Oracle)
    if isinstance(env, VectorEnv):
        return (OracleVectorGymBatch if has_oracle else VectorGymBatch)(env, seed)
    return (OracleGymBatch if has_oracle else StructuredGymBatch)(env, seed)
