"""Parts of the sentences that name features for people.

A feature has two names. `Batch.describe` gives a short code, such as `suffix2[-1]='he'`, which
programs can look up. A family's `describe_in_words` gives the same features with names such as
`the previous word ends in “he”`, and `explain`, `replay` and `play` show those.
"""

from collections.abc import Iterable

from .scenes import quoted

BIAS = "always present (the bias)"

_SHAPE = str.maketrans("uldo", "Aa0-")


def listed(parts: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def joined(facts: Iterable[tuple[str, str]]) -> str:
    """Some (subject, what is said of it) as one sentence, which names each subject once."""
    said: dict[str, dict[str, None]] = {}
    for subject, fact in facts:
        said.setdefault(subject, {})[fact] = None
    clauses = [f"{subject} {listed(each)}" for subject, each in said.items()]
    return f"{', '.join(clauses[:-1])}, and {clauses[-1]}" if len(clauses) > 1 else "".join(clauses)


def counted(count: int | str, noun: str, *, most: int | None = None) -> str:
    """`1 word`, `3 words`, or `3 or more words` if a feature counts no further than 3."""
    if int(count) == most:
        return f"{count} or more {noun}s"
    return f"{int(count) or 'no'} {noun}{'s' * (int(count) != 1)}"


def about(bits: int | str, noun: str) -> str:
    """A count of which a feature knows only the number of binary digits: 3 is `4 to 7 words`."""
    low, high = 2 ** int(bits) // 2, 2 ** int(bits) - 1
    return counted(low, noun) if low == high else f"{low} to {high} {noun}s"


def neighbour(distance: int, noun: str) -> str:
    """`this word`, `the previous word`, `the word 2 ahead`."""
    near = {0: "this", -1: "the previous", 1: "the next"}.get(distance)
    side = "back" if distance < 0 else "ahead"
    return f"{near} {noun}" if near else f"the {noun} {abs(distance)} {side}"


def shape(types: str) -> str:
    """Character types as an example: those of `Tel-42` are `“Aaa-00”`."""
    return quoted(types.translate(_SHAPE))
