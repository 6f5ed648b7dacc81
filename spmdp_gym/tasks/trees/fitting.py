"""From the training examples to a `TreeProblem`, and to what the user is told about them."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

from ...core.problem import Examples
from ...data.formats.documents import MAX_LEAVES, TEXT_ROOT
from ...data.formats.records import is_record
from ...data.tree import Tree
from ...errors import InputError
from .cutting.constants import labelled_texts
from .cutting.pieces import cut_leaves
from .cutting.respelling import may_hold
from .cutting.rewriting import Rewriting
from .documents.alignment import Sources, align
from .documents.conventions import Conventions
from .documents.coverage import Coverage
from .documents.declarations import without_doctype
from .documents.examples import target_trees
from .documents.expectations import Expectations
from .documents.leaves import Leaf, leaves_of
from .documents.place_alignment import align_by_place
from .documents.schema import Schema, blank_items_report
from .features import Context
from .grammar import Grammar, LabelPath
from .input_features import fit_template
from .problem import TreeProblem
from .reach import fit_reach
from .settings import Settings
from .vocabulary import Vocabulary

_TEXT_CONTEXT = Context(6, 0, 5, 6)
_MARKUP_CONTEXT = Context(2, 6, 6, 4)


def fit_problem(
    examples: Examples,
    settings: Settings,
    context: Context | None = None,
    names: Sequence[str] | None = None,
) -> TreeProblem:
    """Fit on `Tree`s and their targets. `names` are what the report calls the targets."""
    assert examples.golds is not None
    schema = Schema.fit(examples.golds) if is_record(examples.golds[0]) else None
    targets = target_trees(examples, schema)
    pairs = list(zip(examples.inputs, targets, strict=True))
    conventions = Conventions.fit(pairs, may_hold if settings.cut else None)
    if not settings.doctype:
        declared = without_doctype(conventions.declarations)
        conventions = dataclasses.replace(conventions, declarations=declared)
    inputs = [leaves_of(document, conventions.reading) for document in examples.inputs]
    outputs = [conventions.to_output(target) for target in targets]
    with_empties = [conventions.to_output(target, keep_empty=True) for target in targets]
    expected = Expectations.fit(examples.inputs, outputs)

    aligned, rewriting = _aligned(inputs, outputs, settings), Rewriting()
    if settings.cut:
        numbers = schema.number_paths if schema else ()
        rewriting = Rewriting.fit(inputs, with_empties, aligned, numbers)
    if rewriting:
        inputs = [cut_leaves(leaves, rewriting.cuts) for leaves in inputs]
        outputs = list(map(rewriting.goal, outputs, inputs))
        aligned = _aligned(inputs, outputs, settings)

    names = names or [f"example {number}" for number in range(len(outputs))]
    coverage = Coverage.measure(names, inputs, outputs, aligned)
    grammar = Grammar.fit(outputs, settings.min_path_count)
    if len(coverage.missing) == coverage.leaves:
        name, text = coverage.missing[0]
        raise InputError(
            f"None of the targets' text is in the inputs, such as {text[:60]!r} in {name}. "
            "A converter takes its text from the input."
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
    template = fit_template(inputs) if settings.template else ()
    vocabulary = Vocabulary.fit(inputs, settings.sight(context, template))
    parts = sum(1 for output in outputs for _ in output.elements())
    parts_per_leaf = parts / sum(map(len, inputs))
    problem = TreeProblem(
        settings, conventions, grammar, vocabulary, parts_per_leaf, rewriting, schema
    )
    problem.expected = expected.without(_out_of_reach(outputs, aligned))
    problem.report = _report(coverage, with_empties, problem) + blank_items_report(examples.golds)
    return problem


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


def _report(coverage: Coverage, targets: Sequence[Tree], problem: TreeProblem) -> list[str]:
    lines = coverage.report(problem.settings.cut) + problem.rewriting.report()
    written = problem.rewriting.labels() | {targets[0].label}
    elements = (e for target in targets for e in target.elements() if e.label not in written)
    if dropped := Counter(element.label for element in elements if not any(element.texts())):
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
