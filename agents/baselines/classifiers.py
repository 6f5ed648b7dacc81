"""Independent classification (the paper's section 5.4): each element is labelled alone.

scikit-learn fits the classifiers. They are then kept as arrays that predict without it.
"""

import dataclasses
import itertools
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from scipy import sparse

from spmdp_gym import InputError
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import bounded
from spmdp_gym.errors import import_extra

from ..storage.model_file import checked_array
from ..training.plan import Plan
from .baseline import Solving
from .chain import Labeller, Parts, Sequences, viterbi

Array = np.ndarray
Matrix: TypeAlias = sparse.csr_matrix

_MOST_SCORES = 2**22  # How many are held at once while predicting.


@dataclass(frozen=True)
class LinearClassifier:
    """A column of weights for each class or, if `pairwise`, for each pair of classes."""

    classes: Array  # [classes] The labels that training saw, ascending.
    weights: Matrix  # [features, columns] float32.
    bias: Array  # [columns] float32.
    pairwise: bool = False

    def scores(self, x: Matrix) -> Array:
        """Examples by columns."""
        return (x @ self.weights).toarray() + self.bias

    def class_scores(self, x: Matrix) -> Array:
        """Examples by classes: each one's score or, if `pairwise`, its votes."""
        return self._votes(self.scores(x)) if self.pairwise else self.scores(x)

    def predict(self, x: Matrix) -> Array:
        """The best score or, as in LIBSVM, the most votes. A tie goes to the first class."""
        found, size = [self.classes[:0]], max(1, _MOST_SCORES // max(1, len(self.bias)))
        for start in range(0, x.shape[0], size):
            scores = self.class_scores(x[start : start + size])
            found.append(self.classes[scores.argmax(axis=1)])
        return np.concatenate(found)

    def _votes(self, scores: Array) -> Array:
        n_examples, n_classes = len(scores), len(self.classes)
        winners = np.where(scores > 0, *np.triu_indices(n_classes, 1))
        winners += n_classes * np.arange(n_examples)[:, None]
        votes = np.bincount(winners.ravel(), minlength=n_examples * n_classes)
        return votes.reshape(n_examples, n_classes)

    def state(self) -> dict[str, Array]:
        """For the model file."""
        weights = self.weights
        compressed = {"data": weights.data, "indices": weights.indices, "indptr": weights.indptr}
        return {"classes": self.classes, "bias": self.bias} | compressed

    @classmethod
    def from_state(
        cls, state: Mapping[str, Array], n_features: int, n_labels: int, pairwise: bool = False
    ) -> Self:
        """The inverse of `state`. Nonsense raises ValueError."""
        classes, size = state["classes"], len(state["classes"])
        if not size or classes.dtype.kind != "i" or classes.ndim != 1:
            raise ValueError("the classes are not label numbers")
        if classes.min() < 0 or classes.max() >= n_labels:
            raise ValueError("the classes are not the problem's labels")
        columns = size * (size - 1) // 2 if pairwise else size
        data = checked_array(state["data"], len(state["indices"]))
        weights = Matrix((data, state["indices"], state["indptr"]), shape=(n_features, columns))
        weights.check_format(full_check=True)
        if (weights.indptr[1:] < weights.indptr[:-1]).any():  # SciPy skips it if the last is <= 0.
            raise ValueError("the weights' rows are out of order")
        return cls(classes, weights, checked_array(state["bias"], columns), pairwise)


def fit_maxent(
    x: Matrix, y: Array, solving: Solving, *, c: float, l1: bool, solver: str
) -> LinearClassifier:
    """Minimise `c` times the log loss, plus |w|_1 or |w|^2 / 2.

    The model is multinomial, except with liblinear, which sets each class against the rest.
    """
    kind = import_extra("sklearn.linear_model", "baselines").LogisticRegression
    options = {"C": c, "solver": solver, "fit_intercept": False}
    if l1:  # scikit-learn 1.8 replaced `penalty` with `l1_ratio`.
        options |= {"penalty": "l1"} if kind().l1_ratio is None else {"l1_ratio": 1}
    x, classes = _with_bias(x), np.unique(y)
    if len(classes) == 1:
        return _assemble(classes, [Matrix((1, x.shape[1]))])
    if solver == "liblinear":
        columns, x = [], x.astype(np.float64)
        for label in classes:
            columns.append(Matrix(_solve(kind(**options), x, y == label, solving).coef_))
            solving.show(len(columns) / len(classes))
        return _assemble(classes, columns)
    weights = _solve(kind(**options), x, y, solving).coef_
    if len(classes) == 2:  # There is one column, the second class's log odds.
        weights = np.concatenate([np.zeros_like(weights), weights])
    return _assemble(classes, [Matrix(weights)])


def fit_svm(x: Matrix, y: Array, solving: Solving, *, c: float) -> LinearClassifier:
    """For each pair of classes, minimise `c` times the hinge loss, plus |w|^2 / 2."""
    kind = import_extra("sklearn.svm", "baselines").LinearSVC
    # liblinear penalises the bias and LIBSVM does not, which costs two points on handwriting.
    # A constant feature as large as a whole example makes the penalty too small to matter.
    constant = float(np.sqrt(x.power(2).sum() / x.shape[0])) or 1.0
    x, classes = _with_bias(x, constant).astype(np.float64), np.unique(y)
    pairs, columns = list(itertools.combinations(classes, 2)), [Matrix((0, x.shape[1]))]
    for done, (first, second) in enumerate(pairs, 1):
        chosen = np.flatnonzero((y == first) | (y == second))
        model = kind(C=c, loss="hinge", dual=True, fit_intercept=False, tol=0.1)
        column = _solve(model, x[chosen], y[chosen] == first, solving).coef_
        column[0, -1] *= constant
        columns.append(Matrix(column.astype(np.float32)))
        solving.show(done / len(pairs))
    return _assemble(classes, columns, pairwise=True)


def _solve(model: Any, x: Matrix, y: Array, solving: Solving) -> Any:
    model.set_params(max_iter=solving.passes, random_state=solving.seed)
    with warnings.catch_warnings():
        # Stopping at the limit on passes is what the presets intend.
        stopped = import_extra("sklearn.exceptions", "baselines").ConvergenceWarning
        warnings.simplefilter("ignore", stopped)
        model.fit(x, y)
    solving.used = max(solving.used, int(np.max(model.n_iter_)))
    return model


def _with_bias(x: Matrix, constant: float = 1.0) -> Matrix:
    """A last, constant feature. The solvers' own intercepts learn slowly on sparse data."""
    return sparse.hstack([x, Matrix(np.full((x.shape[0], 1), constant, np.float32))], format="csr")


def _assemble(classes: Array, columns: list[Matrix], pairwise: bool = False) -> LinearClassifier:
    weights = sparse.vstack(columns, dtype=np.float32).T.tocsr()
    return LinearClassifier(classes, weights[:-1], weights[-1].toarray().ravel(), pairwise)


MAX_SVM_LABELS = 200


class _Classifier(Labeller):
    pairwise: ClassVar[bool] = False
    _model: LinearClassifier

    @abstractmethod
    def solve(self, x: Matrix, y: np.ndarray, solving: Solving) -> LinearClassifier:
        """Fit on positions by features, and the positions' labels."""

    def train(self, env: ResolvedEnv, sequences: Sequences, scales: np.ndarray, plan: Plan) -> None:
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
