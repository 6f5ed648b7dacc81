"""The facts about a piece of a leaf, beside those that every leaf has."""

from collections.abc import Iterator, Sequence

from ....features.shapes import pattern
from ..documents.outline import LONGEST_TEXT
from ..inputs.leaves import Leaf

_CLAUSE = 12  # The most pieces that a clause has.
_MOST_WORDS = 24  # Of a clause.
_PUNCTUATION = ".,;:!?()[]\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"


def piece_facts(leaves: Sequence[Leaf]) -> list[tuple[str, ...] | None]:
    """Each leaf's facts. A whole leaf that comes for the first time has none."""
    facts: list[tuple[str, ...] | None] = [(f"use={x.use}",) if x.use else None for x in leaves]
    for first in (index for index, leaf in enumerate(leaves) if leaf.piece == 1):
        stop = first + 1
        while stop < len(leaves) and leaves[stop].piece > 1:
            stop += 1
        texts = [leaf.text for leaf in leaves[first:stop]]
        facts[first:stop] = _facts(texts, leaves[first].use)
    return facts


def _facts(texts: Sequence[str], use: int) -> Iterator[tuple[str, ...]]:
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
