"""Beam search, over many examples at once.

A *hypothesis* is a partial output, and its *children* are those that one more action gives.
At each step, the beam keeps every example's best children. Each hypothesis lives in a slot of a
batch, so that one call scores them all.
"""

from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Recyclable
from spmdp_gym.features.jit import in_place

from .scorer import Scorer
from .selection import log_softmax, top

Array = np.ndarray


class Children(NamedTuple):
    """The children of a beam's hypotheses, grouped by example.

    A finished hypothesis has one child: itself, unchanged.
    """

    parents: Array  # The hypothesis that each child extends.
    indices: Array  # The candidate's flat index, or -1 if the parent is finished.
    actions: Array
    scores: Array  # Of the whole path.
    owners: Array  # The example, ascending.


class Ancestry:
    """Records each hypothesis's parent at every step.

    That tells how many steps ago two hypotheses parted, so that overwriting one with the other
    copies only those steps.
    """

    def __init__(self) -> None:
        self._parents, self._count = np.zeros((0, 0), np.int32), 0

    def add(self, parents: Array) -> None:
        """Record the parents of the hypotheses that one step has kept."""
        length, width = self._parents.shape
        if self._count == length or len(parents) > width:
            roomier = np.zeros((2 * self._count + 64, max(width, len(parents))), np.int32)
            roomier[: self._count, :width] = self._parents[: self._count]
            self._parents = roomier
        self._parents[self._count, : len(parents)] = parents
        self._count += 1

    def inherit(self, slots: Array, parents: Array) -> tuple[Array, ...]:
        """Hand the present hypotheses' `slots` on to as many children, which have these `parents`.

        A parent's first child keeps its slot, and the others take those of childless hypotheses of
        the same example. Gives each child's slot, and then the arguments for `overwrite`.
        """
        out = np.empty((5, len(slots)), np.int64)
        count = _inherit(self._parents[: self._count], slots, parents, out)
        return out[0], out[1, :count], out[2, :count], out[3, :count]


class Beam:
    """Hypotheses, grouped by example and best first. Each is in a slot of a forkable batch."""

    def __init__(
        self,
        batch: Any,
        owners: Array,
        scores: Array,
        n_examples: int,
        slots: Array | None = None,
    ) -> None:
        self.batch, self.owners, self.scores, self.n_examples = batch, owners, scores, n_examples
        self.slots = np.arange(batch.size) if slots is None else slots  # Of each hypothesis.

    @classmethod
    def starting(cls, batch: Any, examples: Array) -> "Beam":
        """One hypothesis for each of `examples`, which are then numbered from 0."""
        slots = np.arange(len(examples))
        batch.start(slots, examples)
        return cls(batch.fork(slots), slots, np.zeros(len(slots)), len(slots))

    def children(self, candidates: CandidateBatch, step_scores: Array) -> Children:
        """All children, given each candidate's score."""
        return self._children(candidates, step_scores, 0)

    def select(self, children: Children, width: int) -> Array:
        """Each example's `width` best children that are in distinct states, best first."""
        groups, tried = self.groups(children.owners), width
        while True:
            picks = top(children.scores, groups, tried)
            kept, enough = self._distinct(children, picks, width, tried)
            if enough:
                return picks[kept]
            tried *= 3

    def best(self, candidates: CandidateBatch, scores: Array, width: int) -> tuple[Children, Array]:
        """`children` and `select` in one, without listing the children that have no chance."""
        # Two children are often in the same state. If that is cheap to check, try a few extra
        # children at once, which saves a second try.
        tried = width + width // 2 if _recycles(self.batch) else width
        while True:
            children = self._children(candidates, scores, tried)
            kept, enough = self._distinct(children, np.arange(len(children.parents)), width, tried)
            if enough:
                return children, kept
            tried *= 3

    def extended(self, children: Children, picks: Array) -> "Beam":
        """The beam of these children, with hypothesis i in slot i."""
        batch = self.batch.fork(self.slots[children.parents[picks]])
        batch.step(children.actions[picks])
        return Beam(batch, children.owners[picks], children.scores[picks], self.n_examples)

    def recycled(self, children: Children, picks: Array, ancestry: Ancestry) -> "Beam":
        """Like `extended`, but it reuses this beam's slots if it can. Do not use this beam again.

        `extended` copies whole states, which would make the search quadratic in an input's length.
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

    def subset(self, kept: Array) -> "Beam":
        """The beam of these hypotheses, with hypothesis i in slot i."""
        batch = self.batch.fork(self.slots[kept])
        return Beam(batch, self.owners[kept], self.scores[kept], self.n_examples)

    def _children(self, candidates: CandidateBatch, scores: Array, count: int) -> Children:
        flat = candidates.offsets, candidates.actions, np.asarray(scores, np.float64)
        return Children._make(_best_children(self.slots, self.scores, self.owners, *flat, count))

    def _distinct(
        self, children: Children, picks: Array, width: int, tried: int
    ) -> tuple[Array, bool]:
        """Apply `first_distinct` to the states that the children `picks` would be in."""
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

    def groups(self, owners: Array) -> Array:
        """Where each example begins in ascending `owners`, and then their length."""
        return owners.searchsorted(np.arange(self.n_examples + 1))

    def finished(self) -> Array:
        """For each hypothesis, whether all of its example's are finished."""
        active = self.batch.active[self.slots]
        return np.bincount(self.owners, active, self.n_examples)[self.owners] == 0


