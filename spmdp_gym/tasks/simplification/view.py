"""A parsed sentence with its kept and deleted words, as text and as a picture."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from ...render import arcs, review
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


class Review(review.Review):
    """Each step decides one word, rightly or not."""

    complete = True

    def mistakes(self, states: Iterable[Progress]) -> dict[int, str]:
        found = {}
        for step, ((_, word), (kept, _)) in enumerate(itertools.pairwise(states)):
            if kept[word - 1] != self.gold[word - 1]:
                verb = "keeps" if self.gold[word - 1] else "deletes"
                found[step] = f"The gold output {verb} {review.quoted(self.x[word - 1][0])}."
        return found

    def scene(self, state: Progress) -> review.Scene:
        words = []
        for k, kept in enumerate(state.kept):
            note = {True: "keep", False: "delete", None: "·"}[kept]
            looks = "focus" * (k + 1 == state.word) if kept is None else note
            wrong = " wrong" * (kept is not None and kept != self.gold[k])
            words.append(review.Word(shortened(self.x[k][0], 30), note, looks + wrong))
        edges = arcs.for_scene([(head, label) for _, _, head, label in self.x])
        return {"words": words, "arcs": edges, "key": [("", printable(_summary(self.x, state)))]}

    def gold_state(self) -> Progress:
        return Progress(list(map(bool, self.gold)), 0)
