"""The word alignment environment."""

import functools
import os
from typing import Any

from ...core.env import StructuredEnv
from ...core.problem import Examples
from ...core.splits import SPLITS, Splits, choose_splits
from ...core.vector import vector_entry_point
from ...data.corpora import hansards
from ...data.corpora.catalogue import fetch
from ...data.files import as_path
from ...data.formats.bitext import read_bitext
from ...errors import InputError, check_choice
from .lexicon import Lexicon
from .problem import AlignmentProblem, read_aligned

File = str | os.PathLike[str] | None

_TRAINING_PAIRS = 100


class AlignEnv(StructuredEnv):
    """
    ## Description

    Fill the m by n matrix of links between a sentence and its translation, a row at a time. A
    word may have any number of links, or none.

    ## Actions

    0 moves on to the next source word. 1 + j links the current one with target word j.

    ## Observation

    `Candidates`. A link has features from a lexicon that was learned without links, from the two
    words' spelling, and from the links made so far.

    ## Reward

    `per-decision`: 1 for a sure link, 0 for a possible one or for moving on, and -1 for a wrong
    one. `per-episode`: minus the number of wrong links and missing sure ones, at the last step.

    ## Episode end

    On moving past the last source word.

    ## Arguments

    `split`, and the keywords of every environment.

    ## Data

    The Hansards: 100 English and French pairs to train on, 37 for `dev` and 347 for `test`. Or
    `train`, `dev` and `test` files of `source ||| target ||| links` lines, and a larger `bitext`
    file without links for the lexicon. `encoding` names their encoding.
    """

    def __init__(
        self,
        corpus: str | None = None,
        *,
        train: File = None,
        dev: File = None,
        test: File = None,
        bitext: File = None,
        split: str = "train",
        encoding: str | None = None,
        max_actions: int | None = None,
        **options: Any,
    ) -> None:
        check_choice("split", split, SPLITS)
        corpus, self.splits = choose_splits(
            corpus,
            {"Hansards": lambda: _hansards()[0]},
            lambda path, split: read_aligned(as_path(path, split), encoding),
            train=train,
            dev=dev,
            test=test,
            bitext=bitext,
            encoding=encoding,
        )
        if corpus is not None:
            problem = _hansards()[1]
        elif bitext is None:
            raise InputError("Your own pairs need bitext=... too: a larger file without links.")
        else:
            pairs = read_bitext(as_path(bitext, "bitext"), encoding).pairs()
            problem = AlignmentProblem(Lexicon.fit(pairs))
        if max_actions is None:
            max_actions = 1 + max(len(target) for _, target in self.splits.inputs())
        super().__init__(
            problem, self.splits.examples(split), corpus, max_actions=max_actions, **options
        )


make_vector = vector_entry_point(AlignEnv)


@functools.cache
def _hansards() -> tuple[Splits, AlignmentProblem]:
    folder = fetch("hansards")
    pairs = Examples(*hansards.aligned(folder, "test"))
    train, test = range(_TRAINING_PAIRS), range(_TRAINING_PAIRS, len(pairs))
    splits = Splits(pairs.take(train), Examples(*hansards.aligned(folder, "dev")), pairs.take(test))
    return splits, AlignmentProblem(Lexicon.fit(hansards.unaligned(folder)))
