"""Exact inference on a first-order chain, compiled.

A labelling y of T positions scores the sum of `nodes[t, y_t]` and of `edges[y_(t-1), y_t]`. With L
labels, `edges` has an extra row and column: label L stands before the first position and after
the last. Marginals and counts are laid out in the same way.
"""

from typing import NamedTuple

import numpy as np

from spmdp_gym.features.jit import kernel

from .labeller import Sequences

Array = np.ndarray

# A score this far below the best is raised to it, so that no product of three underflows.
_FLOOR = -200.0


class Weights(NamedTuple):
    """Both are float32."""

    features: Array  # [content features, L]
    edges: Array  # [L + 1, L + 1]


class Parts(NamedTuple):
    """A number for each part of one sequence's labellings. Both are float64."""

    nodes: Array  # [T, L]
    edges: Array  # [L + 1, L + 1] Shared by all positions.


@kernel
def viterbi(scores: Parts) -> Array:
    """The best labelling of one or more positions."""
    nodes, edges = scores
    length, n = nodes.shape
    best = np.full((length, n), -np.inf)
    for y in range(n):
        best[0, y] = edges[n, y] + nodes[0, y]
    for t in range(1, length):
        for before in range(n):
            so_far = best[t - 1, before]
            for y in range(n):
                score = so_far + edges[before, y] + nodes[t, y]
                best[t, y] = score if score > best[t, y] else best[t, y]
    labels, after = np.empty(length, np.int32), n
    for t in range(length - 1, -1, -1):
        chosen = 0
        for y in range(1, n):
            if best[t, y] + edges[y, after] > best[t, chosen] + edges[chosen, after]:
                chosen = y
        labels[t] = after = chosen
    return labels


@kernel
def marginals(scores: Parts) -> Parts:
    """Forward-backward: each part's expected count, if P(y) is proportional to exp(score)."""
    length, n = scores.nodes.shape
    nodes, edges = _exponentials(scores.nodes), _exponentials(scores.edges.reshape(1, -1))
    edges = edges.reshape(n + 1, n + 1)
    forward = np.zeros((length, n))
    for t in range(length):
        for before in range(n if t else 1):
            weight, row = (forward[t - 1, before], before) if t else (1.0, n)
            for y in range(n):
                forward[t, y] += weight * edges[row, y] * nodes[t, y]
        _normalise(forward[t])
    # Going back, P(y_(t-1) | y_t) is proportional to forward[t - 1] times the edge.
    found = Parts(np.zeros((length, n)), np.zeros((n + 1, n + 1)))
    for y in range(n):
        found.nodes[-1, y] = forward[-1, y] * edges[y, n]
    _normalise(found.nodes[-1])
    share = np.empty(n)
    for t in range(length - 1, 0, -1):
        share[:] = 0
        for before in range(n):
            for y in range(n):
                share[y] += forward[t - 1, before] * edges[before, y]
        for y in range(n):
            share[y] = found.nodes[t, y] / share[y]
        for before in range(n):
            weight, total = forward[t - 1, before], 0.0
            for y in range(n):
                both = weight * edges[before, y] * share[y]
                found.edges[before, y] += both
                total += both
            found.nodes[t - 1, before] = total
    for y in range(n):
        found.edges[n, y], found.edges[y, n] = found.nodes[0, y], found.nodes[-1, y]
    return found


@kernel
def _exponentials(scores: Array) -> Array:
    """exp of each row, less its highest score."""
    out = np.empty(scores.shape)
    for row in range(len(scores)):
        top = scores[row, 0]
        for score in scores[row]:
            top = max(top, score)
        for k in range(scores.shape[1]):
            out[row, k] = np.exp(max(scores[row, k] - top, _FLOOR))
    return out


@kernel
def _normalise(values: Array) -> None:
    total = 0.0
    for value in values:
        total += value
    for k in range(len(values)):
        values[k] /= total


@kernel
def counts(labels: Array, n: int) -> Parts:
    """How often one labelling has each part."""
    found, before = Parts(np.zeros((len(labels), n)), np.zeros((n + 1, n + 1))), n
    for t, y in enumerate(labels):
        found.nodes[t, y] = 1
        found.edges[before, y] += 1
        before = y
    found.edges[before, n] += 1
    return found


@kernel
def part_scores(weights: Weights, data: Sequences, example: int) -> Parts:
    """The model's score of each part of one sequence."""
    first, stop = data.firsts[example], data.firsts[example + 1]
    features, n = weights.features, weights.features.shape[1]
    nodes = np.zeros((stop - first, n))
    for t in range(stop - first):
        for entry in range(data.starts[first + t], data.starts[first + t + 1]):
            row, value = np.uint32(data.rows[entry]), data.values[entry]
            for y in range(n):
                nodes[t, y] += value * features[row, y]
    return Parts(nodes, weights.edges.astype(np.float64))


@kernel
def add_parts(weights: Weights, data: Sequences, example: int, parts: Parts, step: float) -> None:
    """Add `step` times the feature vector of these counts of parts."""
    first, features = data.firsts[example], weights.features
    for t in range(len(parts.nodes)):
        for y in range(features.shape[1]):
            change = step * parts.nodes[t, y]
            if change:
                for entry in range(data.starts[first + t], data.starts[first + t + 1]):
                    features[np.uint32(data.rows[entry]), y] += change * data.values[entry]
    for before in range(len(parts.edges)):
        for y in range(len(parts.edges)):
            weights.edges[before, y] += step * parts.edges[before, y]


@kernel
def label_all(weights: Weights, data: Sequences) -> Array:
    """The best labelling of every sequence, end to end."""
    labels = np.empty(data.firsts[-1], np.int32)
    for example in range(len(data.firsts) - 1):
        if data.firsts[example] < data.firsts[example + 1]:
            for t, y in enumerate(viterbi(part_scores(weights, data, example))):
                labels[data.firsts[example] + t] = y
    return labels
