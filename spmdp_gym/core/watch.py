"""Finds out what a user's wrappers change, by comparing each step with the env beneath them.

A wrapper's class does not tell: any `step` method may change the reward alone, or everything.
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from .adapter import adapter_of
from .candidates import CandidateBatch, Candidates
from .envs.single import StructuredEnv
from .envs.spaces import CandidatesSpace, LegalActionBatch, LegalActions
from .envs.vector import StructuredVectorEnv
from .gym_batch import is_native, structured
from .narrowing import allowed, mask_method, narrowed


class Watch(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Goes around all other wrappers, and removes the candidates that their masks forbid.

    It calls `on_change` whenever they have changed an observation, an action or a mask.
    """

    def __init__(self, env: Any, on_change: Callable[[], None]) -> None:
        super().__init__(env)
        self.changes_rewards = False
        self._on_change, self._method = on_change, mask_method(env)
        self._inner: StructuredEnv | None = None if adapter_of(env) else structured(env)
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
        if self._inner is None or not _same(observation, self._inner.shown):
            self._on_change()
        return observation


class VectorWatch(VectorWrapper):
    """`Watch` for the wrappers of a native vector env."""

    def __init__(self, env: Any, on_change: Callable[[], None]) -> None:
        super().__init__(env)
        self.changes_rewards = False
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
        given = info.get("action_mask") if isinstance(info, dict) else None
        if observations is inner.shown and self._method is None and _equal(given, inner.masks):
            return observations
        if isinstance(observations, CandidateBatch):
            observations = narrowed(observations, allowed(info, self._method, inner.masks.shape))
            if isinstance(self.action_space, LegalActionBatch):
                self.action_space.legal = observations.actions, observations.offsets
        if not _same(observations, inner.shown):
            self._on_change()
        return observations


def watched(env: Any, on_change: Callable[[], None] = lambda: None) -> Any:
    """`env` in a `Watch`, if it has wrappers and its observations are still candidates."""
    if isinstance(env, Watch | VectorWatch):
        return env
    adapter = adapter_of(env)
    if adapter is None and is_native(env):
        return env
    many = isinstance(env, VectorEnv)
    space = env.single_observation_space if many else env.observation_space
    has_candidates = isinstance(space, CandidatesSpace)
    if adapter or not (has_candidates and space == structured(env).observation_space):
        on_change()
    if env is adapter or not has_candidates:
        return env
    return VectorWatch(env, on_change) if many else Watch(env, on_change)


def _same(observation: Any, own: Any) -> bool:
    return observation is own or (type(observation) is type(own) and observation == own)


def _equal(given: Any, own: np.ndarray) -> bool:
    """`np.array_equal`, but quicker where the two have the same bytes."""
    alike = isinstance(given, np.ndarray) and (given.dtype, given.shape) == (own.dtype, own.shape)
    return given.tobytes() == own.tobytes() if alike else np.array_equal(given, own)
