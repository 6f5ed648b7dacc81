"""Tells input that lacks its lemmas or features from words that have none, such as commas."""

import collections
from collections.abc import Sequence
from typing import NamedTuple, Self

from ...errors import InputError
from .lexicon import BLANK, COLUMNS, Word

_USUAL = 0.9  # A tag needs a column if at least this share of its training words had it.


class Needs(NamedTuple):
    """For each of `lemma` and `feats` that is read, the tags whose words should have it."""

    tags: dict[str, list[str]]

    @staticmethod
    def of(reads: Sequence[str]) -> list[str]:
        """The columns that are checked here."""
        return [name for name in COLUMNS[2:] if name in reads]

    @classmethod
    def fit(cls, sentences: Sequence[Sequence[Word]], reads: Sequence[str]) -> Self:
        """Refuses training data that lacks a column."""
        tags = {}
        for name in cls.of(reads):
            counts = collections.Counter(word[1] for x in sentences for word in x)
            filled = collections.Counter(w[1] for x in sentences for w in x if _has(w, name))
            if not filled:
                raise InputError(
                    f"reads names {name}, but no word of the training data has {name.upper()}. "
                    "In Python, a word is (form, tag, lemma, features)."
                )
            shares = {tag: count / counts[tag] for tag, count in filled.items()}
            least = min(_USUAL, max(shares.values()))
            tags[name] = sorted(tag for tag, share in shares.items() if share >= least)
        return cls(tags)

    def first_lack(self, sentences: Sequence[Sequence[Word]]) -> tuple[int, str] | None:
        """The first sentence with a word that has too few parts. Or, if a column is blank in all
        the sentences, the first that should have it. Gives its number and the cause."""
        for name, tags in self.tags.items():
            is_blank = not any(_has(word, name) for x in sentences for word in x)
            for number, words in enumerate(sentences):
                if words and min(map(len, words)) < len(COLUMNS):
                    return number, (
                        f"the parser reads {name.upper()}, so each word must be "
                        "(form, tag, lemma, features)."
                    )
                if is_blank and any(word[1] in (*tags, BLANK) for word in words):
                    return number, (
                        f"no word has {name.upper()}, but the parser was trained with it. "
                        f"Fill that column in, or train a parser whose `reads` has no {name}."
                    )
        return None


def _has(word: Word, name: str) -> bool:
    return len(word) == len(COLUMNS) and word[COLUMNS.index(name)] != BLANK
