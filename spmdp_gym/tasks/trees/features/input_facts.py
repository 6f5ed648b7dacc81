"""The facts about an input leaf: the paper's input content and input path features, and ours.

A fact is text such as `first[1].word=Price`. The facts of many documents are worked out together,
a *column* at a time: one kind of fact, for all the leaves.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from ....features.word_shapes import character_types, pattern, without_repeats
from ..inputs.leaves import BREAK, Ancestor, Leaf
from ..inputs.outline import (
    LONGEST_TEXT,
    MISSING,
    Categorical,
    Outline,
    detailed_places,
    element_places,
    path,
    zipped,
)
from ..naming.matching import Match, named_facts
from .triplets import ABSENT, Context, FeatureSet

_SIDES = (-2, -1, 1, 2)
_OPENINGS = 4  # How many ancestors tell their first text.
_CLAUSE = 12  # The most pieces that a clause has.
_MOST_WORDS = 24  # Of a clause.
_PUNCTUATION = ".,;:!?()[]\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"


class Column(NamedTuple):
    """Each leaf has the fact `prefix + str(item)`, unless its item is missing."""

    prefix: str  # A name and `=`. If it is empty, the items are whole facts.
    items: Categorical
    several: bool = False  # Whether each item is a tuple, with a fact for each of its members.


def columns(
    outline: Outline, features: FeatureSet, found: Sequence[Sequence[Match]] | None = None
) -> Iterator[Column]:
    """`found` is what `features.names` finds, if that is known already.

    A named leaf has no other facts, so that no learner can lean on its position. If names find
    every field, the other leaves need none either.
    """
    if features.names is None:
        yield from _columns(outline, features)
        return
    named, settled = named_facts(outline, features.names.find(outline) if found is None else found)
    yield Column("", named, several=True)
    for column in () if features.names.decide_all else _columns(outline, features):
        yield column._replace(items=column.items.where(~settled))


def _columns(outline: Outline, features: FeatureSet) -> Iterator[Column]:
    """Their order numbers the built-in corpora's features, so it never changes."""
    context, words = (
        features.context,
        outline.whole_texts.map(lambda text: tuple(text.split(" "))),
    )
    firsts = [_word_forms(words, j) for j in range(context.content)]
    lasts = [_word_forms(words, -1 - j) for j in range(context.content)]
    yield Column("bias=", Categorical([1], np.zeros(len(outline.leaves), np.int32)))
    for end, found in (("first", firsts), ("last", lasts)):
        for j, forms in enumerate(found, 1):
            yield from (Column(f"{end}[{j}].{form}=", items) for form, items in forms.items())
    labels = outline.element_kinds.map(attrgetter("label"))
    for level, ancestors in enumerate(outline.ancestors(context.input_path), 1):
        yield Column(f"input[{level}]=", labels.take(ancestors, ABSENT))
    if features.rich:
        ends = {"first": firsts[0], "last": lasts[0]} if context.content else {}
        yield from _text_columns(outline, words, ends)
    # These are only for documents that have some element below the root.
    is_deep = outline.element_parents[outline.parents] != MISSING
    marked_up = np.isin(outline.documents, outline.documents[is_deep])
    for column in _marked_up_columns(outline, features) if marked_up.any() else ():
        yield column._replace(items=column.items.where(marked_up))
    if any(map(attrgetter("piece"), outline.leaves)) or any(map(attrgetter("use"), outline.leaves)):
        yield Column("", Categorical.of(piece_facts(outline.leaves)), several=True)


def _word_forms(words: Categorical, index: int) -> dict[str, Categorical]:
    """The word at this index of each leaf, its character types, and its pattern."""
    word = words.map(lambda own: own[index][:LONGEST_TEXT] if -len(own) <= index < len(own) else "")
    types = word.map(character_types)
    forms = {"word": word, "types": types, "pattern": types.map(without_repeats)}
    return {name: items.map(lambda form: form or ABSENT) for name, items in forms.items()}


