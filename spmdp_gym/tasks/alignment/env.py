"""The word alignment environment."""

import functools
import os
from typing import Any

from ...core.envs.corpus import CorpusEnv, Data
from ...core.envs.vector import vector_entry_point
from ...core.problem import Examples, Splits
from ...data.corpora.catalogue import fetch
from ...data.files import as_path
from ...data.tokens.bitext import read_bitext
from ...errors import InputError
from .files import hansards_aligned, hansards_unaligned, read
from .lexicon import Lexicon
from .problem import AlignmentProblem

_TRAINING_PAIRS = 100


class AlignEnv(CorpusEnv):
    """
    ## Description

    Link the words of a sentence to those of its translation, one source word at a time. A word may
    have any number of links, or none. The output is a matrix of 0 and 1.

    ## Actions

    0 moves on to the next source word. 1 + j links the current one with target word j.

    ## Observation

    `Candidates`. A link has features from a lexicon that was learned without links, from the two
    words' spelling, and from the links made so far.

    ## Reward

    The gold alignment marks each of its links as *sure* or only *possible*. `per-decision`: 1 for a
    sure link, 0 for a possible one or for moving on, and -1 for a wrong one. `per-episode`: minus
    the number of wrong links and missing sure ones, at the last step.

    The oracle is exact. The metric is `aer`, the alignment error rate, for which lower is better.

    ## Episode end

    On moving past the last source word.

    ## Arguments

    - `bitext`: a file of translated pairs without links, from which the lexicon learns. It should
      be far larger than `train`.
    - `encoding`: the encoding of your files, if the detected one is wrong.

    ## Data

    The Hansards: 100 English and French pairs to train on, 37 for `dev` and 347 for `test`, and
    25,000 more without links. They write French contractions in full, as in `de le`, so new text
    aligns best in that form.

    Or your own `train`, `dev` and `test`: files with a line such as `red dog ||| perro rojo ||| 0-1
    1-0` for each pair. Words are numbered from 0, and `i?j` is a possible link. `predict` adds the
    links to lines that have none. In Python, it takes `(source words, target words)`, and gives a
    matrix with a row for each source word.
    """

    corpora = ("Hansards",)

    def __init__(
        self,
        corpus: str | None = None,
        *,
        bitext: str | os.PathLike[str] | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> None:
        def fit(data: Data) -> AlignmentProblem:
            if data.corpus is not None:
                return _hansards()[1]
            if bitext is None:
                raise InputError("Your own pairs need bitext=... too: a larger file without links.")
            pairs = read_bitext(as_path(bitext, "bitext"), encoding).pairs()
            return AlignmentProblem(Lexicon.fit(pairs))

        super().__init__(
            corpus,
            lambda _: _hansards()[0],
            lambda path, split: read(None, as_path(path, split), encoding),
            fit,
            {"bitext": bitext, "encoding": encoding},
            **options,
        )


make_vector = vector_entry_point(AlignEnv)


@functools.cache
def _hansards() -> tuple[Splits, AlignmentProblem]:
    folder = fetch("hansards")
    pairs = Examples(*hansards_aligned(folder, "test"))
    train, test = range(_TRAINING_PAIRS), range(_TRAINING_PAIRS, len(pairs))
    splits = Splits(pairs.take(train), Examples(*hansards_aligned(folder, "dev")), pairs.take(test))
    return splits, AlignmentProblem(Lexicon.fit(hansards_unaligned(folder)))
