"""What is fitted on the training documents, and how it is used. `fitting` makes it."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from ...core.problem import Examples, Problem, collector_paused, digest
from ...core.settings import check_bounds
from ...data.documents.reading import Format
from ...data.limits import MAX_LEAVES
from ...data.tree import Tree
from ...errors import notice
from .batch import MAX_ACTIONS, TreeBatch
from .confidence import (
    Conversion,
    Draft,
    ExampleProfile,
    is_another_kind,
    least_confidence,
    with_confidence,
)
from .features.vocabulary import Vocabulary
from .grammar import TEXT, Grammar
from .inputs.leaves import Leaf
from .inputs.outline import Outline
from .inputs.reading import Leaves, as_leaves, input_name
from .kernels.encoding import Encoded, KernelTables, encode
from .metrics import mean_similarities
from .naming.matching import Match, Names, from_named
from .plain import TreeTask
from .settings import Settings
from .targets.alignment import align_by_place
from .targets.examples import target_tree, target_trees
from .targets.markup import MarkupRules, to_document
from .targets.rewriting import Rewriting
from .targets.schema import Schema


@dataclasses.dataclass(eq=False, repr=False)
class TreeProblem(Problem):
    """Inputs are documents: `Tree`s with their attributes and spacing.

    So are the outputs, unless the targets were records. Then there is a `schema`.
    """

    family = "trees"

    settings: Settings
    markup: MarkupRules
    rewriting: Rewriting
    schema: Schema | None
    grammar: Grammar
    vocabulary: Vocabulary
    profile: ExampleProfile
    parts_per_leaf: float  # See `TreeBatch`.

    def __post_init__(self) -> None:
        if self.settings.max_move is None or self.settings.skip is None:
            raise ValueError("max_move and skip must have been inferred")
        self.max_move, self.skip = self.settings.max_move, self.settings.skip
        state = self.state()
        # Weights mean the same under either loss, and however outputs are checked or declared.
        del state["settings"]["loss"], state["expected"], state["conventions"]["declarations"]
        self._tables = KernelTables(self.grammar, self.vocabulary, self.settings, digest(state))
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
        feature_set, counts_parts = self.vocabulary.feature_set, self.settings.loss == "parts"
        return TreeTask(self.grammar, self.max_move, self.skip, feature_set, counts_parts)

    def read(
        self,
        document: Any,
        source: str = "input",
        format: Format | None = None,
        encoding: str | None = None,
    ) -> Leaves:
        """An input's leaves, before any is cut. Messages call it `source`, unless it is a file."""
        if isinstance(document, Leaves):
            return document
        reading, html = self.markup.reading, self.settings.html
        leaves = as_leaves(document, source, reading, html, format, encoding)
        if format is None:
            self.profile.check_input(leaves, input_name(document, source))
        return leaves

    def leaves(self, document: Any, source: str = "input") -> tuple[Leaf, ...]:
        """An input's leaves, one for each step."""
        return self.rewriting.pieces(self.read(document, source), input_name(document, source))

    def checked(
        self,
        inputs: Sequence[Any],
        predict: Callable[[Any], list[Any]],
        min_confidence: float | None = None,
        quiet: bool = False,
    ) -> list[Any]:
        """For raw inputs: read each, play an episode, and check the result with `conversion`.

        For `Leaves`, it only plays. `Converter` has read those, and checks the `Draft`s itself.
        """
        if inputs and isinstance(inputs[0], Leaves):
            return predict(inputs)
        least = least_confidence(min_confidence)
        names = [input_name(x, f"input {number}") for number, x in enumerate(inputs)]
        with collector_paused():
            drafts = predict(list(map(self.read, inputs, names)))
            conversions = [self.conversion(draft, least) for draft in drafts]
        for name, conversion in zip(names, conversions, strict=True):
            for message in () if quiet else conversion.messages(self.schema):
                notice(f"{name}: {message}")
        return [conversion.output for conversion in conversions]

    def conversion(self, draft: Draft, least: float) -> Conversion:
        """What `predict` makes of an episode, with no value whose confidence is under `least`."""
        names = self.vocabulary.feature_set.names
        kept, values = with_confidence(draft, names, self.rewriting, least)
        is_other = least > 0 and is_another_kind(draft, values, names, self.profile)
        if is_other or (self.settings.names and not kept.order):  # Not even the constants.
            kept = Draft(Tree(draft.tree.label), (), ())
        output = self.output(kept)
        if is_other and self.schema:
            output = type(output)()
        missing = [] if is_other else self.profile.missing(self.bare(output))
        return Conversion(output, draft.leaves, values, least, missing, is_other)

    def bare(self, document: Any) -> Tree:
        """A target or a prediction as the paper's labelled tree, which the scores compare."""
        return self.markup.to_bare(target_tree(document, self.schema))

    def output(self, draft: Draft) -> Any:
        """An episode's tree as the user gets it: a document, or a record. See `to_document`."""
        finished = self.rewriting.finish(draft.tree, draft.order, draft.leaves)
        document = to_document(*finished, self.markup)
        return self.schema.to_record(document) if self.schema else document

    def goals(self, examples: Examples, inputs: Sequence[Sequence[Leaf]]) -> list[Tree]:
        """The bare trees that episodes on these leaves should build, which the loss compares."""
        targets = map(self.markup.to_bare, target_trees(examples, self.schema))
        return list(map(self.rewriting.goal, targets, inputs))

    @collector_paused()
    def encode(self, examples: Examples) -> Encoded:
        read = [self.leaves(x, f"input {number}") for number, x in enumerate(examples.inputs)]
        outline, found = self._named(read)
        inputs = outline.inputs
        golds = None if examples.golds is None else self.goals(examples, inputs)
        by_place = golds is not None and self.settings.align == "place"
        aligned = align_by_place(inputs, golds or ()) if by_place else None
        if aligned and found:
            aligned = list(map(from_named, inputs, golds or (), aligned, found))
        encoded = encode(outline, found, golds, aligned, self.vocabulary, self._tables)
        return encoded._replace(drafts=any(isinstance(x, Leaves) for x in examples.inputs))

    def _named(self, inputs: Sequence[Any]) -> tuple[Outline, list[list[Match]] | None]:
        """The leaves that the episodes get, and what the fields' cues name among them."""
        outline, names = Outline(inputs), self.vocabulary.feature_set.names
        if names is None:
            return outline, None
        found = names.find(outline)
        again = [
            names.recut(*pair, self.rewriting.cuts) for pair in zip(inputs, found, strict=True)
        ]
        if any(map(operator.is_not, again, inputs)):
            found = names.find(outline := Outline(again))
        return outline, found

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
            **dict(zip(kinds, self.vocabulary.feature_set.context, strict=True)),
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
        _, _, _, template, names = self.vocabulary.feature_set
        return {
            "settings": dataclasses.asdict(self.settings),
            "conventions": self.markup.to_state(),
            "grammar": self.grammar.to_state(),
            "facts": self.vocabulary.facts,
            "signatures": self.vocabulary.signatures,
            "parts_per_leaf": self.parts_per_leaf,
            "template": sorted(template or ()),
            "names": names and names.to_state(),
            "rewriting": self.rewriting.to_state(),
            "schema": self.schema and self.schema.to_state(),
            "expected": dataclasses.asdict(self.profile),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        settings = Settings.parse(state["settings"])
        markup = MarkupRules.from_state(state["conventions"])
        grammar = Grammar.from_state(state["grammar"])
        rewriting = Rewriting.from_state(state["rewriting"])
        markup.check_spellings(rewriting.labels().union(*grammar.paths) - {TEXT})
        check_bounds("parts_per_leaf", state["parts_per_leaf"], 0, 10**9)
        facts, signatures = tuple(state["facts"]), tuple(state["signatures"])
        is_text = {str}.issuperset(map(type, facts + signatures))
        if settings.context is None or not is_text or len(set(facts)) < len(facts):
            raise ValueError("the vocabulary is damaged")
        names = Names.from_state(state["names"]) if state["names"] else None
        vocabulary = Vocabulary(settings.feature_set(state["template"], names), facts, signatures)
        schema = Schema.from_state(state["schema"]) if state["schema"] else None
        profile, parts = ExampleProfile.from_state(state["expected"]), state["parts_per_leaf"]
        return cls(settings, markup, rewriting, schema, grammar, vocabulary, profile, parts)


def _depth(node: Tree | str) -> int:
    """The most nodes from here down to a leaf, both included."""
    return 1 if isinstance(node, str) else 1 + max(map(_depth, node.children), default=0)
