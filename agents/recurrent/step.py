"""One step of a batch, as the network reads it.

The network gives a logit to each pair of a *run* and an offset (see `features/factors.py`), in one
matrix product. A candidate's score is the sum of its terms' logits, which is a linear score with
the logits as weights. So the linear kernels read the scores out, and carry their gradient back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.features.factors import ENTRIES, RUNS, START, STOP
from spmdp_gym.features.ids import SLACK, FeatureSpace
from spmdp_gym.features.terms import expand

from .table import Bags


class Runs(NamedTuple):
    """The runs of some steps. A *cell* is a state: step * slots + slot."""

    cells: np.ndarray
    focus: np.ndarray  # From `Focused.focus`. Empty if the layout is not focused.
    features: Bags | None


class Terms(NamedTuple):
    """The terms of the candidates that were played."""

    cells: np.ndarray
    runs: np.ndarray
    symbols: np.ndarray


class Step:
    """`focus` is the batch's. `embedded` says whether the network reads the features."""

    def __init__(
        self, candidates: CandidateBatch, focus: np.ndarray, n_symbols: int, embedded: bool
    ) -> None:
        f = candidates.factors
        slots = np.arange(len(candidates)).repeat(np.diff(f.bounds[:, RUNS]))
        features = None
        if embedded:
            base, space = f.bounds[slots, ENTRIES], candidates.space
            features = Bags.cut(f.rows, f.values, base + f.runs[:, START], base + f.runs[:, STOP])
            if space.exact:
                features = features._replace(rows=features.rows // space.stride)
        self.candidates, self.runs = candidates, Runs(slots, focus, features)
        self.n_logits, self._n_symbols = len(slots) * n_symbols, n_symbols
        numbers = np.arange(len(slots), dtype=np.int32)
        runs, bounds = f.runs.copy(), f.bounds.copy()
        bounds[:, ENTRIES] = bounds[:, RUNS]
        runs[:, START] = numbers - bounds[slots, RUNS]
        runs[:, STOP] = runs[:, START] + 1
        rows, values = numbers * np.int32(n_symbols), np.ones(len(slots), np.float32)
        self._readout = CandidateBatch(
            f._replace(rows=rows, values=values, runs=runs, bounds=bounds),
            candidates.actions,
            FeatureSpace(self.n_logits + SLACK, n_symbols, True, "logits"),
        )

    def scores(self, logits: np.ndarray, theta: np.ndarray | None) -> np.ndarray:
        """Every candidate's score. `logits` is flat, begins with this step's, and has `SLACK`."""
        scores = self._readout.scores(logits[: self.n_logits + SLACK])
        return scores if theta is None else scores + self.candidates.scores(theta)

    def add_gradient(self, of_logits: np.ndarray, of_scores: np.ndarray) -> None:
        """The transpose of `scores`."""
        self._readout.add_features(of_logits[: self.n_logits + SLACK], of_scores)

    def terms(self, slots: np.ndarray, indices: np.ndarray) -> Terms:
        """The terms of flat candidate `indices[i]` of `slots[i]`, in cell i. Index -1 has none."""
        _, ids, starts = expand(self._readout.factors, slots, indices)
        cells = np.arange(len(slots)).repeat(np.diff(starts))
        return Terms(cells, *np.divmod(ids.astype(np.int64), self._n_symbols))


def joined(steps: Sequence[Step], played: Sequence[np.ndarray]) -> tuple[Runs, Terms]:
    """Consecutive steps as one, given the flat indices that each played."""
    slots, before = np.arange(len(played[0])), 0
    cells, terms = [], []
    for time, (step, indices) in enumerate(zip(steps, played, strict=True)):
        first, each = time * len(slots), step.terms(slots, indices)
        cells.append(first + step.runs.cells)
        terms.append(Terms(first + each.cells, before + each.runs, each.symbols))
        before += len(step.runs.cells)
    bags = [step.runs.features for step in steps if step.runs.features is not None]
    focus = np.concatenate([step.runs.focus for step in steps])
    runs = Runs(np.concatenate(cells), focus, Bags.join(bags) if bags else None)
    return runs, Terms._make(map(np.concatenate, zip(*terms, strict=True)))
