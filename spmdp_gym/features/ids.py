"""Feature ids. An id is a *row* (a fact about the state) plus an *offset* (about the action)."""

import zlib
from typing import NamedTuple

import numpy as np

from ..errors import InputError

# Stable-Baselines3 casts ids to float32, which is exact up to here.
MAX_FEATURES = 2**24

# Kernels read weights eight at a time, so every weight vector ends with this many unused ids.
SLACK = 8


class FeatureSpace(NamedTuple):
    """Describes a set of feature ids. A model fits an observation when their spaces are equal."""

    n_features: int
    stride: int  # Every offset is below this. Exact rows are multiples of it.
    exact: bool  # False when rows are hashed, so that two features may share an id.
    vocabulary: str  # A digest of whatever gives the ids their meaning.

    @classmethod
    def of_rows(cls, n_rows: int, n_offsets: int, vocabulary: str) -> "FeatureSpace":
        """Exact ids for rows 0..n_rows-1 while they fit, and hashed ones beyond."""
        stride = padded(n_offsets)
        needed = n_rows * stride + SLACK
        return cls(min(needed, MAX_FEATURES), stride, needed <= MAX_FEATURES, vocabulary)

    @classmethod
    def hashed(cls, bits: int, n_offsets: int, vocabulary: str) -> "FeatureSpace":
        """2**bits ids, shared by any number of rows."""
        return cls(2**bits, padded(n_offsets), False, vocabulary)

    @property
    def row_limit(self) -> int:
        """Rows below this leave room for every offset. A kernel's own hash must stay below it."""
        return self.n_features - self.stride - SLACK + 1

    def sized(self, theta: np.ndarray) -> np.ndarray:
        """Return `theta`, after checking that it has one weight for each id."""
        if theta.shape != (self.n_features,):
            raise InputError(
                f"theta has shape {theta.shape}, but these features need "
                f"({self.n_features},). Size it with env.unwrapped.n_features."
            )
        return theta

    def place(self, rows: np.ndarray) -> np.ndarray:
        """The id at offset 0 of each numbered (or, if not `exact`, hashed) row."""
        if self.exact:
            return rows.astype(np.int32, copy=False) * np.int32(self.stride)
        mixed = (rows.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        return ((mixed >> np.uint64(32)) % np.uint64(self.row_limit)).astype(np.int32)


def padded(n_offsets: int) -> int:
    """Round a row's length up, so that no vector instruction touches two rows."""
    if n_offsets == 1:
        return 1
    return 4 if n_offsets <= 4 else -(-n_offsets // 8) * 8


def stable_hash(name: str) -> int:
    """A 32-bit hash that is the same in every process and release."""
    return zlib.crc32(name.encode("utf-8", "surrogatepass"))


def aligned_zeros(size: int) -> np.ndarray:
    """Zero float32 weights that start on a cache line, so that a row spans as few as it can."""
    buffer = np.zeros(size + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + size]
