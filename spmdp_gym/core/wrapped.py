"""Playing an env through a user's wrappers: what they change, and a `Batch` that steps them."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorRewardWrapper, VectorWrapper

from ..errors import InputError, notice
from ..features.factors import unshared
from .adapter import EPISODES_PER_PASS, adapter_of
from .batch import Batch, ForwardingBatch, Oracle, Transition
from .candidates import CandidateBatch, Candidates
from .envs.deferred import DeferredInfo
from .envs.single import StructuredEnv
from .envs.vector import StructuredVectorEnv
from .masks import allowed, costs_among, mask_method, narrowed, subset
from .spaces import LegalActionBatch, LegalActions


class CheckedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Goes around a user's wrappers, and removes the candidates that their masks forbid.

    It also compares each step with that of our env beneath them, if there is one, and calls
    `on_change` if they changed an observation, an action or a mask. A wrapper's class does not
    tell: any `step` method may change the reward alone, or everything.
    """

    changes_rewards = False

    def __init__(self, env: Any, on_change: Callable[[], None]) -> None:
        super().__init__(env)
        self._on_change, self._method = on_change, mask_method(env)
        self._inner: StructuredEnv | None = None if adapter_of(env) else env.unwrapped
        self._shape = (env.observation_space.n_actions,)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._checked(observation, info), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Any]:
        inner = self._inner
        if inner is not None:
            batch, count = inner.live_batch, len(inner.played)
            before, was_legal = batch.loss.item(0), action in (inner.shown or ())
        observation, reward, terminated, truncated, info = self.env.step(action)
        if inner is not None:
            own = batch.reward(before, batch.loss.item(0), not batch.active.item(0))
            self.changes_rewards |= bool(reward != own)
            if was_legal and inner.played[count:] != [action]:
                self._on_change()
        if not (terminated or truncated):
            observation = self._checked(observation, info)
        return observation, reward, terminated, truncated, info

    def _checked(self, observation: Any, info: Any) -> Any:
        if isinstance(observation, Candidates):
            observation = narrowed(observation, allowed(info, self._method, self._shape))
            if isinstance(self.action_space, LegalActions):
                self.action_space.legal = observation.actions
        if self._inner is not None and not _same(observation, self._inner.shown):
            self._on_change()
        return observation


class CheckedVectorEnv(VectorWrapper):
    """`CheckedEnv` for the wrappers of a native vector env. Gymnasium's two kinds of wrapper share
    no base class."""

    changes_rewards = False

    def __init__(self, env: Any, on_change: Callable[[], None]) -> None:
        super().__init__(env)
        self._on_change, self._method = on_change, mask_method(env)
        self._inner: StructuredVectorEnv = env.unwrapped

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, Any]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._checked(observations, info), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        meant = np.array(actions)  # A wrapper may change them in place.
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        own = self._inner.last_step
        self.changes_rewards = self.changes_rewards or not _equal(rewards, own.rewards)
        if not _equal(meant, own.actions):
            self._on_change()
        return self._checked(observations, info), rewards, terminated, truncated, info

    def _checked(self, observations: Any, info: Any) -> Any:
        inner = self._inner
        if observations is inner.shown and self._method is None and self._keeps_masks(info):
            return observations
        if isinstance(observations, CandidateBatch):
            observations = narrowed(observations, allowed(info, self._method, inner.masks.shape))
            if isinstance(self.action_space, LegalActionBatch):
                self.action_space.legal = observations.actions, observations.offsets
        if not _same(observations, inner.shown):
            self._on_change()
        return observations

    def _keeps_masks(self, info: Any) -> bool:
        if type(info) is DeferredInfo and info.is_unread("action_mask"):
            return True
        return isinstance(info, dict) and _equal(info.get("action_mask"), self._inner.masks)


def batch_through(env: Any, ours: StructuredEnv | None, seed: int) -> Batch:
    """The batch that steps `env`. `ours` is our single env beneath it, if there is one."""
    if not isinstance(env, VectorEnv):
        return _SingleBatch(env, ours, seed)
    wrappers = _vector_wrappers(env)
    if all(map(_sees_only_rewards, wrappers)):
        return _RewardBatch(env, wrappers)
    return _VectorBatch(env, seed)


