"""Fixed-shape views for generic RL libraries. Each wraps a single env or a vector env."""

from .dense import DenseObservation
from .masked import MaskedObservation
from .padded import PaddedCandidates, unpad
from .text import TextObservation

__all__ = ["DenseObservation", "MaskedObservation", "PaddedCandidates", "TextObservation", "unpad"]
