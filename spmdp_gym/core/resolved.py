"""Finds out, once, what kind of env a user has given to `learn` or `evaluate`.

It may be one of ours or another library's, single or vector, bare or wrapped. `ResolvedEnv` hides
those differences, and gives a `Batch` for each.
"""

from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ..errors import InputError
from .adapter import Adapter, adapter_of
from .batch import Batch
from .envs.planning import PlanningEnv
from .envs.single import StructuredEnv
from .losses import FunctionLossBatch
from .spaces import CandidatesSpace
from .wrapped import CheckedEnv, CheckedVectorEnv, batch_through


class ResolvedEnv:
    """A user's env, with all that an agent needs to know of it."""

    def __init__(self, env: Any) -> None:
        if isinstance(getattr(env, "unwrapped", None), PlanningEnv):
            raise InputError(
                "An env from for_inputs is for search, and has no gold output to learn from or to "
                "score by. Use the env that it came from, or its for_split."
            )
        adapter = adapter_of(env)
        # Beneath the wrappers: our single env, or the adapter around another library's.
        self.base: StructuredEnv | Adapter = adapter or structured(env)
        self.is_native = not adapter and is_native(env)
        self.is_vector = isinstance(env, VectorEnv)
        self.group = env.unwrapped.group if self.is_vector else 1  # Slots that share an example.
        # Whether a wrapper has been seen to change observations, actions or masks. A model that
        # learned through such a wrapper cannot predict without it.
        self.changes_states = False
        self.env = env  # What to call `reset` and `step` on.
        if self.is_native:
            return
        space = env.single_observation_space if self.is_vector else env.observation_space
        self.changes_states = bool(adapter) or space != self.base.observation_space
        if env is not adapter and isinstance(space, CandidatesSpace):
            kind = CheckedVectorEnv if self.is_vector else CheckedEnv
            self.env = kind(env, lambda: setattr(self, "changes_states", True))

    @property
    def ours(self) -> StructuredEnv:
        """Our single env, for an agent that needs examples. Another library's env is refused."""
        return structured(self.base)

    @property
    def is_generated(self) -> bool:
        """Whether every episode can have a fresh example."""
        base = self.base
        return isinstance(base, StructuredEnv) and base.index_limit > base.n_examples

    def batch(self, size: int, seed: int) -> Batch:
        """Idle slots for a learner. A bare env gives `size` of them, in its own fast batch.

        A wrapped env is stepped through its wrappers, so it has as many slots as it was made with.
        """
        if not self.is_native:
            ours = self.base if isinstance(self.base, StructuredEnv) else None
            return batch_through(self.env, ours, seed)
        batch = self.ours.batch(size)
        if isinstance(batch, FunctionLossBatch):
            batch.for_learner = True
        return batch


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


def is_native(env: Any) -> bool:
    """Whether a learner may step the env's `Batch` directly: no wrapper, subclass or time
    limit is skipped."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = env.env
    if getattr(env, "max_episode_steps", None):
        return False
    kind = type(getattr(env, "single_env", env) if env is env.unwrapped else env)
    return kind.step is StructuredEnv.step and kind.reset is StructuredEnv.reset
