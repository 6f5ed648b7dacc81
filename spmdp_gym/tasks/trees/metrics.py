"""The scores, computed from scratch: the paper's three (section 6.1), and each field's.

Each of the paper's is an F1 between two multisets of parts. All compare bare trees.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

from ...data.tree import Tree
from ...task_files import Breakdown
from .grammar import LabelPath, labelled_texts
from .targets.schema import Schema, field_name

METRICS = ("f_structure", "f_path", "f_content")

SUBTREE_WEIGHT = 0.3
"""What a subtree counts in the `parts` loss. A (label path, text) pair counts 1."""

_MISTAKES = 2  # How many are shown for each field.
_MOST_MISTAKES = 20


def similarities(output: Tree, gold: Tree) -> dict[str, float]:
    """F_structure, F_path and F_content of one document, each from 0 to 1."""
    return dict(zip(METRICS, map(_f1, _parts(output), _parts(gold)), strict=True))


def parts_loss(output: Tree, gold: Tree) -> float:
    """The parts that only one of the two has. Like the Hamming loss, it counts mistakes."""
    pairs = zip(_parts(output), _parts(gold), strict=True)
    subtrees, paths, _ = (
        (ours - theirs).total() + (theirs - ours).total() for ours, theirs in pairs
    )
    return paths + SUBTREE_WEIGHT * subtrees


def mean_similarities(outputs: Iterable[Tree], golds: Iterable[Tree]) -> dict[str, float]:
    """The three scores in percent, averaged over documents."""
    scores = [similarities(output, gold) for output, gold in zip(outputs, golds, strict=True)]
    return {m: 100 * sum(score[m] for score in scores) / max(len(scores), 1) for m in METRICS}


def _parts(tree: Tree) -> list[Counter[Hashable]]:
    """Subtrees, (label path, text) and (parent label, text)."""
    subtrees, paths = Counter[Hashable](), list(labelled_texts(tree))

    def visit(node: Tree | str) -> Hashable:
        if isinstance(node, str):
            return node
        subtree = node.label, *map(visit, node.children)
        subtrees[subtree] += 1
        return subtree

    visit(tree)
    return [subtrees, Counter(paths), Counter((path[-1], text) for path, text in paths)]


def _f1(ours: Counter[Hashable], theirs: Counter[Hashable]) -> float:
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0


def fields_of(bare: Tree, above: LabelPath = ()) -> Iterator[tuple[LabelPath, str]]:
    """The (label path, value) of each field of a bare tree, in order.

    A *field* is an attribute, or an element that holds text. Its value is all the text inside it.
    """
    path = (*above, bare.label)
    is_field = any(isinstance(child, str) for child in bare.children)
    for child in bare.children:
        if isinstance(child, Tree) and (not is_field or child.label.startswith("@")):
            yield from fields_of(child, path)
    if is_field:
        yield path, " ".join(_running_text(bare))


def _running_text(bare: Tree) -> Iterator[str]:
    for child in bare.children:
        if isinstance(child, str):
            yield child
        elif not child.label.startswith("@"):
            yield from _running_text(child)


def field_scores(examples: Iterable[tuple[str, Tree, Tree]], schema: Schema | None) -> Breakdown:
    """Each field's precision, recall and F1 over (name, output, gold), with some mistakes."""
    counts: defaultdict[LabelPath, Counter[str]] = defaultdict(Counter)
    mistakes: defaultdict[LabelPath, list[str]] = defaultdict(list)
    for name, output, gold in examples:
        found, wanted = _by_field(output), _by_field(gold)
        for path in wanted | found:
            ours, theirs = found[path], wanted[path]
            right = (ours & theirs).total()
            counts[path].update(right=right, found=ours.total(), wanted=theirs.total())
            if ours != theirs and len(mistakes[path]) < _MISTAKES:
                mistakes[path].append(
                    f"{name}: for {field_name(path, schema)!r}, "
                    f"expected {_listed(theirs - ours)}, but got {_listed(ours - theirs)}."
                )
    rows = [_scores(field_name(path, schema), each) for path, each in counts.items()]
    notes = [line for lines in mistakes.values() for line in lines][:_MOST_MISTAKES]
    return Breakdown([*rows, _scores("(all)", sum(counts.values(), Counter()))], notes)


def _by_field(bare: Tree) -> defaultdict[LabelPath, Counter[str]]:
    values: defaultdict[LabelPath, Counter[str]] = defaultdict(Counter)
    for path, value in fields_of(bare):
        values[path][value] += 1
    return values


def _scores(name: str, counts: Counter[str]) -> dict[str, str | int | float]:
    right, found, wanted = 100 * counts["right"], counts["found"], counts["wanted"]
    return {
        "field": name,
        "precision": right / max(found, 1),
        "recall": right / max(wanted, 1),
        "f1": 2 * right / max(found + wanted, 1),
        "support": wanted,
    }


def _listed(values: Counter[str]) -> str:
    shown = [repr(text if len(text) <= 60 else text[:57] + "...") for text in list(values)[:2]]
    return ", ".join(shown) + f" and {len(values) - 2} more" * (len(values) > 2) or "nothing"
