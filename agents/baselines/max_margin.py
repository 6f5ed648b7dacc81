"""The problem that SVM-struct and M3N both solve, with the Hamming loss:

    minimise  |w|^2 / 2 + c * sum_i max_y [loss(y_i, y) + <w, phi(x_i, y) - phi(x_i, y_i)>]

Its dual has a distribution over the labellings of each sequence. Only their marginals matter:

    maximise  c * sum_i E[loss(y_i, y)] - |w|^2 / 2,  w = c * sum_i (phi(x_i, y_i) - E[phi(x_i, y)])

Moving one sequence's marginals by `step * change` raises the dual by
`c * step * (slope - step * curvature / 2)`.
"""

import dataclasses
import functools
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spmdp_gym.core.settings import bounded
from spmdp_gym.features.jit import kernel

from .chain import Parts, Sequences, counts, marginals, part_scores, viterbi
from .chain_model import Learning, OnlineChainModel, tick, update

Array = np.ndarray

# A marginal that would change by less stays as it is. Most are settled, and cost nothing more.
_SETTLED = 1e-5


@dataclasses.dataclass(frozen=True)
class MaxMarginSettings:
    """The settings of `svm-struct` and `m3n`."""

    # The weight of the training loss against the penalty on the weights. Higher fits the training
    # data more closely.
    c: float = bounded(0.1, 0, 10**6, above=True)
    # How many times each training sequence is learned from.
    passes: int = bounded(30, 1)
    # Whether the model is an average of the weights over the run, with later ones counted more.
    # That is usually better than the last weights.
    average: bool = True


class Dual(NamedTuple):
    """Every sequence's marginals, as float32."""

    nodes: Array  # [positions, L]
    edges: Array  # [sequences, L + 1, L + 1]
    c: float
    scratch: Array  # [content features] Zeros, between calls.


class MaxMargin(OnlineChainModel):
    """The two methods differ in how they climb the dual."""

    Settings = MaxMarginSettings
    power = 1

    def gold_dual(self, data: Sequences) -> Dual:
        """All probability on the gold labellings, which gives w = 0."""
        problem, n_examples = self.learned_problem(), len(data.firsts) - 1
        n = len(problem.labels)
        nodes, edges = self.table(len(data.gold), n), self.table(n_examples, n + 1, n + 1)
        for example, (first, stop) in enumerate(pairwise(data.firsts)):
            nodes[first:stop], edges[example] = counts(data.gold[first:stop], n)
        return Dual(nodes, edges, self.settings.c, np.zeros(problem.content.n_rows))


@kernel
def gradient(learning: Learning, data: Sequences, example: int) -> Parts:
    """The dual's gradient in the marginals, over `c`: each part's score plus its loss."""
    scores, first = part_scores(learning.weights, data, example), data.firsts[example]
    for t in range(len(scores.nodes)):
        for y in range(scores.nodes.shape[1]):
            scores.nodes[t, y] += y != data.gold[first + t]
    return scores


@kernel
def change_to(dual: Dual, data: Sequences, example: int, target: Parts) -> Parts:
    """From a sequence's marginals to `target`."""
    first, stop = data.firsts[example], data.firsts[example + 1]
    nodes = _difference(target.nodes, dual.nodes[first:stop])
    return Parts(nodes, _difference(target.edges, dual.edges[example]))


@kernel
def _difference(new: Array, old: Array) -> Array:
    out = np.empty(new.shape)
    for row in range(len(new)):
        for y in range(new.shape[1]):
            change = new[row, y] - old[row, y]
            out[row, y] = change if abs(change) > _SETTLED else 0.0
    return out


@kernel
def slope(gradient: Parts, change: Parts) -> float:
    """How fast the dual rises along `change`."""
    total = 0.0
    for ours, theirs in ((gradient.nodes, change.nodes), (gradient.edges, change.edges)):
        for row in range(len(ours)):
            for y in range(ours.shape[1]):
                total += ours[row, y] * theirs[row, y]
    return total


@kernel
def curvature(dual: Dual, data: Sequences, example: int, change: Parts) -> float:
    """`c` times the squared norm of the feature vector of `change`."""
    starts, sums, total = data.starts[data.firsts[example] :], dual.scratch, 0.0
    for y in range(change.nodes.shape[1]):
        for t in range(len(change.nodes)):
            weight = change.nodes[t, y]
            if weight:
                for entry in range(starts[t], starts[t + 1]):
                    sums[np.uint32(data.rows[entry])] += weight * data.values[entry]
        for t in range(len(change.nodes)):
            if change.nodes[t, y]:
                for entry in range(starts[t], starts[t + 1]):
                    row = np.uint32(data.rows[entry])
                    total, sums[row] = total + sums[row] ** 2, 0.0
    for weight in change.edges.ravel():
        total += weight**2
    return dual.c * total


