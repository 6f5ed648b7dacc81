"""PyTorch modules that read candidates, for agents of your own. They need the extra `neural`."""

from spmdp_gym.errors import import_extra

import_extra("torch", "neural")

from .scorer import CandidateScorer  # noqa: E402
from .value import StateValue  # noqa: E402

__all__ = ["CandidateScorer", "StateValue"]
