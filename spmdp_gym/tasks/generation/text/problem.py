"""Text generation fits a vocabulary of the most frequent words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TextIO

import numpy as np

from ....core.problem import Examples, Predict
from ....core.settings import check_count
from ....data.files import deliver, source_name
from ....data.formats.sentences import UNKNOWN, pieces, sentences_of, text_of, tokens_of
from ....data.text import TextStream, read_text, split_lines
from ....errors import InputError, check_choice, notice
from ....render.terminal import printable
from ..problem import MAX_LENGTH, GenerationProblem
from ..symbols import Encoded, Ragged
from ..words import Words, most_frequent


class Opening(NamedTuple):
    """The prime of an example that has a gold output. That may hold words outside the vocabulary,
    so here `<unk>` is a legal action. After a plain string it is not, and no sample shows it."""

    prime: str


class TextProblem(GenerationProblem):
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
        self.words = Words(words)
        self.max_vocabulary = check_count("max_vocabulary", max_vocabulary)
        self.prime_length = check_count("prime_length", prime_length, low=0)
        if len(words) < 2 or words[-1] != UNKNOWN:
            raise InputError(f"The vocabulary needs a word, and then {UNKNOWN}.")
        super().__init__(len(words) + 1, self.words.templates(), max_length, mean_length)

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
        primes = [self.symbols(_prime(x)) for x in examples.inputs]
        if (longest := max(map(len, primes), default=0)) > MAX_LENGTH:
            raise InputError(f"A prime has {longest:,} words. The limit is {MAX_LENGTH:,}.")
        typed = [x for x in examples.inputs if isinstance(x, str)]
        self._report_unknown(dict.fromkeys(typed))
        n_legal = np.array([self.n_symbols - isinstance(x, str) for x in examples.inputs], np.int64)
        return Encoded(examples, Ragged.of(primes), self.encoded_golds(examples), n_legal)

    def symbol_name(self, symbol: int) -> str:
        return self.words.names[symbol]

    def symbols(self, output: str) -> list[int]:
        return [self.words.symbols.get(token, self.n_symbols - 1) for token in tokens_of(output)]

    def output(self, symbols: Sequence[int]) -> str:
        return text_of([self.words.names[symbol] for symbol in symbols])

    def context(self, history: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self.words.context(history, lengths)

    def show(self, x: Any, partial: Any) -> str:
        from . import view

        return view.show(_prime(x), partial)

    def draw(self, x: Any, partial: Any) -> np.ndarray:
        from . import view

        return view.draw(_prime(x), partial)

    def read(self, path: Path, encoding: str | None = None) -> Examples:
        return as_examples(read_sentences(path, encoding), self.prime_length, self.max_length)

    def convert(
        self,
        predict: Predict,
        source: Path,
        target: Path | None,
        stdout: TextIO,
        encoding: str | None = None,
        format: str | None = None,
    ) -> Iterator[InputError]:
        """Each line is a prime, and is written back with its continuation."""
        check_choice("format", format or "text", ["text"])
        blocks = (split_lines(block) for block in TextStream.open(source, encoding))
        pairs = (pair for primes in blocks for pair in zip(primes, predict(primes), strict=True))
        deliver((f"{_continued(*pair)}\n" for pair in pairs), target, stdout)
        return iter(())

    def sample_input(self, prime: str, target: Path | None) -> str:
        """The input of `spmdp sample`."""
        if target and target.suffix.lower() in (".png", ".svg"):
            raise InputError(f"{target}: this model writes text, not pictures. Name a text file.")
        return prime.strip()

    def write_samples(
        self, x: str, outputs: Sequence[str], target: Path | None, stdout: TextIO
    ) -> None:
        """One a line, after the prime as it was typed."""
        deliver("".join(f"{_continued(x, output)}\n" for output in outputs), target, stdout)

    def state(self) -> dict[str, Any]:
        settings = {"max_vocabulary": self.max_vocabulary, "prime_length": self.prime_length}
        return {"words": self.words.names[1:], **settings, **super().state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**state)

    def _report_unknown(self, primes: Iterable[str]) -> None:
        tokens = (token for prime in primes for token in tokens_of(prime))
        if unknown := [*dict.fromkeys(t for t in tokens if t not in self.words.symbols)]:
            listed = ", ".join(f"{token!r:.40}" for token in unknown[:8])
            more = f" and {len(unknown) - 8} more" if len(unknown) > 8 else ""
            notice(f"Not in the model's vocabulary, so read as an unknown word: {listed}{more}.")


def as_examples(sentences: Iterable[Sequence[str]], prime_length: int, max_length: int) -> Examples:
    """Each sentence's first tokens, and the rest. A long one makes several examples."""
    parts = [part for each in sentences for part in pieces(each, max_length)]
    cuts = [(part, min(prime_length, len(part) - 1)) for part in parts]
    inputs = [Opening(text_of(part[:cut])) for part, cut in cuts]
    return Examples(inputs, [text_of(part[cut:]) for part, cut in cuts])


def read_sentences(path: Path, encoding: str | None = None) -> list[list[str]]:
    """The sentences of a text file."""
    if not (sentences := sentences_of(read_text(path, encoding))):
        raise InputError(f"{source_name(path)}: has no words.")
    return sentences


def _prime(x: Any) -> str:
    if not isinstance(x, str | Opening):
        raise InputError(f"A prime is a string, which may be empty, not {x!r:.40}.")
    return x if isinstance(x, str) else x.prime


def _continued(prime: str, output: str) -> str:
    """The prime as it was typed, and the output with the spaces that it needs after that."""
    before = tokens_of(prime)
    whole = text_of([*before, *tokens_of(output)])
    return printable(" ".join(prime.split()) + whole[len(text_of(before)) :])
