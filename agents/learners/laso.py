"""LaSO, learning as search optimisation (Daumé and Marcu 2005)."""

import numpy as np

from ..base.beam_learner import BeamLearner


class Laso(BeamLearner):
    """At each search error: theta += phi(good path) - the mean phi of the beam's bad paths. The
    search then goes on from the good path alone."""

    name = "laso"
    resumes = True

    def blame(self, ranks: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return 1 / sizes
