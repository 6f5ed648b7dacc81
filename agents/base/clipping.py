"""Clipping action values to the range of their targets."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ..training.run import Run


class TargetRange:
    """The lowest and the highest target of a run so far.

    If a right label earns 1 and a wrong one 0, a value of 1.3 for a right label does no harm.
    Least squares would still pull it back to 1, at the cost of the cases that are hard to fit.
    """

    def __init__(self, run: "Run") -> None:
        self._range = np.array([np.inf, -np.inf])
        run.keep(target_range=self._range)

    def skip_beyond(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """NaN, which `regress` skips, for each target that its value equals once it is clipped."""
        low = self._range[0] = np.fmin.reduce(targets, initial=self._range[0])
        high = self._range[1] = np.fmax.reduce(targets, initial=self._range[1])
        if not low < high:
            return targets
        return np.where(np.maximum(np.minimum(values, high), low) == targets, np.nan, targets)
