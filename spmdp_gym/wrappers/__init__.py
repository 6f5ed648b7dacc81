"""Wrappers that let other RL libraries play our envs, and let our agents play other envs."""

from .candidate import CandidateObservation
from .dense import DenseObservation
from .feature_functions import TileCoding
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
