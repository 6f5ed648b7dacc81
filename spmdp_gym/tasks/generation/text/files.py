"""Text generation reads plain text, and writes a sentence on each line."""

from collections.abc import Sequence
from pathlib import Path

from ....core.problem import Examples
from ....data.files import source_name
from ....data.text import TextStream, read_text, split_lines
from ....data.tokens.plain_text import sentences_of, text_of, tokens_of
from ....errors import InputError, check_choice, printable
from ....task_files import Job
from .primes import as_examples
from .problem import TextProblem


def read(problem: TextProblem, path: Path, encoding: str | None) -> Examples:
    """A text file's sentences, each cut into a prime and the rest as in training."""
    return as_examples(read_sentences(path, encoding), problem.prime_length, problem.max_length)


def convert(
    problem: TextProblem, job: Job, *, encoding: str | None = None, format: str = "text"
) -> None:
    """Each line is a prime, and is written back with its continuation."""
    check_choice("format", format, ["text"])
    blocks = (split_lines(block) for block in TextStream.open(job.source, encoding))
    pairs = (pair for primes in blocks for pair in zip(primes, job.predict(primes), strict=True))
    job.write(f"{_continued(*pair)}\n" for pair in pairs)


def sample_input(prime: str, target: Path | None) -> str:
    """Check the flags of `spmdp sample`, and give the prime."""
    if target and target.suffix.lower() in (".png", ".svg"):
        raise InputError(f"{target}: this model writes text, not pictures. Name a text file.")
    return prime.strip()


def sheet(x: str, outputs: Sequence[str], target: Path | None) -> str:
    """One sample a line, each after the prime as it was typed."""
    return "".join(f"{_continued(x, output)}\n" for output in outputs)


def read_sentences(path: Path, encoding: str | None = None) -> list[list[str]]:
    """The sentences of a text file."""
    if not (sentences := sentences_of(read_text(path, encoding))):
        raise InputError(f"{source_name(path)}: has no words.")
    return sentences


def _continued(prime: str, output: str) -> str:
    """The prime as it was typed, and the output with the spaces that it needs after that."""
    before = tokens_of(prime)
    whole = text_of([*before, *tokens_of(output)])
    return printable(" ".join(prime.split()) + whole[len(text_of(before)) :])
