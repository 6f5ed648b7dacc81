"""What `predict` checks after an episode: each value's confidence, and the page's kind.

A value whose confidence is under `min_confidence` is left out, with a notice. A page that is unlike
the examples, such as an error page, gives no output at all.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple, Self

from ...core.settings import check_bounds, checked
from ...data.documents.reading import TEXT_ROOT
from ...data.tree import Tree
from ...errors import notice
from .grammar import LabelPath, element_paths
from .inputs.leaves import Leaf, is_page
from .metrics import fields_of
from .naming.cues import key_of
from .naming.matching import Match, NamedField, Names
from .naming.selectors import MIN_CONFIDENCE
from .targets.rewriting import Rewriting
from .targets.schema import Schema, field_name

_ERROR_PAGE = re.compile(
    r"not found|\b40[34]\b|\b(?:sign|log) ?in\b|access denied|unavailable|no longer|captcha", re.I
)
_MARKUP = re.compile(r"<!doctype\s|<\?xml\s|<html[\s>]|</[a-z][\w:.-]*>|\A<[a-z][^<>@/]*>", re.I)
_LINES_SEARCHED = 200
_ENOUGH = 0.3  # The share of a profile's texts or elements that an input of the same kind has.


class Draft(NamedTuple):
    """What an episode built, before it is checked.

    `order` has the index in `leaves` of each text of the bare `tree`, from left to right.
    """

    tree: Tree
    order: Sequence[int]
    leaves: Sequence[Leaf]
    matches: Sequence[Match] | None = None
    """What the fields' cues name, if the model has any."""
    certainty: Any = ()
    """For each leaf, the probability of the agent's action, had it chosen between its best two."""


class RatedValue(NamedTuple):
    """One value of a page, and the leaves that it came from."""

    path: LabelPath
    text: str
    leaves: Sequence[int]
    confidence: float  # From 0 to 1, or -1 for one that can never be written.
    doubt: str  # What a low confidence means.


class Conversion(NamedTuple):
    """One page's output, and how it came about."""

    output: Any
    leaves: Sequence[Leaf]
    values: Sequence[RatedValue]  # Those that were left out too.
    min_confidence: float
    missing: Sequence[LabelPath]  # The fields that every example had, and the output lacks.
    is_another_kind: bool

    @property
    def is_short(self) -> bool:
        """Whether a value is left out, or a field that every example had is missing."""
        return bool(self.missing) or any(v.confidence < self.min_confidence for v in self.values)

    def messages(self, schema: Schema | None) -> list[str]:
        """A line for each thing that the output lacks."""
        if self.is_another_kind:
            return ["is not of the examples' kind, so nothing is written for it."]
        by_field = defaultdict[LabelPath, list[RatedValue]](list)
        for value in self.values:
            if value.confidence < self.min_confidence:
                by_field[value.path].append(value)
        lines = [
            f"{field_name(path, schema)!r} is {text[:60]!r}, not {kind}. It stays a string."
            for path, text, _, confidence, _ in self.values
            if confidence >= self.min_confidence and schema
            if (kind := schema.lacking_type(path, text))
        ]
        lines += [
            f"{field_name(path, schema)!r} may be {first.text[:60]!r}, but is left out"
            f"{f', with {len(others)} more' * bool(others)}: {first.doubt} "
            f"(confidence {max(first.confidence, 0):.2f})."
            for path, (first, *others) in by_field.items()
        ]
        if missing := [repr(field_name(p, schema)) for p in self.missing if p not in by_field]:
            lines.append(
                f"found no {', '.join(missing)}, which every example had. "
                "If the layout has changed, add this file as an example and train again."
            )
        return lines


def least_confidence(given: Any) -> float:
    """The checked value of `min_confidence`."""
    least = MIN_CONFIDENCE if given is None else checked("min_confidence", given, float)
    check_bounds("min_confidence", least, 0, 1)
    return least


def with_confidence(
    draft: Draft, names: Names | None, rewriting: Rewriting, least: float
) -> tuple[Draft, list[RatedValue]]:
    """The draft without the values whose confidence is under `least`, and all the values."""
    rater, placed, values = _Rater(draft, names, rewriting), iter(draft.order), list[RatedValue]()

    def visit(element: Tree, path: LabelPath) -> tuple[Tree, list[int]]:
        path = (*path, element.label)
        parts = [next(placed) if isinstance(c, str) else visit(c, path) for c in element.children]
        own = [part for part in parts if isinstance(part, int)]
        value = rater.value(path, own) if own else None
        values.extend([value] if value else [])
        kept = list(value.leaves) if value and value.confidence >= least else []
        if kept != own:
            parts = [*(part for part in parts if not isinstance(part, int)), *kept]
        children, order = list[Tree | str](), list[int]()
        for part in parts:
            child, below = (draft.leaves[part].text, [part]) if isinstance(part, int) else part
            children += [child] if below else []
            order += below
        return Tree(element.label, tuple(children)), order

    tree, order = visit(draft.tree, ())
    values += rater.passed_over()
    return draft._replace(tree=tree, order=order), sorted(values, key=lambda v: v.leaves[0])


