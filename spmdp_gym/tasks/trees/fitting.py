"""From the training examples to a `TreeProblem`, and to what the user is told about them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import combinations, islice, pairwise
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
from .targets.alignment import Aligned, align, align_by_place, longest_move
from .targets.constants import check_nothing_invented, declared_constants
from .targets.examples import NamedExamples, target_trees
from .targets.markup import MarkupRules
from .targets.mismatches import list_starts, without
from .targets.rewriting import Rewriting, listed
from .targets.schema import Schema, blank_items, field_name

_TEXT_CONTEXT = Context(6, 0, 5, 6)
_MARKUP_CONTEXT = Context(2, 6, 6, 4)
_SHOWN = 5  # How many cases of one kind the report shows.


def fit_problem(
    given: Examples, settings: Settings, constants: Any = None
) -> tuple[TreeProblem, list[Tree], list[str]]:
    """The problem, the inputs to train on (see `list_starts`), and a report for the user."""
    assert isinstance(given, NamedExamples) and given.golds is not None
    # From records and XML to bare trees.
    schema = Schema.fit(given.golds) if is_record(given.golds[0]) else None
    documents, targets = list(given.inputs), target_trees(given, schema)
    strict = settings.cut and not settings.drop_missing
    pairs = list(zip(documents, targets, strict=True))
    markup = MarkupRules.fit(pairs, settings.cut, strict, settings.names)
    inputs = [leaves_of(document, markup.reading) for document in documents]
    bare = goals = [markup.to_bare(target) for target in targets]
    with_empties = [markup.to_bare(target, keep_empty=True) for target in targets]
    fixed = declared_constants(constants, bare, given.names, schema, settings.cut)

    def aligned() -> list[Aligned]:
        if settings.align == "place":
            sources = align_by_place(inputs, goals)
        else:
            texts = ([leaf.text for leaf in leaves] for leaves in inputs)
            sources = list(map(align, texts, (list(goal.texts()) for goal in goals)))
        return list(map(Aligned, given.names, inputs, goals, sources))

    # The values that are not whole leaves.
    examples, rewriting = aligned(), Rewriting()
    if settings.cut:
        numbers = schema.number_paths if schema else ()
        rewriting = Rewriting.fit(examples, with_empties, numbers, fixed)
        if schema:
            rewriting = replace(rewriting, breaks=_breaks(map(schema.to_tree, given.golds), inputs))
    if rewriting:
        inputs = list(map(rewriting.pieces, inputs, given.names))
        goals = list(map(rewriting.goal, bare, inputs))
        examples = aligned()
    if strict:
        check_nothing_invented(examples, schema)

    # Where leaves may go, and what names each field.
    grammar, names, report = Grammar.fit(goals, settings.min_path_count), None, list[str]()
    is_text = all(document.label == TEXT_ROOT for document in documents)
    if settings.names and not is_text:
        lists = _lists(grammar, schema)
        for at, example in enumerate(examples):
            if starts := list_starts(example, lists):
                documents[at] = without(documents[at], [e for start in starts for e in start.rest])
                inputs[at] = rewriting.pieces(leaves_of(documents[at], markup.reading))
                report.append(
                    f"{example.name}: has the first {starts[0].typed} of {starts[0].label!r}, and "
                    f"the page has {len(starts[0].rest):,} more. The model will take them all."
                )
        examples = aligned() if report else examples
        names = fit_names(examples, lists, rewriting.cuts)
        grammar = _with_room(grammar, names, lists, schema)
    supplied = {path for example in examples for path, _ in example.texts(supplied=True)}
    if not supplied:
        name, text = _missing(examples)[0]
        raise InputError(
            f"None of the targets' text is in the inputs, such as {text[:60]!r} in {name}. "
            "A converter takes its text from the input."
        )
    settings, grammar = _with_skip_and_moves(settings, grammar, names, examples)

    # The features, and what `predict` will expect of a page.
    context = settings.context or (_TEXT_CONTEXT if is_text else _MARKUP_CONTEXT)
    settings = replace(settings, context=context)
    has_facts = not (names and names.decide_all)  # Otherwise no fact quotes the template.
    template = fit_template(inputs) if settings.template and has_facts else ()
    vocabulary = Vocabulary.fit(inputs, settings.feature_set(template, names))
    lacking = {path for example in examples for path, _ in example.texts(supplied=False)}
    profile = ExampleProfile.fit(documents, bare, lacking - supplied)
    profile = profile.with_landmarks(inputs) if settings.names else profile
    profile = replace(profile, target_format=given.table)
    parts = sum(1 for goal in goals for _ in goal.elements()) / sum(map(len, inputs))
    problem = TreeProblem(settings, markup, rewriting, schema, grammar, vocabulary, profile, parts)
    report[_SHOWN:] = _report(problem, examples, with_empties)
    if blank := sum(map(blank_items, given.golds)):
        report.append(f"Null or empty items of lists cannot be produced, and are dropped: {blank}.")
    return problem, documents, report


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


def _with_room(grammar: Grammar, names: Names, lists: set[str], schema: Schema | None) -> Grammar:
    """A named field may have a second item, and in a record any of the others may be missing."""
    if not (named := [field for field in names.fields if field.decides]):
        return grammar
    labels = {label for field in named for label in field.path[1:] if label in lists}
    single = (field for field in named if field.holds == "one")
    labels |= {f.path[-1] for f in single if any(each.may_repeat for each in f.selectors)}
    follows = {(label, label) for label in labels}
    for _, node in schema.fields.values() if schema else ():
        follows.update(combinations((child.label for child in node.children.values()), 2))
    return replace(grammar, follows=grammar.follows | follows)


def _with_skip_and_moves(
    settings: Settings, grammar: Grammar, names: Names | None, examples: Sequence[Aligned]
) -> tuple[Settings, Grammar]:
    """Infers `skip` and the bounds on moves, unless the user gave them."""
    named = [field.path for field in names.fields if field.decides] if names else []
    cluttered = _unused(examples) > 0 if settings.skip is None else settings.skip
    if settings.skip is None:  # A new leaf must not be forced into a named field.
        settings = replace(settings, skip=cluttered or bool(named))
    if settings.max_move is None:
        moving = [(each.goal, each.sources) for each in examples if longest_move(each.sources)]
        bounds = fit_move_bounds(grammar, moving, cluttered, named)
        grammar = replace(grammar, move_bounds=bounds or None)
        settings = replace(settings, max_move=MAX_LEAVES if bounds else 0)
    return settings, grammar


def _missing(examples: Sequence[Aligned]) -> list[tuple[str, str]]:
    """The (example, text) of each target leaf that its input lacks."""
    return [(each.name, text) for each in examples for _, text in each.texts(supplied=False)]


def _unused(examples: Sequence[Aligned]) -> int:
    """How many input leaves no target holds."""
    return sum(len(x.leaves) - len(x.sources) + x.sources.count(None) for x in examples)


def _likely_typos(examples: Sequence[Aligned], schema: Schema | None) -> Iterator[str]:
    """A field that one example alone has, in place of one with nearly the same name."""
    having = defaultdict[str, list[str]](list)
    for example in examples:
        for path in dict.fromkeys(path for path, _ in labelled_texts(example.goal)):
            having[field_name(path, schema)].append(example.name)
    for name, (where, *elsewhere) in having.items():
        others = () if elsewhere else (n for n, own in having.items() if where not in own)
        for near in get_close_matches(name, others, 1, 0.8):
            yield f"{where}: no other example has {name!r}. Did you mean {near!r}?"


def _report(problem: TreeProblem, examples: Sequence[Aligned], targets: list[Tree]) -> list[str]:
    """What can be produced of the targets, which still have their empty elements, and how."""
    total, missing = sum(len(example.sources) for example in examples), _missing(examples)
    found = total - len(missing)
    share = 1000 * found // total / 10
    lines = [f"The inputs hold {share:g}% of the targets' text: {found:,} of {total:,} parts."]
    if missing:
        cut = problem.settings.cut
        cause = (
            "No way was found to cut them out" if cut else "Without cut=true, text is only moved"
        )
        lines.append(f"{cause}, so these cannot be produced:")
        distinct = list({text: name for name, text in reversed(missing)}.items())[::-1]
        for text, name in distinct[:: max(len(distinct) // _SHOWN, 1)][:_SHOWN]:
            lines.append(f"  {name}: {text if len(text) <= 60 else text[:57] + '...'!r}")
    lines += problem.rewriting.report()
    written = problem.rewriting.labels() | {targets[0].label}
    elements = (e for target in targets for e in target.elements() if e.label not in written)
    if dropped := Counter(element.label for element in elements if not any(element.texts())):
        tags = listed([f"<{name}> ({count})" for name, count in dropped.most_common()])
        lines.append(f"Target elements with no text cannot be produced, and are dropped: {tags}.")
    if lost := problem.markup.lost():
        lines.append(
            f"Target attributes whose values the inputs lack are dropped: {', '.join(lost)}."
        )
    lines += islice(_likely_typos(examples, problem.schema), _SHOWN)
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
    moves = "" if problem.grammar.move_bounds else f", max_move={problem.max_move}"
    longest = max(longest_move(example.sources) for example in examples)
    lines.append(
        f"The targets leave out {_unused(examples):,} of the inputs' texts, and move a text past "
        f"at most {longest} others (skip={str(problem.skip).lower()}{moves})."
    )
    return lines
