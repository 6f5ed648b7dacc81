"""From the training examples to a `TreeProblem`, and to what the user is told about them."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

from ...core.problem import Examples
from ...data.documents.reading import TEXT_ROOT
from ...data.documents.records import is_record
from ...data.limits import MAX_LEAVES
from ...data.tree import Tree
from ...errors import InputError
from .confidence import ExampleProfile
from .features.input_facts import fit_template
from .features.triplets import Context
from .features.vocabulary import Vocabulary
from .grammar import TEXT, Grammar, LabelPath, fit_move_bounds, labelled_texts
from .inputs.leaves import Leaf, leaves_of
from .naming.fitting import fit_names
from .naming.matching import Names
from .problem import TreeProblem
from .settings import Settings
from .targets.alignment import Sources, align, align_by_place, longest_move
from .targets.constants import check_nothing_invented, declared_constants
from .targets.examples import target_trees
from .targets.markup import MarkupRules
from .targets.mismatches import list_starts, without
from .targets.rewriting import Rewriting, listed
from .targets.schema import Schema, blank_items_report, field_name

_TEXT_CONTEXT = Context(6, 0, 5, 6)
_MARKUP_CONTEXT = Context(2, 6, 6, 4)


def fit_problem(
    examples: Examples,
    settings: Settings,
    names: Sequence[str] | None = None,
    constants: Any = None,
) -> tuple[TreeProblem, Sequence[Tree]]:
    """Fit on `Tree`s and their targets. `names` are what the report calls the targets.

    Also gives the inputs to train on. See `list_starts`.
    """
    assert examples.golds is not None
    names = names or [f"example {number}" for number in range(len(examples))]
    schema = Schema.fit(examples.golds) if is_record(examples.golds[0]) else None
    documents, targets = list(examples.inputs), target_trees(examples, schema)
    strict = settings.cut and not settings.drop_missing
    pairs = list(zip(documents, targets, strict=True))
    markup = MarkupRules.fit(pairs, settings.holds, strict, settings.names)
    inputs = [leaves_of(document, markup.reading) for document in documents]
    outputs = [markup.to_bare(target) for target in targets]
    with_empties = [markup.to_bare(target, keep_empty=True) for target in targets]
    profile = ExampleProfile.fit(documents, outputs)
    fixed = declared_constants(constants, outputs, names, schema, settings.cut)

    aligned, rewriting = _aligned(inputs, outputs, settings), Rewriting()
    if settings.cut:
        numbers = schema.number_paths if schema else ()
        rewriting = Rewriting.fit(inputs, with_empties, aligned, numbers, fixed)
        if schema:
            breaks = _breaks(map(schema.to_tree, examples.golds), inputs)
            rewriting = dataclasses.replace(rewriting, breaks=breaks)
    if rewriting:
        inputs = list(map(rewriting.pieces, inputs, names))
        outputs = list(map(rewriting.goal, outputs, inputs))
        aligned = _aligned(inputs, outputs, settings)
    if strict:
        check_nothing_invented(names, inputs, outputs, aligned, schema)

    grammar, lines = Grammar.fit(outputs, settings.min_path_count), list[str]()
    is_text = all(document.label == TEXT_ROOT for document in documents)
    field_names, lists = None, _lists(grammar, schema)
    if settings.names and not is_text:
        for at, example in enumerate(zip(inputs, outputs, aligned, strict=True)):
            if starts := list_starts(*example, lists):
                documents[at] = without(documents[at], [e for start in starts for e in start.rest])
                inputs[at] = rewriting.pieces(leaves_of(documents[at], markup.reading))
                lines.append(
                    f"{names[at]}: has the first {starts[0].typed} of {starts[0].label!r}, and the "
                    f"page has {len(starts[0].rest):,} more. The model will take them all."
                )
        aligned = _aligned(inputs, outputs, settings) if lines else aligned
        field_names = fit_names(inputs, outputs, aligned, lists, rewriting.cuts)
    profile = profile.with_landmarks(inputs) if settings.names else profile

    coverage = Coverage.measure(names, inputs, outputs, aligned)
    if len(coverage.missing) == coverage.leaves:
        name, text = coverage.missing[0]
        raise InputError(
            f"None of the targets' text is in the inputs, such as {text[:60]!r} in {name}. "
            "A converter takes its text from the input."
        )
    settings, grammar = _constraints(
        settings, grammar, field_names, schema, coverage, outputs, aligned
    )

    context = settings.context or (_TEXT_CONTEXT if is_text else _MARKUP_CONTEXT)
    settings = dataclasses.replace(settings, context=context)
    template = fit_template(inputs) if settings.template else ()
    vocabulary = Vocabulary.fit(inputs, settings.feature_set(template, field_names))
    parts = sum(1 for output in outputs for _ in output.elements())
    parts_per_leaf = parts / sum(map(len, inputs))
    problem = TreeProblem(settings, markup, grammar, vocabulary, parts_per_leaf, rewriting, schema)
    problem.profile = profile.without(_out_of_reach(outputs, aligned))
    problem.report = lines[:5] + _report(coverage, with_empties, problem)
    problem.report += blank_items_report(examples.golds)
    return problem, documents


def _constraints(
    settings: Settings,
    grammar: Grammar,
    names: Names | None,
    schema: Schema | None,
    coverage: Coverage,
    outputs: Sequence[Tree],
    aligned: Sequence[Sources],
) -> tuple[Settings, Grammar]:
    """The settings and the grammar, with the `skip` and the moves that the examples need."""
    named = [field.path for field in names.fields if field.decides] if names else []
    cluttered = coverage.unused > 0 if settings.skip is None else settings.skip
    if settings.skip is None:  # A new leaf must not be forced into a named field.
        settings = dataclasses.replace(settings, skip=cluttered or bool(named))
    if names and named:
        grammar = _with_room(grammar, names, schema)
    if settings.max_move is None:
        bounds = fit_move_bounds(grammar, outputs, aligned, cluttered, named)
        grammar = dataclasses.replace(grammar, move_bounds=bounds or None)
        settings = dataclasses.replace(settings, max_move=MAX_LEAVES if bounds else 0)
    return settings, grammar


def _lists(grammar: Grammar, schema: Schema | None) -> set[str]:
    """The labels that may repeat, even if no example has two: the items of a record's lists, and
    in XML the only kind of child of an element that is named for them, as `author` in `authors`."""
    lists = {left for left, right in grammar.follows if left == right} - {TEXT}
    if schema:
        return lists | {node.label for _, node in schema.fields.values() if node.lists_one}
    steps = {step for path in grammar.paths for step in pairwise(path[:-1])}
    children = Counter(parent for parent, _ in steps)
    return lists | {
        b for a, b in steps if children[a] == 1 and a != b and a.lower().startswith(b.lower()[:-1])
    }


def _with_room(grammar: Grammar, names: Names, schema: Schema | None) -> Grammar:
    """A named field may have a second item, and in a record any of the others may be missing."""
    named, lists = [field for field in names.fields if field.decides], _lists(grammar, schema)
    labels = {label for field in named for label in field.path[1:] if label in lists}
    labels |= {
        f.path[-1] for f in named if f.holds == "one" and any(w.may_repeat for w in f.selectors)
    }
    follows = {(label, label) for label in labels}
    for _, node in schema.fields.values() if schema else ():
        follows.update(combinations((child.label for child in node.children.values()), 2))
    return dataclasses.replace(grammar, follows=grammar.follows | follows)


def _breaks(targets: Iterable[Tree], inputs: Sequence[Sequence[Leaf]]) -> dict[LabelPath, str]:
    """The fields whose line breaks were typed between the page's blocks, and not copied from it."""
    breaks, copied = {}, set()
    for target, leaves in zip(targets, inputs, strict=True):
        for path, text in labelled_texts(target):
            if found := re.search(r"\n(\s*\n)?", text.strip()):
                breaks[path] = "\n\n" if found[1] else "\n"
                if any("\n" in leaf.typed and leaf.typed.strip() in text for leaf in leaves):
                    copied.add(path)
    return {path: gap for path, gap in breaks.items() if path not in copied}


