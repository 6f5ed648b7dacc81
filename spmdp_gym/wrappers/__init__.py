"""Our envs as arrays or text for other libraries, and other envs as candidates for our agents."""

from .candidate import CandidateObservation
from .coding import TileCoding
from .dense import DenseObservation
from .masked import MaskedObservation
from .padded import PaddedCandidates, unpad
from .text import TextObservation

__all__ = [
    "CandidateObservation",
    "DenseObservation",
    "MaskedObservation",
    "PaddedCandidates",
    "TextObservation",
    "TileCoding",
    "unpad",
]
