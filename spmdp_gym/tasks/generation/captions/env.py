"""The captioning environment."""

import os
from pathlib import Path
from typing import Any

from ....core.envs.corpus import CorpusEnv, Data
from ....core.envs.vector import vector_entry_point
from ....core.problem import Examples
from . import files
from .corpus import emoji_splits
from .problem import CaptionProblem, captioned


class CaptionEnv(CorpusEnv):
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
    `per-decision`: the drop in the loss. `per-episode`: minus the loss, at the last step.

    ## Episode end

    At the stop action, or after `max_length` words. Both terminate the episode.

    ## Arguments

    - `max_length=16`: the most words in a caption.
    - `train`, `dev`, `test`: your own data instead of the corpus. Each is a list of (picture,
      caption) pairs, or a file whose lines hold a picture's path, a tab and its caption.
    - `encoding`: the encoding of your files, if the detected one is wrong.
    - `split`, `reward`, `on_illegal`, `max_actions`, `render_mode`: as in every environment.

    ## Data

    Emoji in two styles, with their Unicode names. Subjects are held out whole: both styles of an
    emoji, and all its skin tones, genders and directions, are in one split.
    """

    corpora = ("Emoji",)

    def __init__(
        self,
        corpus: str | None = None,
        *,
        encoding: str | None = None,
        max_length: int = 16,
        **options: Any,
    ) -> None:
        def read(source: Any, split: str) -> Examples:
            if isinstance(source, str | os.PathLike):
                return files.read(None, Path(source), encoding)
            return captioned(source, split)

        def fit(data: Data) -> CaptionProblem:
            return CaptionProblem.fit(data.fitted.golds_for_oracle(), max_length)

        super().__init__(
            corpus, lambda _: emoji_splits(), read, fit, {"encoding": encoding}, **options
        )


make_vector = vector_entry_point(CaptionEnv)
