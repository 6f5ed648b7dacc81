"""The batches through which a learner plays a wrapped env, single or vector."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorRewardWrapper, VectorWrapper

from ..errors import InputError, notice
from .adapter import EPISODES_PER_PASS, adapter_of
from .batch import Batch, Oracle, Transition
from .candidates import CandidateBatch
from .envs.vector import StructuredVectorEnv
from .forwarding import ForwardingBatch
from .gym_batch import GymBatch, not_candidates, structured
from .narrowing import costs_among, subset
from .watch import VectorWatch, watched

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

    def lengths(self) -> np.ndarray | None:
        return self.inner.live_batch.lengths()

    def output(self, slot: int) -> Any:
        return self.inner.live_batch.output(0)

    def action_name(self, slot: int, action: int) -> str:
        return self.inner.action_name(action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self.inner.live_batch.describe(0, action)


class VectorGymBatch(ForwardingBatch):
    """Steps a wrapped native vector env, which starts its episodes in its own autoreset mode.

    So stateful wrappers see what they expect. The env may start an episode before the learner asks
    for it, so `begin` cannot choose examples: they come in the order in which a run deals them.
    The env also plays on in idle slots, and those are hidden from the learner.

    Groups and chosen examples need a batch that is `driven`: it resets the env's slots itself.
    """

    lack = _HIDDEN

    def __init__(self, env: Any, seed: int) -> None:
        self.inner: StructuredVectorEnv = env.unwrapped
        super().__init__(env.num_envs, self.inner.n_examples)
        self.behind = self.inner.live_batch
        self.env, self._seed, self.per_episode = env, seed, self.inner.single_env.per_episode
        self._order, self._queue = np.random.default_rng([seed, 1]), np.empty(0, np.int64)
        self._wanted = np.zeros(self.size, np.bool_)  # The slots that the learner has started.
        self._observation: Any = None
        # Gymnasium's own wrappers never look at predictions, but a `step` of the user's may.
        homes = [wrapper.step.__module__ for wrapper in _vector_wrappers(env)]
        self._reads_info = not all(home.startswith("gymnasium.") for home in homes)
        self._reads_info |= self.inner.max_episode_steps is not None
        self.driven = self.inner.group > 1

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        if self.driven:
            seed: int | None = self._seed
            options = {"index": np.resize(examples, self.size)}
            if self._observation is not None:
                mask = np.isin(np.arange(self.size), slots)
                seed, options = None, {"index": examples, "reset_mask": mask}
            self._observation, _ = self._dealing(self.env.reset, seed=seed, options=options)
            self.reward_scale[:] = self.behind.reward_scale
        elif self._observation is None:
            self._observation, _ = self._dealing(self.env.reset, seed=self._seed)
        self._wanted[slots] = self.active[slots] = True

    def candidates(self) -> CandidateBatch:
        """With next-step autoreset, a slot sits out one step before each new episode."""
        seen = self._observation
        if not isinstance(seen, CandidateBatch):
            raise not_candidates(seen)
        np.logical_and(self._wanted, self.behind.active, out=self.active)
        keep = np.repeat(self.active, np.diff(seen.offsets))
        return seen if keep.all() else subset(seen, keep)

    def truncated_candidates(self) -> CandidateBatch:
        return self._cut_states

    def step(self, actions: Any) -> Transition:
        playing, actions = self._wanted & self.behind.active, np.maximum(actions, 0)
        if np.count_nonzero(self._wanted) < self.size:
            seen = self._observation
            unwanted = ~self._wanted & (np.diff(seen.offsets) > 0)
            actions[unwanted] = seen.actions[seen.offsets[:-1][unwanted]]
        self.reward_scale[:] = self.behind.reward_scale
        self._observation, rewards, ended, cut, info = self._dealing(self.env.step, actions)
        own = self.inner.last_step
        over = own.terminated | own.truncated
        if np.logical_or(ended, cut).tobytes() != over.tobytes():
            raise InputError(
                "A wrapper of the vector env changes when episodes end, which the env beneath it "
                "cannot follow. Put that wrapper on a single env, or pass max_episode_steps."
            )
        self._wanted ^= over & playing
        self.active[:], self.loss[:], self._cut_states = self._wanted, own.loss, self._observation
        if own.truncated.any() and "final_obs" in info:
            pairs = zip(info["final_obs"], self._observation, strict=True)
            self._cut_states = CandidateBatch.of([final or now for final, now in pairs])
        if self.inner.autoreset_mode is AutoresetMode.DISABLED and over.any() and not self.driven:
            self._observation, _ = self._dealing(self.env.reset, options={"reset_mask": over})
        return _earned(rewards, playing), own.terminated & playing, own.truncated & playing

    def advance(self, actions: np.ndarray) -> None:
        self.step(actions)

    def _dealing(self, method: Any, *arguments: Any, **keywords: Any) -> Any:
        """Call a method of the env. Episodes that it starts take the next examples of the pass."""
        inner = self.inner
        inner.dealer, inner.reports_endings, inner.driven = (
            self._deal,
            self._reads_info,
            self.driven,
        )
        try:
            return method(*arguments, **keywords)
        finally:
            inner.dealer, inner.reports_endings, inner.driven = None, True, False

    def _deal(self, count: int) -> np.ndarray:
        while len(self._queue) < count:
            self._queue = np.concatenate([self._queue, self._order.permutation(self.n_examples)])
        dealt, self._queue = self._queue[:count], self._queue[count:]
        return dealt


class RewardBatch(ForwardingBatch):
    """The env's own batch, for wrappers that are shown nothing but the rewards of a vector env.

    It is as fast as the bare env, since it makes no masks and no infos.
    """

    lack = _HIDDEN

    def __init__(self, env: Any, wrappers: list[VectorRewardWrapper]) -> None:
        self.behind = own = env.unwrapped.batch()
        super().__init__(own.size, own.n_examples)
        self.active, self.loss, self.reward_scale = own.active, own.loss, own.reward_scale
        self.per_episode, self._wrappers = own.per_episode, wrappers[::-1]
        self.changes_rewards = False

    def step(self, actions: Any) -> Transition:
        playing = self.active.copy()
        own, terminated, truncated = self.behind.step(actions)
        rewards = own.copy()
        for wrapper in self._wrappers:
            rewards = wrapper.rewards(rewards)
        self.changes_rewards = self.changes_rewards or not np.array_equal(rewards, own)
        return _earned(rewards, playing), terminated, truncated

    def truncated_candidates(self) -> CandidateBatch:
        return self.behind.truncated_candidates()

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        """These wrappers see one reward at a time, so they have no episode to copy."""
        self.behind.copy_slots(targets, sources)


class _WrappedOracle(Batch):
    """Adds the env's oracle to any of these batches."""

    oracle_is_optimal = False  # A wrapper may have changed the rewards.
    _told = False

    def oracle_costs(self: Any) -> np.ndarray:
        is_own = isinstance(self, RewardBatch)
        if (self if is_own else self.env).changes_rewards and not self._told:
            self._told = True
            notice(
                "A wrapper changes the rewards, but this learner imitates the oracle, so it "
                "ignores them. sarsa, olpomdp, rloo and vine learn from rewards."
            )
        if is_own:
            return self.behind.oracle_costs()
        return costs_among(self.candidates(), self.inner.shown, self.inner.oracle_costs())


