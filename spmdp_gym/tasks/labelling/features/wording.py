"""Labelling's features in words, for `explain`, `replay` and `play`."""

import math
import re

from ....data.corpora.handwriting import BITMAP
from ....render.phrases import BIAS, counted, joined, neighbour, shape
from ....render.scenes import quoted
from .characters import Characters
from .content import Numbers
from .feature_map import FeatureMap
from .words import TextContent

# Where the templates of `characters` read. A *run* is a stretch of characters of one kind.
_CHARACTERS = {
    "first": "this run's first character",
    "last": "this run's last character",
    "last,-1": "the character before this run's last",
    "last,+1": "the character after this run",
    "first,-1": "the character before this run",
    "last,+1,last": "the next run's last character",
    "last,+1,last,+1,last": "the last character of the run after next",
    "first,-1,first,-1": "the character before the previous run",
    "-1...": "one of the 5 characters before",
    "+1...": "one of the 5 characters after",
    "first,in0...": "a character of this run",
    "first,in1...": "the character after it",
    "pair-12...": "the first of a nearby pair of Han characters",
    "pair-12,+1...": "the second of a nearby pair of Han characters",
}
_RUNS = {
    "0": "this run of like characters",
    "last,+1": "the next run",
    "first,-1": "the previous run",
    "last,+1,last,+1": "the run after next",
}
_ROLES = {
    "inside": "is inside its run",
    "first": "starts its run",
    "last": "ends its run",
    "alone": "is a run by itself",
}
# By the start of a Unicode category.
_KINDS = {"N": "a digit", "P": "punctuation", "S": "a symbol", "Z": "a space", "M": "an accent"}


def row_in_words(feature_map: FeatureMap, row: int, *, binary: bool) -> str:
    """`binary` says that the input's numbers are all 0 or 1, as a handwritten letter's are."""
    content, context = feature_map.content, feature_map.context
    if (column := row - content.n_rows - context.n_rows) >= 0:
        return f"number {column} of the encoder's vector for this word"
    if row >= content.n_rows:
        facts = [_label(feature_map, *each) for each in context.facts(row - content.n_rows)]
        return joined(facts) or BIAS
    if isinstance(content, TextContent):
        say = _character if isinstance(content, Characters) else _word
        return joined(say(*each) for each in content.facts(row))
    if not isinstance(content, Numbers):
        return content.name(row)  # The user's own.
    if binary and content.n_rows == math.prod(BITMAP):
        return f"ink in row {row // BITMAP[1] + 1}, column {row % BITMAP[1] + 1}"
    return f"column {row} of this element"


def _label(feature_map: FeatureMap, distance: int, value: int) -> tuple[str, str]:
    labels = feature_map.labels
    if value < len(labels):
        return neighbour(distance, "label"), f"is {quoted(labels[value])}"
    if value == len(labels):
        return neighbour(distance, "label"), "is not chosen yet"
    outside = "is before the start" if distance < 0 else "is past the end"
    return neighbour(distance, "position"), outside


def _word(view: str, distance: int, value: str | None) -> tuple[str, str]:
    subject, kind = neighbour(distance, "word"), view.rstrip("0123456789")
    number = view.removeprefix(kind)
    part = {
        "word": "",
        "prefix": f"{number}-letter prefix",
        "suffix": f"{number}-letter suffix",
        "lower": "lower-case form",
        "shape": "shape",
        "types": "character types",
        "column": f"column {number}",
    }[kind]
    if value is None:
        return subject, f"is missing, so it has no {part}" if part else "is missing"
    if kind in ("shape", "types"):
        return subject, f"has the {part} {shape(value)}"
    if kind in ("prefix", "suffix") and len(value) == int(number):
        return subject, f"{'starts with' if kind == 'prefix' else 'ends in'} {quoted(value)}"
    if kind == "column":
        return subject, f"has {quoted(value)} in {part}"
    return subject, f"has the {part} {quoted(value)}" if part else f"is {quoted(value)}"


def _character(view: str, steps: str, value: str | None) -> tuple[str, str]:
    if view in ("run", "length"):
        subject = _RUNS.get(steps, f"the run at {steps}")
    elif re.fullmatch(r"[-+]?\d", steps):
        subject = neighbour(int(steps), "character")
    else:
        subject = _CHARACTERS.get(steps, f"the character at {steps}")
    if value is None:
        return subject, "is missing, so it has no script" if view == "kind" else "is missing"
    if view == "role":
        return subject, _ROLES.get(value, value)
    if view == "length":
        return subject, f"has {counted(6 if value == 'more' else value, 'character', most=6)}"
    return subject, f"is {_kind(value) if view == 'kind' else quoted(value)}"


def _kind(kind: str) -> str:
    """A value of `character_kind`."""
    if re.fullmatch("[A-Z][a-z]", kind):
        return _KINDS.get(kind[0], "invisible") + f" (Unicode's class {kind})"
    script = "Han" if kind == "CJK" else kind.rstrip("+").title()
    return f"a {script} {'capital' if kind.endswith('+') else 'character'}"
