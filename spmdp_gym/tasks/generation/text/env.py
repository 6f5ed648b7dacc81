"""The text generation environment, its corpus, and the plain text that it reads and writes."""

import functools
import os
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ....core.envs.corpus import CorpusEnv
from ....core.envs.vector import vector_entry_point
from ....core.problem import Examples, Splits
from ....core.settings import check_bounds, check_count
from ....data.corpora.catalogue import fetch
from ....data.files import source_name
from ....data.text import TextStream, decode, read_text, split_lines
from ....data.tokens.plain_text import sentences_of, text_of, tokens_of
from ....errors import InputError, check_choice, printable
from ....task_files import Job
from ..problem import MAX_WORDS, check_max_length
from .problem import TextProblem, as_examples

# This speech's dashes, quotes and apostrophes are Big5, which is not detected.
_BIG5 = "inaugural/2005-Bush.txt"


class GenerateTextEnv(CorpusEnv):
    """
    ## Description

    Write a sentence word by word, after an optional *prime*: its given first words.

    `spmdp sample MODEL --prime "We must"` draws sentences, and `spmdp predict` continues each line
    of a file. With no input, the reward cannot tell which sentence is wanted, so the task is
    learned by imitation: by `recurrent`, or without PyTorch by `dagger`. The scores of agents that
    learn from rewards make poor probabilities.

    ## Actions

    0 stops, and is not legal first. Action k writes the k-th most frequent token, and the last one
    writes `<unk>`, which stands for all the others. A prime's words are played first, as steps with
    one legal action.

    `sample` and `predict` never write `<unk>`. They read a prime's unknown words as it, with a
    notice.

    ## Observation

    `Candidates`. Each action is paired with the last two words and with the length so far.

    ## Reward

    The loss is the edit distance in words to the rest of the gold sentence, divided by its length.
    `per-decision`: the drop in the loss. `per-episode`: minus the loss, at the last step.

    The oracle is exact. `perplexity` is per action, with the gold actions before it given. It
    scores `<unk>` like any word, so compare it only at one vocabulary. If that holds every training
    word, new words raise it sharply: lower `max_vocabulary`. `edit_similarity` is of the greedy
    output, and says little without a prime.

    ## Episode end

    At the stop action, or `max_length` words after the prime. Both terminate the episode.

    ## Arguments

    - `max_vocabulary=4000`: how many distinct tokens are kept.
    - `prime_length=0`: how many of each sentence's first words are its input.
    - `max_length=100`: the most words to write. A longer gold sentence makes several examples.
    - `train`, `dev`, `test`: your own text files, or lists of sentences, instead of the corpus.
    - `encoding`: the encoding of your files, if the detected one is wrong.

    ## Data

    59 inaugural addresses of presidents of the United States. Whole speeches are held out: of each
    ten in order of date, the fourth is `dev` and the eighth is `test`.

    In your own file, tokens are words, punctuation marks, and single Han or kana characters. A
    sentence ends at `.`, `!`, `?` or a blank line. If under one token in 100 is such a mark, each
    line is an example.
    """

    corpora = ("Text",)

    def __init__(
        self,
        corpus: str | None = None,
        *,
        encoding: str | None = None,
        max_vocabulary: int = 4000,
        prime_length: int = 0,
        max_length: int = 100,
        **options: Any,
    ) -> None:
        check_bounds("max_vocabulary", check_count("max_vocabulary", max_vocabulary), 1, MAX_WORDS)
        cuts = check_count("prime_length", prime_length, low=0), check_max_length(max_length)
        super().__init__(
            corpus,
            lambda _: _inaugural(*cuts),
            lambda source, split: as_examples(_sentences(source, split, encoding), *cuts),
            lambda data: TextProblem.fit(data.fitted, max_vocabulary, *cuts),
            {"encoding": encoding},
            **options,
        )


make_vector = vector_entry_point(GenerateTextEnv)


def _sentences(source: Any, split: str, encoding: str | None) -> list[list[str]]:
    if isinstance(source, str | os.PathLike):
        return read_sentences(Path(source), encoding)
    texts = list(source) if isinstance(source, Iterable) else [None]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{split} must be the path of a text file, or a list of strings.")
    if not (sentences := [tokens for text in texts if (tokens := tokens_of(str(text)))]):
        raise InputError(f"{split} has no words.")
    return sentences


@functools.lru_cache(maxsize=1)
def _inaugural(prime: int, max_length: int) -> Splits:
    parts: dict[str, list[list[str]]] = {"train": [], "dev": [], "test": []}
    for number, speech in enumerate(speeches()):
        parts[{3: "dev", 7: "test"}.get(number % 10, "train")] += sentences_of(speech)
    return Splits(**{split: as_examples(each, prime, max_length) for split, each in parts.items()})


def speeches() -> list[str]:
    """The inaugural addresses of the presidents of the United States, from 1789 to 2021."""
    with zipfile.ZipFile(fetch("inaugural") / "inaugural.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".txt"))
        return [
            archive.read(name).decode("cp950")
            if name == _BIG5
            else decode(archive.read(name), name)
            for name in names
        ]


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
