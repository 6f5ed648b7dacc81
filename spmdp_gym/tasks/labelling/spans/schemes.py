"""Labels that mark spans, such as `B-PER`, and the schemes that say which may follow which.

| Scheme | A span of three tokens | A span of one |
|---|---|---|
| BIO | B I I | B |
| IOB1 | I I I | I. B begins a span only straight after one of the same type. |
| IOBES, also spelled BILOU or BMES | B I E | S |
"""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

SCHEMES = ("bio", "bios", "iob1", "iobes")  # `bios` is BIO with S for a span of one token.

_PREFIXED = re.compile(r"(?P<letter>[BIESLUM])(?:[-_](?P<type>.+))?", re.DOTALL)
_SUFFIXED = re.compile(r"(?P<type>.+)[-_](?P<letter>[BIESLUM])", re.DOTALL)
_SYNONYMS = {"M": "I", "L": "E", "U": "S"}

Span = tuple[int, int, str]  # (start, stop, type)


class Tag(NamedTuple):
    """What a label says of its token."""

    role: str  # B, I, E, S or O.
    type: str


@functools.lru_cache(maxsize=4096)
def tag_of(label: Any) -> Tag | None:
    """Read `O`, `B-PER`, `B_PER`, `PER-B` or a bare `B`. Any other label gives None."""
    if label == "O":
        return Tag("O", "")
    found = _match(label)
    return found and Tag(_SYNONYMS.get(found["letter"], found["letter"]), found["type"] or "")


def _match(label: Any) -> re.Match[str] | None:
    if not isinstance(label, str):
        return None
    return _PREFIXED.fullmatch(label) or _SUFFIXED.fullmatch(label)


def marks_spans(labels: Iterable[Any]) -> bool:
    """Whether all of these labels belong to a span scheme."""
    tags = set(map(tag_of, set(labels)))
    roles = {tag.role for tag in tags if tag}
    typed = any(tag and tag.type for tag in tags)
    return None not in tags and (typed or {"B", "I"} <= roles or {"B", "E"} <= roles)


def entity_types(labels: Iterable[Any]) -> set[str]:
    """The types that these labels name, such as PER."""
    return {tag.type for tag in map(tag_of, set(labels)) if tag and tag.type}


def span_tag(label: Any) -> Tag:
    """`tag_of`, where a label of no scheme is a span of its own, which no output can match."""
    return tag_of(label) or Tag("S", str(label))


def spans(labels: Sequence[Any]) -> set[Span]:
    """The spans that a sequence of labels marks. A stray `I` begins one, as in conlleval."""
    found, start, kind = set(), None, ""
    for position, (role, label_type) in enumerate(map(span_tag, [*labels, "O"])):
        if start is not None and (role not in ("I", "E") or label_type != kind):
            found.add((start, position, kind))
            start = None
        if start is None and role != "O":
            start, kind = position, label_type
        if start is not None and role in ("E", "S"):
            found.add((start, position + 1, kind))
            start = None
    return found


class TextLabels(list[Any]):
    """The gold labels of a text's tokens. They also keep the spans as the user marked them.

    Scores use those, so a span that labels cannot express counts as missed.
    """

    offsets: Sequence[tuple[int, int]]  # Each token's (start, end) in the text.
    spans: frozenset[Span]  # In characters.


def in_characters(labels: Sequence[Any], offsets: Sequence[tuple[int, int]]) -> list[Span]:
    """The spans that some tokens' labels mark, as offsets into their text."""
    return sorted((offsets[a][0], offsets[b - 1][1], kind) for a, b, kind in spans(labels))


def find_scheme(labels: Sequence[Any], golds: Iterable[Sequence[Any]]) -> str | None:
    """The scheme that most of the training data follows, if its `labels` have one."""
    if not marks_spans(labels):
        return None
    roles = {span_tag(label).role for label in labels}
    if "E" in roles:
        return "iobes" if "B" in roles else None
    if "S" in roles:
        return "bios" if "B" in roles else None
    lead = 0  # Of BIO over IOB1, among the spans where the two differ.
    for gold in golds:
        for start, _, kind in spans(gold):
            if not start or span_tag(gold[start - 1]) not in (("B", kind), ("I", kind)):
                lead += 1 if span_tag(gold[start]).role == "B" else -1
    return "bio" if lead >= 0 else "iob1"


class Scheme:
    """A scheme, spelled as these `labels` spell it."""

    def __init__(self, name: str, labels: Sequence[Any]) -> None:
        self.name = name
        self._known = {span_tag(label): label for label in reversed(labels)}
        used = {found["letter"] for found in map(_match, labels) if found}
        used |= {"U"} if "L" in used and "S" not in used else set()
        self._letters = {role: letter for letter, role in _SYNONYMS.items() if letter in used}

    def may_follow(self, before: Tag, after: Tag) -> bool:
        """Whether two tags can be neighbours. Beyond either end of a sequence stands an O."""
        is_open = before.role in "BI"
        could_continue = is_open and before.type == after.type
        if self.name == "iob1":
            return could_continue or after.role != "B"
        if after.role in "IE":
            return could_continue
        return not (is_open and self.name == "iobes")

    def respelled(self, gold: Sequence[Any]) -> list[Any]:
        """Labels for the same spans that obey the scheme. Valid labels stay as they are."""
        pairs = set(itertools.pairwise(["O", *gold, "O"]))
        if all(self.may_follow(span_tag(before), span_tag(after)) for before, after in pairs):
            return list(gold)
        return self.translated(gold)

    def translated(self, gold: Sequence[Any]) -> list[Any]:
        """Labels for the same spans in this scheme, from those of any."""
        labels, tags = list(gold), [_O, *map(span_tag, gold)]
        for start, stop, kind in spans(gold):
            roles = ["B"] + ["I"] * (stop - start - 1)
            if self.name == "iob1" and not (tags[start].role != "O" and tags[start].type == kind):
                roles[0] = "I"
            elif self.name in ("iobes", "bios") and stop - start == 1:
                roles[0] = "S"
            elif self.name == "iobes":
                roles[-1] = "E"
            labels[start:stop] = map(self.with_role, gold[start:stop], roles)
        return labels

    def with_role(self, label: Any, role: str) -> Any:
        """The label of the same type that has another role, such as `B-PER` for `I-PER`."""
        if not (found := _match(label)):
            return label
        at = found.start("letter")
        spelled = label[:at] + self._letters.get(role, role) + label[at + 1 :]
        return self._known.get(Tag(role, span_tag(label).type), spelled)

    def completed(self, labels: set[Any]) -> set[Any]:
        """The labels, with an S added if otherwise some length had no valid sequence."""
        if self.name != "iobes" or any(span_tag(label).role in "OS" for label in labels):
            return labels
        return labels | {self.with_role(min(labels), "S")}

    def edges(self, labels: Sequence[Any]) -> np.ndarray:
        """[L + 1, L + 1] Whether one label may follow another. Number L stands beyond the ends."""
        tags = [*map(span_tag, labels), _O]
        return np.array([[self.may_follow(before, after) for after in tags] for before in tags])


_O = Tag("O", "")
