"""Cuts a raw text into sequences of tokens, and keeps where each token is in the text."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from ..limits import MAX_TOKENS, check_length
from .conllu import Token
from .multiword import Splitter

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
    With `characters`, only Latin letters make runs, since names end inside other scripts' words.
    """

    unit: str = "lines"
    known: Container[str] | None = None
    splitter: Splitter = Splitter()
    characters: bool = False

    def tokens(self, line: str, where: str) -> list[Token]:
        """A line's tokens, each with its words, for a model that learned from tokens."""
        known = self.known or ()
        if not self.characters:
            return self.splitter.tokens(line, known, where)
        found = (found[0] for found in _token(True).finditer(line))
        texts = [part for text in found for part in ([text] if text in known else text)]
        check_length(len(texts), where, "Put each sentence on its own line.")
        return [Token(text, (text,)) for text in texts]

    def words(self, text: str, offsets: Offsets) -> list[str]:
        """What the model reads of a sequence. A lone character keeps the space before it."""
        if self.characters and self.known is None:
            return [" " * text[a - 1 : a].isspace() + text[a:b] for a, b in offsets]
        if self.known is None:
            return [text[start:end] for start, end in offsets]
        groups = ((text[a:b], len([*same])) for (a, b), same in itertools.groupby(offsets))
        return [
            w for token, n in groups for w in (self.splitter.words_of(token) if n > 1 else [token])
        ]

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
            yield from map(re.Match.span, _token(self.characters).finditer(text, start, end))
            return
        for token, words in self.tokens(text[start:end], where):
            start = text.index(token, start) + len(token)
            if "".join(words) == token:
                ends = itertools.accumulate(map(len, words), initial=start - len(token))
                yield from itertools.pairwise(ends)
            else:  # Each word has the whole token's place.
                yield from [(start - len(token), start)] * len(words)


def is_unspaced(character: str) -> bool:
    """Whether this is of a script that puts no spaces between words."""
    return bool(re.fullmatch(f"[{_UNSPACED}]", character))


@functools.cache
def _token(characters: bool) -> re.Pattern[str]:
    """An accent stays with its letter, and the parts of an emoji stay together."""
    codes = [n for n in range(0x300, 0x10000) if unicodedata.category(chr(n))[0] == "M"]
    runs = ([*run] for _, run in itertools.groupby(enumerate(codes), lambda kn: kn[1] - kn[0]))
    marks = "".join(f"{chr(run[0][1])}-{chr(run[-1][1])}" for run in runs)
    marks += "\xad\u200c\U0001f3fb-\U0001f3ff\U000e0020-\U000e01ef"
    letter, flag = rf"[^\W_{_UNSPACED}]", "[\U0001f1e6-\U0001f1ff]{2}"
    letter = r"[0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f]" if characters else letter
    word = rf"{letter}++(?:[{marks}\u200d]++{letter}*+)*+"
    return re.compile(rf"{word}|{flag}|\S(?:[{marks}]|\u200d\S)*+")


def _ends_sentence(text: str, tokens: Offsets, following: tuple[int, int]) -> bool:
    """A stop counts after a word that is too long to be an initial or a title."""
    word, stop = (text[start:end] for start, end in tokens[-2:])
    spaced = following[0] > tokens[-1][1] and not text[following[0]].islower()
    return stop == "\u3002" or (stop in ".!?" and spaced and len(word) > 4)
