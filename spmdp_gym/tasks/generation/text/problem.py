"""Text generation fits a vocabulary of the most frequent words.

An input is a *prime*: the first words of a sentence, which may be none.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ....core.problem import Examples
from ....core.settings import check_count
from ....data.tokens.plain_text import UNKNOWN, pieces, text_of, tokens_of
from ....errors import InputError, notice
from ....render.scenes import Passage
from ..problem import MAX_LENGTH, Encoded, Progress, WordProblem, most_frequent


class ExamplePrime(NamedTuple):
    """The prime of a training or test example. Its gold output may have unknown words, so `<unk>`
    is a legal action. After a prime given as a string it is not, so samples never show it."""

    prime: str


def as_examples(sentences: Iterable[Sequence[str]], prime_length: int, max_length: int) -> Examples:
    """Each sentence's first tokens, and the rest. A long one makes several examples."""
    parts = [part for each in sentences for part in pieces(each, max_length)]
    cuts = [(part, min(prime_length, len(part) - 1)) for part in parts]
    inputs = [ExamplePrime(text_of(part[:cut])) for part, cut in cuts]
    return Examples(inputs, [text_of(part[cut:]) for part, cut in cuts])


def _prime_text(x: Any) -> str:
    """The text of an input."""
    if not isinstance(x, str | ExamplePrime):
        raise InputError(f"A prime is a string, which may be empty, not {x!r:.40}.")
    return x if isinstance(x, str) else x.prime


class TextProblem(WordProblem):
    """An input is a prime, which may be empty, and an output is the rest of its sentence."""

    family = "text"
    generates = True
    instructions = (
        "Write a sentence, one word at a time. If it has a prime, play those words first. "
        "<stop> ends the sentence."
    )
    question = "Which word comes next?"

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

    def prime(self, x: Any) -> list[int]:
        if len(symbols := self.symbols(_prime_text(x))) > MAX_LENGTH:
            raise InputError(f"A prime has {len(symbols):,} words. The limit is {MAX_LENGTH:,}.")
        return symbols

    def encode(self, examples: Examples) -> Encoded:
        encoded = super().encode(examples)
        typed = [x for x in examples.inputs if isinstance(x, str)]
        self._report_unknown(dict.fromkeys(typed))
        n_legal = np.array([self.n_symbols - isinstance(x, str) for x in examples.inputs], np.int64)
        return encoded._replace(n_legal=n_legal)

    def symbols(self, output: str) -> list[int]:
        return [self.numbers.get(token, self.n_symbols - 1) for token in tokens_of(output)]

    def output(self, symbols: Sequence[int]) -> str:
        return text_of([self.names[symbol] for symbol in symbols])

    def scene(self, x: Any, partial: Progress) -> Passage:
        """The prime, with its unread part in brackets, and what has been written after it."""
        tokens = tokens_of(prime := _prime_text(x))
        read, unread = text_of(tokens[: partial.steps]), text_of(tokens[partial.steps :])
        shown = f"{read} [{unread}]".lstrip() if unread else read
        lines = [(f"prime: {shown}", "given")] if prime else []
        return Passage([*lines, (f"text:  {partial.written()}", "")])

    def state(self) -> dict[str, Any]:
        settings = {"max_vocabulary": self.max_vocabulary, "prime_length": self.prime_length}
        return settings | super().state()

    def _report_unknown(self, primes: Iterable[str]) -> None:
        tokens = (token for prime in primes for token in tokens_of(prime))
        if unknown := [*dict.fromkeys(t for t in tokens if t not in self.numbers)]:
            listed = ", ".join(f"{token!r:.40}" for token in unknown[:8])
            more = f" and {len(unknown) - 8} more" if len(unknown) > 8 else ""
            notice(f"Not in the model's vocabulary, so read as an unknown word: {listed}{more}.")
