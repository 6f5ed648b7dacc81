"""Parts of the targets that come from no input. The user declares them, or they are mistakes."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple

from ....data.tree import Tree
from ....errors import InputError, check_choice
from ..grammar import LabelPath, label_of, labelled_texts
from ..inputs.pieces import TOKEN
from .alignment import Aligned
from .schema import Schema, field_name

Node = Tree | str

_MOST_INVENTED = 5


class Constant(NamedTuple):
    """A child that every element with some label path has, such as `<currency>USD</currency>`."""

    node: Node
    after: tuple[str, ...]  # The labels of the other children that came before it.


def fit_constants(
    outputs: Sequence[Tree], declared: Collection[LabelPath]
) -> dict[LabelPath, list[Constant]]:
    """The parts that have no text but that of `declared` fields."""
    constants: defaultdict[LabelPath, list[Constant]] = defaultdict(list)
    pending: list[tuple[LabelPath, list[Tree]]] = [((outputs[0].label,), list(outputs))]
    while pending:
        path, elements = pending.pop()
        always = Counter(
            child
            for child in elements[0].children
            if all(own in declared for own, _ in labelled_texts(child, path))
        )
        for element in elements[1:] if always else ():
            always &= Counter(element.children)
        if len(elements) < min(len(outputs), 2):  # Seen once among many, it may be chance.
            always.clear()
        after: defaultdict[Node, set[str]] = defaultdict(set)
        below: defaultdict[str, list[Tree]] = defaultdict(list)
        for element in elements:
            before: set[str] = set()
            for child in element.children:
                if always and child in always:
                    after[child] |= before
                    continue
                before.add(label_of(child))
                if isinstance(child, Tree):
                    below[child.label].append(child)
        for node in always.elements():
            constants[path].append(Constant(node, tuple(sorted(after[node]))))
        pending += [((*path, label), children) for label, children in below.items()]
    return dict(constants)


def with_constants(element: Tree, constants: Sequence[Constant]) -> list[Any]:
    """The element's children, with each constant behind those that came before it in training."""
    parts, at = list[Any](element.children), 0
    for added, constant in enumerate(constants):
        before = (n for n, own in enumerate(element.children) if label_of(own) in constant.after)
        at = max(at, max(before, default=-1) + 1)
        parts.insert(at + added, constant)
    return parts


def declared_constants(
    given: Any, outputs: Sequence[Tree], sources: Sequence[str], schema: Schema | None, cut: bool
) -> set[LabelPath]:
    """The label paths that the env's `constants` names. A name may be a field's last part."""
    names = given.split(",") if isinstance(given, str) else given or ()
    if not (isinstance(names, list | tuple | set) and all(isinstance(name, str) for name in names)):
        raise InputError(f"constants must be a list of fields' names, not {given!r:.60}.")
    if not names:
        return set()
    if not cut:
        raise InputError("constants needs cut=true, which is the default of TreeTransform-v1.")
    found = [list(labelled_texts(output)) for output in outputs]
    paths, declared = dict.fromkeys(path for own in found for path, _ in own), set()
    for name in map(str.strip, names):
        named = [
            p for p in paths if name in (field_name(p[:n], schema) for n in range(2, len(p) + 1))
        ]
        named = named or [p for p in paths if name in (p[-1], p[-1].removeprefix("@"))]
        if not named:
            check_choice("field for constants,", name, [field_name(p, schema) for p in paths])
        declared.update(named)
    for path in declared:
        values = [{text for own, text in each if own == path} for each in found]
        first = next(filter(None, values))
        for source, own in zip(sources, values, strict=True):
            if own and own != first:
                raise InputError(
                    f"{source}: {field_name(path, schema)!r} is declared constant, but is "
                    f"{min(own)[:60]!r} here and {min(first)[:60]!r} in an earlier example."
                )
    return declared


def check_nothing_invented(examples: Sequence[Aligned], schema: Schema | None) -> None:
    """Refuse the values that their inputs do not have. The first few are listed together."""
    if found := list(islice(_invented(examples, schema), _MOST_INVENTED)):
        raise InputError(
            " ".join(message for _, message in found)
            + " Correct the targets. For a value that is the same whatever the input says, pass "
            f"--env constants={found[0][0]}. --env drop_missing=true leaves such values out."
        )


def _invented(examples: Sequence[Aligned], schema: Schema | None) -> Iterator[tuple[str, str]]:
    """The field of each value that its input does not have, and a message with the likely cure."""
    for example in examples:
        lacking = example.texts(supplied=False)
        whole = "".join(" " * bool(x.spacing) + x.text for x in example.leaves) if lacking else ""
        page = _tokens(whole)
        for path, text in lacking:
            if _tokens(text) in page:
                continue
            name, part = field_name(path, schema), _unknown_part(text, page)
            items = re.split(r"\s*[,;|]\s*", text)
            if schema and len(text) <= 200 and all(_tokens(item) in page for item in items):
                cure = f" If it is a list, write {json.dumps(items, ensure_ascii=False)}."
            else:
                nearest = _nearest(part, whole.split())
                cure = f" The nearest text there is {nearest[:100]!r}." * bool(nearest)
            message = f"{example.name}: {name!r} has {part[:100]!r}, which is not in the input."
            yield name, message + cure


def _tokens(text: str) -> str:
    return f" {' '.join(TOKEN.findall(text))} "


def _unknown_part(text: str, page: str) -> str:
    """Of a long text, the words around the first that the page does not have in that place."""
    words, start = text.split(), 0
    for stop in range(1, len(words) + 1) if len(words) > 12 else ():
        if _tokens(" ".join(words[max(start, stop - 5) : stop])) not in page:
            if _tokens(" ".join(words[stop - 1 : stop + 2])) not in page:
                return " ".join(words[max(start, stop - 4) : stop + 3])
            start = stop - 1  # The text goes on elsewhere, as after an advert.
    return text


def _nearest(text: str, words: Sequence[str]) -> str:
    size = min(len(text.split()), 12)
    runs = (" ".join(words[at : at + size]) for at in range(min(len(words), 50_000)))
    known = {run.lower(): run for run in runs}
    return known[near[0]] if (near := get_close_matches(text.lower()[:200], known, 1)) else ""


def to_state(node: Node) -> Any:
    """A text as it is, and an element as a list of its label and its children."""
    return node if isinstance(node, str) else [node.label, *map(to_state, node.children)]


def from_state(state: Any) -> Node:
    """The inverse of `to_state`."""
    return state if isinstance(state, str) else Tree(state[0], tuple(map(from_state, state[1:])))
