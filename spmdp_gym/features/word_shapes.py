"""Word shapes: the paper's character types and patterns (its appendix)."""

import functools
import re
import unicodedata

_REPEATS = re.compile(r"(?<=(.))\1+")


class _Types(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        self[code] = "l" if c.islower() else "u" if c.isupper() else "d" if c.isdigit() else "o"
        return self[code]


_TYPES = _Types()


@functools.lru_cache(maxsize=2**16)
def character_kind(character: str) -> str:
    """A letter's script, such as `CJK` or `KATAKANA`, with `+` for a capital. For any other
    character, its Unicode category, such as `Nd` for a digit."""
    if not character.isalpha():
        return unicodedata.category(character)
    name = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "CJK")
    script = re.split("[ -]", name)[0].replace("IDEOGRAPHIC", "CJK")
    return script + "+" * character.isupper()


def folded(word: str) -> str:
    """A word in lower case, with its accents composed."""
    return unicodedata.normalize("NFC", word).lower()


def character_types(word: str) -> str:
    """`Tel-42` gives `ullodd`: upper case, lower case, digit or other for each character."""
    return word.translate(_TYPES)


def pattern(word: str) -> str:
    """The character types without repeats: `Tel-42` gives `ulod`."""
    return without_repeats(character_types(word))


@functools.lru_cache(maxsize=4096)
def without_repeats(types: str) -> str:
    """`ullodd` gives `ulod`."""
    return _REPEATS.sub("", types)
