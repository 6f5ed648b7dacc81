"""Independent classification (the paper's section 5.4): each element is labelled alone."""

import dataclasses
from abc import abstractmethod
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from spmdp_gym import InputError
from spmdp_gym.core.settings import bounded

from ..training.plan import Plan
from .baseline import Solving
from .chain import Labeller, Parts, Sequences, viterbi
from .linear_classifier import LinearClassifier, Matrix, fit_maxent, fit_svm

MAX_SVM_LABELS = 200


class _Classifier(Labeller):
    pairwise: ClassVar[bool] = False
    _model: LinearClassifier

    @abstractmethod
    def solve(self, x: Matrix, y: np.ndarray, solving: Solving) -> LinearClassifier:
        """Fit on positions by features, and the positions' labels."""

    def train(self, env: Any, sequences: Sequences, scales: np.ndarray, plan: Plan) -> None:
        x = sequences.matrix(len(scales))
        with self.solving(plan, x.shape[0]) as solving:
            model = self.solve(x, sequences.gold, solving)
            solving.loss = sequences.errors(model.predict(x))
            self._model = dataclasses.replace(model, weights=sparse.diags(scales) @ model.weights)

    def label(self, sequences: Sequences) -> np.ndarray:
        """A sequence that breaks the scheme is replaced by the best-scoring one that does not."""
        model, forbidden = self._model, self.forbidden()
        x = sequences.matrix(model.weights.shape[0])
        labels = model.predict(x)
        if forbidden is None:
            return labels
        n = len(forbidden) - 1
        for first, stop in pairwise(sequences.firsts.tolist()):
            path = np.concatenate([[n], labels[first:stop], [n]])
            if forbidden[path[:-1], path[1:]].any():
                nodes = np.full((stop - first, n), -1e9)  # For labels that training never saw.
                nodes[:, model.classes] = model.class_scores(x[first:stop])
                labels[first:stop] = viterbi(Parts(nodes, forbidden))
        return labels

    def weights(self) -> dict[str, Any]:
        return self._model.state()

    def restore(self, weights: Mapping[str, Any]) -> None:
        problem = self.learned_problem()
        sizes = problem.content.n_rows, len(problem.labels)
        self._model = LinearClassifier.from_state(weights, *sizes, self.pairwise)


@dataclasses.dataclass(frozen=True)
class MaxentL2Settings:
    """The settings of `maxent-l2`."""

    # The weight of the training loss against the penalty on the weights. Higher fits the training
    # data more closely.
    c: float = bounded(1.0, above=True)
    # The most iterations that the solver may take.
    passes: int = bounded(100, 1, 10**6)
    # Which of scikit-learn's solvers to use. Both minimise the same loss.
    solver: Literal["lbfgs", "saga"] = "lbfgs"


class MaxentL2(_Classifier):
    """Maximum entropy with a Gaussian prior."""

    name = "maxent-l2"
    Settings = MaxentL2Settings

    def solve(self, x: Matrix, y: np.ndarray, solving: Solving) -> LinearClassifier:
        return fit_maxent(x, y, solving, c=self.settings.c, l1=False, solver=self.settings.solver)


@dataclasses.dataclass(frozen=True)
class MaxentL1Settings:
    """The settings of `maxent-l1`."""

    # The weight of the training loss against the penalty on the weights. Higher fits the training
    # data more closely.
    c: float = bounded(1.0, above=True)
    # The most iterations that the solver may take.
    passes: int = bounded(30, 1, 10**6)
    # Which of scikit-learn's solvers to use. `liblinear` trains each label against the rest. `saga`
    # trains one model for all labels, but is very slow where most features are rare.
    solver: Literal["liblinear", "saga"] = "liblinear"


class MaxentL1(_Classifier):
    """Maximum entropy with a Laplace prior, which leaves most weights at 0."""

    name = "maxent-l1"
    Settings = MaxentL1Settings

    def solve(self, x: Matrix, y: np.ndarray, solving: Solving) -> LinearClassifier:
        return fit_maxent(x, y, solving, c=self.settings.c, l1=True, solver=self.settings.solver)


@dataclasses.dataclass(frozen=True)
class SvmSettings:
    """The settings of `svm`."""

    # The weight of the training loss against the penalty on the weights. Higher fits the training
    # data more closely.
    c: float = bounded(0.1, above=True)
    # The most iterations that the solver may take.
    passes: int = bounded(100, 1, 10**6)


class Svm(_Classifier):
    """A linear SVM for each pair of labels, and a vote, as in LIBSVM."""

    name = "svm"
    Settings = SvmSettings
    pairwise = True

    def solve(self, x: Matrix, y: np.ndarray, solving: Solving) -> LinearClassifier:
        if (labels := len(np.unique(y))) > MAX_SVM_LABELS:
            raise InputError(
                f"svm trains a model for each pair of labels, so it takes at most "
                f"{MAX_SVM_LABELS} labels, and the data has {labels}. Use maxent-l2."
            )
        return fit_svm(x, y, solving, c=self.settings.c)
