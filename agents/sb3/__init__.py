"""Stable-Baselines3: a policy that scores candidates, and a `VecEnv` over the native batch."""

from typing import TYPE_CHECKING, Any

from spmdp_gym.errors import import_extra

if TYPE_CHECKING:
    from .policy import CandidatePolicy
    from .vec_env import NativeVecEnv, explore_legally

__all__ = ["CandidatePolicy", "NativeVecEnv", "explore_legally"]

# Imported on first use, since a saved `Ppo` model predicts without torch.
_MODULES = {"CandidatePolicy": "policy", "NativeVecEnv": "vec_env", "explore_legally": "vec_env"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_extra(f"{__name__}.{_MODULES[name]}", "sb3"), name)


def __dir__() -> list[str]:
    return __all__
