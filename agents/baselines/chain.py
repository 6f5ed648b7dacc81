"""What the labelling baselines share: their view of a corpus, and exact inference on a chain.

A labelling y of T positions scores the sum of `nodes[t, y_t]` and of `edges[y_(t-1), y_t]`. With L
labels, `edges` has an extra row and column: label L stands before the first position and after
the last. Marginals and counts are laid out in the same way.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from spmdp_gym import InputError
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.errors import notice
from spmdp_gym.features.jit import kernel
from spmdp_gym.tasks.labelling.batch import LabellingBatch
from spmdp_gym.tasks.labelling.problem import LabellingProblem

from ..training.plan import Plan
from .baseline import Baseline

Array = np.ndarray


class Sequences(NamedTuple):
    """The positions of all sequences, one after another."""

    firsts: Array  # [sequences + 1] int64. Where each one's positions begin.
    starts: Array  # [positions + 1] int64. Where each one's entries begin.
    rows: Array  # [entries] int32. Content features, by number.
    values: Array  # [entries] float32.
    gold: Array  # [positions] int32. Empty when predicting.

    @classmethod
    def of(cls, problem: LabellingProblem, inputs: Sequence[Any]) -> "Sequences":
        """Raw inputs, with the features that the env gives them."""
        found = problem.feature_map.features(inputs, placed=False)
        starts, rows, values = found.starts, found.rows, found.values
        firsts = np.cumsum([0, *map(len, inputs)], dtype=np.int64)
        values = values if len(values) else np.ones(len(rows), np.float32)
        return cls(firsts, starts, rows.astype(np.int32, copy=False), values, np.empty(0, np.int32))

    def matrix(self, n_rows: int) -> sparse.csr_matrix:
        """Positions by features."""
        return sparse.csr_matrix(
            (self.values, self.rows, self.starts), shape=(len(self.starts) - 1, n_rows)
        )

    def errors(self, labels: Array) -> float:
        """The mean Hamming loss of a sequence."""
        return np.count_nonzero(labels != self.gold) / (len(self.firsts) - 1)


class Labeller(Baseline):
    """A labelling baseline. It has no structural features, so it ignores `order` and `context`."""

    family, envs = "labelling", "SeqLabel"

    @abstractmethod
    def train(self, env: ResolvedEnv, sequences: Sequences, scales: Array, plan: Plan) -> None:
        """Learn from `sequences`, whose values are the env's times their features' `scales`."""

    @abstractmethod
    def label(self, sequences: Sequences) -> Array:
        """Every position's label, by number. Each sequence obeys the env's `transitions`."""

    def forbidden(self) -> Array | None:
        """Edge scores of -inf for the pairs of labels that the env rules out."""
        edges = self.learned_problem().edges
        return None if edges is None else np.where(edges, 0.0, -np.inf)

    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        problem, examples = self.learned_problem(), env.ours.examples
        if problem.encoder:
            raise InputError(
                f"{self.name} cannot use a pretrained encoder. Remove encoder=, or use dagger."
            )
        if problem.settings.loss != "hamming":
            notice(f"{self.name} has an objective of its own, so it ignores the env's loss.")
        targets = problem.targets(examples.golds or ())
        numbers = {label: number for number, label in enumerate(problem.labels)}
        try:
            gold = np.array([numbers[y] for labels in targets for y in labels], "i")
        except KeyError as error:
            raise InputError(
                f"This split has the label {error}, which the training data lacks. "
                f"{self.name} must learn on split='train' or split='fit'."
            ) from None
        sequences = Sequences.of(problem, examples.inputs)._replace(gold=gold)
        scales = np.ones(problem.content.n_rows, np.float32)
        if np.abs(sequences.values).max(initial=0) > 1:
            # One feature with large values would swamp the others, and stall every solver.
            np.maximum.at(scales, sequences.rows, np.abs(sequences.values))
            scales = 1 / scales
            sequences = sequences._replace(values=sequences.values * scales[sequences.rows])
        self.train(env, sequences, scales, plan)

    def outputs(self, inputs: Sequence[Any]) -> list[list[Any]]:
        problem = self.learned_problem()
        sequences = Sequences.of(problem, inputs)
        labels = [problem.labels[number] for number in self.label(sequences).tolist()]
        return [labels[first:stop] for first, stop in pairwise(sequences.firsts.tolist())]

    def next_action(self, batch: LabellingBatch) -> int:
        problem = self.learned_problem()
        labels = self.label(Sequences.of(problem, batch.encoded.examples.inputs))
        unlabelled = [position for position, y in enumerate(batch.output(0)) if y is None]
        position = unlabelled[-1 if problem.settings.order == "right-to-left" else 0]
        return int(labels[position]) + (not problem.fixed_actions) * position * len(problem.labels)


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
