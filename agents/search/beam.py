"""Beam search over many examples in lockstep."""

from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Recyclable

from .ancestry import Ancestry
from .ranking import contenders, first_distinct
from .scorer import Scorer
from .selection import log_gibbs, top


class Children(NamedTuple):
    """Extensions of a beam's hypotheses, grouped by example. A finished one just stays."""

    parents: np.ndarray  # The hypothesis.
    indices: np.ndarray  # The candidate's flat index, or -1 to stay.
    actions: np.ndarray
    scores: np.ndarray  # Of the whole path.
    owners: np.ndarray  # The example, ascending.


class Beam:
    """Hypotheses, grouped by example and best first. Each is in a slot of a forkable batch."""

    def __init__(
        self,
        batch: Any,
        owners: np.ndarray,
        scores: np.ndarray,
        n_examples: int,
        slots: np.ndarray | None = None,
    ) -> None:
        self.batch, self.owners, self.scores, self.n_examples = batch, owners, scores, n_examples
        self.slots = np.arange(batch.size) if slots is None else slots  # Each hypothesis's.

    @classmethod
    def starting(cls, batch: Any, examples: np.ndarray) -> "Beam":
        """One hypothesis for each of `examples`, which are then numbered from 0."""
        slots = np.arange(len(examples))
        batch.start(slots, examples)
        return cls(batch.fork(slots), slots, np.zeros(len(slots)), len(slots))

    def children(self, candidates: CandidateBatch, step_scores: np.ndarray) -> Children:
        """All extensions, given each candidate's score."""
        return self._contenders(candidates, step_scores, 0)

    def select(self, children: Children, width: int) -> np.ndarray:
        """Each example's `width` best children that are in distinct states, best first."""
        groups, tried = self.groups(children.owners), width
        while True:
            picks = top(children.scores, groups, tried)
            kept, enough = self._distinct(children, picks, width, tried)
            if enough:
                return picks[kept]
            tried *= 3

    def best(
        self, candidates: CandidateBatch, scores: np.ndarray, width: int
    ) -> tuple[Children, np.ndarray]:
        """`children` and `select` in one, without listing the children that have no chance."""
        # Some children are often in one state. Where that is cheap to check, spares save a retry.
        tried = width + width // 2 if _recycles(self.batch) else width
        while True:
            children = self._contenders(candidates, scores, tried)
            kept, enough = self._distinct(children, np.arange(len(children.parents)), width, tried)
            if enough:
                return children, kept
            tried *= 3

    def extended(self, children: Children, picks: np.ndarray) -> "Beam":
        """The beam of these children, with hypothesis i in slot i."""
        batch = self.batch.fork(self.slots[children.parents[picks]])
        batch.step(children.actions[picks])
        return Beam(batch, children.owners[picks], children.scores[picks], self.n_examples)

    def recycled(self, children: Children, picks: np.ndarray, ancestry: Ancestry) -> "Beam":
        """The beam of these children, made in this one's slots if it can be. That spoils this one.

        A fork copies whole states, which would make the search quadratic in an input's length.
        """
        parents, owners = children.parents[picks], children.owners[picks]
        if _recycles(self.batch) and np.array_equal(owners, self.owners):
            slots, *copies = ancestry.inherit(self.slots, parents)
            self.batch.overwrite(*copies)
            actions = np.empty_like(slots)
            actions[slots] = children.actions[picks]
            self.batch.advance(actions)
            beam = Beam(self.batch, owners, children.scores[picks], self.n_examples, slots)
        else:
            beam = self.extended(children, picks)
        ancestry.add(parents)
        return beam

    def subset(self, kept: np.ndarray) -> "Beam":
        """The beam of these hypotheses, with hypothesis i in slot i."""
        batch = self.batch.fork(self.slots[kept])
        return Beam(batch, self.owners[kept], self.scores[kept], self.n_examples)

    def _contenders(self, candidates: CandidateBatch, scores: np.ndarray, count: int) -> Children:
        flat = candidates.offsets, candidates.actions, np.asarray(scores, np.float64)
        return Children._make(contenders(self.slots, self.scores, self.owners, *flat, count))

    def _distinct(
        self, children: Children, picks: np.ndarray, width: int, tried: int
    ) -> tuple[np.ndarray, bool]:
        """See `first_distinct`."""
        owners, active = children.owners[picks], np.ones(len(picks), np.bool_)
        if width == 1:
            return np.arange(len(picks)), True
        if _recycles(self.batch):
            slots = self.slots[children.parents[picks]]
            keys = self.batch.keys_after(slots, children.actions[picks])
        else:
            batch = self.extended(children, picks).batch
            keys, active = batch.keys(), batch.active
        return first_distinct(keys, active, owners, width, tried)

    def groups(self, owners: np.ndarray) -> np.ndarray:
        """Where each example begins in ascending `owners`, and then their length."""
        return owners.searchsorted(np.arange(self.n_examples + 1))

    def finished(self) -> np.ndarray:
        """For each hypothesis, whether all of its example's are finished."""
        active = self.batch.active[self.slots]
        return np.bincount(self.owners, active, self.n_examples)[self.owners] == 0


def _recycles(batch: Any) -> bool:
    """Asks the class: that answer is cached, and a wrapper does not claim its inner batch's."""
    return issubclass(type(batch), Recyclable)


def search(
    batch: Any, scorer: Scorer, width: int, temperature: float | None, examples: np.ndarray, n: int
) -> list[list[tuple[Any, float]]]:
    """For each of `examples`, its `n` best distinct (output, score) or fewer, best first.

    A score is a sum of log-probabilities at `temperature`, or, with None, of raw scores.
    """
    beam, scorer, ancestry = Beam.starting(batch, examples), scorer.starting(examples), Ancestry()
    found: list[list[tuple[Any, float]]] = [[] for _ in examples]
    while True:
        if not beam.batch.active.all() and (finished := beam.finished()).any():
            for k in np.flatnonzero(finished).tolist():
                if len(outputs := found[beam.owners[k]]) < n:
                    outputs.append((beam.batch.output(beam.slots.item(k)), beam.scores.item(k)))
            if finished.all():
                return found
            kept = np.flatnonzero(~finished)
            beam, scorer = beam.subset(kept), scorer.subset(beam.slots[kept])
            ancestry.add(kept)
        candidates, before = beam.batch.candidates(), beam.slots
        scores = scorer.scores(beam.batch, candidates)
        if temperature is not None:
            scores = log_gibbs(candidates, scores, temperature)
        children, picks = beam.best(candidates, scores, width)
        beam = beam.recycled(children, picks, ancestry)
        picks = picks[beam.slots.argsort()]
        scorer = scorer.extended(before[children.parents[picks]], children.indices[picks])
