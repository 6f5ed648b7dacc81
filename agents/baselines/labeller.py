"""The labelling baselines' view of a corpus: every position's content features, and its label."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from spmdp_gym import InputError
from spmdp_gym.core.gym_batch import structured
from spmdp_gym.errors import notice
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
    """It reads no structural feature, so the env's `order` and `context` do not matter."""

    family, envs = "labelling", "SeqLabel"

    @abstractmethod
    def train(self, env: Any, sequences: Sequences, scales: Array, plan: Plan) -> None:
        """Learn from `sequences`, whose values are the env's times their features' `scales`."""

    @abstractmethod
    def label(self, sequences: Sequences) -> Array:
        """Every position's label, by number. Each sequence obeys the env's `transitions`."""

    def forbidden(self) -> Array | None:
        """Edge scores (see `chain`) of -inf for the pairs of labels that the env rules out."""
        edges = self.learned_problem().edges
        return None if edges is None else np.where(edges, 0.0, -np.inf)

    def fit(self, env: Any, plan: Plan) -> None:
        problem, examples = self.learned_problem(), structured(env).examples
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
