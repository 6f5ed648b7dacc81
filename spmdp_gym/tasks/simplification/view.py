"""A parsed sentence with its kept and deleted words, as text and as a picture."""

from collections.abc import Sequence

import numpy as np

from ...render import arcs
from ...render.image import FAINT, HIGHLIGHT, INK, PAPER, canvas, font, shortened
from ...render.terminal import printable
from .batch import Progress
from .features import Word

_WIDTH, _HEIGHT = 896, 368
_KEPT = (187, 247, 208)


def show(x: Sequence[Word], state: Progress) -> str:
    """The sentence that is kept so far, and then a word a line, with the arcs down the left."""
    marks = {True: "keep", False: "delete", None: ""}
    rows = [
        (form, label, "(next)" if word == state.word else marks[kept])
        for word, ((form, _, _, label), kept) in enumerate(zip(x, state.kept, strict=True), 1)
    ]
    tree = arcs.as_text([(head, label) for _, _, head, label in x], rows)
    return "\n".join([printable(_summary(x, state)), "", *tree])


def draw(x: Sequence[Word], state: Progress) -> np.ndarray:
    """The same as a picture. Of a long sentence, the part around the word whose turn it is."""
    image, pen = canvas(_WIDTH, _HEIGHT)
    looks = {True: ("keep", _KEPT, INK), False: ("delete", PAPER, FAINT), None: ("", PAPER, INK)}
    cells = [arcs.Cell(word[0], *looks[kept]) for word, kept in zip(x, state.kept, strict=True)]
    if state.word:
        cells[state.word - 1] = cells[state.word - 1]._replace(fill=HIGHLIGHT)
    edges = [(head, label) for _, _, head, label in x]
    arcs.draw(pen, (_WIDTH, _HEIGHT - 40), cells, edges, focus=state.word)
    pen.text((16, _HEIGHT - 20), shortened(_summary(x, state), 108), INK, font(15), anchor="lm")
    return np.array(image)


def _summary(x: Sequence[Word], state: Progress) -> str:
    return " ".join(["kept:", *(w[0] for w, kept in zip(x, state.kept, strict=True) if kept)])
