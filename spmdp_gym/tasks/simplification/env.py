"""The simplification environment."""

import functools
import os
from pathlib import Path
from typing import Any

from ...core.env import StructuredEnv
from ...core.splits import SPLITS, Splits, choose_splits
from ...core.vector import vector_entry_point
from ...data.corpora import compression
from ...data.files import as_path
from ...errors import InputError, check_choice
from .batch import ACTIONS
from .problem import SimplificationProblem, read_simplified

File = str | os.PathLike[str] | None


class SimplifyEnv(StructuredEnv):
    """
    ## Description

    Shorten a parsed sentence by labelling each edge of its tree, from the root down.

    ## Actions

    0 deletes the edge's dependent word, and 1 keeps it. A child of a deleted head may stay.

    ## Observation

    `Candidates`. Both actions have features of the edge and its subtree, and of what was decided
    for its head, its elder sibling and its neighbours.

    ## Reward

    `per-decision`: 1 for a right label and 0 for a wrong one. `per-episode`: minus the number of
    wrong labels, at the last step.

    ## Episode end

    When every edge has a label.

    ## Arguments

    `split`, and the keywords of every environment.

    ## Data

    News sentences with predicted parses, which `spmdp data prepare Simplify-News-v0` makes. Or
    `train`, `dev` and `test` files of CoNLL-U with `Keep=Yes` or `Keep=No` in MISC. `encoding`
    names their encoding.
    """

    def __init__(
        self,
        corpus: str | None = None,
        *,
        train: File = None,
        dev: File = None,
        test: File = None,
        split: str = "train",
        encoding: str | None = None,
        max_actions: int | None = None,
        **options: Any,
    ) -> None:
        check_choice("split", split, SPLITS)
        corpus, self.splits = choose_splits(
            corpus,
            {"News": lambda: _news(*map(compression.prepared_path, compression.PARTS))},
            lambda path, split: read_simplified(as_path(path, split), encoding),
            train=train,
            dev=dev,
            test=test,
            encoding=encoding,
        )
        examples = self.splits.examples(split)
        max_actions = len(ACTIONS) if max_actions is None else max_actions
        super().__init__(
            SimplificationProblem(), examples, corpus, max_actions=max_actions, **options
        )


make_vector = vector_entry_point(SimplifyEnv)


@functools.lru_cache(maxsize=1)
def _news(train: Path, test: Path) -> Splits:
    if not (train.is_file() and test.is_file()):
        raise InputError(
            "Simplify-News-v0 needs its sentences parsed, once. "
            "Run: spmdp data prepare Simplify-News-v0"
        )
    return Splits(read_simplified(train), test=read_simplified(test))
