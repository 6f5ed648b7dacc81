"""Captioning fits a vocabulary of the training captions' words."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ....core.problem import Examples
from ....data.pictures import SIDE, as_pixels
from ....data.tokens.plain_text import is_word, tokens_of
from ....errors import InputError
from ..losses import TokenF1, token_f1
from ..symbols import UNWRITABLE, Encoded
from ..words import MAX_WORDS, WordProblem, most_frequent
from . import features


class CaptionProblem(WordProblem):
    """An input is a picture: a path, a Pillow image or an array. An output is a string."""

    family = "captions"
    Loss = TokenF1

    def __init__(self, words: list[str], max_length: int, mean_length: float) -> None:
        super().__init__(words, max_length, mean_length, features.templates())

    @classmethod
    def fit(cls, captions: Sequence[str], max_length: int) -> Self:
        """Keep the words of these captions."""
        words = [caption.split() for caption in captions]
        return cls(most_frequent(words, MAX_WORDS), max_length, sum(map(len, words)) / len(words))

    def encode(self, examples: Examples) -> Encoded:
        pictures = np.array(list(map(as_pixels, examples.inputs)), np.uint8)
        pictures = pictures.reshape(len(examples), SIDE, SIDE, 3)
        return super().encode(examples)._replace(pictures=pictures, facts=features.facts(pictures))

    def symbols(self, output: str) -> list[int]:
        """Words outside the vocabulary count against recall, but no action writes them."""
        symbols = [self.numbers.get(word, UNWRITABLE) for word in output.split()]
        return sorted(symbols, key=lambda symbol: symbol == UNWRITABLE)

    def output(self, symbols: Sequence[int]) -> str:
        return " ".join(self.names[symbol] for symbol in symbols)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """The mean over pictures of the F1 between a caption's words and the gold ones."""
        scores = [token_f1(y.split(), gold.split()) for y, gold in zip(outputs, golds, strict=True)]
        return {"f1": 100 * sum(scores) / max(1, len(scores))}


def captioned(pairs: Any, where: str) -> Examples:
    """(picture, caption) pairs as examples. Punctuation is dropped: it would inflate F1."""
    pictures, captions = [], []
    for number, pair in enumerate(pairs if isinstance(pairs, Iterable) else [pairs]):
        match pair:
            case (picture, str(caption)) if words := list(filter(is_word, tokens_of(caption))):
                pictures.append(as_pixels(picture))
                captions.append(" ".join(words))
            case _:
                raise InputError(f"{where}, example {number}: needs a picture, and some words.")
    if not pictures:
        raise InputError(f"{where}: has no pictures.")
    return Examples(pictures, captions)
