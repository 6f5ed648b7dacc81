"""Word shapes: the paper's character types and patterns (its appendix)."""

import itertools


def character_types(word: str) -> str:
    """`Tel-42` gives `ullodd`: upper case, lower case, digit or other for each character."""
    return "".join(
        "l" if c.islower() else "u" if c.isupper() else "d" if c.isdigit() else "o" for c in word
    )


def pattern(word: str) -> str:
    """The character types without repeats: `Tel-42` gives `ulod`."""
    return "".join(kind for kind, _ in itertools.groupby(character_types(word)))
