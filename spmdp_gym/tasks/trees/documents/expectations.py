"""What all the training examples had in common, so that `predict` can say when a file differs."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ....data.documents.reading import TEXT_ROOT
from ....data.tree import Tree
from ....errors import notice
from ..inputs.leaves import Leaf, is_page
from .fields import fields_of
from .schema import LabelPath

_MARKUP = re.compile(r"<!doctype\s|<\?xml\s|<html[\s>]|</[a-z][\w:.-]*>|\A<[a-z][^<>@/]*>", re.I)
_LINES_SEARCHED = 200
_ENOUGH = 0.3  # The share of the landmarks that an input of the same kind has.


@dataclass(frozen=True)
class Expectations:
    """With no field set, it expects nothing."""

    fields: tuple[LabelPath, ...] = ()
    """The fields that every target had."""
    input_format: str | None = None
    """`html` or `xml`, unless an input was plain text."""
    target_format: str | None = None
    """`csv` or `jsonl`, if the targets were the rows of a table."""
    texts: tuple[str, ...] = ()
    """With `names`, short texts that every input had, such as the site's menu."""
    elements: tuple[str, ...] = ()
    """The same for kinds of element. On pages, only those with a class count, if there are some."""
    one_line: bool = False
    """With `names`, whether every input was one line of text."""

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

    def with_landmarks(self, inputs: Sequence[Sequence[Leaf]]) -> Self:
        """The same, and what tells the inputs' kind from others."""
        if self.input_format is None:
            return replace(self, one_line=all(_lines(leaves) == 1 for leaves in inputs))
        texts = set.intersection(*({x.text for x in own if len(x.text) < 40} for own in inputs))
        kinds = set.intersection(*({x.parent.signature for x in own} for own in inputs))
        classed = {kind for kind in kinds if "." in kind}
        kinds = classed if self.input_format == "html" and len(classed) >= 5 else kinds
        worded = sorted(text for text in texts if any(map(str.isalpha, text)))
        return replace(
            self, texts=tuple(worded[:: len(worded) // 200 + 1]), elements=tuple(sorted(kinds))
        )

    def resembles(self, leaves: Sequence[Leaf]) -> bool:
        """Whether an input has enough of the examples' texts, or of their kinds of element."""
        if self.one_line:
            return _lines(leaves) <= 1
        if self.texts and _share(self.texts, (leaf.text for leaf in leaves)) >= _ENOUGH:
            return True
        kinds = (leaf.parent.signature for leaf in leaves)
        return not self.elements or _share(self.elements, kinds) >= _ENOUGH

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

    def missing(self, bare: Tree) -> list[LabelPath]:
        """The fields that every example had, and that this output lacks."""
        present = set(element_paths(bare))
        return [path for path in self.fields if path not in present]

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        fields = tuple(tuple(map(str, path)) for path in state["fields"])
        inputs, targets = state["input_format"], state["target_format"]
        if inputs not in (None, "html", "xml") or targets not in (None, "csv", "jsonl"):
            raise ValueError("the formats of the examples are damaged")
        texts, elements = (tuple(map(str, state[key])) for key in ("texts", "elements"))
        return cls(fields, inputs, targets, texts, elements, bool(state["one_line"]))


def _lines(leaves: Sequence[Leaf]) -> int:
    return sum(leaf.piece <= 1 and not leaf.use for leaf in leaves)


def _share(landmarks: Sequence[str], found: Iterable[str]) -> float:
    return len(set(landmarks).intersection(found)) / len(landmarks)


def element_paths(bare: Tree, above: LabelPath = ()) -> Iterator[LabelPath]:
    """The label path of each element that is not empty."""
    if bare.children:
        yield (path := (*above, bare.label))
        for child in bare.children:
            if isinstance(child, Tree):
                yield from element_paths(child, path)
