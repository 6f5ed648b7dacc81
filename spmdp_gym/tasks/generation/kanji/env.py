"""The kanji generation environment, its corpus, and the sheets that `spmdp sample` writes."""

import functools
import hashlib
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ....core.envs.corpus import CorpusEnv, Data
from ....core.envs.vector import vector_entry_point
from ....core.problem import Examples, Splits
from ....data.corpora.catalogue import fetch, files_of
from ....data.files import read_bytes
from ....errors import InputError
from .drawing import as_png, as_svg, as_text
from .moves import Drawing, boxed
from .problem import KanjiProblem

_MEMBERS = {"train": "train", "dev": "valid", "test": "test"}


class GenerateKanjiEnv(CorpusEnv):
    """
    ## Description

    Draw a character, one pen move at a time. There is no input, so the reward cannot tell which
    character is wanted: the task is learned by imitation.

    `spmdp sample MODEL -n 40 -o sheet.svg` draws a sheet, and in Python `agent.sample([None] * 40)`
    gives the strokes. A sample may be a real character.

    ## Actions

    0 ends the character. Then come up to 256 *draws*, which extend the stroke by a fixed offset,
    and up to 256 *lifts*, which move the pen and start the next stroke. The first action is a lift.
    The offsets are fitted on the training data.

    ## Observation

    `Candidates`. Each action is paired with the last two moves, the pen's place, the way back to
    the starts of the last two strokes, the number of strokes, and a coarse map of the ink.

    ## Reward

    The loss is the edit distance in moves to the gold character, divided by its length.
    `per-decision`: the drop in the loss. `per-episode`: minus the loss, at the last step.

    The oracle is exact, and the main metric is `perplexity`.

    ## Episode end

    At the end-of-character action, or after `max_length` moves. Both terminate the episode.

    ## Arguments

    - `max_length=100`: the most moves in a character.
    - `train`, `dev`, `test`: lists of your own drawings instead of the corpus. A drawing is a list
      of strokes, each a list of (x, y) points at any scale, with y downwards.

    ## Data

    KanjiVG's characters as simplified strokes, in the published split. Training characters that are
    also in `dev` or `test` are removed. About half of the held-out characters have a *near copy*
    in training: one with as many strokes, whose ends differ by at most 3% of the box on average.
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
    parts = {split: list(map(_drawing, each)) for split, each in characters().items()}
    held_out = {*parts["dev"], *parts["test"]}
    parts["train"] = [drawing for drawing in parts["train"] if drawing not in held_out]
    return Splits(**{split: _examples(drawings) for split, drawings in parts.items()})


def _drawing(offsets: np.ndarray) -> Drawing:
    """The pen starts on the page, at the origin."""
    points = np.vstack([(0, 0), offsets[:, :2]]).cumsum(axis=0)
    return boxed(np.split(points, np.flatnonzero(offsets[:-1, 2]) + 2), "A character")


def characters() -> dict[str, list[np.ndarray]]:
    """KanjiVG's characters, as the pen offsets that David Ha prepared for sketch-rnn.

    For `train`, `dev` and `test`, each character has rows of (dx, dy, whether the pen lifts).
    """
    path = fetch("kanji") / "short_kanji.npz"
    data = read_bytes(path)
    # The file holds pickles, which can run code. So we check the very bytes that NumPy will read.
    if hashlib.sha256(data).hexdigest() not in {file.sha256 for file in files_of("kanji")}:
        raise InputError(f"{path}: has the wrong checksum, so it is not opened.")
    with np.load(io.BytesIO(data), allow_pickle=True, encoding="latin1") as archive:
        return {split: list(archive[name]) for split, name in _MEMBERS.items()}


def sample_input(prime: str, target: Path | None) -> None:
    """Check the flags of `spmdp sample`. A character needs no input."""
    if prime:
        raise InputError("--prime is for models of text, and this one draws characters.")
    if target and target.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{target}: a sheet of characters is a .svg or a .png file.")


def sheet(x: None, outputs: Sequence[Drawing], target: Path | None) -> str | bytes:
    """The samples on one sheet: SVG or PNG as `target` says, or else text for the terminal."""
    if target is None:
        return as_text(outputs) + "\n"
    return (as_svg if target.suffix.lower() == ".svg" else as_png)(outputs)
