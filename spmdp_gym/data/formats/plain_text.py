"""Plain text as sequences of tokens: a line is a sequence."""

import math
import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from typing import Any

from ..limits import MAX_TOKENS, check_length
from ..text import TextStream

_WORD = re.compile(r"(?:\S|(?<=\d)[\xa0\u202f](?=\d))+")  # A number may hold no-break spaces.
_UNSPACED = re.compile(
    r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff"
    r"\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]+)"
)
_MARK = re.compile(r"([.!?-])\1*|.")
_CLITIC = re.compile(r"(?:n['\u2019]t|['\u2019][a-z]{1,2})\Z", re.IGNORECASE)
_ELISION = re.compile(r"[a-z]{1,6}['\u2019](?=\w)", re.IGNORECASE)
_INITIALS = re.compile(r"(?:[^\W\d_]\.){2,}")
_MOST_MARKS = 3  # The most punctuation marks that a known token may have on one side.


def stream_plain_text(
    stream: TextStream, split: Callable[[str, str], list[Any]], size: float = math.inf
) -> Iterator[list[tuple[str, list[Any]]]]:
    """Each line that has any tokens, with those, in parts of about `size` characters.

    `split` takes a line, and what messages call it.
    """
    sentences: list[tuple[str, list[Any]]] = []
    held = 0
    for number, line in enumerate(stream.lines(), 1):
        if tokens := split(line, f"{stream.source}, line {number}"):
            sentences.append((line, tokens))
            held += len(line)
        if held >= size:
            yield sentences
            sentences, held = [], 0
    yield sentences


def tokenise(line: str, known: Container[str] = (), where: str = "The text") -> list[str]:
    """Split at spaces, and separate punctuation from words, except within a `known` token.

    Joining the tokens gives the line without its spaces.
    """
    tokens: list[str] = []
    for found in _WORD.finditer(line):
        word = found[0]
        if len(word) > MAX_TOKENS:
            check_length(len(word), where, "This line has no space in as many characters.")
        if word in known or (word.isascii() and word.isalnum()):
            tokens.append(word)
        else:
            for number, part in enumerate(_UNSPACED.split(word)):
                tokens += _longest_known(part, known) if number % 2 else _parted(part, known)
        if len(tokens) > MAX_TOKENS:
            check_length(len(tokens), where, "Put each sentence on its own line.")
    return tokens


def _longest_known(run: str, known: Container[str]) -> Iterator[str]:
    """Some scripts have no spaces. Take the longest known word, or else a character."""
    start, longest = 0, 16 if run < "\u3000" else 6  # Thai and its neighbours have longer words.
    while start < len(run):
        words = (run[start : start + length] for length in range(longest, 1, -1))
        yield (word := next((word for word in words if word in known), run[start]))
        start += len(word)


def _parted(word: str, known: Container[str]) -> list[str]:
    start, stop = 0, len(word)
    while start < stop and _is_mark(word[start]):
        start += 1
    while start < stop and _is_mark(word[stop - 1]):
        stop -= 1
    if start == stop:
        return _marks(word)
    # A hashtag, a handle and a signed or fractional number keep their first character.
    sign = word[start - 1] if start else ""
    start -= sign in ("#", "@") or (sign in ("-", ".") and word[start].isdigit())
    for end in range(min(stop + _MOST_MARKS, len(word)), stop, -1):
        if _is_known(word[start:end], known) or _INITIALS.fullmatch(word, start, end):
            stop = end
            break
    return [*_marks(word[:start]), *_without_clitics(word[start:stop], known), *_marks(word[stop:])]


def _without_clitics(word: str, known: Container[str]) -> list[str]:
    """Split `don't` into `do n't`, and `l'eau` into `l' eau`, if the training data did."""
    if not _is_known(word, known):
        for found in _CLITIC.search(word, 1), _ELISION.match(word):
            if found and _is_known(found[0].lower().replace("\u2019", "'"), known):
                cut = found.start() or found.end()
                return [word[:cut], word[cut:]]
    return [word]


def _is_known(word: str, known: Container[str]) -> bool:
    return unicodedata.normalize("NFC", word) in known


def _is_mark(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] == "P" or category == "Sc"


def _marks(text: str) -> list[str]:
    return [found[0] for found in _MARK.finditer(text)]
