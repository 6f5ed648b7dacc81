"""What is shown of a picture and its caption."""

from typing import Any

from ....data.pictures import as_pixels
from ....render import scenes
from ..batch import Progress


def scene(x: Any, state: Progress) -> scenes.Passage:
    """The picture, and its caption so far."""
    return scenes.Passage([(f"caption: {state.written()}", "")], as_pixels(x))


class Review(scenes.Review):
    """The oracle marks the steps, since one slip shifts every symbol after it."""

    def gold_scene(self) -> scenes.Scene:
        steps = len(self.problem.symbols(self.gold))
        return self.scene(Progress(self.gold, steps, ended=True))
