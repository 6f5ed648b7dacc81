"""A character as it is being drawn, as text and as a picture."""

import numpy as np
from PIL import ImageDraw

from ....render import scenes
from ....render.image import ACCENT, FAINT, font
from ..batch import Progress
from . import sheets

_SIDE = 320


def scene(_: None, state: Progress) -> scenes.Sketch:
    """The strokes so far. As text they are Braille dots."""
    lines = [line.rstrip() for line in sheets.braille(state.output)]
    return scenes.Sketch("\n".join([*lines, _summary(state)]), lambda: _picture(state))


def _picture(state: Progress) -> np.ndarray:
    """The strokes, and a ring where the pen is."""
    image = sheets.picture(state.output, _SIDE)
    pen = ImageDraw.Draw(image)
    if state.output and not state.ended:
        x, y = sheets.framed(state.output)[-1][-1] * _SIDE
        pen.ellipse((x - 8, y - 8, x + 8, y + 8), outline=ACCENT, width=3)
    pen.text((6, _SIDE - 4), _summary(state), FAINT, font(13), anchor="lb")
    return np.array(image)


def _summary(state: Progress) -> str:
    status = f"strokes: {len(state.output)}, moves: {state.steps}"
    if state.ended or not state.output:
        return status + ", ended" * state.ended
    return "{}, pen at {},{}".format(status, *state.output[-1][-1])


class Review(scenes.Review):
    """The oracle marks the steps, since one slip shifts every symbol after it."""

    def gold_scene(self) -> scenes.Scene:
        steps = len(self.problem.symbols(self.gold))
        return self.scene(Progress(self.gold, steps, ended=True))
