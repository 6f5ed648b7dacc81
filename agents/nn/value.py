"""`StateValue`: a critic for actor-critic methods."""

import numpy as np
import torch

from spmdp_gym import CandidateBatch, Candidates
from spmdp_gym.features.factors import ENTRIES, NO_ENDS, NO_LINKS, STOP, WIDTH, Factors
from spmdp_gym.features.ids import FeatureSpace

from .bags import FeatureBag

_SPACE = FeatureSpace.hashed(16, 1, "critic")


class StateValue(FeatureBag):
    """V(s), linear in the mean of the state's features, hashed to 2**16 weights that start at 0."""

    def __init__(self) -> None:
        super().__init__(_SPACE.n_features, 1)

    def forward(self, states: Candidates | CandidateBatch) -> torch.Tensor:  # type: ignore[override]
        """One value for each state."""
        factors, count = states.factors, len(states.factors.offsets) - 1
        sizes, each = np.diff(factors.bounds[:, ENTRIES]), np.arange(count + 1, dtype=np.int32)
        runs = np.zeros((count, 5), np.int32)
        runs[:, STOP], runs[:, WIDTH] = sizes, 1
        values = factors.values * np.repeat(1 / np.maximum(sizes, 1).astype(np.float32), sizes)
        bounds = np.column_stack([factors.bounds[:, ENTRIES], each, 0 * each])
        # Each state becomes one candidate, which has all of its entries.
        whole = Factors(_SPACE.place(factors.rows), values, runs, NO_LINKS, NO_ENDS, bounds, each)
        return super().forward(CandidateBatch(whole, 0 * each[1:], _SPACE))[:, 0]
