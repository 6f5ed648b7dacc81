"""What is shown of a partly labelled sequence, and which of an episode's labels were wrong."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...data.corpora.handwriting import BITMAP
from ...render import scenes
from ...render.scenes import Weights, Word, Words, looks, quoted
from .batch import Progress


def bitmap(element: Any) -> np.ndarray | None:
    """An element as a handwritten letter, if it has the shape of one."""
    if isinstance(element, str | Mapping) or np.size(element) != np.prod(BITMAP):
        return None
    pixels = np.asarray(element)
    is_picture = pixels.dtype.kind in "biuf" and pixels.min() >= 0  # An embedding has both signs.
    return pixels.reshape(BITMAP) > 0 if is_picture else None


def caption(element: Any) -> str:
    """An element in a few characters: its word, or else its first values."""
    if isinstance(element, Mapping):
        words = [(key, value) for key, value in element.items() if isinstance(value, str)]
        return min(words, key=lambda item: "word" not in str(item[0]), default=("", "{…}"))[1]
    cells = np.ravel(np.array(element, object))
    if len(cells) and isinstance(cells[0], str):
        return cells[0]
    return " ".join(f"{cell:.2g}" for cell in cells[:3]) + "…" * (len(cells) > 3)


def scene(x: Sequence[Any], state: Progress, gold: Sequence[Any] | None = None) -> Words:
    """Each element above its label, or above a dot while it has none."""
    words = []
    for k, (element, label) in enumerate(zip(x, state.labels, strict=True)):
        wrong = gold is not None and label is not None and label != gold[k]
        ink, note = bitmap(element), "·" if label is None else str(label)
        text = caption(element) if ink is None else ""
        words.append(Word(text, note, looks(focus=k == state.focus, wrong=wrong), ink))
    return Words(words, state.focus)


class Review(scenes.Review):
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
                found[step] = f"The gold label is {quoted(label)}.{unseen}"
        return found

    def right(self, step: int, actions: Sequence[int], name: Callable[[int], str]) -> list[int]:
        labels, first = self.problem.labels, self._focuses[step] or 0
        choices = ((action, *divmod(action, len(labels))) for action in actions)
        return [action for action, k, label in choices if labels[label] == self.gold[first + k]]

    def scene(self, state: Progress) -> Words:
        """The focus is where the next step goes, even if the order is free."""
        step = sum(label is not None for label in state.labels)
        focus = self._positions[step] if step < len(state.labels) else None
        return scene(self.x, Progress(state.labels, focus), self.gold)

    def gold_scene(self) -> Words:
        return scene(self.x, Progress(self.gold, None))

    def weights(self, theta: np.ndarray, state: Progress, action: int) -> Weights | None:
        position, label = divmod(action, len(self.problem.labels))
        if (ink := bitmap(self.x[position + (state.focus or 0)])) is None:
            return None
        ids = self.problem.space.place(np.arange(np.prod(BITMAP), dtype=np.int32)) + label
        return Weights(theta[ids].reshape(BITMAP), ink, set(ids.tolist()))
