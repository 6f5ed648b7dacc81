"""The base of `DenseObservation`, `PaddedCandidates`, `MaskedObservation` and the `dense/` ids.

Each of them defines only an `ArrayBuilder`, which turns observations into arrays. The two wrappers
here apply a builder to a single env and to a vector env.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.error import DependencyNotInstalled
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from ..core.candidates import CandidateBatch, Candidates
from ..core.envs.single import StructuredEnv
from ..core.envs.vector import StructuredVectorEnv
from ..core.masks import allowed, mask_method
from ..core.problem import Examples, Problem
from ..core.resolved import is_native, structured
from ..core.spaces import CandidatesSpace
from ..errors import InputError
from ..features.ids import FeatureSpace

_RANDOM_STEPS = 200


class ArrayBuilder(ABC):
    """Turns observations into arrays. It keeps no episode's state, so envs can share one."""

    space: gymnasium.Space[Any]  # The space of one converted observation.
    hidden: tuple[str, ...] = ()  # The keys to remove from each step's info.

    @abstractmethod
    def one(self, observation: Any, mask: np.ndarray) -> Any:
        """Convert a single env's observation. `mask` is its `info["action_mask"]`."""

    @abstractmethod
    def many(self, observations: Any, masks: np.ndarray) -> Any:
        """Convert a vector env's batch of observations."""


class MaskTracker:
    """Keeps the latest action mask of `env`, whose wrappers may forbid some legal actions."""

    def __init__(self, env: Any) -> None:
        self._method, self._is_bare = mask_method(env), is_native(env)
        self._latest: np.ndarray | None = None

    def read(self, info: dict[str, Any]) -> np.ndarray:
        """The mask after a reset or a step. It also goes into `info`."""
        mask = info["action_mask"]
        if not self._is_bare:
            before, self._latest = self._latest, allowed(info, self._method, np.shape(mask))
            if "_action_mask" in info:  # A vector env's info may leave out slots that stood still.
                still = ~info["_action_mask"]
                self._latest[still] = True if before is None else before[still]
            mask = info["action_mask"] = self._latest.astype(np.int8)
        return mask

    def narrow(self, mask: np.ndarray) -> np.ndarray:
        """`mask`, less the actions that the latest info forbids."""
        return mask if self._latest is None else np.logical_and(mask, self._latest)