class OracleGymBatch(_WrappedOracle, StructuredGymBatch):
    """The batch of a wrapped single env that has an oracle."""


class OracleVectorGymBatch(_WrappedOracle, VectorGymBatch):
    """The batch of a wrapped vector env that has an oracle."""


class OracleRewardBatch(_WrappedOracle, RewardBatch):
    """The same, under wrappers of rewards alone."""


def wrapped_batch(env: Any, seed: int) -> Batch:
    """The batch that steps `env` through its wrappers."""
    env = watched(env)
    if adapter_of(env):
        return GymBatch(env, seed, EPISODES_PER_PASS)
    has_oracle = isinstance(structured(env).live_batch, Oracle)
    if not isinstance(env, VectorEnv):
        return (OracleGymBatch if has_oracle else StructuredGymBatch)(env, seed)
    wrappers = _vector_wrappers(env)
    if all(map(_sees_only_rewards, wrappers)):
        return (OracleRewardBatch if has_oracle else RewardBatch)(env, wrappers)
    return (OracleVectorGymBatch if has_oracle else VectorGymBatch)(env, seed)


def _vector_wrappers(env: Any) -> list[Any]:
    """The user's wrappers, the outermost first."""
    if not isinstance(env, VectorWrapper):
        return []
    return [env] * (not isinstance(env, VectorWatch)) + _vector_wrappers(env.env)


def _sees_only_rewards(wrapper: Any) -> bool:
    kind, plain = type(wrapper), VectorRewardWrapper
    has_no_mask = not hasattr(wrapper, "action_masks")
    return kind.step is plain.step and kind.reset is plain.reset and has_no_mask


def _earned(rewards: Any, playing: np.ndarray) -> np.ndarray:
    """A wrapper's rewards, with 0 for the slots that took no action."""
    if np.shape(rewards) != playing.shape:
        raise InputError(
            f"A wrapper's rewards have shape {np.shape(rewards)}, not {playing.shape}."
        )
    return np.where(playing, rewards, 0.0)