@kernel
def move(
    learning: Learning, dual: Dual, data: Sequences, example: int, change: Parts, step: float
) -> None:
    """Move a sequence's marginals by `step * change`, and the weights with them."""
    nodes = dual.nodes[data.firsts[example] : data.firsts[example + 1]]
    for ours, theirs in ((nodes, change.nodes), (dual.edges[example], change.edges)):
        for row in range(len(ours)):
            for y in range(ours.shape[1]):
                ours[row, y] += step * theirs[row, y]
    update(learning, data, example, change, -dual.c * step)


@kernel
def expected_loss(dual: Dual, data: Sequences, example: int) -> float:
    """The Hamming loss under a sequence's marginals."""
    total = 0.0
    for position in range(data.firsts[example], data.firsts[example + 1]):
        total += 1 - dual.nodes[position, data.gold[position]]
    return total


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


_TOP_RATE, _GROWTH, _MOST_HALVINGS = 3.0, 1.5, 20


class Potentials(NamedTuple):
    """A labelling's dual probability is proportional to exp(the sum of its parts' potentials)."""

    nodes: Array  # [positions, L] float32.
    edges: Array  # [sequences, L + 1, L + 1] float32.
    rates: Array  # [sequences] Each one's own step size.


class M3n(MaxMargin):
    """The max-margin Markov network, by online exponentiated gradient.

    It adds the dual's gradient to a sequence's potentials, and runs forward-backward on them.
    """

    name = "m3n"

    def optimiser(self, learning: Learning, data: Sequences) -> functools.partial[Array]:
        dual = self.gold_dual(data)
        # Start so near the gold labellings that all the other labels give weights of about 1.
        nodes = dual.nodes * np.float32(np.log(20 + dual.c * dual.nodes.size))
        rates = np.full(len(dual.edges), _TOP_RATE)
        potentials = Potentials(nodes, np.zeros_like(dual.edges), rates)
        _start(learning, dual, potentials, data)
        return functools.partial(_exponentiated_gradient, learning, dual, potentials, data)


@kernel
def _start(learning: Learning, dual: Dual, potentials: Potentials, data: Sequences) -> None:
    """Make the marginals and the weights those of the potentials."""
    for example in range(len(potentials.rates)):
        proposal = _stepped(potentials, data, example, gradient(learning, data, example), 0.0)
        move(
            learning, dual, data, example, change_to(dual, data, example, marginals(proposal)), 1.0
        )


@kernel
def _exponentiated_gradient(
    learning: Learning, dual: Dual, potentials: Potentials, data: Sequences, examples: Array
) -> Array:
    """A sequence's rate is halved until its step raises the dual, and then grows a little."""
    losses, rates = np.zeros(len(examples)), potentials.rates
    for k, example in enumerate(examples):
        scores = gradient(learning, data, example)
        for _ in range(_MOST_HALVINGS):
            proposal = _stepped(potentials, data, example, scores, rates[example])
            change = change_to(dual, data, example, marginals(proposal))
            if slope(scores, change) >= curvature(dual, data, example, change) / 2:
                move(learning, dual, data, example, change, 1.0)
                _keep(potentials, data, example, proposal)
                rates[example] = min(rates[example] * _GROWTH, _TOP_RATE)
                break
            rates[example] /= 2
        tick(learning)
        losses[k] = expected_loss(dual, data, example)
    return losses


@kernel
def _stepped(
    potentials: Potentials, data: Sequences, example: int, scores: Parts, rate: float
) -> Parts:
    nodes = potentials.nodes[data.firsts[example] : data.firsts[example + 1]]
    return Parts(nodes + rate * scores.nodes, potentials.edges[example] + rate * scores.edges)


@kernel
def _keep(potentials: Potentials, data: Sequences, example: int, proposal: Parts) -> None:
    nodes = potentials.nodes[data.firsts[example] : data.firsts[example + 1]]
    for ours, theirs in ((nodes, proposal.nodes), (potentials.edges[example], proposal.edges)):
        for row in range(len(ours)):
            for y in range(ours.shape[1]):
                ours[row, y] = theirs[row, y]
