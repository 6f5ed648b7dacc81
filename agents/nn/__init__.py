"""PyTorch modules that read candidates, for agents of your own. They need the extra `neural`."""

from typing import TYPE_CHECKING, Any

from spmdp_gym.errors import import_extra

if TYPE_CHECKING:
    from .scorer import CandidateScorer
    from .value import StateValue

__all__ = ["CandidateScorer", "StateValue"]

# Imported on first use, so that listing the names needs no torch.
_MODULES = {"CandidateScorer": "scorer", "StateValue": "value"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_extra(f"{__name__}.{_MODULES[name]}", "neural"), name)
