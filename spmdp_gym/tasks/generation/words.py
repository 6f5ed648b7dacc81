"""Words as symbols, for text and for captions."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from .alphabet import Template
from .problem import GenerationProblem
from .symbols import STOP, last

MAX_WORDS = 50_000

# How many of the commonest words the features know, one and two places back. Each has a weight
# for every action, so these bound a linear model's size. Changing them breaks saved models.
_TOLD_APART = {1: 1000, 2: 250}
_LONGEST_TOLD = 15


class WordProblem(GenerationProblem):
    """Symbol k is the k-th most frequent word. `of_input` are the templates of the input."""

    def __init__(
        self, words: Any, max_length: int, mean_length: float, of_input: Sequence[Template] = ()
    ) -> None:
        if not (isinstance(words, list) and all(isinstance(each, str) for each in words)):
            raise InputError("The vocabulary is not a list of words.")
        self.names = ["<stop>", *words]
        self.numbers = {word: symbol for symbol, word in enumerate(words, 1)}
        if not 0 < len(self.numbers) == len(words) <= MAX_WORDS + 1:
            raise InputError(f"The vocabulary needs 1 to {MAX_WORDS:,} distinct words.")
        self._told = {back: min(told, len(words)) for back, told in _TOLD_APART.items()}
        templates = [*of_input, Template("bias", 1), Template("length", _LONGEST_TOLD + 1)]
        for back, told in self._told.items():
            label = functools.partial(self._label, told)
            templates.append(Template(f"y[-{back}]", told + 2, label))
        super().__init__(len(self.names), templates, max_length, mean_length)

    def symbol_name(self, symbol: int) -> str:
        return self.names[symbol]

    def context(self, history: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """A bias, how many words there have been, and the last ones."""
        recent = (
            np.minimum(last(history, lengths, back), told + 1) for back, told in self._told.items()
        )
        return np.column_stack([0 * lengths, np.minimum(lengths, _LONGEST_TOLD), *recent])

    def state(self) -> dict[str, Any]:
        return {"words": self.names[1:], **super().state()}

    def _label(self, told: int, value: int) -> str:
        return "<start>" if value == STOP else "<rare>" if value > told else self.names[value]


def most_frequent(sentences: Iterable[Sequence[str]], count: int) -> list[str]:
    """Words of equal frequency are in the order in which they first occur."""
    return [word for word, _ in Counter(w for each in sentences for w in each).most_common(count)]
