"""The fields of a target or an output, and how many of them a model gets right.

A field is an attribute, or an element that holds text. Its value is all of the text inside it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ....data.tree import Tree
from ....task_files import Breakdown
from .schema import LabelPath, Schema

_MISTAKES = 2  # How many are shown for each field.
_MOST_MISTAKES = 20


def fields_of(bare: Tree, above: LabelPath = ()) -> Iterator[tuple[LabelPath, str]]:
    """The (label path, value) of each field of a bare tree, in order."""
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


def field_name(path: LabelPath, schema: Schema | None) -> str:
    """What the user calls a field: `seller.name` in a record, and `seller/name` in XML."""
    if schema and path in schema.fields:
        return schema.fields[path][0]
    return ("." if schema else "/").join(path[1:] or path)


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
