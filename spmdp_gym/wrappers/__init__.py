"""Wrappers that let other RL libraries play our envs, and let our agents play other envs."""

from .candidate import CandidateObservation, TileCoding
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
