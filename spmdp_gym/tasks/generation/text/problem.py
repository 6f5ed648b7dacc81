"""Text generation fits a vocabulary of the most frequent words."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ....core.problem import Examples
from ....core.settings import check_count
from ....data.tokens.plain_text import UNKNOWN, text_of, tokens_of
from ....errors import InputError, notice
from ..problem import MAX_LENGTH
from ..symbols import Encoded, Ragged
from ..words import WordProblem, most_frequent
from .primes import prime_of


class TextProblem(WordProblem):
    """An input is a prime, which may be empty, and an output is the rest of its sentence."""

    family = "text"
    generates = True

    def __init__(
        self,
        words: list[str],
        max_vocabulary: int,
        prime_length: int,
        max_length: int,
        mean_length: float,
    ) -> None:
        self.max_vocabulary = check_count("max_vocabulary", max_vocabulary)
        self.prime_length = check_count("prime_length", prime_length, low=0)
        super().__init__(words, max_length, mean_length)
        if len(words) < 2 or words[-1] != UNKNOWN:
            raise InputError(f"The vocabulary needs a word, and then {UNKNOWN}.")

    @classmethod
    def fit(
        cls, examples: Examples, max_vocabulary: int, prime_length: int, max_length: int
    ) -> Self:
        """Keep the most frequent tokens of some `as_examples`."""
        golds = list(map(tokens_of, examples.golds_for_oracle()))
        parts = [*(tokens_of(x.prime) for x in examples.inputs), *golds]
        known = ([token for token in each if token != UNKNOWN] for each in parts)
        words = [*most_frequent(known, max_vocabulary), UNKNOWN]
        mean_length = sum(map(len, golds)) / len(golds)
        return cls(words, max_vocabulary, prime_length, max_length, mean_length)

    def encode(self, examples: Examples) -> Encoded:
        primes = [self.symbols(prime_of(x)) for x in examples.inputs]
        if (longest := max(map(len, primes), default=0)) > MAX_LENGTH:
            raise InputError(f"A prime has {longest:,} words. The limit is {MAX_LENGTH:,}.")
        typed = [x for x in examples.inputs if isinstance(x, str)]
        self._report_unknown(dict.fromkeys(typed))
        n_legal = np.array([self.n_symbols - isinstance(x, str) for x in examples.inputs], np.int64)
        return super().encode(examples)._replace(primes=Ragged.of(primes), n_legal=n_legal)

    def symbols(self, output: str) -> list[int]:
        return [self.numbers.get(token, self.n_symbols - 1) for token in tokens_of(output)]

    def output(self, symbols: Sequence[int]) -> str:
        return text_of([self.names[symbol] for symbol in symbols])

    def state(self) -> dict[str, Any]:
        settings = {"max_vocabulary": self.max_vocabulary, "prime_length": self.prime_length}
        return settings | super().state()

    def _report_unknown(self, primes: Iterable[str]) -> None:
        tokens = (token for prime in primes for token in tokens_of(prime))
        if unknown := [*dict.fromkeys(t for t in tokens if t not in self.numbers)]:
            listed = ", ".join(f"{token!r:.40}" for token in unknown[:8])
            more = f" and {len(unknown) - 8} more" if len(unknown) > 8 else ""
            notice(f"Not in the model's vocabulary, so read as an unknown word: {listed}{more}.")
