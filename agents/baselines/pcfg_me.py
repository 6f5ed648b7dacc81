"""PCFG+ME, the paper's global model of tree transformation (its section 6.5)."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import log_softmax

from spmdp_gym import InputError
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import bounded
from spmdp_gym.data.limits import MAX_DEPTH
from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.batch import TreeBatch
from spmdp_gym.tasks.trees.confidence import Draft
from spmdp_gym.tasks.trees.grammar import TEXT, labelled_texts
from spmdp_gym.tasks.trees.inputs.leaves import Leaf
from spmdp_gym.tasks.trees.inputs.outline import Outline
from spmdp_gym.tasks.trees.inputs.reading import Leaves
from spmdp_gym.tasks.trees.plain import Triplet, action_name
from spmdp_gym.tasks.trees.targets.alignment import align

from ..storage.model_file import checked_array
from ..training.plan import Plan
from .baseline import Baseline
from .classifiers import LinearClassifier, Matrix, fit_maxent
from .pcfg import Pcfg, children, parse

Array = np.ndarray

_UNSEEN = -100.0  # A leaf's score under an element that never held one of the inputs' texts.


@dataclasses.dataclass(frozen=True)
class PcfgMeSettings:
    """The settings of `pcfg-me`."""

    # The weight of the leaf classifier's training loss against its penalty. Higher fits the
    # training data more closely.
    c: float = bounded(1.0, above=True)
    # The most iterations that the leaf classifier's solver may take.
    passes: int = bounded(100, 1, 10**6)
    # Added to the count of each pair of neighbouring children, so that a pair unseen in training is
    # still possible.
    smoothing: float = bounded(0.01, 1e-9, 1e6)
    # How much a parent label's frequency is discounted. A leaf scores P(parent | leaf) / P(parent)
    # ** prior, which at 1 is Bayes' rule.
    prior: float = bounded(1.0, 0, 1)
    # The longest document that it parses, in leaves. Time grows with the cube of the length, and
    # memory with its square.
    max_leaves: int = bounded(500, 1, 2000)


class PcfgMe(Baseline):
    """Predicts the tree with the highest product of its grammar's and its leaves' scores.

    The output holds every input leaf, in order: none is moved and none is skipped. `predict`
    refuses a document of over `max_leaves`, and `covers` says beforehand whether it will.
    `evaluate` scores the covered documents alone.
    """

    name = "pcfg-me"
    Settings = PcfgMeSettings
    family, envs = "trees", "TreeTransform"
    grammar: Pcfg
    _classifier: LinearClassifier
    _log_priors: Array  # Of the classifier's classes.

    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        problem, inner, settings = self.learned_problem(), env.ours, self.settings
        inputs = [problem.leaves(document) for document in inner.examples.inputs]
        targets = problem.goals(inner.examples, inputs)
        x = self._features(inputs)
        with self.solving(plan, x.shape[0]) as solving:
            grammar = Pcfg.fit(targets, settings.smoothing)
            numbers = {label: number for number, label in enumerate(grammar.labels)}
            pairs = zip(inputs, targets, strict=True)
            parents = np.concatenate([_parents(*pair, numbers) for pair in pairs])
            if parents.max() < 0:
                raise InputError(
                    "No text of any target occurs in its input, so nothing can be learned."
                )
            x, y = x[parents >= 0], parents[parents >= 0]
            classifier = fit_maxent(x, y, solving, c=settings.c, l1=False, solver="lbfgs")
            solving.loss = np.count_nonzero(classifier.predict(x) != y) / len(targets)
            self.grammar, self._classifier = grammar, classifier
            self._log_priors = np.log(np.bincount(y)[classifier.classes] / len(y), dtype="f")

    def covers(self, x: Any) -> bool:
        """Whether this document is within `max_leaves`, so that `predict` takes it."""
        return len(self.learned_problem().leaves(x)) <= self.settings.max_leaves

    def outputs(self, inputs: Sequence[Any]) -> list[Any]:
        problem = self.learned_problem()
        documents = [problem.leaves(x, f"input {number}") for number, x in enumerate(inputs)]
        for number, leaves in enumerate(documents):
            self._check_size(leaves, f"Input {number}" if len(inputs) > 1 else "The input")
        drafts = [
            Draft(tree, range(len(leaves)), leaves)
            for tree, leaves in zip(self._trees(documents), documents, strict=True)
        ]
        return drafts if isinstance(inputs[0], Leaves) else list(map(problem.output, drafts))

    def next_action(self, batch: TreeBatch) -> int:
        leaves, partial = batch.partial(0)
        self._check_size(leaves, "The input")
        wanted = action_name(_way_to(next(self._trees([leaves])), partial.step))
        for action in batch.candidates().actions.tolist():
            if batch.action_name(0, action) == wanted:
                return action
        raise InputError(
            f"{self.name} wants {wanted}, which is not legal here. Use predict or evaluate."
        )

    def _check_size(self, leaves: Sequence[Leaf], what: str) -> None:
        if len(leaves) > self.settings.max_leaves:
            raise InputError(
                f"{what} has {len(leaves):,} leaves, and {self.name} parses at most "
                f"{self.settings.max_leaves:,}, in cubic time. Train with a higher max_leaves, "
                "or use sarsa."
            )

    def _features(self, inputs: Iterable[Sequence[Leaf]]) -> Matrix:
        """All leaves by the env's input content and input path features."""
        vocabulary = self.learned_problem().vocabulary
        facts, starts = vocabulary.encoded(Outline(list(inputs)))
        shape = len(starts) - 1, len(vocabulary.facts)
        return Matrix((np.ones(len(facts), np.float32), facts, starts), shape=shape)

    def _trees(self, documents: Sequence[Sequence[Leaf]]) -> Iterator[Tree]:
        x, first = self._features(documents), 0
        for leaves in documents:
            found = log_softmax(self._classifier.scores(x[first : first + len(leaves)]), axis=1)
            scores = np.full((len(leaves), len(self.grammar.labels)), _UNSEEN, np.float32)
            scores[:, self._classifier.classes] = found - self.settings.prior * self._log_priors
            yield best_tree(self.grammar, scores, [leaf.text for leaf in leaves])
            first += len(leaves)

    def weights(self) -> dict[str, Any]:
        classifier = self._classifier.state()
        return {"grammar": self.grammar.state(), "leaves": classifier, "priors": self._log_priors}

    def restore(self, weights: Mapping[str, Any]) -> None:
        problem = self.learned_problem()
        self.grammar = Pcfg.from_state(weights["grammar"])
        problem.markup.check_spellings(self.grammar.labels)
        sizes = len(problem.vocabulary.facts), len(self.grammar.labels)
        self._classifier = LinearClassifier.from_state(weights["leaves"], *sizes)
        self._log_priors = checked_array(weights["priors"], len(self._classifier.classes))


