"""PyTorch modules that read candidates, for agents of your own. They need the extra `neural`."""

from typing import TYPE_CHECKING, Any

from spmdp_gym.errors import import_extra

if TYPE_CHECKING:
    from .modules import CandidateScorer, StateValue

__all__ = ["CandidateScorer", "StateValue"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that listing the names needs no torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_extra(f"{__name__}.modules", "neural"), name)