def _out_of_reach(outputs: Sequence[Tree], aligned: Sequence[Sources]) -> set[LabelPath]:
    """The fields whose text no input supplies."""
    found = [
        (path, source is not None)
        for output, sources in zip(outputs, aligned, strict=True)
        for (path, _), source in zip(labelled_texts(output), sources, strict=True)
    ]
    return {path for path, _ in found} - {path for path, supplied in found if supplied}


def _aligned(
    inputs: Sequence[Sequence[Leaf]], outputs: Sequence[Tree], settings: Settings
) -> list[Sources]:
    if settings.align == "place":
        return align_by_place(inputs, outputs)
    pairs = zip(inputs, outputs, strict=True)
    return [align([leaf.text for leaf in x], list(output.texts())) for x, output in pairs]


@dataclass(frozen=True)
class Coverage:
    """How much of the targets' text the inputs hold, and what it takes to put it in place."""

    leaves: int
    missing: tuple[tuple[str, str], ...]
    """The (example, text) of each target leaf that its input lacks."""
    unused: int
    """Input leaves that no target holds."""
    longest_move: int

    @classmethod
    def measure(
        cls,
        names: Sequence[str],
        inputs: Sequence[Sequence[Leaf]],
        outputs: Sequence[Tree],
        aligned: Sequence[Sources],
    ) -> Coverage:
        leaves = unused = move = 0
        missing: list[tuple[str, str]] = []
        for name, supplied, output, sources in zip(names, inputs, outputs, aligned, strict=True):
            wanted = list(output.texts())
            lacking = [(name, t) for t, at in zip(wanted, sources, strict=True) if at is None]
            leaves += len(wanted)
            missing += lacking
            unused += len(supplied) - len(wanted) + len(lacking)
            move = max(move, longest_move(sources))
        return cls(leaves, tuple(missing), unused, move)

    def report(self, cut: bool, examples: int = 5) -> list[str]:
        """A few lines for the user."""
        found = self.leaves - len(self.missing)
        share = 1000 * found // max(self.leaves, 1) / 10
        lines = [
            f"The inputs hold {share:g}% of the targets' text: {found:,} of {self.leaves:,} leaves."
        ]
        if self.missing:
            cause = (
                "No way was found to cut them out"
                if cut
                else "Without cut=true, text is only moved"
            )
            lines.append(f"{cause}, so these cannot be produced:")
            distinct = list({text: name for name, text in reversed(self.missing)}.items())[::-1]
            for text, name in distinct[:: max(len(distinct) // examples, 1)][:examples]:
                lines.append(f"  {name}: {text if len(text) <= 60 else text[:57] + '...'!r}")
        return lines


def _report(coverage: Coverage, targets: Sequence[Tree], problem: TreeProblem) -> list[str]:
    lines = coverage.report(problem.settings.cut) + problem.rewriting.report()
    written = problem.rewriting.labels() | {targets[0].label}
    elements = (e for target in targets for e in target.elements() if e.label not in written)
    if dropped := Counter(element.label for element in elements if not any(element.texts())):
        tags = listed([f"<{name}> ({count})" for name, count in dropped.most_common()])
        lines.append(f"Target elements with no text cannot be produced, and are dropped: {tags}.")
    if lost := problem.markup.lost():
        lines.append(
            f"Target attributes whose values the inputs lack are dropped: {', '.join(lost)}."
        )
    fields = names.fields if (names := problem.vocabulary.feature_set.names) else ()
    weak = {
        "Only its position singles out {}, so a page in another order may mislead the model.": [
            field
            for field in fields
            if field.decides and any(selector.by_position for selector in field.selectors)
        ],
        "No label or class singles out {}, so a changed page may mislead the model.": [
            field for field in fields if not field.decides
        ],
    }
    for line, own in weak.items():
        if own:
            shown = [repr(field_name(field.path, problem.schema)) for field in own]
            lines.append(line.format(listed(shown)))
    moves = (
        "learned bounds on moves" if problem.grammar.move_bounds else f"max_move={problem.max_move}"
    )
    lines.append(
        f"The examples move a leaf past at most {coverage.longest_move} others, and leave out "
        f"{coverage.unused:,}: {moves}, skip={str(problem.skip).lower()}."
    )
    return lines
