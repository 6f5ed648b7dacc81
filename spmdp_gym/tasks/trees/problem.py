"""What is fitted on the training documents, and how it is used. `fitting` makes it."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

from ...core.garbage import collector_paused
from ...core.problem import Examples, Problem, digest
from ...core.settings import check_bounds
from ...data.formats.documents import MAX_LEAVES
from ...data.tree import Tree
from .batch import MAX_ACTIONS, TreeBatch
from .cutting.pieces import cut_leaves
from .cutting.rewriting import Rewriting
from .documents.conventions import Conventions
from .documents.examples import target_tree, target_trees
from .documents.expectations import Expectations
from .documents.inputs import Leaves, as_leaves, input_name
from .documents.layout import to_document
from .documents.leaves import Leaf
from .documents.place_alignment import align_by_place
from .documents.schema import Schema
from .grammar import TEXT, Grammar
from .kernels.encoding import Encoded, encode
from .kernels.tables import Tables
from .metrics import mean_similarities
from .settings import Settings, parse
from .task import TreeTask
from .vocabulary import Vocabulary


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
        rewriting: Rewriting,
        schema: Schema | None,
    ) -> None:
        if settings.max_move is None or settings.skip is None:
            raise ValueError("max_move and skip must have been inferred")
        self.settings, self.conventions, self.grammar = settings, conventions, grammar
        self.vocabulary, self.parts_per_leaf = vocabulary, parts_per_leaf
        self.max_move, self.skip = settings.max_move, settings.skip
        self.rewriting, self.schema = rewriting, schema
        self.expected = Expectations()  # Set afterwards, which keeps it out of the digest.
        self.report: list[str] = []  # What fitting has to tell the user.
        state = self.state()
        state["settings"].pop("loss", None)  # Weights mean the same under either loss.
        state["conventions"].pop("declarations", None)  # These only affect how outputs are written.
        self._tables = Tables(grammar, vocabulary, settings, digest(state))
        self.space = self._tables.space

    @property
    def traits(self) -> dict[str, Any]:
        return {
            "features": self.settings.features,
            "moves": self.max_move > 0,
            "skip": self.skip,
            "cuts": bool(self.rewriting.cuts),
            "oracle": self.settings.oracle,
            "loss": self.settings.loss,
        }

    @functools.cached_property
    def task(self) -> TreeTask:
        """The same rules in plain Python, from `leaves(input)` to its goal."""
        sight, counts_parts = self.vocabulary.sight, self.settings.loss == "parts"
        return TreeTask(self.grammar, self.max_move, self.skip, sight, counts_parts)

    def leaves(self, document: Any, source: str = "input") -> tuple[Leaf, ...]:
        """An input's leaves, one for each step."""
        leaves = as_leaves(document, source, self.conventions.reading, self.settings.html)
        if leaves is not document:
            self.expected.check_input(leaves, input_name(document, source))
        return cut_leaves(leaves, self.rewriting.cuts)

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

    def output(self, bare: Tree, order: Sequence[int], leaves: Sequence[Leaf]) -> Any:
        """A bare tree as the user gets it: a document, or a record. See `to_document`."""
        document = to_document(*self.rewriting.finish(bare, order, leaves), self.conventions)
        return self.schema.to_record(document) if self.schema else document

    def goals(self, examples: Examples, inputs: Sequence[Sequence[Leaf]]) -> list[Tree]:
        """The bare trees that episodes on these leaves should build, which the loss compares."""
        targets = map(self.conventions.to_output, target_trees(examples, self.schema))
        return list(map(self.rewriting.goal, targets, inputs))

    @collector_paused()
    def encode(self, examples: Examples) -> Encoded:
        inputs = [self.leaves(x, f"input {number}") for number, x in enumerate(examples.inputs)]
        golds = None if examples.golds is None else self.goals(examples, inputs)
        by_place = golds is not None and self.settings.align == "place"
        aligned = align_by_place(inputs, golds or ()) if by_place else None
        return encode(inputs, golds, aligned, self.vocabulary, self._tables)

    def batch(self, encoded: Encoded, size: int) -> TreeBatch:
        return TreeBatch(
            self._tables, self.output, encoded, size, self.parts_per_leaf, self.settings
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
        template = self.vocabulary.sight.template
        return {
            "settings": self.settings.to_state() | {"context": self.vocabulary.sight.context},
            "conventions": self.conventions.to_state(),
            "grammar": self.grammar.to_state(),
            "facts": self.vocabulary.facts,
            "signatures": self.vocabulary.signatures,
            "parts_per_leaf": self.parts_per_leaf,
            **({"template": sorted(template)} if template is not None else {}),
            **({"rewriting": self.rewriting.to_state()} if self.rewriting else {}),
            **({"schema": self.schema.to_state()} if self.schema else {}),
            **({"expected": expected} if (expected := self.expected.to_state()) else {}),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        settings, context = parse(state["settings"])
        conventions = Conventions.from_state(state["conventions"])
        grammar = Grammar.from_state(state["grammar"])
        rewriting = Rewriting.from_state(state.get("rewriting", {}))
        conventions.check_spellings(rewriting.labels().union(*grammar.paths) - {TEXT})
        check_bounds("parts_per_leaf", state["parts_per_leaf"], 0, 10**9)
        facts, signatures = tuple(state["facts"]), tuple(state["signatures"])
        is_text = {str}.issuperset(map(type, facts + signatures))
        if context is None or not is_text or len(set(facts)) < len(facts):
            raise ValueError("the vocabulary is damaged")
        vocabulary = Vocabulary(
            settings.sight(context, state.get("template", ())), facts, signatures
        )
        schema = Schema.from_state(state["schema"]) if "schema" in state else None
        problem = cls(
            settings, conventions, grammar, vocabulary, state["parts_per_leaf"], rewriting, schema
        )
        problem.expected = Expectations.from_state(state.get("expected", {}))
        return problem


def _depth(node: Tree | str) -> int:
    """The most nodes from here down to a leaf, both included."""
    return 1 if isinstance(node, str) else 1 + max(map(_depth, node.children), default=0)
