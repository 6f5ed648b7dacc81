"""The two beam perceptrons, which update along a good and a bad path after a search error.

A hypothesis is *good* while the reference gives each of its actions cost 0. With an optimal
reference, those are the paths that can still reach the gold output. With any other, they are the
reference's own trajectories, so the learner follows those where the gold output is out of reach.
"""

import dataclasses
from abc import abstractmethod
from collections import deque
from typing import Literal, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Forkable, Oracle, require
from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent, LinearSettings
from ..search.beam import Beam
from ..search.selection import diverged, top
from ..training.run import Run

# Updates are gathered for this many steps, so that one walk back along the paths serves them all.
_DELAY = 16


@dataclasses.dataclass(frozen=True)
class BeamLearnerSettings(LinearSettings):
    """The beam perceptrons' settings, beside those that every linear learner has."""

    passes: int = bounded(10, 1)
    rate: float = bounded(1.0, above=True)
    # The width of the beam, in training and in prediction: how many partial outputs are kept at
    # each step.
    beam: int = bounded(4, 1, 10_000)
    beam_norm: Literal["local", "global"] = "global"
    # In training, each action's score is raised by margin * its cost. A good action must then win
    # by that much, or there is an update.
    margin: float = bounded(1.0)


class _Step(NamedTuple):
    """One step of a search, with an entry for each child that was kept or is learned from."""

    candidates: CandidateBatch
    indices: np.ndarray  # Its candidate, or -1.
    previous: np.ndarray  # Its parent's entry in the step before.
    credit: np.ndarray  # The multiple of its whole path's features still to add to theta.


class BeamLearner(LinearAgent):
    """A search error is a beam with no good hypothesis, or a finished one whose best is bad."""

    learns_from = "oracle"
    Settings = BeamLearnerSettings
    settings: BeamLearnerSettings
    resumes: bool  # Whether the search goes on from the good hypothesis after an error.

    @abstractmethod
    def blame(self, ranks: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The share of an update that each bad hypothesis takes, given its rank among them and
        how many its example has. An example's shares sum to 1."""

    def train(self, run: Run, theta: np.ndarray) -> None:
        require(run.batch, Oracle, self.name)
        require(run.batch, Forkable, self.name)
        while run.going:
            self._learn_from(run, theta, Beam.starting(run.batch, run.deal(run.batch.size)))

    def _learn_from(self, run: Run, theta: np.ndarray, beam: Beam) -> None:
        good, entries = np.ones(beam.batch.size, bool), np.arange(beam.batch.size)
        since = np.zeros(beam.n_examples, int)  # The step at which each one's paths last parted.
        path: deque[_Step] = deque()
        steps = 0
        while beam.batch.size and not run.finished:
            step, beam, good, errors, entries = self._step(run, theta, beam, good, entries)
            path.append(step)
            steps += 1
            since[errors] = steps
            if steps % _DELAY == 0:
                self._update(theta, path)
                while len(path) > steps - since[beam.owners].min(initial=steps):
                    path.popleft()
        self._update(theta, path)

    def _step(
        self, run: Run, theta: np.ndarray, beam: Beam, good: np.ndarray, entries: np.ndarray
    ) -> tuple[_Step, Beam, np.ndarray, np.ndarray, np.ndarray]:
        """Extend the beam by one action. Gives the `_Step`, the next beam, which of its hypotheses
        are good, which examples had a search error, and each hypothesis's entry in the `_Step`."""
        candidates, costs = beam.batch.candidates(), beam.batch.oracle_costs()
        scores = candidates.scores(theta)
        if not np.isfinite(scores).all():
            raise diverged()
        children = beam.children(candidates, scores + self.settings.margin * costs)
        is_good = good[children.parents] & (np.append(costs, 0)[children.indices] <= 0)
        picks = beam.select(children, self.settings.beam)
        # Each example's best good child follows the picks, in case it is needed.
        rescues = top(np.where(is_good, children.scores, -np.inf), beam.groups(children.owners), 1)
        nodes = np.concatenate([picks, rescues])
        grown, good = beam.extended(children, nodes), is_good[nodes]
        picked = np.arange(len(nodes)) < len(picks)
        errors, ended = self._verdicts(grown, good, picked)

        credit = self._credit(grown, picked & ~good & errors[grown.owners], ~picked, errors)
        credit *= run.decayed(self.settings.rate, self.settings.decay)
        step = _Step(candidates, children.indices[nodes], entries[children.parents[nodes]], credit)

        stopped = ended | (errors & (not self.resumes))
        kept = np.flatnonzero((picked != errors[grown.owners]) & ~stopped[grown.owners])
        kept = kept[grown.owners[kept].argsort(kind="stable")]
        present, first = np.unique(children.owners[picks], return_index=True)
        run.count(
            int(np.count_nonzero(step.indices >= 0)), grown.batch.loss[first[stopped[present]]]
        )
        return step, grown.subset(kept), good[kept], errors, kept

    @staticmethod
    def _verdicts(
        grown: Beam, good: np.ndarray, picked: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each example: whether its search erred, and whether it has nothing left to do."""
        owners, size = grown.owners[picked], grown.n_examples
        present, first = np.unique(owners, return_index=True)
        unfinished = np.bincount(owners, grown.batch.active[picked], size)[present] > 0
        any_good = np.bincount(owners, good[picked], size)[present] > 0
        errors, ended = np.zeros(size, bool), np.zeros(size, bool)
        errors[present] = np.where(unfinished, ~any_good, ~good[first])
        ended[present] = ~np.where(errors[present], grown.batch.active[~picked], unfinished)
        return errors, ended

    def _credit(
        self, grown: Beam, blamed: np.ndarray, rescues: np.ndarray, errors: np.ndarray
    ) -> np.ndarray:
        """+1 for the good path of each example that erred, and -1 shared among its bad ones."""
        credit = (rescues & errors[grown.owners]).astype(float)
        owners = grown.owners[blamed]
        groups = grown.groups(owners)
        credit[blamed] = -self.blame(
            np.arange(len(owners)) - groups[owners], np.diff(groups)[owners]
        )
        return credit

    def _update(self, theta: np.ndarray, path: deque[_Step]) -> None:
        """Apply all pending updates in one walk back along the paths. Where a good and a bad path
        share their beginning, the two updates cancel."""
        owed: np.ndarray = np.zeros(0)
        for age, (candidates, indices, previous, credit) in enumerate(reversed(path)):
            credit[: len(owed)] += owed
            moved = (np.abs(credit) > 1e-9) & (indices >= 0)
            if moved.any():
                weights = np.bincount(indices[moved], credit[moved], len(candidates.actions))
                norm = candidates.squared_norms().mean() if self.settings.normalise else 1
                candidates.add_features(theta, weights / max(norm, 1e-12))
            owed = np.bincount(previous, credit)
            credit[:] = 0
            if age >= _DELAY and not (np.abs(owed) > 1e-9).any():
                break


class Incremental(BeamLearner):
    """The incremental perceptron with early update (Collins and Roark 2004).

    At an example's first search error: theta += phi(good path) - phi(best path), and stop.
    """

    name = "incremental"
    resumes = False

    def blame(self, ranks: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return (ranks == 0).astype(float)


class Laso(BeamLearner):
    """LaSO, learning as search optimisation (Daumé and Marcu 2005).

    At each search error: theta += phi(good path) - the mean phi of the beam's bad paths. The
    search then goes on from the good path alone.
    """

    name = "laso"
    resumes = True

    def blame(self, ranks: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return 1 / sizes
