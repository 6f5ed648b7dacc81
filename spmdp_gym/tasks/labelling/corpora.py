"""The built-in labelling corpora (the paper's section 5.3)."""

import functools
import zipfile
from collections.abc import Callable
from typing import NamedTuple

from ...core.problem import Examples, Splits
from ...data.corpora import handwriting
from ...data.corpora.catalogue import fetch
from ...data.text import decode, read_text
from .files.reading import parse_labelled


class Corpus(NamedTuple):
    """How to load a corpus, and its default settings."""

    load: Callable[[], Splits]
    context: int
    features: str = "paper"
    words_only: bool = False  # Whether the `paper` features leave the later columns out.


def _words(wanted: Callable[[handwriting.Word], bool]) -> Examples:
    words = list(filter(wanted, handwriting.words()))
    return Examples([word.pixels for word in words], [list(word.letters) for word in words])


def _handwritten(*, large: bool) -> Splits:
    fold, rest = _words(lambda word: word.fold == 0), _words(lambda word: word.fold != 0)
    return Splits(rest, test=fold) if large else Splits(fold, test=rest)


def _unseen() -> Splits:
    """Of every five of the 55 spellings, in alphabetical order, one is dev and one is test."""
    spellings = sorted({word.letters for word in handwriting.words()})
    dev, test = set(spellings[1::5]), set(spellings[3::5])
    return Splits(
        _words(lambda word: word.letters not in dev and word.letters not in test),
        _words(lambda word: word.letters in dev),
        _words(lambda word: word.letters in test),
    )


def _zipped(corpus: str, member: str) -> Examples:
    with zipfile.ZipFile(fetch(corpus) / f"{corpus}.zip") as archive:
        return parse_labelled(decode(archive.read(f"{corpus}/{member}"), member), member)


def _ner_small() -> Splits:
    first = _zipped("conll2002", "esp.testa").take(range(300))
    return Splits(first, test=_zipped("conll2002", "esp.train"))


def _ner_large() -> Splits:
    return Splits(*(_zipped("conll2002", f"esp.{part}") for part in ("train", "testa", "testb")))


def _noun_phrases(member: str) -> Examples:
    chunks = _zipped("conll2000", member)
    golds = [[y if y.endswith("-NP") else "O" for y in gold] for gold in chunks.golds or ()]
    return Examples(chunks.inputs, golds)


def _chunk() -> Splits:
    return Splits(_noun_phrases("train.txt"), test=_noun_phrases("test.txt"))


def _pos() -> Splits:
    paths = [f"en_ewt-ud-{part}.conllu" for part in ("train", "dev", "test")]
    folder = fetch("ud-english-ewt")
    return Splits(*(parse_labelled(read_text(folder / path), str(folder / path)) for path in paths))


CORPORA = {
    "Handwritten": Corpus(functools.partial(_handwritten, large=False), context=10),
    "HandwrittenLarge": Corpus(functools.partial(_handwritten, large=True), context=10),
    "HandwrittenUnseen": Corpus(_unseen, context=1),
    "NERSmall": Corpus(_ner_small, context=2, words_only=True),
    "NERLarge": Corpus(_ner_large, context=2, words_only=True),
    "Chunk": Corpus(_chunk, context=6),
    "POS": Corpus(_pos, context=2, features="rich"),
}


@functools.lru_cache(maxsize=2)
def load(corpus: str) -> Splits:
    """A corpus's splits, kept so that the train and test envs read it once."""
    return CORPORA[corpus].load()
