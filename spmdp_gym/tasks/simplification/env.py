"""The simplification environment."""

import functools
from pathlib import Path
from typing import Any

from ...core.envs.corpus import CorpusEnv
from ...core.envs.vector import vector_entry_point
from ...core.problem import Splits
from ...data.corpora import compression
from ...data.files import as_path
from ...errors import InputError
from .files import read
from .problem import SimplificationProblem


class SimplifyEnv(CorpusEnv):
    """
    ## Description

    Shorten a parsed sentence by keeping or deleting each word, from the tree's root down.

    ## Actions

    0 deletes the current word, and 1 keeps it. A child of a deleted head may stay.

    ## Observation

    `Candidates`. Both actions have features of the word and its subtree, and of what was decided
    for its head, its previous sibling and its neighbours.

    ## Reward

    `per-decision`: 1 for a right choice and 0 for a wrong one. `per-episode`: minus the number of
    wrong choices, at the last step.

    The oracle is exact. The metric is `f1`, of the kept words.

    ## Episode end

    When every word has been kept or deleted.

    ## Arguments

    - `encoding`: the encoding of your files, if the detected one is wrong.

    ## Data

    News sentences, of which 1,000 are for `test`. Their parses are predicted by a tagger and a
    parser that `spmdp data prepare Simplify-News-v0` trains on English EWT. `spmdp train` runs that
    step if you have not. It names a folder with `tagger.spmdp` and `parser.spmdp`: pipe new text
    through those first.

    Or your own `train`, `dev` and `test`: CoNLL-U files with `Keep=Yes` or `Keep=No` in each word's
    MISC. `predict` reads FORM, UPOS, HEAD and DEPREL, and sets `Keep`. In Python, it takes a
    `(word, tag, head, label)` for each word, and gives True for those that stay.
    """

    corpora = ("News",)

    def __init__(
        self, corpus: str | None = None, *, encoding: str | None = None, **options: Any
    ) -> None:
        super().__init__(
            corpus,
            lambda _: _news(compression.prepared_folder()),
            lambda path, split: read(None, as_path(path, split), encoding),
            lambda _: SimplificationProblem(),
            {"encoding": encoding},
            **options,
        )


make_vector = vector_entry_point(SimplifyEnv)


@functools.lru_cache(maxsize=1)
def _news(folder: Path | None) -> Splits:
    if folder is None:
        raise InputError(
            "Simplify-News-v0 needs its sentences parsed, once. "
            "Run: spmdp data prepare Simplify-News-v0"
        )
    return Splits(read(None, folder / "train.conllu"), test=read(None, folder / "test.conllu"))