def best_tree(grammar: Pcfg, scores: Array, texts: Sequence[str]) -> Tree:
    """`scores[i, k]` is the log score of `texts[i]` as a child of the element `labels[k]`."""
    chart, labels = parse(grammar.rules, scores), grammar.labels

    def build(parent: int, i: int, j: int, depth: int) -> Tree:
        if depth > MAX_DEPTH + 1:
            raise InputError(
                f"The best parse is over {MAX_DEPTH} elements deep, which is the limit."
            )
        below = [
            build(symbol, first, end, depth + 1) if symbol < len(labels) else texts[first]
            for symbol, first, end in children(grammar.rules, chart, parent, i, j)
        ]
        return Tree(labels[parent], tuple(below))

    return build(0, 0, len(texts), 1) if texts else Tree(labels[0])


def _parents(leaves: Sequence[Leaf], target: Tree, numbers: Mapping[str, int]) -> Array:
    """The label that each input leaf has above it in the target, or -1 if it is not there."""
    parents, wanted = np.full(len(leaves), -1), list(labelled_texts(target))
    sources = align([leaf.text for leaf in leaves], [text for _, text in wanted])
    for (path, _), source in zip(wanted, sources, strict=True):
        if source is not None:
            parents[source] = numbers[path[-1]]
    return parents


def _way_to(tree: Tree, leaf: int) -> tuple[Triplet, ...]:
    """The action that adds this leaf of a tree, once those before it are in place."""
    way = [Triplet(tree.label, 1, False)]
    while True:
        for position, child in enumerate(tree.children, 1):  # noqa: B007
            size = 1 if isinstance(child, str) else sum(1 for _ in child.texts())
            if leaf < size:
                break
            leaf -= size
        if isinstance(child, str):
            return tuple(way if way[-1].create else [*way, Triplet(TEXT, position, True)])
        way.append(Triplet(child.label, position, leaf == 0))
        tree = child