class _Rater:
    """Gives each value its confidence.

    If selectors decide a field, that is how well they match. If not, it is the agent's certainty.
    """

    def __init__(self, draft: Draft, names: Names | None, rewriting: Rewriting) -> None:
        self.draft, self.rewriting = draft, rewriting
        self.fields = names.by_path if names and draft.matches is not None else {}
        self.matches = {
            (match.field.path, at): match for match in draft.matches or () for at in match.extent
        }
        self.used = set[tuple[LabelPath, int]]()

    def value(self, path: LabelPath, own: list[int]) -> RatedValue | None:
        """The value of an element with these leaves. None if they belong to an earlier one."""
        field, doubt = self.fields.get(path), "the page does not show it as the examples do"
        found = [match for at in own if (match := self.matches.get((path, at)))]
        if field and field.decides and found:
            found = [match for match in found if (path, match.extent.start) not in self.used]
            if not found:
                return None
            if field.holds == "text":
                sure = (m for m in self.draft.matches or () if m.confidence >= MIN_CONFIDENCE)
                found = [match for match in sure if match.field is field] or found
                confidence = fmean(match.confidence for match in found)
            else:
                found, confidence = found[:1], found[0].confidence
            own = [at for match in found for at in match.extent]
            self.used.update((path, at) for at in own)
        elif field and field.decides:
            confidence = 0.0
        else:
            certainty = self.draft.certainty
            confidence = fmean(certainty[at] for at in own) if len(certainty) else 1.0
            named = sum(match.confidence for match in found) / len(own) if field else 1.0
            doubt = doubt if named < confidence else "the model nearly chose otherwise"
            confidence, own = min(confidence, named), self._whole_lines(field, own)
        text, is_read = self.rewriting.text(path, self.draft.leaves, own)
        if not is_read:
            kind = self.rewriting.respellings[path][0].kind
            confidence, doubt = 0.0, f"the examples do not settle which {kind} that is, if any"
        return RatedValue(path, text, own, confidence, doubt)

    def _whole_lines(self, field: NamedField | None, own: list[int]) -> list[int]:
        """Where the examples' values are whole lines, a word in bold is not lost from one."""
        if not (field and field.selectors[0].opens):
            return own
        whole: dict[int, None] = {}
        for at in own:
            if at not in whole:
                whole |= dict.fromkeys(field.selectors[0].extent(self.draft.leaves, at))
        return list(whole)

    def passed_over(self) -> Iterator[RatedValue]:
        """What a field's cues name well, but the agent did not place."""
        for field, extent, confidence, _ in self.draft.matches or ():
            is_used = (field.path, extent.start) in self.used
            if field.decides and not (field.picks or is_used) and confidence >= MIN_CONFIDENCE:
                text, _ = self.rewriting.text(field.path, self.draft.leaves, extent)
                yield RatedValue(field.path, text, extent, -1.0, "the model found no place for it")


@dataclass(frozen=True)
class ExampleProfile:
    """What all the training examples had, so that `predict` can say when a file differs."""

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
    def fit(
        cls, inputs: Sequence[Tree], bare_targets: Iterable[Tree], impossible: Set[LabelPath]
    ) -> Self:
        """The `impossible` fields are not expected, since no input had their text."""
        first, *others = ([path for path, _ in fields_of(target)] for target in bare_targets)
        everywhere = set(first).intersection(*others) - impossible
        fields = tuple(path for path in dict.fromkeys(first) if path in everywhere)
        if any(document.label == TEXT_ROOT for document in inputs):
            return cls(fields)
        return cls(fields, "html" if any(map(is_page, inputs)) else "xml")

    def with_landmarks(self, inputs: Sequence[Sequence[Leaf]]) -> Self:
        """The same, with the texts and elements that tell the inputs' kind from others."""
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


def is_another_kind(
    draft: Draft, values: Sequence[RatedValue], names: Names | None, profile: ExampleProfile
) -> bool:
    """Whether this is another site's page, or one of the site's others, such as an error page."""
    if not profile.resembles(draft.leaves):
        return True
    if names is None or draft.matches is None:
        return False
    known = filter(None, map(names.by_path.get, profile.fields))
    always = [field for field in known if any(selector.is_own for selector in field.selectors)]
    sure = {match.field.path for match in draft.matches if match.confidence >= MIN_CONFIDENCE}
    if not (lacking := [field for field in always if field.path not in sure]):
        return False
    # A label beside an empty cell is a sign of the page's kind too.
    keys = {key_of(leaf.text) for leaf in draft.leaves}
    absent = sum(
        all(keys.isdisjoint(selector.labels) for selector in field.selectors) for field in lacking
    )
    is_error = any(_ERROR_PAGE.search(value.text[:100]) for value in values)
    return absent >= len(always) / 2 if is_error else absent > len(always) * 2 / 3
