"""A partly labelled sequence, as text and as a picture."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from ...data.corpora.handwriting import BITMAP
from ...render import review
from ...render.image import ACCENT, FAINT, HIGHLIGHT, INK, PAPER, canvas, font, shortened
from ...render.terminal import half_blocks, side_by_side
from .batch import Progress

_WIDTH, _HEIGHT, _MARGIN, _ZOOM = 768, 224, 16, 5
_AROUND = 150  # How many elements a replay's step shows on each side of the current one.


def bitmap(element: Any) -> np.ndarray | None:
    """An element as a handwritten letter, if it has the shape of one."""
    if isinstance(element, str | Mapping) or np.size(element) != np.prod(BITMAP):
        return None
    pixels = np.asarray(element)
    return pixels.reshape(BITMAP) > 0 if pixels.dtype.kind in "biuf" else None


def caption(element: Any) -> str:
    """An element in a few characters: its word, or else its first values."""
    if isinstance(element, Mapping):
        words = [(key, value) for key, value in element.items() if isinstance(value, str)]
        return min(words, key=lambda item: "word" not in str(item[0]), default=("", "{…}"))[1]
    cells = np.ravel(np.array(element, object))
    if len(cells) and isinstance(cells[0], str):
        return cells[0]
    return " ".join(f"{cell:.2g}" for cell in cells[:3]) + "…" * (len(cells) > 3)


def show(x: Sequence[Any], state: Progress) -> str:
    """Each element above its label, or above a dot while it has none."""
    columns = []
    for element, label in zip(x, state.labels, strict=True):
        text, pixels = "·" if label is None else str(label), bitmap(element)
        if pixels is None:
            columns.append([caption(element), text])
        else:
            columns.append([*half_blocks(pixels.tolist()), text.center(BITMAP[1])])
    return side_by_side(columns, width=126 if len(columns[0]) > 2 else 100) if columns else ""


def draw(x: Sequence[Any], state: Progress) -> np.ndarray:
    """The same as a picture. Of a long sequence, the page that holds the highlighted `focus`."""
    labels, focus = state
    image, pen = canvas(_WIDTH, _HEIGHT)
    face, letters = font(16), [bitmap(element) for element in x]
    written = all(pixels is not None for pixels in letters)
    tall = BITMAP[0] * _ZOOM + 4 if written else 22
    texts = ["" if written else shortened(caption(element), 30) for element in x]
    sizes = [max(face.getlength(text), BITMAP[1] * _ZOOM if written else 62) for text in texts]
    page = _page([int(size) + 12 for size in sizes], tall + 38, focus or 0)
    lift = (_HEIGHT - max(top for _, _, top, _ in page) - tall - 28) // 2
    for position, left, top, width in page:
        top, middle, pixels = top + lift, left + width // 2, letters[position]
        box = (left + 2, top, left + width - 3, top + tall + 28)
        pen.rounded_rectangle(box, 4, HIGHLIGHT if position == focus else PAPER, FAINT)
        if pixels is not None and written:
            ink = Image.fromarray(np.kron(pixels, np.full((_ZOOM, _ZOOM), 255)).astype(np.uint8))
            image.paste(INK, (middle - ink.width // 2, top + 4), ink)
        pen.text((middle, top + 14), texts[position], INK, face, anchor="mm")
        label = "·" if labels[position] is None else shortened(str(labels[position]), 16)
        fitted = font(max(7, min(16, int(16 * (width - 10) / max(1, face.getlength(label))))))
        pen.text((middle, top + tall + 14), label, ACCENT, fitted, anchor="mm")
    return np.array(image)


def _page(widths: list[int], pitch: int, focus: int) -> list[tuple[int, int, int, int]]:
    """(position, left, top, width) of the cells on the page that has `focus`."""
    cells, left, line = [], _MARGIN, 0
    for position, width in enumerate(widths):
        if left + width > _WIDTH - _MARGIN:
            left, line = _MARGIN, line + 1
        page, row = divmod(line, (_HEIGHT - _MARGIN) // pitch)
        cells.append((page, (position, left, row * pitch, width)))
        left += width
    pages = itertools.groupby(cells, key=lambda cell: cell[0])
    return next([cell for _, cell in group] for page, group in pages if page == cells[focus][0])


class Review(review.Review):
    """A step is wrong if its label is, even where no legal label was right."""

    complete = True

    def __init__(self, problem: Any, x: Sequence[Any], gold: Any, final: Progress) -> None:
        super().__init__(problem, x, list(problem.targets([gold])[0]), final)
        self._positions: list[int] = []  # Of each step.
        self._focuses: list[int | None] = []

    def mistakes(self, states: Iterable[Progress]) -> dict[int, str]:
        found = {}
        for step, (before, after) in enumerate(itertools.pairwise(states)):
            position = before.focus
            if position is None:
                pairs = enumerate(zip(before.labels, after.labels, strict=True))
                position = next(k for k, (old, new) in pairs if old != new)
            self._positions.append(position)
            self._focuses.append(before.focus)
            if after.labels[position] != (label := self.gold[position]):
                unseen = " No training example had it." * (label not in self.problem.labels)
                found[step] = f"The gold label is {review.quoted(label)}.{unseen}"
        return found

    def right(self, step: int, actions: Sequence[int], name: Callable[[int], str]) -> list[int]:
        labels, first = self.problem.labels, self._focuses[step] or 0
        choices = ((action, *divmod(action, len(labels))) for action in actions)
        return [action for action, k, label in choices if labels[label] == self.gold[first + k]]

    def scene(self, state: Progress) -> review.Scene:
        labels, focus = state
        step = sum(label is not None for label in labels)
        shown = range(len(labels))
        if step < len(labels):
            focus = self._positions[step]
            shown = shown[max(focus - _AROUND, 0) : focus + _AROUND]
        words = []
        for k in shown:
            wrong = labels[k] is not None and labels[k] != self.gold[k]
            label = "·" if labels[k] is None else shortened(str(labels[k]), 30)
            ink = _ink(self.x[k])
            text = "" if ink else shortened(caption(self.x[k]), 30)
            words.append(review.Word(text, label, "focus" * (k == focus) + "wrong" * wrong, ink))
        return {"words": words}

    def gold_state(self) -> Progress:
        return Progress(self.gold, None)

    def weights(self, theta: np.ndarray, state: Progress, action: int) -> review.Weights | None:
        position, label = divmod(action, len(self.problem.labels))
        if (ink := _ink(self.x[position + (state.focus or 0)])) is None:
            return None
        ids = self.problem.space.place(np.arange(np.prod(BITMAP), dtype=np.int32)) + label
        return review.Weights(theta[ids].reshape(BITMAP), ink, set(ids.tolist()))


def _ink(element: Any) -> list[str] | None:
    pixels = bitmap(element)
    return None if pixels is None else ["".join(map(str, row)) for row in pixels.astype(int)]
