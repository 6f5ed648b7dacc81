"""The kanji generation environment."""

import functools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from ....core.envs.corpus import CorpusEnv, Data
from ....core.envs.vector import vector_entry_point
from ....core.problem import Examples, Splits
from ....data.corpora import kanji
from ....errors import InputError
from .moves import Drawing, boxed
from .problem import KanjiProblem


class GenerateKanjiEnv(CorpusEnv):
    """
    ## Description

    Draw a character, one pen move at a time. There is no input, so the reward cannot tell which
    character is wanted: the task is learned by imitation.

    ## Actions

    0 ends the character. Then come up to 256 *draws*, which extend the stroke by a fixed offset,
    and up to 256 *lifts*, which move the pen and start the next stroke. The first action is a
    lift. The offsets are fitted on the training data.

    ## Observation

    `Candidates`. Each action is paired with the last two moves, the pen's place, the way back to
    the starts of the last two strokes, the number of strokes, and a coarse map of the ink.

    ## Reward

    The loss is the edit distance in moves to the gold character, divided by its length.
    `per-decision`: the drop in the loss. `per-episode`: minus the loss, at the last step.

    ## Episode end

    At the end-of-character action, or after `max_length` moves. Both terminate the episode.

    ## Arguments

    - `max_length=100`: the most moves in a character.
    - `train`, `dev`, `test`: lists of your own drawings instead of the corpus. A drawing is a list
      of strokes, each a list of (x, y) points at any scale, with y downwards.
    - `split`, `reward`, `on_illegal`, `max_actions`, `render_mode`: as in every environment.

    ## Data

    KanjiVG's characters as simplified strokes, in the published split. Training characters that
    are also in `dev` or `test` are removed. About half of the held-out characters have a close
    variant in training.
    """

    corpora = ("Kanji",)

    def __init__(self, corpus: str | None = None, *, max_length: int = 100, **options: Any) -> None:
        def fit(data: Data) -> KanjiProblem:
            return KanjiProblem.fit(data.fitted.golds_for_oracle(), max_length)

        super().__init__(corpus, lambda _: _kanjivg(), _read, fit, {}, **options)


make_vector = vector_entry_point(GenerateKanjiEnv)


def _read(source: Any, split: str) -> Examples:
    is_list = isinstance(source, Iterable) and not isinstance(source, str | os.PathLike)
    if not (is_list and (drawings := list(source))):
        raise InputError(f"{split} must be a list of drawings, from Python. They have no file.")
    return _examples([boxed(each, f"{split}[{k}]") for k, each in enumerate(drawings)])


def _examples(drawings: list[Drawing]) -> Examples:
    return Examples([None] * len(drawings), drawings)


@functools.cache
def _kanjivg() -> Splits:
    parts = {split: list(map(_drawing, each)) for split, each in kanji.characters().items()}
    held_out = {*parts["dev"], *parts["test"]}
    parts["train"] = [drawing for drawing in parts["train"] if drawing not in held_out]
    return Splits(**{split: _examples(drawings) for split, drawings in parts.items()})


def _drawing(offsets: np.ndarray) -> Drawing:
    """The pen starts on the page, at the origin."""
    points = np.vstack([(0, 0), offsets[:, :2]]).cumsum(axis=0)
    return boxed(np.split(points, np.flatnonzero(offsets[:-1, 2]) + 2), "A character")
