"""The captioning environment."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ....core.problem import Examples
from ....core.splits import SPLITS, choose_splits
from ....core.vector import vector_entry_point
from ....data.formats.pictures import read_captioned
from ....errors import check_choice
from ..env import GenerationEnv
from .corpus import emoji_splits
from .problem import CaptionProblem, captioned

Source = str | os.PathLike[str] | Iterable[tuple[Any, str]] | None


class CaptionEnv(GenerationEnv):
    """
    ## Description

    Name a picture of 32 by 32 pixels, word by word.

    ## Actions

    0 stops, and is not legal first. Action k writes the k-th most frequent training word.

    ## Observation

    `Candidates`. Each action is paired with a coarse map of the picture's colours, its commonest
    colours, the last two words and the length so far. The recurrent agent also reads the pixels.

    ## Reward

    The loss is 1 - F1 between the caption's words and the gold ones, in any order.
    `per-decision`: the fall in the loss. `per-episode`: minus the loss, at the last step.

    ## Episode end

    At the stop action, or after `max_length` words. Both terminate the episode.

    ## Arguments

    - `max_length=16`: the length limit.
    - `train`, `dev`, `test`: your own data instead of the corpus. Each is a list of (picture,
      caption) pairs, or a file whose lines hold a picture's path, a tab and its caption.
    - `encoding`: that of your files, where the guess is wrong.
    - `split`, and the keywords of every environment.

    ## Data

    Emoji in two styles, with their Unicode names. Subjects are held out whole: both styles of an
    emoji, and all its skin tones, genders and directions, are in one split.
    """

    def __init__(
        self,
        corpus: str | None = None,
        *,
        train: Source = None,
        dev: Source = None,
        test: Source = None,
        split: str = "train",
        encoding: str | None = None,
        max_length: int = 16,
        **options: Any,
    ) -> None:
        check_choice("split", split, SPLITS)
        corpus, self.splits = choose_splits(
            corpus,
            {"Emoji": emoji_splits},
            lambda source, name: _read(source, name, encoding),
            train=train,
            dev=dev,
            test=test,
            encoding=encoding,
        )
        problem = CaptionProblem.fit(self.splits.fitted_on(split).golds_for_oracle(), max_length)
        examples = self.splits.examples(split)
        super().__init__(problem, examples, corpus, **options)


make_vector = vector_entry_point(CaptionEnv)


def _read(source: Any, split: str, encoding: str | None) -> Examples:
    if isinstance(source, str | os.PathLike):
        return captioned(read_captioned(Path(source), encoding), str(source))
    return captioned(source, split)