def _text_columns(
    outline: Outline, words: Categorical, end_words: dict[str, dict[str, Categorical]]
) -> Iterator[Column]:
    """`rich`: the leaf's length, spacing and end characters, and those of its neighbours."""
    length = words.map(lambda own: len(own).bit_length())
    starts, ends = (outline.whole_texts.map(itemgetter(index)) for index in (0, -1))
    outside = {"length": length, "starts": starts, "ends": ends}
    yield Column("length=", length)
    yield Column(
        "spacing=", Categorical.of(map(attrgetter("spacing"), outline.leaves)).map(_spacing)
    )
    yield from (Column("starts=", starts), Column("ends=", ends))
    for side in _SIDES:
        at, neighbours = f"leaf[{side:+d}]", outline.neighbours(side)
        for end, forms in end_words.items():
            for form, items in forms.items():
                yield Column(f"{at}.{end}.{form}=", items.take(neighbours))
        for name, items in outside.items() if end_words else ():
            yield Column(f"{at}.{name}=", items.take(neighbours))
        yield Column(
            f"{at}=", Categorical([ABSENT], np.zeros_like(length.codes)).where(neighbours < 0)
        )


def _marked_up_columns(outline: Outline, features: FeatureSet) -> Iterator[Column]:
    if features.rich and features.context.input_path:
        yield from _heading_columns(outline, features.context)
        yield from _ancestor_columns(outline, features.context)
    if features.positions:
        yield Column("at=", element_places(outline), several=True)
        yield from (Column("at=", places) for places in detailed_places(outline))
    if features.template:
        yield from _template_columns(outline, features.template)


def _heading_columns(outline: Outline, context: Context) -> Iterator[Column]:
    """`rich`: the text before, and the *heading*: the last text in another kind of place."""
    texts, before = outline.texts, outline.neighbours(-1)
    place = outline.kinds.map(lambda kind: path(kind, min(context.input_path, 3)))
    is_new = place.codes != place.take(before).codes
    heading = texts.take(before[np.maximum.accumulate(outline.numbers * is_new)], ABSENT)
    yield from (Column("place=", place), Column("text=", texts))
    yield from (Column("after=", texts.take(before, ABSENT)), Column("heading=", heading))
    yield Column("heading+place=", zipped(heading, place).map("|".join))


def _ancestor_columns(outline: Outline, context: Context) -> Iterator[Column]:
    """`rich`: the ancestors' classes, ids and first texts, and what neighbours share of them."""
    marks, levels = outline.element_kinds.map(_marks), outline.ancestors(context.input_path)
    # An element's opening is the first leaf that has it among these ancestors.
    firsts = np.full(len(marks.codes) + 1, len(outline.leaves))
    for ancestors in levels:
        np.minimum.at(firsts, ancestors, outline.numbers)
    for level, ancestors in enumerate(levels, 1):
        yield Column(f"input[{level}]=", marks.take(ancestors), several=True)
        if level <= _OPENINGS:
            first = firsts[ancestors]
            opening = outline.texts.take(np.where(first < outline.numbers, first, MISSING), ABSENT)
            yield Column(f"input[{level}].opening=", opening.where(ancestors != MISSING))
    yield Column("inside=", outline.kinds.map(_inside), several=True)
    signatures = outline.element_kinds.map(attrgetter("signature"))
    parents, shared = signatures.take(outline.parents), signatures.take(outline.shared)
    for side, shares in ((-1, shared), (1, shared.take(outline.neighbours(1)))):
        yield Column(f"leaf[{side:+d}].parent=", parents.take(outline.neighbours(side)))
        yield Column(f"leaf[{side:+d}].shares=", shares)


def _template_columns(outline: Outline, template: frozenset[str]) -> Iterator[Column]:
    """`template`: which texts are the site's own, and the nearest such on each side."""
    fixed, numbers = outline.texts.map(template.__contains__), outline.numbers
    yield Column("template=", fixed)
    yield Column("template=", zipped(fixed, outline.paths).map("%s at %s".__mod__))
    left, right = (fixed.take(outline.neighbours(side)) for side in (-1, 1))
    yield Column("templates=", zipped(left, fixed, right))
    is_fixed = np.array(fixed.values)[fixed.codes]
    for side, step in (("before", 1), ("after", -1)):
        # Where a document has no such text, the distance counts from just beyond its edge.
        beyond = outline.neighbours(-step) == MISSING
        stops = (beyond | np.roll(is_fixed, step))[::step]
        nearest = numbers[::step][np.maximum.accumulate(numbers * stops)][::step] - step
        text = outline.texts.take(outline.within_document(nearest), ABSENT)
        between = Categorical.of_counts(np.minimum(abs(numbers - nearest) - 1, 4))
        yield Column(f"template {side}=", text)
        yield Column(f"template {side}=", zipped(text, between).map("%s, %s between".__mod__))