class ArrayWrapper(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Applies a builder to a single env. Given a vector env, it gives the vector wrapper."""

    builder_class: ClassVar[Callable[..., ArrayBuilder]]

    def __new__(cls, env: Any = None, *arguments: Any, **settings: Any) -> Any:
        if isinstance(env, VectorEnv):
            return VectorArrayWrapper(env, cls.builder_class(env, *arguments, **settings))
        return super().__new__(cls)

    def __init__(self, env: Any, **settings: Any) -> None:
        self.builder = type(self).builder_class(env, **settings)
        # NumPy's values become Python's, so that the env's spec can be written as JSON.
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
        RecordConstructorArgs.__init__(self, **plain)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = self.builder.space
        self._masks = MaskTracker(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self.builder.one(observation, self._masks.read(info)), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        for key in self.builder.hidden:
            info.pop(key, None)
        mask = self._masks.read(info)
        return self.builder.one(observation, mask), reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Which actions are legal."""
        return self._masks.narrow(self.env.get_wrapper_attr("action_masks")())


class VectorArrayWrapper(VectorWrapper):
    """Applies a builder to a vector env, in any autoreset mode."""

    def __init__(self, env: VectorEnv, builder: ArrayBuilder) -> None:
        super().__init__(env)
        self.builder = builder
        self.single_observation_space = builder.space
        self.observation_space = batch_space(builder.space, env.num_envs)
        self._masks = MaskTracker(env)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        self._masks.read(info)
        # After a partial reset, the info of Gymnasium's own vector envs lacks the other slots.
        return self.builder.many(observations, self.action_masks()), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for key in self.builder.hidden:
            info.pop(key, None)
        masks = self._masks.read(info)
        for each in (info, info.get("final_info", {})):
            if "prediction" in each:
                each["prediction"] = each["prediction"].view(_Predictions)
        if "final_obs" in info:
            final_masks = info["final_info"]["action_mask"]
            finals = np.full(self.num_envs, None).view(_FinalObservations)
            for slot in np.flatnonzero(info["_final_obs"]).tolist():
                finals[slot] = self.builder.one(info["final_obs"][slot], final_masks[slot])
            info = info | {"final_obs": finals}
        return self.builder.many(observations, masks), rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Which actions are legal, a row for each slot."""
        base: Any = self.unwrapped
        native = isinstance(base, StructuredVectorEnv)
        own = base.action_masks() if native else np.stack(base.call("action_masks"))
        return self._masks.narrow(own)


def vectorised(env: Any, size: int, mode: AutoresetMode) -> VectorEnv | None:
    """A native vector env with the same wrappers as `env`. None if one of them is the user's."""
    kind: Any = type(env)
    if isinstance(env, ArrayWrapper):
        plain = kind.step is ArrayWrapper.step and kind.reset is ArrayWrapper.reset
        below = vectorised(env.env, size, mode) if plain else None
        return None if below is None else VectorArrayWrapper(below, env.builder)
    return StructuredVectorEnv(structured(env), size, mode) if is_native(env) else None


def inner_env(env: Any) -> StructuredEnv:
    """Our env inside `env`'s wrappers. For a vector env, it is one that stands for all slots."""
    base = getattr(env, "unwrapped", env)
    if isinstance(base, SyncVectorEnv | AsyncVectorEnv):
        return structured(base.get_attr("unwrapped")[0])
    return structured(env)


def single_space(env: Any) -> gymnasium.Space[Any]:
    """The space of one observation."""
    return env.single_observation_space if isinstance(env, VectorEnv) else env.observation_space


def inner_env_with_candidates(env: Any, user: str) -> StructuredEnv:
    """`inner_env(env)`. Raises, naming the wrapper `user`, if observations are not `Candidates`."""
    inner = inner_env(env)
    if not isinstance(single_space(env), CandidatesSpace):
        raise InputError(f"{user} reads Candidates, so it must be the first observation wrapper.")
    return inner


def as_candidates(observations: Any) -> Candidates | CandidateBatch:
    """Join the tuple that Gymnasium's own vector envs give into a batch. Others pass through."""
    return CandidateBatch.of(observations) if isinstance(observations, tuple) else observations


def random_play(
    problem: Problem, examples: Examples, rng: np.random.Generator | np.random.RandomState
) -> Iterator[CandidateBatch]:
    """The states of each step, as random actions play the start of every example at once."""
    batch = problem.batch(problem.encode(examples), len(examples))
    batch.start(np.arange(batch.size), np.arange(batch.size))
    for _ in range(_RANDOM_STEPS):
        if not batch.active.any():
            break
        yield (states := batch.candidates())
        drawn = states.offsets[:-1] + (rng.random(batch.size) * np.diff(states.offsets)).astype(int)
        batch.step(states.actions.take(drawn, mode="clip"))


def with_vocabulary(space: Any, features: FeatureSpace | None) -> Any:
    """Attach the vocabulary to `space`. Libraries save that with a model, so we can check it."""
    space.features = features
    return space


def features_of(space: Any) -> FeatureSpace | None:
    """The vocabulary that `with_vocabulary` attached to `space`, or None."""
    return getattr(space, "features", None)


# Gymnasium's vector `NumpyToTorch` and its relatives convert every array in `info`. They fail on an
# array of Python objects, as at the end of an episode, unless its class is registered with them.


class _Predictions(np.ndarray):
    """An array of predictions. Conversion leaves it as it is."""


class _FinalObservations(np.ndarray):
    """An array with an observation or None for each slot. Conversion goes slot by slot."""


# Without Gymnasium's extra `array-api` there are no such wrappers.
with contextlib.suppress(ImportError, DependencyNotInstalled):
    from gymnasium.wrappers.array_conversion import array_conversion

    @array_conversion.register(_Predictions)
    def _keep(value: _Predictions, xp: Any, device: Any = None) -> _Predictions:
        return value

    @array_conversion.register(_FinalObservations)
    def _convert_each(value: _FinalObservations, xp: Any, device: Any = None) -> _FinalObservations:
        converted = value.copy()
        for slot, observation in enumerate(value):
            converted[slot] = array_conversion(observation, xp, device)
        return converted
