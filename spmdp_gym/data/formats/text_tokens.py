"""Cuts a raw text into sequences of tokens, and keeps where each token is in the text."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from ..limits import MAX_TOKENS, check_length
from .plain_text import tokenise

UNITS = ("lines", "paragraphs")

Offsets = list[tuple[int, int]]  # Each token's (start, end).

_LINE_END = re.compile(r"\r\n?|\n")
_BLANK_LINE = re.compile(r"(?>\r\n?|\n)[^\S\r\n]*+(?>\r\n?|\n)")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_LONG = 200  # A sequence with this many tokens ends at the next end of a sentence.


class Tokeniser(NamedTuple):
    """A sequence is one of the text's `unit`s.

    For a model that learned from texts, a token is a run of letters and digits, or any other single
    character. A model that learned from tokens has their `known` words, and splits as they were.
    """

    unit: str = "lines"
    known: Container[str] | None = None

    def sequences(self, text: str, where: str = "The text") -> Iterator[Offsets]:
        """The tokens of each sequence that has any."""
        breaks = (found.end() for found in self._break.finditer(text))
        for start, end in itertools.pairwise([0, *breaks, len(text)]):
            tokens: Offsets = []
            for token in self._tokens(text, start, end, where):
                if len(tokens) >= _LONG and _ends_sentence(text, tokens, token):
                    yield tokens
                    tokens = []
                tokens.append(token)
                if len(tokens) > MAX_TOKENS:
                    check_length(len(tokens), where, "Break it into lines or paragraphs.")
            if tokens:
                yield tokens

    def parts(self, blocks: Iterable[str], where: str) -> Iterator[str]:
        """Regroup blocks of whole lines, so that no sequence lies in two of them."""
        rest = ""
        for block in blocks:
            rest += block
            cut = max((found.end() for found in self._break.finditer(rest)), default=0)
            if not cut:  # One long paragraph. Its last sequence may go on in the next block.
                cut = max((tokens[0][0] for tokens in self.sequences(rest, where)), default=0)
            yield rest[:cut]
            rest = rest[cut:]
        yield rest

    @property
    def _break(self) -> re.Pattern[str]:
        return _LINE_END if self.unit == "lines" else _BLANK_LINE

    def _tokens(self, text: str, start: int, end: int, where: str) -> Iterator[tuple[int, int]]:
        if self.known is None:
            yield from map(re.Match.span, _token().finditer(text, start, end))
            return
        for word in tokenise(text[start:end], self.known, where):
            start = text.index(word, start) + len(word)
            yield start - len(word), start


@functools.cache
def _token() -> re.Pattern[str]:
    """An accent stays with its letter, and the parts of an emoji stay together."""
    codes = [n for n in range(0x300, 0x10000) if unicodedata.category(chr(n))[0] == "M"]
    runs = ([*run] for _, run in itertools.groupby(enumerate(codes), lambda kn: kn[1] - kn[0]))
    marks = "".join(f"{chr(run[0][1])}-{chr(run[-1][1])}" for run in runs)
    marks += "\xad\u200c\U0001f3fb-\U0001f3ff\U000e0020-\U000e01ef"
    letter, flag = rf"[^\W_{_UNSPACED}]", "[\U0001f1e6-\U0001f1ff]{2}"
    word = rf"{letter}++(?:[{marks}\u200d]++{letter}*+)*+"
    return re.compile(rf"{word}|{flag}|\S(?:[{marks}]|\u200d\S)*+")


def _ends_sentence(text: str, tokens: Offsets, following: tuple[int, int]) -> bool:
    """A stop counts after a word that is too long to be an initial or a title."""
    word, stop = (text[start:end] for start, end in tokens[-2:])
    spaced = following[0] > tokens[-1][1] and not text[following[0]].islower()
    return stop == "\u3002" or (stop in ".!?" and spaced and len(word) > 4)
