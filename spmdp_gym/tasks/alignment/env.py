"""The word alignment environment."""

import functools
import os
from pathlib import Path
from typing import Any

from ...core.env import StructuredEnv
from ...core.problem import Examples
from ...core.splits import SPLITS, Splits
from ...core.vector import vector_entry_point
from ...data import hansards
from ...data.bitext import read_bitext
from ...data.catalogue import fetch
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

    The Hansards: 100 English and French pairs to train on, 37 for `dev` and 347 for `test`. Or,
    with no `corpus`: `train`, `dev` and `test` files of `source ||| target ||| links` lines, and a
    larger `bitext` file without links for the lexicon.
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
        max_actions: int | None = None,
        **options: Any,
    ) -> None:
        check_choice("split", split, SPLITS)
        paths = {"train": train, "dev": dev, "test": test}
        given = {name: Path(path) for name, path in paths.items() if path is not None}
        if corpus is not None:
            check_choice("corpus", corpus, ["Hansards"])
            if given or bitext:
                raise InputError(f"{corpus} has its own data. For yours, add corpus=None.")
            splits, problem = _hansards()
        elif train is None or bitext is None:
            raise InputError("Without a corpus, alignment needs the files train=... and bitext=...")
        else:
            splits = Splits(**{name: read_aligned(path) for name, path in given.items()})
            problem = AlignmentProblem(Lexicon.fit(read_bitext(Path(bitext)).pairs()))
        if max_actions is None:
            max_actions = 1 + max(len(target) for _, target in splits.inputs())
        super().__init__(
            problem, splits.examples(split), corpus, max_actions=max_actions, **options
        )


make_vector = vector_entry_point(AlignEnv)


@functools.cache
def _hansards() -> tuple[Splits, AlignmentProblem]:
    folder = fetch("hansards")
    pairs = Examples(*hansards.aligned(folder, "test"))
    train, test = range(_TRAINING_PAIRS), range(_TRAINING_PAIRS, len(pairs))
    splits = Splits(pairs.take(train), Examples(*hansards.aligned(folder, "dev")), pairs.take(test))
    return splits, AlignmentProblem(Lexicon.fit(hansards.unaligned(folder)))