class _WrappedBatch(ForwardingBatch):
    """Takes states and rewards from the wrappers, and all else from our env's batch `behind` them.

    Of that batch's abilities it keeps only the oracle, since a wrapper's state cannot be copied.
    """

    lack = "a wrapper of the environment hides that. Remove the wrapper"
    oracle_is_optimal = False  # A wrapper may have changed the rewards.
    env: Any  # It has `changes_rewards`.
    inner: Any  # Our env, single or vector.

    def __init__(self, behind: Batch) -> None:
        super().__init__(behind.size, behind.n_examples)
        self.behind, self.per_episode, self._told = behind, behind.per_episode, False
        if isinstance(behind, Oracle):
            self.oracle_costs = self._oracle_costs

    def advance(self, actions: np.ndarray) -> None:
        self.step(actions)

    def _oracle_costs(self) -> np.ndarray:
        self._tell_if(self.env.changes_rewards)
        return costs_among(self.candidates(), self.inner.shown, self.inner.oracle_costs())

    def _tell_if(self, changes_rewards: bool) -> None:
        if changes_rewards and not self._told:
            self._told = True
            notice(
                "A wrapper changes the rewards, but this learner imitates the oracle, so it "
                "ignores them. sarsa, olpomdp, rloo and vine learn from rewards."
            )


class _SingleBatch(_WrappedBatch):
    """One slot, which steps a single env, so that every wrapper sees every step.

    Another library's env has no examples, and an episode's loss is minus its return.
    """

    def __init__(self, env: Any, ours: StructuredEnv | None, seed: int) -> None:
        if ours:
            super().__init__(ours.live_batch)
        else:
            Batch.__init__(self, 1, EPISODES_PER_PASS)
            self.lack = "this environment gives nothing but rewards. Use sarsa or olpomdp"
        self.env, self.inner = env, ours
        self._seed: int | None = seed
        self._observation: Any = None
        self._last: Any = None  # The observation that ended the last episode.

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        options = {"index": int(examples[0])} if self.inner else None
        self._observation, _ = self.env.reset(seed=self._seed, options=options)
        self._seed, self.active[0], self.loss[0] = None, True, 0
        if self.inner:
            self.reward_scale[0] = self.behind.reward_scale[0]

    def step(self, actions: Any) -> Transition:
        if not self.active[0]:
            return np.zeros(1), np.zeros(1, np.bool_), np.zeros(1, np.bool_)
        self._observation, reward, ended, cut, _ = self.env.step(int(actions[0]))
        if ended or cut:
            self.active[0], self._last = False, self._observation
        self.loss[0] = self.behind.loss[0] if self.inner else self.loss[0] - float(reward)
        return np.array([reward], float), np.array([ended], bool), np.array([cut > ended], bool)

    def candidates(self) -> CandidateBatch:
        seen = _as_batch(self._observation)
        if not self.active[0]:  # A truncated episode still shows its candidates.
            return CandidateBatch(unshared([], [], [[]]), np.empty(0, np.int32), seen.space)
        return seen

    def truncated_candidates(self) -> CandidateBatch:
        return _as_batch(self._last)

    def lengths(self) -> np.ndarray | None:
        return self.behind.lengths() if self.inner else None


class _VectorBatch(_WrappedBatch):
    """Steps a wrapped native vector env, which starts its episodes in its own autoreset mode.

    So stateful wrappers see what they expect. The env may start an episode before the learner asks
    for it, so `begin` cannot choose examples: they come in the order in which a run deals them.
    The env also plays on in idle slots, and those are hidden from the learner.

    Groups and chosen examples need a batch that is `driven`: it resets the env's slots itself.
    During each call it is the env's `Player`.
    """

    chosen: bytes | None

    def __init__(self, env: Any, seed: int) -> None:
        self.inner: StructuredVectorEnv = env.unwrapped
        super().__init__(self.inner.live_batch)
        self.env, self._seed = env, seed
        self._order, self._queue = np.random.default_rng([seed, 1]), np.empty(0, np.int64)
        self._wanted = np.zeros(self.size, np.bool_)  # The slots that the learner has started.
        self._observation: Any = None
        self.driven, self.chosen = self.inner.group > 1, None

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
            raise _not_candidates(seen)
        np.logical_and(self._wanted, self.behind.active, out=self.active)
        if self._is_own(seen) and self.active.tobytes() == self.behind.active.tobytes():
            return seen
        keep = np.repeat(self.active, np.diff(seen.offsets))
        return seen if keep.all() else subset(seen, keep)

    def _is_own(self, seen: Any) -> bool:
        """Whether these are the env's own states, in which just the active slots have actions."""
        return seen is self.inner.shown and not self.inner.max_episode_steps

    def truncated_candidates(self) -> CandidateBatch:
        return self._cut_states

    def step(self, actions: Any) -> Transition:
        inner, playing = self.inner, self._wanted & self.behind.active
        actions = np.maximum(actions, 0)
        if np.count_nonzero(self._wanted) < self.size:
            seen = self._observation
            unwanted = ~self._wanted & (np.diff(seen.offsets) > 0)
            actions[unwanted] = seen.actions[seen.offsets[:-1][unwanted]]
        self.reward_scale[:] = self.behind.reward_scale
        if self._is_own(self._observation):
            self.chosen = actions.tobytes()
        self._observation, rewards, ended, cut, finals = self._dealing(self.env.step, actions)
        own = inner.last_step
        over = own.terminated | own.truncated
        if np.logical_or(ended, cut).tobytes() != over.tobytes():
            raise InputError(
                "A wrapper of the vector env changes when episodes end, which the env beneath it "
                "cannot follow. Put that wrapper on a single env, or pass max_episode_steps."
            )
        self._wanted ^= over & playing
        self.active[:], self.loss[:], self._cut_states = self._wanted, own.loss, self._observation
        if finals is not None and own.truncated.any():
            pairs = zip(finals, self._observation, strict=True)
            self._cut_states = CandidateBatch.of([final or now for final, now in pairs])
        if inner.autoreset_mode is AutoresetMode.DISABLED and over.any() and not self.driven:
            self._observation, _ = self._dealing(self.env.reset, options={"reset_mask": over})
        return _earned(rewards, playing), own.terminated & playing, own.truncated & playing

    def _dealing(self, method: Any, *arguments: Any, **keywords: Any) -> Any:
        """Call `reset` or `step`. Episodes that it starts take the next examples of the pass.

        Of the info, it gives only the last states of episodes that a time limit may have cut.
        """
        inner = self.inner
        inner.player = self
        try:
            outcome = list(method(*arguments, **keywords))
            outcome[-1] = outcome[-1].get("final_obs") if inner.max_episode_steps else None
            return outcome
        finally:
            inner.player = self.chosen = None
            inner.settle()

    def deal(self, count: int) -> np.ndarray:
        while len(self._queue) < count:
            self._queue = np.concatenate([self._queue, self._order.permutation(self.n_examples)])
        dealt, self._queue = self._queue[:count], self._queue[count:]
        return dealt


