"""Beam search over many examples in lockstep."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch

from .scorer import Scorer
from .selection import log_gibbs, spread, top


class Children(NamedTuple):
    """Every extension of a beam's hypotheses, grouped by example. A finished one just stays."""

    parents: np.ndarray  # The hypothesis.
    indices: np.ndarray  # The candidate's flat index, or -1 to stay.
    actions: np.ndarray
    scores: np.ndarray  # Of the whole path.
    owners: np.ndarray  # The example, ascending.


class Beam:
    """Hypotheses, one in each slot of a forkable batch, grouped by example and best first."""

    def __init__(self, batch: Any, owners: np.ndarray, scores: np.ndarray, n_examples: int) -> None:
        self.batch, self.owners, self.scores, self.n_examples = batch, owners, scores, n_examples

    @classmethod
    def starting(cls, batch: Any, examples: np.ndarray) -> "Beam":
        """One hypothesis for each of `examples`, which are then numbered from 0."""
        slots = np.arange(len(examples))
        batch.start(slots, examples)
        return cls(batch.fork(slots), slots, np.zeros(len(slots)), len(slots))

    def children(self, candidates: CandidateBatch, step_scores: np.ndarray) -> Children:
        """All extensions, given each candidate's score."""
        parents = spread(candidates, np.arange(self.batch.size))
        columns = [parents, np.arange(len(parents)), candidates.actions]
        columns.append(self.scores[parents] + step_scores)
        if len(done := np.flatnonzero(~self.batch.active)):
            at, none = candidates.offsets[done], np.full(len(done), -1)
            stays = (done, none, none, self.scores[done])
            columns = [np.insert(c, at, stay) for c, stay in zip(columns, stays, strict=True)]
        return Children._make([*columns, self.owners[columns[0]]])

    def select(self, children: Children, width: int) -> np.ndarray:
        """Each example's `width` best children that are in distinct states, best first."""
        groups = self.groups(children.owners)
        tried = width
        while True:
            picks = top(children.scores, groups, tried)
            if width == 1:
                return picks
            picks = picks[self.extended(children, picks).distinct()]
            found = self.groups(children.owners[picks])
            if ((np.diff(found) >= width) | (np.diff(groups) <= tried)).all():
                return picks[np.arange(len(picks)) - found[children.owners[picks]] < width]
            tried *= 3

    def extended(self, children: Children, picks: np.ndarray) -> "Beam":
        """The beam of these children."""
        batch = self.batch.fork(children.parents[picks])
        batch.step(children.actions[picks])
        return Beam(batch, children.owners[picks], children.scores[picks], self.n_examples)

    def subset(self, kept: np.ndarray) -> "Beam":
        """The beam of these hypotheses."""
        return Beam(self.batch.fork(kept), self.owners[kept], self.scores[kept], self.n_examples)

    def distinct(self) -> np.ndarray:
        """The first hypothesis of each example and state."""
        keys, kinds = self.batch.keys(), 2 * self.owners + self.batch.active
        order = np.lexsort((keys, kinds))
        first = np.ones(len(order), np.bool_)
        first[1:] = (np.diff(keys[order]) != 0) | (np.diff(kinds[order]) != 0)
        return np.sort(order[first])

    def groups(self, owners: np.ndarray) -> np.ndarray:
        """Where each example begins in ascending `owners`, and then their length."""
        return owners.searchsorted(np.arange(self.n_examples + 1))

    def finished(self) -> np.ndarray:
        """For each hypothesis, whether all of its example's are finished."""
        return np.bincount(self.owners, self.batch.active, self.n_examples)[self.owners] == 0


def search(
    batch: Any, scorer: Scorer, width: int, temperature: float | None
) -> Iterator[list[tuple[Any, float]]]:
    """For each of the batch's examples, up to `width` distinct (output, score), best first.

    A score is a sum of log-probabilities at `temperature`, or, with None, of raw scores.
    """
    for first in range(0, batch.n_examples, batch.size):
        examples = np.arange(first, min(first + batch.size, batch.n_examples))
        beam, current = Beam.starting(batch, examples), scorer.starting(examples)
        found: list[list[tuple[Any, float]]] = [[] for _ in range(beam.n_examples)]
        while True:
            finished = beam.finished()
            for slot in np.flatnonzero(finished).tolist():
                found[beam.owners[slot]].append((beam.batch.output(slot), beam.scores.item(slot)))
            if finished.all():
                break
            if finished.any():
                kept = np.flatnonzero(~finished)
                beam, current = beam.subset(kept), current.subset(kept)
            candidates = beam.batch.candidates()
            scores = current.scores(beam.batch, candidates)
            if temperature is not None:
                scores = log_gibbs(candidates, scores / np.float64(temperature))
            children = beam.children(candidates, scores)
            picks = beam.select(children, width)
            beam = beam.extended(children, picks)
            current = current.extended(children.parents[picks], children.indices[picks])
        yield from found
