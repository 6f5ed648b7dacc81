"""Global models of a chain: the weights, and the passes of those that we train ourselves."""

import dataclasses
import functools
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import bounded
from spmdp_gym.features.jit import kernel

from ..storage.model_file import checked_array
from ..training.plan import Plan
from ..training.run import Run
from .chain import (
    Labeller,
    Parts,
    Sequences,
    Weights,
    add_parts,
    counts,
    label_all,
    part_scores,
    viterbi,
)

Array = np.ndarray

MAX_NUMBERS = 2**27  # In any one table: half a gigabyte, which a model file can hold.
_CHUNKS = 8  # How many times in a pass a kernel returns, for progress and for Ctrl-C.


class ChainModel(Labeller):
    """A weight for each content feature with each label, and for each pair of adjacent labels."""

    chain: Weights

    def zeros(self) -> Weights:
        """Weights of the problem's shape."""
        problem = self.learned_problem()
        n = len(problem.labels)
        return Weights(self.table(problem.content.n_rows, n), self.table(n + 1, n + 1))

    def table(self, *shape: int) -> Array:
        """Zeros, unless they would take too much memory."""
        if (size := int(np.prod(shape))) > MAX_NUMBERS:
            raise InputError(
                f"{self.name} would need a table of {size:,} numbers for this many labels, and "
                f"the limit is {MAX_NUMBERS:,}. Use sarsa, or fewer labels or features."
            )
        return np.zeros(shape, np.float32)

    def label(self, sequences: Sequences) -> Array:
        chain, forbidden = self.chain, self.forbidden()
        if forbidden is not None:
            chain = chain._replace(edges=(chain.edges + forbidden).astype(np.float32))
        return label_all(chain, sequences)

    def weights(self) -> dict[str, Any]:
        return self.chain._asdict()

    def restore(self, weights: Mapping[str, Any]) -> None:
        problem = self.learned_problem()
        n = len(problem.labels)
        features = checked_array(weights["features"], problem.content.n_rows, n)
        self.chain = Weights(features, checked_array(weights["edges"], n + 1, n + 1))


class Learning(NamedTuple):
    """The weights, and the sums from which their average over the run is found at the end."""

    weights: Weights
    early: Weights  # The sum of every change, times the total weight of the iterates before it.
    clock: Array  # [2] float64. How many iterates there were, and their total weight.
    power: int  # The k-th iterate has weight k ** power in the average.


@kernel
def update(learning: Learning, data: Sequences, example: int, parts: Parts, step: float) -> None:
    """Add `step` times the feature vector of these counts of parts."""
    add_parts(learning.weights, data, example, parts, step)
    add_parts(learning.early, data, example, parts, step * learning.clock[1])


@kernel
def tick(learning: Learning) -> None:
    """Count the current weights in the average."""
    learning.clock[0] += 1
    learning.clock[1] += learning.clock[0] ** learning.power


class OnlineChainModel(ChainModel):
    """It visits the sequences one at a time, each pass in a new order."""

    resumable, all_or_nothing = True, False
    power = 0  # As in `Learning`.

    @abstractmethod
    def optimiser(self, learning: Learning, data: Sequences) -> partial[Array]:
        """A function that learns from some examples, and gives each one's Hamming loss.

        Its last fixed argument is `data`. The earlier ones are its state, which checkpoints keep.
        """

    def train(self, env: ResolvedEnv, sequences: Sequences, scales: Array, plan: Plan) -> None:
        learning = Learning(self.zeros(), self.zeros(), np.zeros(2), self.power)
        visit, lengths = self.optimiser(learning, sequences), np.diff(sequences.firsts)
        run = Run(env, plan)

        def publish() -> None:
            share = np.float32(self.settings.average / max(learning.clock[1], 1))
            features, edges = (w - share * e for w, e in zip(*learning[:2], strict=True))
            self.chain = Weights(features * scales[:, None], edges)

        run.keep(optimiser=visit.args[:-1])
        with run.running(publish):
            while run.going:
                left = len(lengths) - run.episodes % len(lengths)
                examples = run.deal(min(left, len(lengths) // _CHUNKS + 1))
                run.count(int(lengths[examples].sum()), visit(examples))


@dataclasses.dataclass(frozen=True)
class PerceptronSettings:
    """Stopping early and averaging are its only regularisers."""

    # How many times each training sequence is learned from. Fewer passes overfit less.
    passes: int = bounded(15, 1)
    # Whether the model is the mean of the weights after each sequence, rather than the last
    # weights.
    average: bool = True


class Perceptron(OnlineChainModel):
    """The structured perceptron, averaged (Collins, 2002).

    Where Viterbi errs: w += phi(x, gold) - phi(x, prediction).
    """

    name = "perceptron"
    Settings = PerceptronSettings

    def optimiser(self, learning: Learning, data: Sequences) -> functools.partial[Array]:
        return functools.partial(_correct_mistakes, learning, data)


@kernel
def _correct_mistakes(learning: Learning, data: Sequences, examples: Array) -> Array:
    errors, n = np.zeros(len(examples)), learning.weights.features.shape[1]
    for k, example in enumerate(examples):
        gold = data.gold[data.firsts[example] : data.firsts[example + 1]]
        predicted = viterbi(part_scores(learning.weights, data, example))
        for t in range(len(gold)):
            errors[k] += predicted[t] != gold[t]
        if errors[k]:
            right, wrong = counts(gold, n), counts(predicted, n)
            change = Parts(right.nodes - wrong.nodes, right.edges - wrong.edges)
            update(learning, data, example, change, 1.0)
        tick(learning)
    return errors
