"""What all the training examples had in common, so that `predict` can say when a file differs."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ....data.formats.documents import TEXT_ROOT
from ....data.tree import Tree
from ....errors import InputError, notice
from .fields import field_name, fields_of
from .leaves import Leaf, is_page
from .schema import LabelPath, Schema

_MARKUP = re.compile(r"<!doctype\s|<\?xml\s|<html[\s>]|</[a-z][\w:.-]*>|\A<[a-z][^<>@/]*>", re.I)
_LINES_SEARCHED = 200


@dataclass(frozen=True)
class Expectations:
    """None of this changes a prediction. A model that was saved without it expects nothing."""

    fields: tuple[LabelPath, ...] = ()
    """The fields that every target had."""
    input_format: str | None = None
    """`html` or `xml`, unless an input was plain text."""
    target_format: str | None = None
    """`csv` or `jsonl`, if the targets were the rows of a table."""

    @classmethod
    def fit(cls, inputs: Sequence[Tree], bare_targets: Iterable[Tree]) -> Self:
        first, *others = ([path for path, _ in fields_of(target)] for target in bare_targets)
        everywhere = set(first).intersection(*others)
        fields = tuple(path for path in dict.fromkeys(first) if path in everywhere)
        if any(document.label == TEXT_ROOT for document in inputs):
            return cls(fields)
        return cls(fields, "html" if any(map(is_page, inputs)) else "xml")

    def without(self, fields: Container[LabelPath]) -> Self:
        """The same, but not expecting fields that training said cannot be produced."""
        return replace(self, fields=tuple(path for path in self.fields if path not in fields))

    def check_input(self, leaves: Sequence[Leaf], source: str) -> None:
        """Give a notice if a model of markup is about to read tags as plain text."""
        if not (self.input_format and leaves and leaves[0].parent.name == TEXT_ROOT):
            return
        if any(_MARKUP.search(leaf.text) for leaf in leaves[:_LINES_SEARCHED]):
            notice(
                f"{source}: is read as plain text, but it holds markup, and the model learned from "
                f"{self.input_format.upper()}. Rename it to .{self.input_format}, "
                f"or pass --format {self.input_format}."
            )

    def check_output(self, bare: Tree, schema: Schema | None, source: str, strict: bool) -> None:
        """Give notices of odd values and missing fields. With `strict`, the last is an error."""
        for path, text in fields_of(bare) if schema else ():
            if schema and (kind := schema.lacking_type(path, text)):
                name = field_name(path, schema)
                notice(f"{source}: {name!r} is {text[:60]!r}, not {kind}. It stays a string.")
        present = set(_paths(bare, ()))
        if missing := [repr(field_name(p, schema)) for p in self.fields if p not in present]:
            message = (
                f"{source}: found no {', '.join(missing)}, which every example had. "
                "If the layout has changed, add this file as an example and train again."
            )
            if strict:
                raise InputError(message)
            notice(message)

    def to_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        fields = tuple(tuple(map(str, path)) for path in state.get("fields", ()))
        inputs, targets = state.get("input_format"), state.get("target_format")
        if inputs not in (None, "html", "xml") or targets not in (None, "csv", "jsonl"):
            raise ValueError("the formats of the examples are damaged")
        return cls(fields, inputs, targets)


def _paths(bare: Tree, above: LabelPath) -> Iterator[LabelPath]:
    if bare.children:
        yield (path := (*above, bare.label))
        for child in bare.children:
            if isinstance(child, Tree):
                yield from _paths(child, path)
