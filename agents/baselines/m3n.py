"""The max-margin Markov network, by online exponentiated gradient."""

import functools
from typing import NamedTuple

import numpy as np

from spmdp_gym.features.jit import kernel

from .chain import Parts, Sequences, marginals
from .chain_model import Learning, tick
from .max_margin import Dual, MaxMargin, change_to, curvature, expected_loss, gradient, move, slope

Array = np.ndarray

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