def _spacing(spacing: str) -> str | None:
    if not spacing.startswith(BREAK):
        return "space" if spacing else "none"
    return None if spacing == BREAK else repr(spacing[:10])


def _marks(kind: Ancestor) -> tuple[str, ...]:
    return kind.marks if kind.label == kind.name else (*kind.marks, kind.name)


@functools.lru_cache(maxsize=2**14)
def _inside(kind: Ancestor) -> tuple[str, ...]:
    return tuple(dict.fromkeys(mark for element in kind.lineage() for mark in element.marks))


def fit_template(inputs: Sequence[Sequence[Leaf]]) -> frozenset[str]:
    """The texts that nearly all the pages have. One page alone cannot tell."""
    counts = Counter(text for x in inputs for text in {leaf.text[:LONGEST_TEXT] for leaf in x})
    return frozenset(text for text, count in counts.items() if count >= max(0.8 * len(inputs), 2))


def piece_facts(leaves: Sequence[Leaf]) -> list[tuple[str, ...] | None]:
    """Each piece's further facts. A whole leaf that comes for the first time has none."""
    facts: list[tuple[str, ...] | None] = [(f"use={x.use}",) if x.use else None for x in leaves]
    for first in (index for index, leaf in enumerate(leaves) if leaf.piece == 1):
        stop = first + 1
        while stop < len(leaves) and leaves[stop].piece > 1:
            stop += 1
        texts = [leaf.text for leaf in leaves[first:stop]]
        facts[first:stop] = _facts_of_run(texts, leaves[first].use)
    return facts


def _facts_of_run(texts: Sequence[str], use: int) -> Iterator[tuple[str, ...]]:
    """For the pieces of one run of text.

    A field tends to end with punctuation, so the *clause* up to there says which field begins.
    """
    words = [[word[:LONGEST_TEXT] for word in text.split(" ")] for text in texts]
    plain = [[word.strip(_PUNCTUATION).lower() for word in own] for own in words]
    shapes = [pattern(own[0]) + own[-1][-1] * (not own[-1][-1].isalnum()) for own in words]
    count, start = len(texts), 0
    for n in range(count):
        stop = n + 1
        while stop < min(n + _CLAUSE, count) and not _ends_clause(texts[stop - 1]):
            stop += 1
        clause = [word for own in plain[n:stop] for word in own][:_MOST_WORDS]
        before, after = shapes[n - 1] if n else "", shapes[stop] if stop < count else ""
        word = plain[n][0]
        facts = [f"piece={min(n + 1, 6)}, use {use}", f"use={use}"]
        facts += [f"pieces after={min(count - n - 1, 6)}, use {use}"]
        if count > 2:  # Of two pieces, the place says enough.
            facts += [f"tenth={10 * n // count}", f"since clause={min(n - start, 3)}"]
            facts += [f"shapes={before} {shapes[n]}", f"has.own={word}"]
            facts += [f"has.prefix={word[:4]}", f"has.suffix={word[-3:]}"]
            facts += [f"has.before={plain[n - 1][-1] if n else ''}"]
            facts += [f"has.after clause={plain[stop][0] if stop < count else ''}"]
            facts += [f"clause.length={len(clause).bit_length()}"]
            facts += [f"clause.ends={shapes[stop - 1]}", f"clause.next={after}"]
            facts += [f"clause.shape={shape}" for shape in shapes[n:stop]]
            facts += [f"has={each}" for each in clause]
        yield tuple(dict.fromkeys(facts))
        start = n + 1 if _ends_clause(texts[n]) else start


def _ends_clause(text: str) -> bool:
    """An initial, such as `J.`, ends none."""
    return text[-1] in _PUNCTUATION and not (len(text) == 2 and text[0].isupper())