def _recycles(batch: Any) -> bool:
    """Whether the batch can overwrite one slot with another.

    This asks the class, since that answer is cached, and since a batch that wraps another must not
    claim the inner one's ability.
    """
    return issubclass(type(batch), Recyclable)


def search(
    batch: Any, scorer: Scorer, width: int, temperature: float | None, examples: Array, n: int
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
            scores = log_softmax(candidates, scores, temperature)
        children, picks = beam.best(candidates, scores, width)
        beam = beam.recycled(children, picks, ancestry)
        picks = picks[beam.slots.argsort()]
        scorer = scorer.extended(before[children.parents[picks]], children.indices[picks])


def _best_children(
    slots: Array,
    so_far: Array,
    owners: Array,
    offsets: Array,
    actions: Array,
    scores: Array,
    count: int,
) -> tuple[Array, ...]:
    """The arrays of `Children`, for each example's `count` best. Among equals, the earliest wins.

    A `count` of 0 gives all children, in the order of their parents. `so_far` has the hypotheses'
    scores, and `scores` those of their candidates.
    """
    size = len(actions) + len(slots)
    size = min(size, count * (owners.item(-1) + 1)) if count and size else size
    found = (*np.empty((3, size), np.int64), np.empty(size))
    end = _rank_children(slots, so_far, owners, offsets, actions, scores, count, found)
    return (*(each[:end] for each in found), owners[found[0][:end]])


@in_place
def _rank_children(
    slots: Array,
    so_far: Array,
    owners: Array,
    offsets: Array,
    actions: Array,
    scores: Array,
    count: int,
    found: tuple[Array, ...],
) -> int:
    """Fill the first four arrays of `Children`. Gives how many children there are."""
    (parents, indices, played, totals), start, end = found, 0, 0
    for parent in range(len(slots)):
        slot = slots[parent]
        start = end if parent and owners[parent] != owners[parent - 1] else start
        first, base = offsets[slot], so_far[parent]
        n_own = offsets[slot + 1] - first
        least = totals[end - 1] if count and end - start == count else np.nan
        for k in range(n_own if n_own else 1):  # A finished hypothesis is its own only child.
            total = base + scores[np.uint32(first + k)] if n_own else base
            if total <= least:
                continue
            end += count == 0 or end - start < count
            at = end - 1
            while count and at > start and total > totals[at - 1]:
                parents[at], indices[at], totals[at] = (
                    parents[at - 1],
                    indices[at - 1],
                    totals[at - 1],
                )
                at -= 1
            parents[at], indices[at], totals[at] = (
                parent,
                first + k if n_own else -1,
                total,
            )
            if end - start == count:
                least = totals[end - 1]
    for child in range(end):
        played[child] = actions[indices[child]] if indices[child] >= 0 else -1
    return end


def first_distinct(
    keys: Array, active: Array, owners: Array, width: int, tried: int
) -> tuple[Array, bool]:
    """Of each example's `tried` best children or fewer, the first `width` in distinct states.

    Also gives whether to stop. That is False if an example got fewer than `width` from all `tried`
    children, so that trying more could find others.
    """
    kept = np.empty(len(keys), np.int64)
    end, enough = _keep_distinct(keys, active, owners, width, tried, kept)
    return kept[:end], enough


@in_place
def _keep_distinct(
    keys: Array, active: Array, owners: Array, width: int, tried: int, kept: Array
) -> tuple[int, bool]:
    start, end, seen, enough = 0, 0, 0, True
    for child in range(len(keys)):
        if child and owners[child] != owners[child - 1]:
            start, seen = end, 0
        is_new, seen = end - start < width, seen + 1
        for k in range(start, end if is_new else start):
            other = kept[k]
            is_new &= keys[other] != keys[child] or active[other] != active[child]
        kept[end] = child
        end += is_new
        enough &= seen < tried or end - start == width
    return end, enough


@in_place
def _inherit(history: Array, slots: Array, parents: Array, out: Array) -> int:
    """Fill the rows of `out` with what `Ancestry.inherit` gives. Gives the number of copies."""
    found, targets, sources, steps, heirs = out[0], out[1], out[2], out[3], out[4]
    heirs[:] = -1
    for child in range(len(parents) - 1, -1, -1):
        heirs[parents[child]] = child
    childless, at = -1, 0
    for child in range(len(parents)):
        one = parents[child]
        found[child] = slots[one]
        if heirs[one] != child:
            childless += 1
            while heirs[childless] >= 0:
                childless += 1
            other, steps[at], sources[at] = childless, 0, slots[one]
            found[child] = targets[at] = slots[other]
            while one != other:
                steps[at] += 1
                generation = history[len(history) - steps[at]]
                one, other = generation[one], generation[other]
            at += 1
    return at
