"""The incremental perceptron with early update (Collins and Roark 2004)."""

import numpy as np

from ..base.beam_learner import BeamLearner


class Incremental(BeamLearner):
    """At an example's first search error: theta += phi(good path) - phi(best path), and stop."""

    name = "incremental"
    resumes = False

    def blame(self, ranks: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return (ranks == 0).astype(float)
