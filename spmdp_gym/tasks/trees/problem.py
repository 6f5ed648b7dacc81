"""What is fitted on the training documents."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from ...core.problem import Examples, Problem, digest
from ...core.settings import check_bounds
from ...data.formats.documents import MAX_LEAVES, TEXT_ROOT
from ...data.formats.records import is_record
from ...data.tree import Tree
from ...errors import InputError
from .batch import MAX_ACTIONS, TreeBatch
from .documents.alignment import Sources, align
from .documents.conventions import Conventions
from .documents.coverage import Coverage
from .documents.declarations import without_doctype
from .documents.examples import target_tree, target_trees
from .documents.expectations import Expectations
from .documents.inputs import Leaves, as_leaves, input_name
from .documents.layout import to_document
from .documents.leaves import Leaf, leaves_of
from .documents.place_alignment import align_by_place
from .documents.schema import Schema, blank_items_report
from .features import Context, Sight
from .grammar import TEXT, Grammar
from .kernels.encoding import Encoded, encode
from .kernels.tables import Tables
from .metrics import mean_similarities
from .reach import fit_reach
from .settings import Settings, parse
from .task import TreeTask
from .vocabulary import Vocabulary

_TEXT_CONTEXT = Context(6, 0, 5, 6)
_MARKUP_CONTEXT = Context(2, 6, 6, 4)


class TreeProblem(Problem):
    """Inputs are documents: `Tree`s with their attributes and spacing.

    So are the outputs, unless the targets were records. Then there is a `schema`.
    """

    family = "trees"

    def __init__(
        self,
        settings: Settings,
        conventions: Conventions,
        grammar: Grammar,
        vocabulary: Vocabulary,
        parts_per_leaf: float,
        schema: Schema | None = None,
    ) -> None:
        if settings.max_move is None or settings.skip is None:
            raise ValueError("max_move and skip must have been inferred")
        self.settings, self.conventions, self.grammar = settings, conventions, grammar
        self.vocabulary, self.parts_per_leaf = vocabulary, parts_per_leaf
        self.max_move, self.skip = settings.max_move, settings.skip
        self.schema = schema
        self.expected = Expectations()  # Set afterwards, which keeps it out of the digest.
        self.report: list[str] = []  # What `fit` has to tell the user.
        state = self.state()
        state["settings"].pop("loss", None)  # Weights mean the same under either loss.
        state["conventions"].pop("declarations", None)  # These only affect how outputs are written.
        self._tables = Tables(grammar, vocabulary, settings, digest(state))
        self.space = self._tables.space

    @classmethod
    def fit(
        cls,
        examples: Examples,
        settings: Settings,
        context: Context | None = None,
        names: Sequence[str] | None = None,
    ) -> Self:
        """Fit on `Tree`s and their targets. `names` are what the report calls the targets."""
        assert examples.golds is not None
        schema = Schema.fit(examples.golds) if is_record(examples.golds[0]) else None
        targets = target_trees(examples, schema)
        conventions = Conventions.fit(list(zip(examples.inputs, targets, strict=True)))
        if not settings.doctype:
            declared = without_doctype(conventions.declarations)
            conventions = dataclasses.replace(conventions, declarations=declared)
        inputs = [leaves_of(document, conventions.reading) for document in examples.inputs]
        dropped = Counter[str]()
        outputs = [conventions.to_output(target, dropped) for target in targets]
        names = names or [f"example {number}" for number in range(len(outputs))]
        aligned = _aligned(inputs, outputs, settings)
        coverage = Coverage.measure(names, inputs, outputs, aligned)
        grammar = Grammar.fit(outputs, settings.min_path_count)
        if len(coverage.missing) == coverage.leaves:
            name, text = coverage.missing[0]
            raise InputError(
                f"None of the targets' text is in the inputs, such as {text[:60]!r} in {name}. "
                "Text can be moved, but not rewritten."
            )
        if settings.skip is None:
            settings = dataclasses.replace(settings, skip=coverage.unused > 0)
        if settings.max_move is None:
            move = coverage.longest_move
            if settings.moves == "learned":
                reach = fit_reach(grammar, outputs, aligned, bool(settings.skip))
                grammar = dataclasses.replace(grammar, reach=reach or None)
                move = MAX_LEAVES if reach else 0
            # New documents have longer lists to move a leaf past than the examples, so leave room.
            roomy = min(max(2 * move, move + 10), MAX_LEAVES) if move else 0
            settings = dataclasses.replace(settings, max_move=roomy)
        is_text = all(document.label == TEXT_ROOT for document in examples.inputs)
        context = context or (_TEXT_CONTEXT if is_text else _MARKUP_CONTEXT)
        vocabulary = Vocabulary.fit(inputs, _sight(settings, context))
        parts = sum(1 for output in outputs for _ in output.elements())
        parts_per_leaf = parts / sum(map(len, inputs))
        problem = cls(settings, conventions, grammar, vocabulary, parts_per_leaf, schema)
        problem.expected = Expectations.fit(examples.inputs, map(problem.bare, examples.golds))
        problem.report = _report(coverage, dropped, problem) + blank_items_report(examples.golds)
        return problem

    @property
    def traits(self) -> dict[str, Any]:
        return {
            "features": self.settings.features,
            "moves": self.max_move > 0,
            "skip": self.skip,
            "oracle": self.settings.oracle,
            "loss": self.settings.loss,
        }

    @functools.cached_property
    def task(self) -> TreeTask:
        """The same rules in plain Python, from `leaves(input)` to `bare(target)`."""
        sight, counts_parts = self.vocabulary.sight, self.settings.loss == "parts"
        return TreeTask(self.grammar, self.max_move, self.skip, sight, counts_parts)

    def leaves(self, document: Any, source: str = "input") -> tuple[Leaf, ...]:
        """An input's leaves, one for each step."""
        leaves = as_leaves(document, source, self.conventions.reading, self.settings.html)
        if leaves is not document:
            self.expected.check_input(leaves, input_name(document, source))
        return leaves

    def review(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        for number, (x, output) in enumerate(zip(inputs, outputs, strict=True)):
            if not isinstance(x, Leaves):  # The command that read those knows their names.
                self.check_output(output, input_name(x, f"input {number}"))

    def check_output(self, output: Any, source: str, strict: bool = False) -> None:
        """Say where a prediction differs from all the examples. See `Expectations`."""
        self.expected.check_output(self.bare(output), self.schema, source, strict)

    def bare(self, document: Any) -> Tree:
        """A target or a prediction as the paper's labelled tree, which the scores compare."""
        return self.conventions.to_output(target_tree(document, self.schema))

    def output(self, bare: Tree, order: Iterable[int], leaves: Sequence[Leaf]) -> Any:
        """A bare tree as the user gets it: a document, or a record. See `to_document`."""
        document = to_document(bare, order, leaves, self.conventions)
        return self.schema.to_record(document) if self.schema else document

    def encode(self, examples: Examples) -> Encoded:
        inputs = [self.leaves(x, f"input {number}") for number, x in enumerate(examples.inputs)]
        golds = None
        if examples.golds is not None:
            golds = list(map(self.conventions.to_output, target_trees(examples, self.schema)))
        by_place = golds is not None and self.settings.align == "place"
        aligned = align_by_place(inputs, golds or ()) if by_place else None
        return encode(inputs, golds, aligned, self.vocabulary, self._tables)

    def batch(self, encoded: Encoded, size: int) -> TreeBatch:
        return TreeBatch(
            self._tables, self.output, encoded, size, self.parts_per_leaf, self.settings.oracle
        )

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        return mean_similarities(map(self.bare, outputs), map(self.bare, golds))

    def statistics(self, examples: Examples) -> dict[str, float]:
        """The columns of the paper's Tables 4 and 5."""
        targets = [self.bare(gold) for gold in examples.golds or ()]
        elements = [element for target in targets for element in target.elements()]
        count, kinds = (
            max(len(targets), 1),
            ("content", "input path", "prediction path", "neighbourhood"),
        )
        return {
            "documents": len(examples),
            "internal nodes": len(elements) / count,
            "leaves": sum(1 for target in targets for _ in target.texts()) / count,
            "depth": sum(map(_depth, targets)) / count,
            "labels": len({element.label for element in elements}),
            "max_move": self.max_move if self.max_move < MAX_LEAVES else math.inf,
            "skip": int(self.skip),
            "min_path_count": self.settings.min_path_count,
            **dict(zip(kinds, self.vocabulary.sight.context, strict=True)),
        }

    def most_actions(self, inputs: Sequence[Any]) -> int:
        move = self.max_move
        if move > 10:  # A leaf cannot move past more leaves than its document has.
            move = min(move, max(len(self.leaves(document)) for document in inputs))
        return min(self.grammar.most_actions(move), MAX_ACTIONS)

    def contents(self, x: Tree, gold: Any) -> Any:
        trees = x, target_tree(gold, self.schema)
        return [[*tree.texts(), *(each.label for each in tree.elements())] for tree in trees]

    def state(self) -> dict[str, Any]:
        return {
            "settings": self.settings.to_state() | {"context": self.vocabulary.sight.context},
            "conventions": self.conventions.to_state(),
            "grammar": self.grammar.to_state(),
            "facts": self.vocabulary.facts,
            "signatures": self.vocabulary.signatures,
            "parts_per_leaf": self.parts_per_leaf,
            **({"schema": self.schema.to_state()} if self.schema else {}),
            **({"expected": expected} if (expected := self.expected.to_state()) else {}),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        settings, context = parse(state["settings"])
        conventions = Conventions.from_state(state["conventions"])
        grammar = Grammar.from_state(state["grammar"])
        conventions.check_spellings({label for path in grammar.paths for label in path} - {TEXT})
        check_bounds("parts_per_leaf", state["parts_per_leaf"], 0, 10**9)
        facts, signatures = tuple(state["facts"]), tuple(state["signatures"])
        is_text = {str}.issuperset(map(type, facts + signatures))
        if context is None or not is_text or len(set(facts)) < len(facts):
            raise ValueError("the vocabulary is damaged")
        vocabulary = Vocabulary(_sight(settings, context), facts, signatures)
        schema = Schema.from_state(state["schema"]) if "schema" in state else None
        problem = cls(settings, conventions, grammar, vocabulary, state["parts_per_leaf"], schema)
        problem.expected = Expectations.from_state(state.get("expected", {}))
        return problem


def _depth(node: Tree | str) -> int:
    """The most nodes from here down to a leaf, both included."""
    return 1 if isinstance(node, str) else 1 + max(map(_depth, node.children), default=0)


def _sight(settings: Settings, context: Context) -> Sight:
    return Sight(context, settings.features == "rich", settings.positions)


def _aligned(
    inputs: Sequence[Sequence[Leaf]], outputs: Sequence[Tree], settings: Settings
) -> list[Sources]:
    if settings.align == "place":
        return align_by_place(inputs, outputs)
    pairs = zip(inputs, outputs, strict=True)
    return [align([leaf.text for leaf in x], list(output.texts())) for x, output in pairs]


def _report(coverage: Coverage, dropped: Counter[str], problem: TreeProblem) -> list[str]:
    lines = coverage.report()
    if dropped:
        listed = ", ".join(f"<{name}> ({count})" for name, count in dropped.most_common(8))
        more = ", ..." if len(dropped) > 8 else ""
        lines.append(
            f"Target elements with no text cannot be produced, and are dropped: {listed}{more}."
        )
    if lost := problem.conventions.lost():
        lines.append(
            f"Target attributes whose values the inputs lack are dropped: {', '.join(lost)}."
        )
    moves = "moves=learned" if problem.grammar.reach else f"max_move={problem.max_move}"
    lines.append(
        f"The examples move a leaf past at most {coverage.longest_move} others, and leave out "
        f"{coverage.unused:,}: {moves}, skip={str(problem.skip).lower()}."
    )
    return lines