class _RewardBatch(_WrappedBatch):
    """The env's own batch, for wrappers that are shown nothing but the rewards of a vector env.

    It is as fast as the bare env, since it makes no masks and no infos.
    """

    def __init__(self, env: Any, wrappers: list[VectorRewardWrapper]) -> None:
        super().__init__(own := env.unwrapped.batch())
        self.active, self.loss, self.reward_scale = own.active, own.loss, own.reward_scale
        self._wrappers, self._changes_rewards = wrappers[::-1], False

    def step(self, actions: Any) -> Transition:
        playing = self.active.copy()
        own, terminated, truncated = self.behind.step(actions)
        rewards = own.copy()
        for wrapper in self._wrappers:
            rewards = wrapper.rewards(rewards)
        self._changes_rewards = self._changes_rewards or not np.array_equal(rewards, own)
        return _earned(rewards, playing), terminated, truncated

    def truncated_candidates(self) -> CandidateBatch:
        return self.behind.truncated_candidates()

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        """These wrappers see one reward at a time, so they have no episode to copy."""
        self.behind.copy_slots(targets, sources)

    def _oracle_costs(self) -> np.ndarray:
        self._tell_if(self._changes_rewards)
        return self.behind.oracle_costs()


def _vector_wrappers(env: Any) -> list[Any]:
    """The user's wrappers, the outermost first."""
    if not isinstance(env, VectorWrapper):
        return []
    return [env] * (not isinstance(env, CheckedVectorEnv)) + _vector_wrappers(env.env)


def _sees_only_rewards(wrapper: Any) -> bool:
    kind, plain = type(wrapper), VectorRewardWrapper
    has_no_mask = not hasattr(wrapper, "action_masks")
    return kind.step is plain.step and kind.reset is plain.reset and has_no_mask


def _earned(rewards: Any, playing: np.ndarray) -> np.ndarray:
    """A wrapper's rewards, with 0 for the slots that took no action."""
    if np.asarray(rewards).shape != playing.shape:
        raise InputError(
            f"A wrapper's rewards have shape {np.shape(rewards)}, not {playing.shape}."
        )
    return np.where(playing, rewards, 0.0)


def _as_batch(seen: Any) -> CandidateBatch:
    if not isinstance(seen, Candidates):
        raise _not_candidates(seen)
    return CandidateBatch(seen.factors, seen._actions, seen.space, seen.clock)


def _not_candidates(seen: Any) -> InputError:
    return InputError(
        f"A wrapper turns observations into {type(seen).__name__}, "
        "but this agent reads Candidates. Remove that wrapper."
    )


def _same(observation: Any, own: Any) -> bool:
    return observation is own or (type(observation) is type(own) and observation == own)


def _equal(given: Any, own: np.ndarray) -> bool:
    """`np.array_equal`, but quicker where the two have the same bytes."""
    alike = isinstance(given, np.ndarray) and (given.dtype, given.shape) == (own.dtype, own.shape)
    return given.tobytes() == own.tobytes() if alike else np.array_equal(given, own)
