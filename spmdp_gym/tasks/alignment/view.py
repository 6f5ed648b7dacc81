"""An alignment's matrix, as text and as a picture."""

import itertools
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageFont
from rich.cells import cell_len

from ...data.tokens.bitext import Pair
from ...render import review
from ...render.image import ACCENT, FAINT, HIGHLIGHT, INK, canvas, font, shortened
from ...render.terminal import printable, side_by_side
from .rules import Alignment

_SIDE, _WORDS, _MARGIN = 640, 112, 12


def show(x: Pair, y: Alignment) -> str:
    """The numbered target words, then a row for each source word, and its partners by name."""
    source, target = (list(map(printable, side)) for side in x)
    width, links = max(map(cell_len, source), default=0), set(y.links)
    lines = [side_by_side([[str(j), word] for j, word in enumerate(target)]), ""]
    lines.append(" " * (width + 3) + " ".join(str(j % 10) for j in range(len(target))))
    for i, word in enumerate(source):
        cells = " ".join("■" if (i, j) in links else "·" for j in range(len(target)))
        partners = " ".join(target[j] for row, j in y.links if row == i)
        padding = " " * (width - cell_len(word))
        lines.append(f"{'>' if i == y.word else ' '} {word}{padding} {cells}  {partners}".rstrip())
    return "\n".join(lines)


def draw(x: Pair, y: Alignment) -> np.ndarray:
    """The source runs down and the target across, and the current row is highlighted."""
    source, target = x
    image, pen = canvas(_SIDE, _SIDE)
    step = min(40, (_SIDE - _WORDS - _MARGIN) / max(len(source), len(target), 1))
    face = font(max(4, min(15, int(0.75 * step))))
    for j, word in enumerate(target):  # Written across, and then turned upright.
        pen.text(
            (_SIDE - _WORDS + 6, _WORDS + (j + 0.5) * step), _fitted(word, face), INK, face, "lm"
        )
    image.paste(image.transpose(Image.Transpose.ROTATE_90))
    right, bottom = _WORDS + len(target) * step, _WORDS + len(source) * step
    for i, word in enumerate(source):
        top = _WORDS + i * step
        if i == y.word:
            pen.rectangle((2, top, right, top + step), HIGHLIGHT)
        pen.text((_WORDS - 6, top + step / 2), _fitted(word, face), INK, face, "rm")
    for i, j in y.links:
        left, top = _WORDS + j * step, _WORDS + i * step
        pen.rectangle((left, top, left + step, top + step), ACCENT)
    for i in range(len(source) + 1):
        pen.line((_WORDS, _WORDS + i * step, right, _WORDS + i * step), FAINT)
    for j in range(len(target) + 1):
        pen.line((_WORDS + j * step, _WORDS, _WORDS + j * step, bottom), FAINT)
    return np.array(image)


def _fitted(word: str, face: ImageFont.FreeTypeFont) -> str:
    """As much of a word as there is room for beside the matrix."""
    texts = (shortened(word, limit) for limit in range(40, 0, -1))
    return next(text for text in texts if face.getlength(text) <= _WORDS - _MARGIN)


class Review(review.Review):
    """A link is wrong if it is not even possible, and moving on is if a sure link is missing."""

    complete = True

    def mistakes(self, states: Iterable[Alignment]) -> dict[int, str]:
        (source, target), found = (list(map(review.quoted, side)) for side in self.x), {}
        for step, (before, after) in enumerate(itertools.pairwise(states)):
            word, wrong = source[before.word], self._wrong(after) - self._wrong(before)
            if partners := " and ".join(target[j] for _, j in sorted(wrong)):
                verb = "does not link" if after.word == before.word else "links"
                found[step] = f"The gold output {verb} {word} with {partners}."
        return found

    def scene(self, state: Alignment) -> review.Scene:
        links, wrong = set(state.links), self._wrong(state)
        cells = [
            (*link, "link " * (link in links) + "wrong" * (link in wrong)) for link in links | wrong
        ]
        key = [("link", "link"), ("link wrong", "wrong link"), ("wrong", "missed link")]
        return self._matrix(cells, state.word, key)

    def gold_scene(self) -> review.Scene:
        sure, possible = self.gold
        cells = [(*link, "link" if link in sure else "stack") for link in sure | possible]
        scene = self._matrix(cells, -1, [("link", "sure link"), ("stack", "possible link")])
        return scene | {"text": show(self.x, Alignment(-1, tuple(sorted(sure))))}

    def _matrix(self, cells: list[tuple], focus: int, key: list[tuple[str, str]]) -> review.Scene:
        rows, columns = ([shortened(word, 20) for word in side] for side in self.x)
        matrix = {"rows": rows, "columns": columns, "cells": sorted(cells), "focus": focus}
        return {"matrix": matrix, "key": key}

    def _wrong(self, state: Alignment) -> set[tuple[int, int]]:
        missed = {(i, j) for i, j in self.gold.sure.difference(state.links) if i < state.word}
        return missed | (set(state.links) - self.gold.possible)
