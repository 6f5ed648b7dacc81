"""Beam search over many examples in lockstep."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Recyclable
from spmdp_gym.features.jit import kernel

from .ancestry import Ancestry
from .scorer import Scorer
from .selection import log_gibbs, top


class Children(NamedTuple):
    """Every extension of a beam's hypotheses, grouped by example. A finished one just stays."""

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
        flat = candidates.offsets, candidates.actions, np.asarray(step_scores, np.float64)
        return Children._make(_children(self.slots, self.scores, self.owners, *flat))

    def select(self, children: Children, width: int) -> np.ndarray:
        """Each example's `width` best children that are in distinct states, best first."""
        groups = self.groups(children.owners)
        if width == 1:
            return top(children.scores, groups, 1)
        tried = width
        while True:
            picks = top(children.scores, groups, tried)
            picks = picks[self._distinct(children, picks)]
            found = self.groups(children.owners[picks])
            if ((np.diff(found) >= width) | (np.diff(groups) <= tried)).all():
                return picks[np.arange(len(picks)) - found[children.owners[picks]] < width]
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

    def _distinct(self, children: Children, picks: np.ndarray) -> np.ndarray:
        """The first of these children for each example and state."""
        kinds = children.owners[picks]
        if _recycles(self.batch):
            keys = self.batch.keys_after(
                self.slots[children.parents[picks]], children.actions[picks]
            )
        else:
            batch = self.extended(children, picks).batch
            keys, kinds = batch.keys(), 2 * kinds + batch.active
        return first_of_each(keys, kinds)

    def groups(self, owners: np.ndarray) -> np.ndarray:
        """Where each example begins in ascending `owners`, and then their length."""
        return owners.searchsorted(np.arange(self.n_examples + 1))

    def finished(self) -> np.ndarray:
        """For each hypothesis, whether all of its example's are finished."""
        active = self.batch.active[self.slots]
        return np.bincount(self.owners, active, self.n_examples)[self.owners] == 0


@kernel
def first_of_each(keys: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Where each pair of a key and a kind first occurs, in ascending order."""
    seen, found = set(), []
    for k in range(len(keys)):
        if (keys[k], kinds[k]) not in seen:
            seen.add((keys[k], kinds[k]))
            found.append(k)
    return np.array(found, np.int64)


def _recycles(batch: Any) -> bool:
    """Asks the class: that answer is cached, and a wrapper does not claim its inner batch's."""
    return issubclass(type(batch), Recyclable)


@kernel
def _children(
    slots: np.ndarray,
    so_far: np.ndarray,
    owners: np.ndarray,
    offsets: np.ndarray,
    actions: np.ndarray,
    step_scores: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The columns of `Children`."""
    size = len(actions) + len(slots)
    ints, scores, at = np.empty((4, size), np.int64), np.empty(size), 0
    for parent, slot in enumerate(slots):
        low, count = offsets[slot], offsets[slot + 1] - offsets[slot]
        ints[0, at : at + max(count, 1)], ints[3, at : at + max(count, 1)] = parent, owners[parent]
        ints[1, at], ints[2, at], scores[at] = -1, -1, so_far[parent]
        for k in range(np.uint64(count)):
            child, index = np.uint64(at) + k, np.uint64(low) + k
            ints[1, child], ints[2, child] = index, actions[index]
            scores[child] = so_far[parent] + step_scores[index]
        at += max(count, 1)
    return ints[0, :at], ints[1, :at], ints[2, :at], scores[:at], ints[3, :at]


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
        ancestry = Ancestry()
        while True:
            finished = beam.finished()
            for k in np.flatnonzero(finished).tolist():
                output = beam.batch.output(beam.slots.item(k))
                found[beam.owners[k]].append((output, beam.scores.item(k)))
            if finished.all():
                break
            if finished.any():
                kept = np.flatnonzero(~finished)
                beam, current = beam.subset(kept), current.subset(beam.slots[kept])
                ancestry.add(kept)
            candidates = beam.batch.candidates()
            scores = current.scores(beam.batch, candidates)
            if temperature is not None:
                scores = log_gibbs(candidates, scores / np.float64(temperature))
            children, before = beam.children(candidates, scores), beam.slots
            picks = beam.select(children, width)
            beam = beam.recycled(children, picks, ancestry)
            picks = picks[beam.slots.argsort()]
            current = current.extended(before[children.parents[picks]], children.indices[picks])
        yield from found
