"""What the parser knows of a word before it parses: all from the columns that it reads."""

import collections
import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.settings import is_sequence
from ...errors import InputError, check_choice
from ...features.ids import stable_hash
from ...features.word_shapes import folded, pattern

Word = tuple[str, ...]  # (form, tag), or (form, tag, lemma, features).

COLUMNS = ("form", "upos", "lemma", "feats")  # CoNLL-U's names for the parts of a `Word`.
BLANK = "_"

ATTRIBUTES = ("word", "tag", "kind", "suffix", "shape", "ahead", "phrase")
# Those that a word has too if lemmas or features are read. Its `word` is then its lemma.
MORPHOLOGY = ("form", "case", "number", "gender", "concord", "role", "verb", "feats")
NONE, RARE = "<none>", "<rare>"

_FREQUENT = 150  # Each of this many commonest words is a `kind` of its own.
_USUAL = 0.9  # A tag needs a column if at least this share of its training words had it.
_LANDMARKS = {"VERB", "AUX", "PUNCT", "CCONJ", "SCONJ"}
_MODIFIERS = {"DET", "ADJ", "ADV", "NUM", "PART", "ADP"}
_OPEN_CLASSES = {"NOUN", "PROPN", "VERB", "ADJ"}


def checked_reads(reads: Any) -> tuple[str, ...]:
    """The keyword `reads` as names from `COLUMNS`, in their order. The form is always read."""
    if not (isinstance(reads, str) or is_sequence(reads)):
        raise InputError(f"reads must name columns, such as 'upos,lemma,feats', not {reads!r:.40}.")
    names = reads.split(",") if isinstance(reads, str) else reads
    names = [str(name).strip().lower() for name in names]
    for name in names:
        check_choice("column for reads", name, COLUMNS)
    return tuple(name for name in COLUMNS if name in ("form", *names))


def has_morphology(reads: Sequence[str]) -> bool:
    """Whether words need their lemmas and features."""
    return "lemma" in reads or "feats" in reads


class Lexicon:
    """`words` are those seen twice in training, in lower case, the most frequent first."""

    def __init__(self, words: list[str], tags: list[str], reads: Sequence[str]) -> None:
        self.words, self.tags, self.reads = words, tags, tuple(reads)
        self.names = ATTRIBUTES + MORPHOLOGY * has_morphology(reads)
        self._rank = {word: rank for rank, word in enumerate(words)}

    @classmethod
    def fit(cls, sentences: Sequence[Sequence[Word]], reads: Sequence[str]) -> Self:
        """Words seen once stay out, so that the parser learns what to do with unknown ones."""
        counts: collections.Counter[str] = collections.Counter()
        tags = set()
        for word, count in collections.Counter(itertools.chain.from_iterable(sentences)).items():
            form, tag, lemma, _ = _as_read(word, reads)
            counts[folded(form if lemma == BLANK else lemma)] += count
            tags.add(tag)
        return cls([word for word, count in counts.most_common() if count > 1], sorted(tags), reads)

    def extended(self, sentences: Sequence[Sequence[Word]]) -> Self:
        """This lexicon, and after its words those that only these sentences have."""
        other = self.fit(sentences, self.reads)
        words = list(dict.fromkeys(self.words + other.words))
        return type(self)(words, sorted({*self.tags, *other.tags}), self.reads)

    def attributes(self, sentences: Sequence[Sequence[Word]]) -> list[tuple[str, ...]]:
        """Each word's value for each of `names`, after a row that stands for no word."""
        rows, own_of = [(NONE,) * len(self.names)], functools.cache(self._own)
        for sentence in sentences:
            own = [own_of(tuple(word)) for word in sentence]
            following = _following([each[1] for each in own])
            rows += [each[:5] + rest + each[5:] for each, rest in zip(own, following, strict=True)]
        return rows

    def encode(self, sentences: Sequence[Sequence[Word]]) -> np.ndarray:
        """The hashes of `attributes`, as [tokens + 1, names]."""
        texts = itertools.chain.from_iterable(self.attributes(sentences))
        hashes = np.fromiter(map(functools.cache(stable_hash), texts), np.uint32)
        return hashes.reshape(-1, len(self.names))

    def _own(self, word: Word) -> tuple[str, ...]:
        """A `kind` is finer than a tag. Without features, the ending stands in for them."""
        form, tag, lemma, feats = _as_read(word, self.reads)
        lower = folded(form)
        name = lower if lemma == BLANK else folded(lemma)
        rank = self._rank.get(name)
        is_frequent = rank is not None and rank < _FREQUENT
        kind = f"{tag}:{name}" if is_frequent else f"{tag}-{lower[-2:]}"
        morphology: tuple[str, ...] = ()
        if has_morphology(self.reads):
            morphology = (lower, *_morphology(tag, feats))
            if "feats" in self.reads:
                role = morphology[MORPHOLOGY.index("role")]
                kind = f"{role}:{name}" if is_frequent and tag not in _OPEN_CLASSES else role
        return RARE if rank is None else name, tag, kind, lower[-3:], pattern(form), *morphology


def _as_read(word: Word, reads: Sequence[str]) -> Word:
    """All four parts of a word, with those that are not to be read left blank."""
    form, tag, lemma, feats, *_ = *word, BLANK, BLANK
    tag = tag if "upos" in reads else BLANK
    return form, tag, lemma if "lemma" in reads else BLANK, feats if "feats" in reads else BLANK


@functools.lru_cache(maxsize=4096)
def _morphology(tag: str, feats: str) -> tuple[str, ...]:
    """`MORPHOLOGY` but the form. Two words agree if they have the same `concord`."""
    values = dict(each.partition("=")[::2] for each in feats.split("|"))

    def joined(*names: str) -> str:
        return "+".join(values[name] for name in names if name in values) or NONE

    concord = joined("Case", "Number", "Gender") if values.keys() & {"Case", "Gender"} else NONE
    role, verb = f"{tag}+{joined('VerbForm', 'Case')}", joined("Mood", "Voice", "Person")
    return joined("Case"), joined("Number"), joined("Gender"), concord, role, verb, feats


def _following(tags: Sequence[str]) -> list[tuple[str, str]]:
    """Look further ahead: the next two words that mark a clause, and the next phrase's head."""
    found, landmark, head = [], NONE, NONE
    ahead = phrase = f"{NONE} {NONE}"
    for tag in reversed(tags):
        found.append((ahead, phrase))
        if tag in _LANDMARKS:
            ahead, landmark = f"{tag} {landmark}", tag
        if tag not in _MODIFIERS and tag != head:
            phrase, head = f"{tag} {head}", tag
    return found[::-1]


class RequiredColumns(NamedTuple):
    """Tells input that lacks its lemmas or features from words that have none, such as commas.

    For each of `lemma` and `feats` that is read, `tags` has the tags whose words should have it.
    """

    tags: dict[str, list[str]]

    @staticmethod
    def names(reads: Sequence[str]) -> list[str]:
        """The columns that are checked here."""
        return [name for name in COLUMNS[2:] if name in reads]

    @classmethod
    def fit(cls, sentences: Sequence[Sequence[Word]], reads: Sequence[str]) -> Self:
        """Refuses training data that lacks a column."""
        tags = {}
        for name in cls.names(reads):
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
