"""The structured perceptron, averaged (Collins, 2002)."""

import dataclasses
import functools

import numpy as np

from spmdp_gym.core.settings import bounded
from spmdp_gym.features.jit import kernel

from .chain import Parts, Sequences, counts, part_scores, viterbi
from .chain_model import Learning, OnlineChainModel, tick, update

Array = np.ndarray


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
