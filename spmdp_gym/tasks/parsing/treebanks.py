"""Sentences and their trees, from the built-in corpora, CoNLL-U files and Python lists."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...core.problem import Examples, Splits, collector_paused
from ...core.settings import is_sequence
from ...data.corpora.catalogue import fetch
from ...data.limits import check_length
from ...data.tokens.conllu import Arc, Treebank, read_arcs, read_conllu, tree_fault
from ...errors import InputError, notice
from .lexicon import BLANK, COLUMNS, Word

UNTAGGED = BLANK
NO_TAGS = (
    "no word has a tag, but the parser was trained with them. "
    "Tag first: spmdp predict TAGGER INPUT | spmdp predict PARSER -"
)
CORPORA = {"English": ("ud-english-ewt", "en_ewt"), "Latin": ("ud-latin-circse", "la_circse")}

_TEXTS = (str,) * len(COLUMNS)


@functools.lru_cache(maxsize=1)
def load(corpus: str, morphology: bool = False, reads_tags: bool = False) -> Splits:
    """A corpus's splits, kept so that the train and test envs read it once."""
    name, stem = CORPORA[corpus]
    paths = {split: fetch(name) / f"{stem}-ud-{split}.conllu" for split in ("train", "dev", "test")}
    return Splits(
        *(own(path, split, None, morphology, reads_tags) for split, path in paths.items())
    )


@collector_paused()
def own(
    data: Any,
    name: str,
    encoding: str | None = None,
    morphology: bool = False,
    reads_tags: bool = False,
) -> Examples:
    """The user's `train`, `dev` or `test`: a path, or a list of (words, arcs) pairs."""
    if isinstance(data, str | os.PathLike):
        treebank = read_conllu(Path(data), encoding)
        examples = parsed(treebank, morphology)
        has_tags = reads_tags and all(word[1] != UNTAGGED for x in examples.inputs for word in x)
        if name != "train" or has_tags:
            return examples
        # Only a parser that needs no tags cuts raw text into words, which it learns from these.
        written = [sentence.written() for sentence in treebank.sentences]
        return dataclasses.replace(examples, written=written)
    if not isinstance(data, Iterable) or isinstance(data, Mapping):
        raise InputError(f"{name} must be a path or a list of (words, arcs) pairs.")
    inputs, golds = [], []
    for number, pair in enumerate(data):
        where = f"{name}, example {number}"
        if not (is_sequence(pair) and len(pair) == 2):
            raise InputError(f"{where}: not a (words, arcs) pair.")
        words = checked_words(pair[0], where)
        arcs = checked_arcs(pair[1], len(words), where)
        if words:
            inputs.append(words)
            golds.append(arcs)
    if not inputs:
        raise InputError(f"{name} has no words.")
    return Examples(inputs, golds)


def sentences(treebank: Treebank, morphology: bool = False) -> list[list[Word]]:
    """All that the parser reads of a file: FORM and UPOS, and perhaps LEMMA and FEATS."""
    names = COLUMNS if morphology else COLUMNS[:2]
    return [list(zip(*map(s.column, names), strict=True)) for s in treebank.sentences]


def parsed(treebank: Treebank, morphology: bool = False) -> Examples:
    """A file's sentences with their trees."""
    if not treebank.sentences:
        raise InputError(f"{treebank.source}: has no words.")
    golds = [read_arcs(treebank, sentence) for sentence in treebank.sentences]
    forests = [k for k, arcs in enumerate(golds) if sum(head == 0 for head, _ in arcs) > 1]
    if forests:
        first = treebank.sentences[forests[0]]
        cause = (
            f"several roots ({len(forests)} in the file are so). A parse gets at most one right."
        )
        notice(str(treebank.error(first, first.lines[0], cause)))
    return Examples(sentences(treebank, morphology), golds)


def checked_words(x: Any, where: str) -> list[Word]:
    """A sentence of (form, tag) or (form, tag, lemma, features). A bare form has no tag."""
    if not is_sequence(x):
        raise InputError(
            f"{where}: {x!r:.40} is not a list of words. "
            "Pass a list of sentences, such as [[('Dogs', 'NOUN'), ('bark', 'VERB')]]."
        )
    check_length(len(x), where)
    words = [(word, UNTAGGED) if isinstance(word, str) else word for word in x]
    for number, word in enumerate(words, 1):
        is_sized = (type(word) is tuple or is_sequence(word)) and len(word) in (2, len(COLUMNS))
        if not (is_sized and all(map(isinstance, word, _TEXTS))):
            raise InputError(
                f"{where}, word {number}: {word!r:.40} is not a (form, tag) pair, "
                "or (form, tag, lemma, features), all as text."
            )
    return list(map(tuple, words))


def checked_arcs(arcs: Any, length: int, where: str) -> list[Arc]:
    """One (head, label) for each of `length` words, with no cycle."""
    if not is_sequence(arcs) or len(arcs) != length:
        raise InputError(f"{where}: {length} words need a list of {length} (head, label) arcs.")
    for number, arc in enumerate(arcs, 1):
        if not (_is_pair(arc) and isinstance(arc[1], str)):
            raise InputError(f"{where}, word {number}: {arc!r:.40} is not a (head, label) pair.")
    if fault := tree_fault([head for head, _ in arcs]):
        raise InputError(f"{where}, word {fault[0] + 1}: {fault[1]}")
    return [(int(head), str(label)) for head, label in arcs]


def _is_pair(value: Any) -> bool:
    return (type(value) is tuple or is_sequence(value)) and len(value) == 2
