"""What the parser knows of a word before it parses: all from the form and the tag."""

import collections
import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np

from ...features.ids import stable_hash
from ...features.shapes import folded, pattern

Word = tuple[str, str]  # (form, tag)

ATTRIBUTES = ("word", "tag", "kind", "suffix", "shape", "ahead", "phrase")
NONE, RARE = "<none>", "<rare>"

_FREQUENT = 150  # Each of this many commonest words is a `kind` of its own.
_LANDMARKS = {"VERB", "AUX", "PUNCT", "CCONJ", "SCONJ"}
_MODIFIERS = {"DET", "ADJ", "ADV", "NUM", "PART", "ADP"}


class Lexicon:
    """`words` are those seen twice in training, in lower case, the most frequent first."""

    def __init__(self, words: list[str], tags: list[str]) -> None:
        self.words, self.tags = words, tags
        self._rank = {word: rank for rank, word in enumerate(words)}

    @classmethod
    def fit(cls, sentences: Sequence[Sequence[Word]]) -> Self:
        """Words seen once stay out, so that the parser learns what to do with unknown ones."""
        counts = collections.Counter(folded(form) for x in sentences for form, _ in x)
        words = [word for word, count in counts.most_common() if count > 1]
        return cls(words, sorted({tag for x in sentences for _, tag in x}))

    def attributes(self, sentence: Sequence[Word]) -> list[tuple[str, ...]]:
        """Each word's `ATTRIBUTES`."""
        following = _following([tag for _, tag in sentence])
        return [self._own(word) + rest for word, rest in zip(sentence, following, strict=True)]

    def encode(self, sentences: Sequence[Sequence[Word]]) -> np.ndarray:
        """[tokens + 1, attributes] hashes, after a first row that stands for no word."""
        rows = [(NONE,) * len(ATTRIBUTES), *itertools.chain(*map(self.attributes, sentences))]
        values = list(itertools.chain.from_iterable(rows))
        hashes = {value: stable_hash(value) for value in set(values)}
        return np.fromiter(map(hashes.__getitem__, values), np.uint32).reshape(len(rows), -1)

    def _own(self, word: Word) -> tuple[str, ...]:
        """A `kind` is finer than a tag: the ending stands in for tense, number and case."""
        form, tag = word
        lower = folded(form)
        rank = self._rank.get(lower)
        kind = f"{tag}:{lower}" if rank is not None and rank < _FREQUENT else f"{tag}-{lower[-2:]}"
        return RARE if rank is None else lower, tag, kind, lower[-3:], pattern(form)


def _following(tags: Sequence[str]) -> list[tuple[str, str]]:
    """Look further ahead: the next two words that mark a clause, and the next phrase's head."""
    found, ahead, phrase = [], (NONE, NONE), (NONE, NONE)
    for tag in reversed(tags):
        found.append((" ".join(ahead), " ".join(phrase)))
        if tag in _LANDMARKS:
            ahead = (tag, ahead[0])
        if tag not in _MODIFIERS and tag != phrase[0]:
            phrase = (tag, phrase[0])
    return found[::-1]
