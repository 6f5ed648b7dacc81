"""SVM-struct with margin rescaling, by block-coordinate Frank-Wolfe."""

import functools

import numpy as np

from spmdp_gym.features.jit import kernel

from .chain import Sequences, counts, viterbi
from .chain_model import Learning, tick
from .max_margin import Dual, MaxMargin, change_to, curvature, expected_loss, gradient, move, slope

Array = np.ndarray


class SvmStruct(MaxMargin):
    """SVM-struct with margin rescaling, by block-coordinate Frank-Wolfe.

    It finds a sequence's most violated constraint with Viterbi, and takes the best step to it.
    """

    name = "svm-struct"

    def optimiser(self, learning: Learning, data: Sequences) -> functools.partial[Array]:
        return functools.partial(_frank_wolfe, learning, self.gold_dual(data), data)


@kernel
def _frank_wolfe(learning: Learning, dual: Dual, data: Sequences, examples: Array) -> Array:
    losses = np.zeros(len(examples))
    for k, example in enumerate(examples):
        scores = gradient(learning, data, example)
        change = change_to(dual, data, example, counts(viterbi(scores), dual.nodes.shape[1]))
        rise = slope(scores, change)
        if rise > 0:
            step = min(rise / curvature(dual, data, example, change), 1.0)
            move(learning, dual, data, example, change, step)
        tick(learning)
        losses[k] = expected_loss(dual, data, example)
    return losses
