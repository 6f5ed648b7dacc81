"""The names of the features (the paper's section 6.2 and appendix).

A feature is a *fact* about the state, joined with one triplet's depth, label and creation flag.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...features.shapes import character_types, pattern
from .documents.leaves import BREAK, Ancestor, Leaf
from .documents.places import places

ABSENT = "N/A"
SKIP = "Skip"

_LONGEST_WORD = 40
_SIDES = (-2, -1, 1, 2)


class Context(NamedTuple):
    """How far each of the four kinds of feature looks (the paper's Table 5)."""

    content: int  # Words at each end of the input leaf.
    input_path: int  # Its ancestors.
    output_path: int  # A triplet's ancestors.
    siblings: int  # A triplet's siblings on each side.


class Sight(NamedTuple):
    """Which facts are features: the env's `context`, `features="rich"` and `positions`."""

    context: Context
    rich: bool
    positions: bool


class Cue(NamedTuple):
    """Something seen in the input. Cues recur, so their facts are looked up once."""

    where: str
    value: str
    is_word: bool = False

    def facts(self) -> tuple[str, ...]:
        if not self.is_word:
            return (f"{self.where}={self.value}",)
        word = self.value[:_LONGEST_WORD]
        forms = (word, character_types(word), pattern(word)) if word else (ABSENT,) * 3
        kinds = ("word", "types", "pattern")
        return tuple(f"{self.where}.{k}={form}" for k, form in zip(kinds, forms, strict=True))


def input_cues(leaves: Sequence[Leaf], sight: Sight) -> Iterator[list[tuple]]:
    """For each leaf, its input content and input path features, as the fields of `Cue`s."""
    context, rich, positions = sight
    firsts = [f"first[{j + 1}]" for j in range(context.content)]
    lasts = [f"last[{j + 1}]" for j in range(context.content)]
    heights = [f"input[{h + 1}]" for h in range(context.input_path)]
    padding = [""] * context.content
    words = [leaf.text.split(" ") for leaf in leaves]
    richer = _rich_cues(leaves, words, context) if rich else None
    placed = places(leaves) if positions and any(leaf.parent.depth for leaf in leaves) else None
    for leaf, own in zip(leaves, words, strict=True):
        cues: list[tuple] = [("bias", "1")]
        cues += [(at, word, True) for at, word in zip(firsts, own + padding, strict=False)]
        cues += [(at, word, True) for at, word in zip(lasts, own[::-1] + padding, strict=False)]
        above = leaf.parent.lineage()
        cues += [(at, up.label if (up := next(above, None)) else ABSENT) for at in heights]
        if placed:
            cues += [("at", place) for place in next(placed)]
        yield cues + next(richer) if richer else cues


def _rich_cues(
    leaves: Sequence[Leaf], words: Sequence[list[str]], context: Context
) -> Iterator[list[tuple]]:
    """The neighbouring leaves, the spacing and, for markup, classes, ids and the heading."""
    marked_up = any(leaf.parent.depth for leaf in leaves)
    markup = _markup_cues(leaves, context) if marked_up and context.input_path else None
    for index, leaf in enumerate(leaves):
        cues: list[tuple] = [("length", str(len(words[index]).bit_length()))]
        if not leaf.spacing.startswith(BREAK):
            cues.append(("spacing", "space" if leaf.spacing else "none"))
        elif leaf.spacing != BREAK:
            cues.append(("spacing", repr(leaf.spacing[:10])))
        cues += [("starts", leaf.text[0]), ("ends", leaf.text[-1])]
        for side in _SIDES:
            at = f"leaf[{side:+d}]"
            if not 0 <= index + side < len(leaves):
                cues.append((at, ABSENT))
            elif context.content:
                other, text = words[index + side], leaves[index + side].text
                cues += [(at + ".first", other[0], True), (at + ".last", other[-1], True)]
                cues += [(at + ".length", str(len(other).bit_length()))]
                cues += [(at + ".starts", text[0]), (at + ".ends", text[-1])]
        yield cues + next(markup) if markup else cues


def _markup_cues(leaves: Sequence[Leaf], context: Context) -> Iterator[list[tuple]]:
    # A field's heading is the last text before it that had another kind of place.
    heading, before = ABSENT, None
    first_texts: dict[Ancestor, str] = {}
    for index, leaf in enumerate(leaves):
        above = list(islice(leaf.parent.lineage(), context.input_path))
        place = "<".join(element.signature for element in above[:3])
        previous = _short(leaves[index - 1].text) if index else ABSENT
        heading, before = heading if place == before else previous, place
        cues: list[tuple] = [("place", place), ("text", _short(leaf.text))]
        cues += [("after", previous), ("heading", heading), ("heading+place", f"{heading}|{place}")]
        for height, element in enumerate(above, 1):
            cues += [(f"input[{height}]", mark) for mark in element.marks]
            if element.label != element.name:
                cues.append((f"input[{height}]", element.name))
            if height <= 4:
                opening = first_texts.get(element, ABSENT)
                cues.append((f"input[{height}].opening", opening))
        for element in above:
            first_texts.setdefault(element, _short(leaf.text))
        cues += [
            ("inside", mark) for mark in {m: 0 for e in leaf.parent.lineage() for m in e.marks}
        ]
        for side in (-1, 1):
            if 0 <= index + side < len(leaves):
                other = leaves[index + side].parent
                cues.append((f"leaf[{side:+d}].parent", other.signature))
                cues.append((f"leaf[{side:+d}].shares", leaf.parent.shared_with(other).signature))
        yield cues


def _short(text: str) -> str:
    return text[:_LONGEST_WORD]


def ancestor_fact(height: int, label: str) -> str:
    """A prediction path feature."""
    return f"parent[{height}]={label}"


def sibling_fact(distance: int, label: str) -> str:
    """A prediction neighbourhood feature. The first sibling missing on a side is `ABSENT`."""
    return f"sibling[{distance:+d}]={label}"


def latest_fact(distance: int) -> str:
    """`rich`: this node (0) or a sibling next to it holds the leaf that was placed last."""
    return f"sibling[{distance:+d}].latest"


def kin_fact(distance: int, signature: str) -> str:
    """`rich`: the lowest input element above both the current leaf and that node's latest."""
    return f"sibling[{distance:+d}].shares={signature}"


def triplet_kind(depth: int, label: str, create: bool) -> str:
    """What a fact is joined with."""
    return f"{depth + 1}:{'new ' if create else ''}{label}"


def feature_name(kind: str, fact: str) -> str:
    return f"{kind} & {fact}"
